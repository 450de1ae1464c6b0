"""From marked images to labelled feature vectors."""

import hashlib
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations
from cellwords.formats.reading import check_inside
from cellwords.formats.spool import Spool
from cellwords.metrics.detection import pair_points
from cellwords.mitosis.classes import NOT_MITOSIS, canonical
from cellwords.mitosis.describer import Describer
from cellwords.mitosis.network_features import NetworkFeatures
from cellwords.mitosis.result import ONE_MITOSIS_UM, MitosisResult
from cellwords.mitosis.scan import Scan
from cellwords.progress import Progress, quietly, silent, track
from cellwords.slide.base import Slide
from cellwords.slide.opening import as_slide
from cellwords.slide.regions import Regions

LARGEST_CELL_UM2 = 2500.0  # a larger area in an annotation file is a region, not a cell
_REMEMBERED = 256
_scans: OrderedDict[object, Any] = OrderedDict()


class MarkedImage(NamedTuple):
    """`complete` says where every mitosis is marked: everywhere, nowhere, or in some regions."""

    image: Any
    marks: Annotations
    complete: bool | Regions = False
    pixel_size: float | None = None


@dataclass(frozen=True)
class Examples:
    """A row for each example. `image` numbers its image; `proposed` is false for a mark that is no candidate."""

    features: Any
    labels: Array
    image: Array
    screen: Array
    proposed: Array

    @classmethod
    def join(cls, parts: Iterable["Examples"]) -> "Examples":
        spool, columns = None, []
        for number, part in enumerate(parts):
            spool = spool if spool is not None else Spool(part.features.shape[1], np.float16)
            spool.append(part.features)
            columns.append((part.labels, np.full(len(part.labels), number), part.screen, part.proposed))
        return cls(spool, *map(np.concatenate, zip(*columns, strict=True)))


def cells_and_areas(marks: Annotations, slide: Slide) -> tuple[Annotations, list[Any]]:
    """The marks that are cells, with canonical classes; and the areas that are too large to be."""
    large = np.nan_to_num(shapely.area(marks.areas)) * slide.known_pixel_size**2 > LARGEST_CELL_UM2
    cells = marks.select(~large)
    check_inside(cells.points, slide.shape, slide.path.name if slide.path else "the image")
    return replace(cells, labels=np.array([canonical(label) for label in cells.labels], str)), list(marks.areas[large])


def gather(images: Sequence[MarkedImage], describer: Describer, progress: Progress = silent) -> Examples:
    return Examples.join(
        _from_image(marked, describer, quietly(progress)) for marked in track(images, "Describing cells", progress)
    )


def _from_image(marked: MarkedImage, describer: Describer, progress: Progress) -> Examples:
    slide = as_slide(marked.image, marked.pixel_size)
    marks, areas = cells_and_areas(marked.marks, slide)
    complete = (
        marked.complete if isinstance(marked.complete, Regions) else Regions.of(areas) if marked.complete else None
    )
    scan = Scan.of(slide, None, describer, complete, progress=progress)
    if scan.survey.stain_warning:
        raise CellwordsError(
            f"{slide.path.name if slide.path else 'An image'} cannot be trained on. {scan.survey.stain_warning}"
        )
    at_marks, order = _remembered(scan, marks.points.tobytes(), lambda: scan.at(marks.points, progress))
    marks = marks.select(order)
    features, screen = at_marks.vectors["features"][:], at_marks.columns["screen"].copy()
    if complete is None:
        return Examples(features, marks.labels, np.zeros(len(marks), int), screen, np.ones(len(marks), bool))
    scan = replace(scan, describer=admitting(describer, screen[marks.labels != NOT_MITOSIS]))
    found = _remembered(scan, repr(complete.to_record()), lambda: scan.everywhere(progress))
    # A mark takes its candidate's features, since those are what detection will see.
    marked_rows, rows = pair_points(marks.points, found.points, MitosisResult.SAME_CELL_UM / slide.known_pixel_size)
    features[marked_rows], screen[marked_rows] = found.vectors["features"][rows], found.columns["screen"][rows]
    proposed = np.isin(np.arange(len(marks)), marked_rows) | ~complete.contains(marks.points)
    unmarked = KDTree(marks.points).query(found.points)[0] > ONE_MITOSIS_UM / slide.known_pixel_size
    return Examples(
        np.concatenate([features, found.vectors["features"][unmarked]]),
        np.concatenate([marks.labels, np.full(unmarked.sum(), NOT_MITOSIS)]),
        np.zeros(len(marks) + unmarked.sum(), int),
        np.concatenate([screen, found.columns["screen"][unmarked]]),
        np.concatenate([proposed, np.ones(unmarked.sum(), bool)]),
    )


def admitting(describer: Describer, screen_scores: Array) -> Describer:
    """The describer, with its screen opened far enough for nearly all cells that score like these."""
    if not isinstance(describer, NetworkFeatures) or not len(screen_scores):
        return describer
    return replace(describer, screen_from=min(describer.screen_from, float(np.quantile(screen_scores, 0.05)) - 0.1))


def _remembered(scan: Scan, request: object, compute: Any) -> Any:
    """Keep network features of images that are in memory, so that training on them again is quick."""
    describer, slide = scan.describer, scan.survey.slide
    if not isinstance(describer, NetworkFeatures) or not isinstance(slide.levels[0], np.ndarray):
        return compute()
    pixels = hashlib.sha256(slide.levels[0].data).digest()
    key = (
        pixels,
        slide.shape,
        slide.pixel_size,
        describer.identity(),
        describer.screen_from,
        describer.careful_from,
        request,
    )
    value = _scans[key] = _scans.pop(key) if key in _scans else compute()
    if len(_scans) > _REMEMBERED:
        _scans.popitem(last=False)
    return value


def from_decisions(result: MitosisResult, slide: Slide, describer: Describer, progress: Progress = silent) -> Examples:
    """The cells that the user decided on. Only those that were added by hand need pixels."""
    (rows, points, labels, added), found = result.labelled, result.found
    known = ~added
    features, screen, names = (
        [found.vectors["features"][rows[known]]],
        [found.columns["screen"][rows[known]]],
        [labels[known]],
    )
    if added.any():
        scan = Scan.of(slide, result.source.pixel_size, describer, progress=progress)
        new, order = scan.at(points[added], progress)
        features, screen, names = (
            [*features, new.vectors["features"][:]],
            [*screen, new.columns["screen"]],
            [*names, labels[added][order]],
        )
    count = int(known.sum() + added.sum())
    return Examples(
        np.concatenate(features),
        np.concatenate(names),
        np.zeros(count, int),
        np.concatenate(screen),
        np.ones(count, bool),
    )
