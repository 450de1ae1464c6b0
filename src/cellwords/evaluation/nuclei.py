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
from cellwords.ihc.classes import CLASSES, POSITIVE
from cellwords.ihc.grading import GRADES
from cellwords.ihc.model import NucleusModel
from cellwords.ihc.result import POSITIVE_GRADES, IhcResult
from cellwords.ihc.scoring import score_ihc
from cellwords.metrics.detection import pair_points, rates_with_intervals
from cellwords.progress import Progress, quietly, silent, track
from cellwords.report.methods import settings_sentence
from cellwords.slide.opening import open_slide
from cellwords.slide.regions import Regions

MATCH_UM = 4.0
_TYPES = "tumour", "stromal", "immune"


def _class_names(marks: Annotations) -> Array:
    """The declared name of each point's class, or "" for one that has none."""
    classes = map(CLASSES.find, marks.labels.tolist())
    return np.array([known.name if known else "" for known in classes], str)


def graded(marks: Annotations) -> tuple[Array, Array]:
    """The points labelled positive or negative, and which of them are positive."""
    names = _class_names(marks)
    is_graded = np.isin(names, (*GRADES, POSITIVE))
    return marks.points[is_graded], names[is_graded] != "negative"


def evaluate_nuclei(
    folder: PathLike,
    pixel_size: float | None = None,
    model: NucleusModel | PathLike | None = None,
    *,
    order: str | None = None,
    labels: PathLike | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> Outcome:
    """Measure how well nuclei are found, typed and graded, matching one to one within 4 µm.

    Parameters
    ----------
    folder : path-like
        Images, each with a point file. Where points are classed as positive or negative they are taken as the
        tumour nuclei, and the grading is measured too. Otherwise they are taken as all of the nuclei.
    pixel_size : float, optional
        In µm, for images that do not state it.
    model : NucleusModel or path-like, optional
        By default, the shipped one.
    order : {"xy", "yx"}, optional
        The order of the columns of point files that have no header.
    labels : path-like, optional
        Where the point files are, if not beside the images.
    progress : callable, optional
        Called with a stage's name, the steps done and their total.
    **settings
        Fields of `IhcSettings`.

    Returns
    -------
    Outcome
        The pooled figures, and a row for each image. For points classed as tumour, stromal or immune, the
        figures give the share of those found that were counted.
    """
    images = labelled_images(folder, order, labels, pixel_size)
    has_grades = any(len(graded(image.annotations)[0]) for image in images)
    rows: Table = []
    confusion = np.zeros((2, 2), int)
    was_counted: dict[str, list[bool]] = {name: [] for name in _TYPES}
    for path, marks in track(images, "Images", progress):
        slide = open_slide(path, pixel_size)
        marks, drawn = marks.split(slide.known_pixel_size)
        check_inside(marks.points, slide.shape, path.name)
        regions = Regions.choose(drawn)
        result = score_ihc(slide, model=model, regions=regions, progress=quietly(progress), **settings)

        truth, is_positive = graded(marks) if has_grades else (marks.points, np.zeros(len(marks.points), bool))
        is_scored = regions.contains(truth)
        truth, is_positive = truth[is_scored], is_positive[is_scored]
        found = np.flatnonzero(result.cells.among(*GRADES)) if has_grades else result.listed
        caught, hits = _pairs(truth, result, found)
        row = {"image": path.name, "hits": len(hits), "found": len(found), "labelled": len(truth)}
        percent_error = None
        if has_grades and len(truth):
            called_positive = result.cells.among(*POSITIVE_GRADES)[found]
            np.add.at(confusion, (is_positive[caught].astype(int), called_positive[hits].astype(int)), 1)
            percent_error = 100 * float(abs(called_positive.mean() - is_positive.mean())) if len(found) else 100.0
        rows.append(row | {"percent_error": percent_error})

        caught, hits = _pairs(marks.points, result, result.listed)
        names, is_counted = _class_names(marks)[caught], result.cells.among(*GRADES)[result.listed[hits]]
        for name, calls in was_counted.items():
            calls += is_counted[names == name].tolist()

    figures = rates_with_intervals(np.array([[row["hits"], row["found"], row["labelled"]] for row in rows]))
    if errors := [row["percent_error"] for row in rows if row["percent_error"] is not None]:
        specificity, sensitivity = (np.diag(confusion) / np.maximum(confusion.sum(axis=1), 1)).tolist()
        figures |= {"sensitivity": sensitivity, "specificity": specificity, "percent_positive_error": fmean(errors)}
    figures |= {f"{name}_counted": fmean(calls) for name, calls in was_counted.items() if calls}
    methods = (
        f"The model was “{result.model.name}” ({result.model.hash}). {result.analysis.methods(result)} "
        f"{settings_sentence(result.settings.non_default())} Nuclei were matched one to one within {MATCH_UM:g} µm."
    )
    return Outcome("Nucleus accuracy", {"Figures": [figures], "Images": rows}, methods=methods)


def _pairs(truth: Array, result: IhcResult, rows: Array) -> tuple[Array, Array]:
    """The indices of the labelled points, and of these rows of the result, that are the same nuclei."""
    return pair_points(truth, result.cells.points[rows], MATCH_UM / result.source.pixel_size)
