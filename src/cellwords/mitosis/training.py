"""Training a mitosis model on the user's own images and reviews."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cellwords.analysis.classes import CellClass
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations
from cellwords.formats.atomic import PathLike
from cellwords.formats.reading import read_annotations
from cellwords.mitosis.classes import CLASSES
from cellwords.mitosis.examples import Examples, MarkedImage, Vocabulary, from_decisions, from_marks
from cellwords.mitosis.extractor import FeatureExtractor
from cellwords.mitosis.learning import learn
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.paper_features import PaperFeatures
from cellwords.mitosis.red_threshold import choose_red_threshold
from cellwords.mitosis.result import MitosisResult
from cellwords.mitosis.settings import TrainingSettings
from cellwords.progress import Progress, quietly, silent, track
from cellwords.slide.base import Slide
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.slide.regions import Regions

Reviewed = tuple[MitosisResult, Slide | None]


def train_model(
    images: Any,
    points: Any,
    pixel_size: float | None = None,
    *,
    classes: Any = None,
    class_map: Mapping[str, str] | None = None,
    own_classes: Iterable[CellClass] = (),
    fully_labelled: bool | Sequence[bool | Regions] | None = None,
    model: MitosisModel | PathLike | None = None,
    progress: Progress = silent,
    **settings: object,
) -> MitosisModel:
    """Learn Cell Words from marked cells.

    Parameters
    ----------
    images : list of ndarray, Slide or path
        One image needs no list, and then neither do its points and classes.
    points : list of array_like or path
        For each image, (row, column) points or an annotation file.
    pixel_size : float, optional
        In µm. Required unless the images state it.
    classes : list of array_like of str, optional
        For each image, the class of each point: "mitosis" (the default), "not mitosis", "atypical mitosis",
        "apoptosis" or one of `own_classes`.
    class_map : mapping, optional
        The meaning of other names, such as ``{"Mitose": "mitosis"}``. A name with no meaning is refused.
    own_classes : iterable of CellClass, optional
        Further classes, which get words of their own.
    fully_labelled : bool or list of bool or Regions, optional
        Whether every mitosis is marked, so that other candidates are negatives: for all images, or
        for each. The default is False, but True for the paper preset.
    model : MitosisModel or path, optional
        The model to start from. The default is the shipped one.
    progress : callable, optional
        Called with (stage, done, total). It cancels the work by raising `Cancelled`.
    **settings
        Fields of `TrainingSettings`, such as ``preset="paper"``.

    Returns
    -------
    MitosisModel
        Its `accuracy` says what was gained. Where the labels show no gain, it scores as `model` does.

    References
    ----------
    Sirinukunwattana, Khan and Rajpoot, "Cell words: Modelling the visual appearance of cells in
    histopathology images", Computerized Medical Imaging and Graphics 42 (2015).
    """
    if not isinstance(images, list | tuple):
        images, points, classes = [images], [points], classes if classes is None else [classes]
    checked = TrainingSettings().updated(**settings)
    if fully_labelled is None:
        fully_labelled = checked.preset == "paper"
    complete = fully_labelled if isinstance(fully_labelled, Sequence) else [bool(fully_labelled)] * len(images)
    classes = [""] * len(images) if classes is None else classes
    if not images or not len(images) == len(points) == len(classes) == len(complete):
        raise CellwordsError(
            f"Each image needs its own points and classes: there are {len(images)} images and {len(points)} "
            "sets of points."
        )
    marked = [
        MarkedImage(image, _as_annotations(image, pixel_size, places, names), whole, pixel_size)
        for image, places, names, whole in zip(images, points, classes, complete, strict=True)
    ]
    return train_on(marked, checked, model, progress, class_map=class_map, own_classes=own_classes)


def train_on(
    images: Sequence[MarkedImage],
    settings: TrainingSettings,
    model: MitosisModel | PathLike | None = None,
    progress: Progress = silent,
    *,
    reviewed: Iterable[Reviewed] = (),
    class_map: Mapping[str, str] | None = None,
    own_classes: Iterable[CellClass] = (),
) -> MitosisModel:
    """Learn from marked images, and from the decisions of reviews, each with its slide if that is at hand."""
    if settings.preset == "paper" and model is not None:
        raise CellwordsError("The paper preset learns from nothing, so it takes no model to start from.")
    base = None if settings.preset == "paper" else MitosisModel.of(model)
    known = base.known_classes if base else CLASSES
    declared = [known.declared(own.name, own.counts, own.colour) for own in own_classes]
    vocabulary = Vocabulary(class_map, (*(base.own_classes if base else ()), *declared))
    extractor: FeatureExtractor = (
        base.extractor if base else PaperFeatures(choose_red_threshold(images, vocabulary, progress), settings.align)
    )

    def parts() -> Iterator[Examples]:
        for marked in track(images, "Describing cells", progress):
            yield from_marks(marked, extractor, vocabulary, quietly(progress))
        for result, slide in reviewed:
            yield from_decisions(result, slide, extractor, quietly(progress))

    return learn(Examples.join(parts()), extractor, settings, base, progress)


def _as_annotations(
    image: ImageLike, pixel_size: float | None, points: ArrayLike | Annotations | PathLike, classes: ArrayLike
) -> Annotations:
    if isinstance(points, str | os.PathLike):
        return read_annotations(points, slide=as_slide(image, pixel_size))
    if isinstance(points, Annotations):
        return points
    places = np.asarray(points, float)
    if (places.size and places.shape[1:] != (2,)) or np.shape(classes) not in ((), places.shape[:1]):
        raise CellwordsError(
            f"Points must have shape (n, 2), as row and column, with one class each: got {places.shape}."
        )
    return Annotations.of_points(places, classes)
