"""The figures of the nucleus model's card.

python -m benchmarks.nuclei IHC_FOLDER [LYMPH_NODE.tif]
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import cellwords as cw
from cellwords.arrays import Array
from cellwords.evaluation.nuclei import MATCH_UM, evaluate_nuclei
from cellwords.ihc.grading import GRADES
from cellwords.ihc.settings import WEAK_FROM
from cellwords.metrics.detection import pair_points
from cellwords.stain.density import STANDARD_VECTORS, estimate_white, optical_density, transmit

PIXEL_SIZES = {"bcdata": 0.25, "shidc": 0.2, "endonuke": 0.5, "tmarker": 0.23, "cores": 0.23}
NODE_TEST_BOXES = [
    np.s_[top : top + 400, left : left + 400] for top in (2800, 4200, 5600) for left in (2000, 4000, 6000)
]


def accuracy(data: Path, name: str, positive_nuclei: str = "any brown") -> dict[str, float]:
    """What `cellwords evaluate nuclei` gives for a set's test fields."""
    outcome = evaluate_nuclei(data / name / "test", PIXEL_SIZES[name], positive_nuclei=positive_nuclei)
    return outcome.table[0]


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
        counted.update(types[_is_counted(result)[hits]])
    return {name: counted[name] / found[name] for name in ("epithelium", "stroma")}


def _is_counted(result: cw.IhcResult) -> Array:
    """For each of the result's points."""
    return result.cells.among(*GRADES)[result.listed]


def tmarker_f1(data: Path) -> dict[str, float]:
    """F1 of the model against each pathologist, and of one pathologist against the other."""
    hits, points = Counter[str](), Counter[str]()
    for name, marks in _test_types(data / "tmarker").groupby("image"):
        first, second = (own[["y", "x"]].to_numpy() for _, own in marks.groupby("pathologist"))
        found = cw.score_ihc(data / "tmarker" / name, 0.23).points
        for who, pair in {"first": (first, found), "second": (second, found), "between": (first, second)}.items():
            hits[who] += len(pair_points(*pair, MATCH_UM / 0.23)[0])
            points[who] += sum(map(len, pair))
    return {who: 2 * hits[who] / points[who] for who in hits}


def cores(data: Path) -> pd.DataFrame:
    """The pathologist's percent positive for each core, beside ours under each rule."""
    rows = []
    for name, percent in pd.read_csv(data / "cores.csv").itertuples(index=False):
        result = cw.score_ihc(data / "cores" / name, 0.23, "ki67")
        ours = {rule: result.with_settings(positive_nuclei=rule).summary["percent_positive"] for rule in WEAK_FROM}
        figures = {key: result.summary[key] for key in ("percent_low", "percent_high", "nuclei", "not_counted")}
        rows.append({"pathologist": percent, **ours, **figures})
    return pd.DataFrame(rows)


def node_counted(path: Path) -> float:
    """The share of a lymph node's nuclei that is counted, in a part that the model has not seen."""
    level = cw.open_slide(path).levels[0]
    return float(np.mean(np.concatenate([_is_counted(cw.score_ihc(level[box], 0.5)) for box in NODE_TEST_BOXES])))


def with_dab(image: Array, present: bool) -> Array:
    """An image whose nuclei are all brown, or all blue."""
    white, vectors = estimate_white(image[::3, ::3].reshape(-1, 3)), STANDARD_VECTORS["hdab"]
    haematoxylin, dab = np.moveaxis(np.maximum(optical_density(image, white) @ np.linalg.pinv(vectors), 0), -1, 0)
    if present:
        amounts = haematoxylin, dab + 1.5 * np.maximum(haematoxylin - np.median(haematoxylin), 0)
    else:
        amounts = haematoxylin + 0.4 * dab, 0 * dab
    return transmit(np.dstack(amounts) @ vectors, white)


def types_changed_by_dab(data: Path, name: str, most: int = 12) -> dict[str, float]:
    """With DAB removed and with it added, the shares of the nuclei that come to be counted, and that cease to be."""
    size, changes = PIXEL_SIZES[name], {"removed": [], "added": []}
    for path in sorted(path for path in (data / name / "test").iterdir() if path.suffix != ".csv")[:most]:
        image = np.asarray(cw.open_slide(path).levels[0])
        before = cw.score_ihc(image, size)
        for dab, steps in changes.items():
            after = cw.score_ihc(with_dab(image, present=dab == "added"), size)
            old, new = pair_points(before.points, after.points, MATCH_UM / size)
            steps.extend(_is_counted(after)[new].astype(int) - _is_counted(before)[old])
    return {
        f"{dab}, {direction}": float(np.mean(np.equal(steps, step)))
        for dab, steps in changes.items()
        for direction, step in (("gained", 1), ("lost", -1))
    }


def show(title: str, figures: dict[str, float]) -> None:
    print(f"{title}:", ", ".join(f"{name} {value:.4g}" for name, value in figures.items()), flush=True)


def main(data: Path, node: Path | None = None) -> None:
    for name in ("bcdata", "shidc"):
        for rule in WEAK_FROM:
            show(f"{name}, {rule}", accuracy(data, name, rule))
    show("endonuke", accuracy(data, "endonuke") | endonuke_types(data))
    show("tmarker, F1", tmarker_f1(data))
    for name in ("bcdata", "shidc", "endonuke"):
        show(f"{name}, with DAB", types_changed_by_dab(data, name))
    print((table := cores(data)).to_string())
    show("cores, mean error", {rule: (table[rule] - table["pathologist"]).abs().mean() for rule in WEAK_FROM})
    if node:
        show("lymph node", {"counted": node_counted(node)})


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
