"""Recall and atypia on patches that each have a mitosis at the centre, from what `cellwords detect` wrote for them."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
import typer
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from benchmarks.measuring import print_row
from cellwords.evaluation.mitoses import MATCH_UM

CENTRE, PIXEL_SIZE = 63.5, 0.25


def outcomes(table: Path, results: Path) -> pd.DataFrame:
    """The test patches of a `cells.csv`, with whether each was `found`, and its `probability` of being atypical."""
    cells = pd.read_csv(table)
    cells = cells[cells["image"].str.startswith("test/")]
    probabilities = []
    for image in cells["image"]:
        found = pd.read_csv(results / f"{Path(image).stem}.mitoses.csv", dtype={"x": float, "y": float})
        distances = np.hypot(found["x"] - CENTRE, found["y"] - CENTRE) * PIXEL_SIZE
        probabilities.append(found["atypical"][distances.idxmin()] if distances.min() <= MATCH_UM else np.nan)
    return cells.assign(found=np.isfinite(probabilities), probability=probabilities)


def atypia_accuracy(cells: pd.DataFrame) -> float:
    """Balanced accuracy among the mitoses that were found."""
    found = cells[cells["found"]]
    return float(balanced_accuracy_score(found["atypical"].astype(bool), found["probability"] >= 0.5))


def main(
    table: Path, results: Annotated[Path, typer.Argument(help="The output folder of `cellwords detect`.")]
) -> None:
    cells = outcomes(table, results)
    print_row("Scanner", "Mitoses", "Recall", header=True)
    for scanner, own in [*cells.groupby("scanner"), ("All", cells)]:
        print_row(scanner, len(own), f"{own['found'].mean():.2f}")
    found = cells[cells["found"]]
    area = roc_auc_score(found["atypical"], found["probability"])
    print(f"\nAtypia: balanced accuracy {atypia_accuracy(cells):.3f}, area under the ROC curve {area:.3f}")


if __name__ == "__main__":
    typer.run(main)
