"""From labelled images and reviews to labelled feature vectors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cellwords.analysis.classes import CellClass
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations
from cellwords.formats.reading import check_inside
from cellwords.formats.spool import Spool
from cellwords.metrics.detection import pair_points
from cellwords.mitosis.classes import CLASSES, NOT_MITOSIS
from cellwords.mitosis.extractor import FeatureExtractor
from cellwords.mitosis.model import Features
from cellwords.mitosis.result import ONE_MITOSIS_UM, MitosisResult
from cellwords.mitosis.scan import Scan
from cellwords.progress import Progress, silent
from cellwords.slide.base import Slide
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.slide.regions import Regions

_PASSED_OVER_UM = 200.0
_SCREENED_OUT_SHARE = 0.05  # of the user's mitoses, that the screen may still drop
_MOST_SCREEN_OPENING = 2.0  # logits: beyond that, a slide would take many times as long


class MarkedImage(NamedTuple):
    """An image as `as_slide` takes it, and its annotations.

    `complete` says where every mitosis is marked: everywhere, nowhere, or in some regions.
    """

    image: ImageLike
    annotations: Annotations
    complete: bool | Regions = False
    pixel_size: float | None = None


class Vocabulary(NamedTuple):
    """What the user's names for classes mean: known classes under other names, and classes of their own."""

    class_map: Mapping[str, str] | None = None
    own_classes: tuple[CellClass, ...] = ()

    def names(self, labels: Iterable[str]) -> Array:
        return CLASSES.including(self.own_classes).mapped(labels, self.class_map)

    def counts(self, labels: Iterable[str]) -> Array:
        """Which labels are kinds of mitosis."""
        return np.isin(self.names(labels), CLASSES.including(self.own_classes).counted)


USUAL_NAMES = Vocabulary()


@dataclass(frozen=True)
class Examples:
    """A row for each example.

    `image` numbers its image, and `screen` is the screen's logit. `proposed` is false for a mark that is no
    candidate. `representative` is true where the cell was not picked for its class, so that such rows
    tell how often a cell with a given score is a mitosis.
    """

    features: Features
    labels: Array
    image: Array
    screen: Array
    proposed: Array
    representative: Array
    own_classes: tuple[CellClass, ...] = ()

    @classmethod
    def join(cls, parts: Iterable[Examples]) -> Examples:
        spool, columns, classes = None, [], CLASSES
        for number, part in enumerate(parts):
            spool = spool if spool is not None else Spool(part.features.shape[1], np.float16)
            spool.append(part.features[:])
            image = np.full(len(part.labels), number)
            columns.append((part.labels, image, part.screen, part.proposed, part.representative))
            classes = classes.including(classes.declared(own.name, own.counts, own.colour) for own in part.own_classes)
        if spool is None:
            raise CellwordsError("There is nothing to learn from: no labelled image and no review.")
        labels, image, screen, proposed, representative = map(np.concatenate, zip(*columns, strict=True))
        own_classes = tuple(each for each in classes if each.name not in CLASSES.names)
        return cls(spool, classes.mapped(labels), image, screen, proposed, representative, own_classes)

    @property
    def is_mitosis(self) -> Array:
        return Vocabulary(own_classes=self.own_classes).counts(self.labels)


def cells_and_regions(annotations: Annotations, slide: Slide) -> tuple[Annotations, Regions]:
    """The annotations that are cells, inside the regions that the others outline."""
    cells, drawn = annotations.split(slide.known_pixel_size)
    check_inside(cells.points, slide.shape, slide.name)
    return cells, Regions.choose(drawn)


def from_marks(
    marked: MarkedImage, extractor: FeatureExtractor, vocabulary: Vocabulary = USUAL_NAMES, progress: Progress = silent
) -> Examples:
    """The marked cells; and where every mitosis is marked, the other candidates too."""
    slide = as_slide(marked.image, marked.pixel_size)
    cells, outlined = cells_and_regions(marked.annotations, slide)
    complete = outlined if marked.complete is True else marked.complete or None
    scan = Scan.of(slide, extractor, complete, progress=progress)
    if causes := scan.survey.tissue.causes:
        raise CellwordsError(f"{slide.name} cannot be trained on. {' '.join(cause.advice for cause in causes)}")

    at_marks, order = scan.at(cells.points, progress)
    points, labels = cells.points[order], vocabulary.names(cells.labels[order])
    features, screen = at_marks.vectors["features"][:], at_marks.columns["screen"].copy()
    if complete is None:
        return _of_one_image(features, labels, screen, True, False, vocabulary.own_classes)

    opened = screen_cut_off(extractor, screen[vocabulary.counts(labels)])
    if opened < extractor.screen_from:
        scan = replace(scan, extractor=replace(extractor, screen_from=opened))  # type: ignore[type-var]
    found = scan.everywhere(progress)

    # A mark takes its candidate's features, since those are what detection will see.
    marks, candidates = pair_points(points, found.points, MitosisResult.SAME_CELL_UM / slide.known_pixel_size)
    features[marks], screen[marks] = found.vectors["features"][candidates], found.columns["screen"][candidates]
    is_candidate = np.isin(np.arange(len(points)), marks)
    unmarked = KDTree(points).query(found.points)[0] > ONE_MITOSIS_UM / slide.known_pixel_size
    every_unmarked = np.ones(unmarked.sum(), bool)
    return _of_one_image(
        features=np.concatenate([features, found.vectors["features"][unmarked]]),
        labels=np.concatenate([labels, np.full(unmarked.sum(), NOT_MITOSIS)]),
        screen=np.concatenate([screen, found.columns["screen"][unmarked]]),
        proposed=np.concatenate([is_candidate | ~complete.contains(points), every_unmarked]),
        representative=np.concatenate([is_candidate, every_unmarked]),
        own_classes=vocabulary.own_classes,
    )


def from_decisions(
    result: MitosisResult, slide: Slide | None, extractor: FeatureExtractor, progress: Progress = silent
) -> Examples:
    """The cells that the user decided on. The slide is needed for those whose features the result lacks."""
    rows, points, labels, is_added = result.labelled
    stored = ~is_added & (result.model.encoder == extractor.identity())
    features = np.empty((len(rows), extractor.no_stored_features().shape[1]), np.float16)
    screen = np.empty(len(rows), np.float32)
    if stored.any():
        features[stored] = result.found.vectors["features"][rows[stored]]
        screen[stored] = result.found.columns["screen"][rows[stored]]
    if not stored.all():
        if slide is None:
            raise CellwordsError(
                f"Learning from {result.source.name} needs its slide, since cells were added or another network "
                "found them. Open the review with it."
            )
        scan = Scan.of(slide.with_pixel_size(result.source.pixel_size), extractor, progress=progress)
        described, order = scan.at(points[~stored], progress)
        missing = np.flatnonzero(~stored)[order]
        features[missing], screen[missing] = described.vectors["features"][:], described.columns["screen"]
    representative = stored & ~_has_passed_over(result, rows, points)
    return _of_one_image(features, labels, screen, True, representative, result.own_classes)


def _has_passed_over(result: MitosisResult, rows: Array, points: Array) -> Array:
    """Which decided cells have a likelier detection nearby that is undecided: the user picked them by eye."""
    waiting = result.listed[~result.cells.decided[result.listed]]
    waiting_scores = result.values("score", waiting)
    nearby = KDTree(result.cells.points[waiting]).query_ball_point(points, _PASSED_OVER_UM / result.source.pixel_size)
    return np.array([waiting_scores[near].max(initial=0) for near in nearby]) > result.values("score", rows)


def screen_cut_off(extractor: FeatureExtractor, mitosis_logits: Array) -> float:
    """The extractor's `screen_from`, lowered until nearly all mitoses with logits like these pass."""
    if not len(mitosis_logits):
        return extractor.screen_from
    needed = float(np.quantile(mitosis_logits, _SCREENED_OUT_SHARE)) - 0.1
    return float(np.clip(needed, extractor.screen_from - _MOST_SCREEN_OPENING, extractor.screen_from))


def _of_one_image(
    features: Array,
    labels: Array,
    screen: Array,
    proposed: Array | bool,
    representative: Array | bool,
    own_classes: tuple[CellClass, ...],
) -> Examples:
    proposed, representative = (np.broadcast_to(flags, len(labels)) for flags in (proposed, representative))
    return Examples(features, labels, np.zeros(len(labels), int), screen, proposed, representative, own_classes)
