"""Whether results are about one image, and finding that image. One patient's decisions must never reach another."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cellwords.analysis.fingerprint import fingerprint, grid_sample, shows_tissue
from cellwords.analysis.result import AnyResult
from cellwords.analysis.source import Source
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_scenes
from cellwords.slide.window import Window

_CELLS_COMPARED = 64
_CELLS_AGREEING = 0.5  # two runs on one slide share most of their plainest cells, and runs on two slides few
_SAME_PLACE_UM = 2.0
_CELL_REACH_UM = 12.0
_FOLDERS_UP = 3  # from an observer's review to the folder that holds the results


def is_same_image(first: AnyResult, second: AnyResult) -> bool:
    """Whether two results were made from the same pixels."""
    one, other = first.source, second.source
    if one.is_known_by_tissue and other.is_known_by_tissue:
        return one.fingerprint == other.fingerprint
    if one.grid_fingerprint != other.grid_fingerprint:
        return False
    if any(source.is_known_by_tissue and not source.grid_is_blank for source in (one, other)):
        return True
    return _share_cells(first, second) or _share_cells(second, first)


def is_image_of(result: AnyResult, slide: Slide) -> bool:
    """Whether a slide has the pixels that a result was made from."""
    source = result.source
    if slide.shape != source.shape:
        return False
    if source.is_known_by_tissue:
        return fingerprint(slide) == source.fingerprint
    grid = grid_sample(slide)
    return grid.fingerprint == source.grid_fingerprint and (not grid.is_blank or _has_cells_of(result, slide))


def find_slide(result: AnyResult, near: Path) -> Slide | None:
    """The slide of a result: where it was, or under its name around the folder `near`."""
    source = result.source
    for path in _places(source, near):
        try:
            scenes = open_scenes(path) if path.exists() else []
            for slide in sorted(scenes, key=lambda slide: slide.scene != source.scene):
                if is_image_of(result, slide):
                    return slide.with_pixel_size(source.pixel_size)
        except CellwordsError, OSError:
            continue
    return None


def _places(source: Source, near: Path) -> Iterator[Path]:
    if source.path and source.file_name:
        yield Path(source.path)
        for folder in (near, *near.parents[:_FOLDERS_UP]):
            yield folder / source.file_name
            yield from (inner / source.file_name for inner in sorted(folder.glob("*/")))


def _plainest_cells(result: AnyResult) -> Array:
    """The points of the candidates that any model would find."""
    strongest = np.argsort(-result.strengths(np.arange(len(result.found))), kind="stable")
    return result.found.points[strongest[:_CELLS_COMPARED]]


def _share_cells(first: AnyResult, second: AnyResult) -> bool:
    points = _plainest_cells(first)
    if not len(points):
        return not len(second.found)
    distances, _ = second.found.tree.query(points)
    return bool(np.mean(distances * first.source.pixel_size < _SAME_PLACE_UM) >= _CELLS_AGREEING)


def _has_cells_of(result: AnyResult, slide: Slide) -> bool:
    reach = round(_CELL_REACH_UM / result.source.pixel_size)
    around = Window(0, 0, 0, 0).grown(reach)
    windows = [around.moved(*point).clipped(slide.shape) for point in _plainest_cells(result).astype(int).tolist()]
    return sum(shows_tissue(slide.levels[0][window.slices]) for window in windows) >= _CELLS_AGREEING * len(windows)
