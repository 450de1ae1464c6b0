"""Pictures of a slide with its result drawn on it, as RGB arrays."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from cellwords.analysis.pictures import cell_picture, montage
from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array
from cellwords.report.palette import HOTSPOT_COLOUR, as_rgb
from cellwords.slide.base import Slide
from cellwords.slide.quality import FLAW_COLOURS
from cellwords.slide.tissue import LEFT_OUT
from cellwords.slide.window import Window

__all__ = ["cell_picture", "marked_view", "montage", "quality_view"]

_MOST_MARKERS = 30_000
_SMALLEST_RING = 4  # pixels
_DOT_RADIUS_UM = 1.2
_FLAW_OPACITY = 0.6
_BLACK = (0, 0, 0)


@dataclass(frozen=True)
class _View:
    """A picture of part of a slide, whose pixels each span `step` full-resolution ones."""

    picture: Array
    shown: Window
    step: float

    @classmethod
    def of(cls, slide: Slide, window: Window, longest: int) -> _View:
        step = max(max(window.shape) / longest, 1)
        top, left, bottom, right = (int(edge / step) for edge in window)
        shown = Window(top, left, max(bottom, top + 1), max(right, left + 1))
        return cls(slide.reduced(step).read(shown), shown, step)

    def placed(self, points: ArrayLike) -> Array:
        """The (x, y) in the picture of (row, column) points of the slide."""
        on_picture = (np.asarray(points) + 0.5) / self.step - 0.5 - self.shown.origin
        return np.rint(on_picture)[..., ::-1].astype(np.int32)


def marked_view(slide: Slide, result: AnyResult, window: Window | None = None, longest: int = 1000) -> Array:
    """A part of the slide with the listed cells, the hotspot and the regions drawn on it."""
    window = (window or Window.of(slide.shape)).clipped(slide.shape)
    view = _View.of(slide, window, longest)
    _draw_cells(view, result, window)
    if (spot := result.hotspot) and spot.radius < max(slide.shape) / 2:
        centre, radius = view.placed(spot.centre).tolist(), round(spot.radius / view.step)
        cv2.circle(view.picture, centre, radius, as_rgb(HOTSPOT_COLOUR), 3, cv2.LINE_AA)
    _draw_regions(view, result)
    return view.picture


def quality_view(slide: Slide, result: AnyResult, longest: int = 1000) -> Array:
    """The slide, with what the quality map left out tinted in its flaw's colour."""
    view, tissue = _View.of(slide, Window.of(slide.shape), longest), result.tissue
    rows, columns = (
        np.minimum((np.arange(side) + 0.5) * view.step // tissue.step, squares - 1).astype(int)
        for side, squares in zip(view.shown.shape, tissue.squares.shape, strict=True)
    )
    squares = np.ix_(rows, columns)
    flaws, left_out = tissue.flaws[squares], tissue.squares[squares] == LEFT_OUT
    for flaw in tissue.left_out:
        marked = left_out & (flaws == flaw)
        tint = np.array(as_rgb(FLAW_COLOURS[flaw]))
        view.picture[marked] = (1 - _FLAW_OPACITY) * view.picture[marked] + _FLAW_OPACITY * tint
    return view.picture


def _draw_cells(view: _View, result: AnyResult, window: Window) -> None:
    rows = result.listed[window.contains(result.cells.points)[result.listed]]
    rows = rows[:: math.ceil(len(rows) / _MOST_MARKERS) or 1]
    pixels_per_um = 1 / (view.step * result.source.pixel_size)
    if result.analysis.marker == "ring":
        radius, thickness = max(round(result.analysis.marker_radius_um * pixels_per_um), _SMALLEST_RING), 2
    else:
        radius, thickness = round(_DOT_RADIUS_UM * pixels_per_um), cv2.FILLED
    line = cv2.LINE_AA if radius else cv2.LINE_8
    colours = [as_rgb(each.colour) for each in result.classes]
    for centre, code in zip(view.placed(result.cells.points[rows]).tolist(), result.cells.classes[rows], strict=True):
        cv2.circle(view.picture, centre, radius, colours[code], thickness, line)


def _draw_regions(view: _View, result: AnyResult) -> None:
    regions = result.tissue.regions
    for area in filter(None, (regions.include, regions.exclude, *(region.area for region in regions.others))):
        rings = shapely.get_rings(shapely.get_parts(area))
        outlines = [view.placed(shapely.get_coordinates(ring)[:, ::-1]) for ring in rings]
        cv2.polylines(view.picture, outlines, True, _BLACK, 2, cv2.LINE_AA)
    for name, part in result.named_regions().items():
        if part.include is not None and not part.include.is_empty:
            inner = part.include.point_on_surface()
            corner = view.placed((inner.y, inner.x)).tolist()
            for colour, thickness in (((255, 255, 255), 4), (_BLACK, 1)):
                cv2.putText(view.picture, name, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.6, colour, thickness, cv2.LINE_AA)
