"""Cells as points layers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from napari.layers import Image, Points
from napari.utils.color import ColorArray

from cellwords.analysis.result import FLAGGED_FROM, AnyResult
from cellwords.arrays import Array
from cellwords.plugin.layers import placement

NEAR_MISS, NEAR_MISS_COLOUR = "near miss", "#56B4E9"
IN_VIEW = " (in view)"  # ends the name of a layer that holds only the cells in view
RING_UM = 20.0
CURSOR_COLOUR = "#00FFFF"

_LARGEST = 10_000  # screen pixels


class _Style(NamedTuple):
    """How one kind of marker is drawn. Sizes are in µm, and a border is a share of the size."""

    size: float
    border: float
    cursor_size: float
    smallest: int  # screen pixels; kept low, so that markers do not hide the tissue when zoomed out


_STYLES = {"ring": _Style(RING_UM, 0.07, 30.0, 8), "outline": _Style(12.0, 0.04, 18.0, 0)}


def rgba(colours: Sequence[str]) -> Array:
    return np.asarray(ColorArray(list(colours)))


def empty_points(name: str, image: Image) -> Points:
    return Points(np.empty((0, 2)), name=name, face_color="transparent", **placement(image))


def shown_classes(result: AnyResult, rows: Array) -> pd.Categorical:
    """The class of each of these cells. One that neither the model nor the user has listed is a near miss."""
    cells = result.cells
    is_near_miss = cells.among(result.classes.rejected.name)[rows] & ~cells.decided[rows]
    names = np.where(is_near_miss, NEAR_MISS, np.array(cells.names)[cells.classes[rows]])
    return pd.Categorical(names)


def legend_names(result: AnyResult, rows: Array) -> pd.Categorical:
    """What each of these cells is drawn as: its class, or if it is counted and flagged, the flag's class."""
    names, flag = np.array(shown_classes(result, rows), object), result.analysis.flag
    if flag is not None and flag.implied_by:
        is_counted = result.cells.among(*result.classes.counted)[rows]
        names[is_counted & (result.flag_values(rows) >= FLAGGED_FROM)] = flag.implied_by
    return pd.Categorical(names)


def colour_of(result: AnyResult, name: str) -> str:
    return NEAR_MISS_COLOUR if name == NEAR_MISS else result.classes.colour_of(name)


def draw_cells(
    layer: Points,
    result: AnyResult,
    rows: Array,
    cursor: Array | None = None,
    *,
    mark_all: bool = False,
    always_in_sight: bool = True,
) -> None:
    """Show rows of a result's cells: the model's in rings and the user's in squares, with a larger square as cursor.

    Where the analysis outlines its cells, only the user's get a marker, unless told to `mark_all`. Markers that are
    not `always_in_sight` shrink away with the tissue.
    """
    style, microns = _STYLES[result.analysis.marker], result.source.pixel_size
    drawn_as, decided = legend_names(result, rows), result.cells.decided[rows]
    colours = rgba([CURSOR_COLOUR, *(colour_of(result, name) for name in drawn_as.categories)])
    points, border_colours = result.cells.points[rows], colours[drawn_as.codes + 1]
    sizes, is_square = np.full(len(rows), style.size / microns), decided
    if result.analysis.marker == "outline" and not mark_all:
        border_colours[~decided, 3] = 0
    features = pd.DataFrame(
        {
            "class": shown_classes(result, rows),
            result.analysis.strength: result.strengths(rows),
            "decided_by": pd.Categorical.from_codes(decided.astype(int), ["model", "user"]),
        }
    )
    if cursor is not None:
        points, border_colours = np.vstack([points, cursor]), np.vstack([border_colours, colours[0]])
        sizes, is_square = np.append(sizes, style.cursor_size / microns), np.append(is_square, True)
        features = features.reindex(range(len(points)))

    layer.selected_data = set()
    layer.canvas_size_limits = style.smallest if always_in_sight else 0, _LARGEST
    if not np.array_equal(layer.data, points):
        layer.data = points
    with layer.events.blocker_all():  # or each line would redraw the layer
        layer.features = features
        if len(points):
            layer.border_color, layer.size = border_colours, sizes
            layer.border_width = style.border * sizes.min() / sizes
            layer.symbol = np.where(is_square, "square", "disc")
    layer.refresh()
    layer.editable = False  # changes go through the review, so that they can be undone and are saved
