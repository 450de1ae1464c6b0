"""The figures of the nucleus model's card that `cellwords evaluate nuclei` does not give.

python -m benchmarks.nuclei IHC_FOLDER [LYMPH_NODE.tif]
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import cellwords as cw
from cellwords.arrays import Array
from cellwords.evaluation.nuclei import MATCH_UM
from cellwords.ihc.grading import GRADES
from cellwords.metrics.detection import pair_points
from cellwords.stain.density import STANDARD_VECTORS, estimate_white, optical_density, transmit

PIXEL_SIZES = {"bcdata": 0.25, "shidc": 0.2, "endonuke": 0.5, "tmarker": 0.23, "cores": 0.23}
NODE_TEST_BOXES = [
    np.s_[top : top + 400, left : left + 400] for top in (2800, 4200, 5600) for left in (2000, 4000, 6000)
]


def _test_types(folder: Path) -> pd.DataFrame:
    types = pd.read_csv(folder / "types.csv")
    return types[types["image"].str.startswith("test/")]


def endonuke_types(data: Path) -> dict[str, float]:
    """Of the labelled nuclei of each type that are found, the share that is counted."""
    found, counted = Counter[str](), Counter[str]()
    for name, marks in _test_types(data / "endonuke").groupby("image"):
        result = cw.score_ihc(data / "endonuke" / name, 0.5)
        caught, hits = pair_points(marks[["y", "x"]].to_numpy(), result.points, MATCH_UM / 0.5)
        types = marks["type"].to_numpy()[caught]
        found.update(types)
        counted.update(types[result.cells.among(*GRADES)[hits]])
    return {name: counted[name] / found[name] for name in ("epithelium", "stroma")}


def tmarker_f1(data: Path) -> dict[str, float]:
    """F1 against the first pathologist, of the model and of the second pathologist."""
    hits, points = Counter[str](), Counter[str]()
    for name, marks in _test_types(data / "tmarker").groupby("image"):
        first, second = (own[["y", "x"]].to_numpy() for _, own in marks.groupby("pathologist"))
        for who, found in (("model", cw.score_ihc(data / "tmarker" / name, 0.23).points), ("pathologist", second)):
            hits[who] += len(pair_points(first, found, MATCH_UM / 0.23)[0])
            points[who] += len(first) + len(found)
    return {who: 2 * hits[who] / points[who] for who in hits}


def cores(data: Path) -> pd.DataFrame:
    """The pathologist's percent positive for each core, beside ours under each rule."""
    rows = []
    for name, percent in pd.read_csv(data / "cores.csv").itertuples(index=False):
        result = cw.score_ihc(data / "cores" / name, 0.23, "ki67")
        dark_only = result.with_settings(positive_nuclei="dark only").summary["percent_positive"]
        figures = {key: result.summary[key] for key in ("percent_positive", "percent_low", "percent_high", "nuclei")}
        rows.append({"pathologist": percent, **figures, "dark_only": dark_only})
    return pd.DataFrame(rows)


def node_counted(path: Path) -> float:
    """The share of a lymph node's nuclei that is counted, in a part that the model has not seen."""
    level = cw.open_slide(path).levels[0]
    summaries = [cw.score_ihc(level[box], 0.5).summary for box in NODE_TEST_BOXES]
    counted, others = (sum(summary[key] for summary in summaries) for key in ("nuclei", "not_counted"))
    return counted / (counted + others)


def with_dab(image: Array, present: bool) -> Array:
    """An image whose nuclei are all brown, or all blue."""
    white, vectors = estimate_white(image[::3, ::3].reshape(-1, 3)), STANDARD_VECTORS["hdab"]
    haematoxylin, dab = np.moveaxis(np.maximum(optical_density(image, white) @ np.linalg.pinv(vectors), 0), -1, 0)
    if present:
        amounts = haematoxylin, dab + 1.5 * np.maximum(haematoxylin - np.median(haematoxylin), 0)
    else:
        amounts = haematoxylin + 0.4 * dab, 0 * dab
    return transmit(np.dstack(amounts) @ vectors, white)


def types_changed_by_dab(data: Path, name: str, most: int = 8) -> dict[str, float]:
    """The share of nuclei that are counted with DAB removed, or added, and were not before; or the reverse."""
    size, changed = PIXEL_SIZES[name], {"removed": [], "added": []}
    for path in sorted(path for path in (data / name / "test").iterdir() if path.suffix != ".csv")[:most]:
        image = np.asarray(cw.open_slide(path).levels[0])
        before = cw.score_ihc(image, size)
        for change, flips in changed.items():
            after = cw.score_ihc(with_dab(image, present=change == "added"), size)
            old, new = pair_points(before.points, after.points, MATCH_UM / size)
            flips.extend(before.cells.among(*GRADES)[old] != after.cells.among(*GRADES)[new])
    return {change: float(np.mean(flips)) for change, flips in changed.items()}


def main(data: Path, node: Path | None = None) -> None:
    print("EndoNuke, counted:", endonuke_types(data))
    print("TMARKER, F1:", tmarker_f1(data))
    for name in ("bcdata", "shidc", "endonuke"):
        print(f"{name}, changed by DAB:", types_changed_by_dab(data, name))
    print(cores(data))
    if node:
        print("Lymph node, counted:", node_counted(node))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
