"""A nucleus model's accuracy on a labelled folder."""

from statistics import fmean
from typing import Any

import numpy as np

from cellwords.arrays import Array
from cellwords.evaluation.outcome import Outcome, Table
from cellwords.formats.annotation import Annotations
from cellwords.formats.atomic import PathLike
from cellwords.formats.folders import labelled_images
from cellwords.formats.reading import check_inside
from cellwords.ihc.grading import GRADES
from cellwords.ihc.scoring import score_ihc
from cellwords.metrics.detection import pair_points, rates_with_intervals
from cellwords.progress import Progress, quietly, silent, track

MATCH_UM = 4.0


def graded(marks: Annotations) -> tuple[Array, Array]:
    """The points labelled positive or negative, and which of them are positive."""
    labels = np.strings.lower(marks.labels)
    known = np.isin(labels, ("positive", "negative"))
    return marks.points[known], labels[known] == "positive"


def evaluate_nuclei(
    folder: PathLike,
    pixel_size: float | None = None,
    model: Any = None,
    *,
    order: str | None = None,
    labels: PathLike | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Outcome:
    """F1 within 4 µm. Where labels have classes, only tumour nuclei count, and the grading is scored too."""
    images = labelled_images(folder, order, labels)
    rows: Table = []
    classed, confusion = any(len(graded(image.marks)[0]) for image in images), np.zeros((2, 2), int)
    for path, marks in track(images, "Images", progress):
        result = score_ihc(path, pixel_size, model=model, progress=quietly(progress), **settings)
        check_inside(marks.points, result.source.shape, path.name)
        truth, positive = graded(marks) if classed else (marks.points, np.empty(0, bool))
        found = np.flatnonzero(result.cells.among(*GRADES)) if classed else result.listed
        caught, right = pair_points(truth, result.cells.points[found], MATCH_UM / result.source.pixel_size)
        rows.append(
            {"image": path.name, "hits": len(right), "found": len(found), "labelled": len(truth), "percent_error": None}
        )
        if len(positive):
            called = result.cells.among(*GRADES[1:])[found]
            np.add.at(confusion, (positive[caught].astype(int), called[right].astype(int)), 1)
            rows[-1]["percent_error"] = 100 * float(abs(called.mean() - positive.mean())) if len(found) else 100.0
    figures = rates_with_intervals(np.array([[row["hits"], row["found"], row["labelled"]] for row in rows]))
    if classed:
        specificity, sensitivity = (np.diag(confusion) / np.maximum(confusion.sum(axis=1), 1)).tolist()
        error = fmean(row["percent_error"] for row in rows if row["percent_error"] is not None)
        figures |= {"sensitivity": sensitivity, "specificity": specificity, "percent_positive_error": error}
    return Outcome("Nucleus accuracy", {"Figures": [figures], "Images": rows})
