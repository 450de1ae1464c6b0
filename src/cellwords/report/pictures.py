"""Pictures of cells, slides and words, as RGB arrays."""

import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from cellwords.analysis.result import Result
from cellwords.arrays import Array
from cellwords.mitosis.explanation import word_examples
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.paper_features import PATCH, PaperFeatures
from cellwords.mitosis.result import MitosisResult
from cellwords.report.palette import rgb_of
from cellwords.slide.base import Slide
from cellwords.slide.grid import Grid
from cellwords.slide.window import Window

CELL_VIEW_UM = 28.0
_MOST_DOTS = 30_000


def cell_picture(slide: Slide, point: Array, side: int = 96) -> Array:
    """The surroundings of a (row, column) point, with ticks on the frame that point at it."""
    grid = Grid(slide.levels[0], CELL_VIEW_UM / side / slide.known_pixel_size)
    window = Window(0, 0, side, side).moved(*(grid.from_source(np.asarray(point)) - side // 2).tolist())
    inside, picture = window.clipped(grid.shape), np.full((side, side, 3), 128, np.uint8)
    picture[inside.moved(-window.top, -window.left).slices] = grid.read(
        inside
    )  # a mirrored cell could pass for anaphase
    ticks = np.r_[: side // 14, -(side // 14) : 0]
    picture[side // 2, ticks] = picture[ticks, side // 2] = 0
    return picture


def montage(pictures: Sequence[Array], columns: int, gap: int = 2) -> Array:
    """Equal pictures in rows, on white."""
    height, width = (side + gap for side in pictures[0].shape[:2])
    sheet = np.full((math.ceil(len(pictures) / columns) * height, columns * width, 3), 255, np.uint8)
    for n, picture in enumerate(pictures):
        sheet[Window.of(picture.shape).moved(n // columns * height, n % columns * width).slices] = picture
    return sheet


def marked_view(slide: Slide, result: Result[Any], window: Window | None = None, longest: int = 1000) -> Array:
    """A part of the slide with the listed cells, the hotspot and the regions drawn on it."""
    import shapely

    window = (window or Window.of(slide.shape)).clipped(slide.shape)
    step = max(max(window.shape) / longest, 1)
    shown = Window(*(int(edge / step) for edge in window))
    picture = slide.reduced(step).read(
        shown._replace(bottom=max(shown.bottom, shown.top + 1), right=max(shown.right, shown.left + 1))
    )

    def placed(points: Any) -> Array:
        return np.rint((np.asarray(points) + 0.5) / step - 0.5 - shown.origin)[..., ::-1].astype(np.int32)

    rows = result.listed[:: len(result.listed) // (20 * _MOST_DOTS) + 1]
    rows = rows[window.contains(result.cells.points[rows])]
    rows = rows[:: len(rows) // _MOST_DOTS + 1]
    per_um, ringed = 1 / (step * result.source.pixel_size), isinstance(result, MitosisResult)
    radius, thickness = (max(round(9 * per_um), 4), 2) if ringed else (round(1.2 * per_um), -1)
    colours = [rgb_of(name) for name in result.cells.names]
    for centre, code in zip(placed(result.cells.points[rows]).tolist(), result.cells.classes[rows], strict=True):
        cv2.circle(picture, centre, radius, colours[code], thickness, cv2.LINE_AA if radius else cv2.LINE_8)
    if (spot := result.hotspot) and spot.radius < max(slide.shape) / 2:
        cv2.circle(picture, placed(spot.centre).tolist(), round(spot.radius / step), rgb_of("hotspot"), 3, cv2.LINE_AA)
    for area in filter(None, vars(result.tissue.regions).values()):
        rings = [placed(shapely.get_coordinates(ring)[:, ::-1]) for ring in shapely.get_rings(shapely.get_parts(area))]
        cv2.polylines(picture, rings, True, (0, 0, 0), 2, cv2.LINE_AA)
    return picture


def words_picture(model: MitosisModel, slide: Slide | None = None, result: MitosisResult | None = None) -> Array:
    """The words in their class's frame: blue-ratio ones as they are, others by the cell that uses each most."""
    if isinstance(model.describer, PaperFeatures):
        greys = [
            cv2.normalize(atom.reshape(PATCH, PATCH), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
            for atom in model.words.atoms
        ]
        pictures = [cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB) for grey in greys]
    else:
        assert slide is not None and result is not None
        unused = np.full((PATCH, PATCH, 3), 230, np.uint8)
        pictures = [cell_picture(slide, at[0], PATCH) if len(at) else unused for at in word_examples(result, model, 1)]
    framed = [
        cv2.copyMakeBorder(picture, 3, 3, 3, 3, cv2.BORDER_CONSTANT, value=rgb_of(model.classes[owner]))
        for picture, owner in zip(pictures, model.words.owner, strict=True)
    ]
    return montage(framed, 10 if len(framed) > 40 else 8)
