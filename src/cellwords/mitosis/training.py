"""Training a mitosis model on the user's own images."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations
from cellwords.formats.atomic import PathLike
from cellwords.formats.reading import read_annotations
from cellwords.metrics.detection import pair_points
from cellwords.mitosis.classes import is_counted
from cellwords.mitosis.examples import MarkedImage, cells_and_areas, gather
from cellwords.mitosis.learning import Learner
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.paper_features import PaperFeatures, blurred_red, dark_regions
from cellwords.mitosis.result import MitosisResult
from cellwords.mitosis.scan import Scan
from cellwords.mitosis.settings import TrainingSettings
from cellwords.progress import Progress, quietly, silent, track
from cellwords.slide.opening import as_slide
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window

_RED_THRESHOLDS = range(40, 171, 10)
_FROC_IMAGES, _FROC_WINDOWS, _FROC_SIDE = 60, 8, 512


def train_model(
    images: Any,
    points: Any,
    pixel_size: float | None = None,
    *,
    classes: Any = None,
    fully_labelled: bool | Sequence[bool | Regions] | None = None,
    model: MitosisModel | PathLike | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> MitosisModel:
    """Learn Cell Words from marked cells.

    Parameters
    ----------
    images, points
        A list of arrays, slides or paths; and for each, (row, column) points or an annotation file.
        One image and its points need no lists.
    pixel_size
        In µm. Required unless the images state it.
    classes
        For each image, the class of each point: "mitosis" (the default), "not mitosis" or another.
    fully_labelled
        Whether every mitosis is marked, so that other candidates are negatives: for all images, or
        for each a bool or `Regions`. The default is False, but True for the paper preset.
    model
        The model to start from. None is the shipped one.
    **settings
        Fields of `TrainingSettings`, such as ``preset="paper"``.
    """
    if not isinstance(images, list | tuple):
        images, points, classes = [images], [points], classes if classes is None else [classes]
    checked = TrainingSettings(**settings)
    if fully_labelled is None:
        fully_labelled = checked.preset == "paper"
    complete = fully_labelled if isinstance(fully_labelled, Sequence) else [fully_labelled] * len(images)
    classes = [""] * len(images) if classes is None else classes
    if not images or not len(images) == len(points) == len(classes) == len(complete):
        raise CellwordsError(
            f"Each image needs its own points and classes: there are {len(images)} images and {len(points)} "
            "sets of points."
        )
    marked = [
        MarkedImage(image, _as_marks(at, names), whole, pixel_size)
        for image, at, names, whole in zip(images, points, classes, complete, strict=True)
    ]
    return train_on(marked, checked, model, progress)


def train_on(
    images: Sequence[MarkedImage], settings: TrainingSettings, model: Any = None, progress: Progress = silent
) -> MitosisModel:
    if settings.preset == "paper":
        if model is not None:
            raise CellwordsError("The paper preset learns from nothing, so it takes no model to start from.")
        describer = PaperFeatures(choose_red_threshold(images, progress), settings.align)
        return Learner(gather(images, describer, progress), describer, settings).learn(progress)
    base = MitosisModel.of(model)
    return Learner(gather(images, base.describer, progress), base.describer, settings, base).learn(progress)


def _as_marks(points: Any, classes: Any) -> Annotations:
    if isinstance(points, str | os.PathLike):
        return read_annotations(points)
    if isinstance(points, Annotations):
        return points
    points = np.asarray(points, float)
    if (points.size and points.shape[1:] != (2,)) or np.shape(classes) not in ((), points.shape[:1]):
        raise CellwordsError(
            f"Points must have shape (n, 2), as row and column, with one class each: got {points.shape}."
        )
    return Annotations.of_points(points, classes)


def choose_red_threshold(images: Sequence[MarkedImage], progress: Progress = silent) -> int:
    """The FROC's knee: within 2 points of the best recall, the fewest candidates that leave some negatives."""
    hits, candidates, labelled = np.zeros(len(_RED_THRESHOLDS)), np.zeros(len(_RED_THRESHOLDS)), 0
    describer = PaperFeatures(0)
    for marked in track(images[:: len(images) // _FROC_IMAGES + 1], "Choosing the candidates' threshold", progress):
        slide = as_slide(marked.image, marked.pixel_size)
        marks = cells_and_areas(marked.marks, slide)[0]
        scan = Scan.of(slide, None, describer, progress=quietly(progress))
        truth = scan.survey.grid.from_source(marks.points[[is_counted(label) for label in marks.labels]])
        for corner in np.unique(truth // _FROC_SIDE * _FROC_SIDE, axis=0)[:_FROC_WINDOWS].tolist():
            window = Window(0, 0, _FROC_SIDE, _FROC_SIDE).moved(*corner)
            tile, inside = scan.survey.read(window, describer.MARGIN)
            red, wanted = blurred_red(describer.standardise(tile, scan.fit), inside), truth[window.contains(truth)]
            labelled += len(wanted)
            for n, threshold in enumerate(_RED_THRESHOLDS):
                found = dark_regions(red, threshold) + window.grown(describer.MARGIN).origin
                hits[n] += len(pair_points(wanted, found, MitosisResult.SAME_CELL_UM / describer.SPACING)[0])
                candidates[n] += window.contains(found).sum()
    if not labelled:
        raise CellwordsError("Too few labels to learn from: no mitosis is marked.")
    shortfall = np.maximum(hits.max() - 0.02 * labelled - hits, 0)
    lacks_negatives = candidates < 2 * labelled
    return _RED_THRESHOLDS[np.lexsort((candidates, lacks_negatives, shortfall))[0]]
