"""Cells as points layers."""

from typing import Any

import numpy as np
import pandas as pd
from napari.layers import Points

from cellwords.analysis.result import Result
from cellwords.arrays import Array
from cellwords.mitosis.result import MitosisResult
from cellwords.plugin.layers import placement
from cellwords.report.palette import NEAR_MISS, rgb_of
from cellwords.review.queue import strengths

RING_UM, DOT_UM = 20.0, 2.6
_CLEAR = 0, 0, 0, 0


def empty_points(name: str, image: Any) -> Points:
    return Points(np.empty((0, 2)), name=name, **placement(image))


def draw_cells(layer: Points, result: Result[Any], rows: Array, cursor: Array | None = None) -> None:
    """Show rows of a result's cells: mitoses as rings, nuclei as dots; the user's as squares; and a cursor."""
    cells, ringed = result.cells, isinstance(result, MitosisResult)
    names = [*cells.names, NEAR_MISS]
    codes = np.where(ringed & (cells.classes[rows] == 0) & ~cells.decided[rows], len(cells.names), cells.classes[rows])
    colours = np.array([(*rgb_of(name), 255) for name in names])[codes] / 255
    features = {
        "class": pd.Categorical(np.array(names)[codes]),
        "score" if ringed else "signal": strengths(result, rows)[0],
        "decided_by": pd.Categorical.from_codes(cells.decided[rows].astype(int), ["model", "user"]),
    }
    style = {
        "border_color": colours,
        "face_color": np.tile(_CLEAR, (len(rows), 1)) if ringed else colours,
        "size": np.full(len(rows), (RING_UM if ringed else DOT_UM) / result.source.pixel_size),
        "border_width": np.full(len(rows), 0.09 if ringed else 0.1),
        "symbol": np.where(cells.decided[rows], "square", "disc"),
    }
    points, table = cells.points[rows], pd.DataFrame(features)
    if cursor is not None:
        mark = (0, 1, 1, 1), _CLEAR, (1.5 if ringed else 0.9) * RING_UM / result.source.pixel_size, 0.04, "square"
        style = {
            name: np.concatenate([values, [extra]]) for (name, values), extra in zip(style.items(), mark, strict=True)
        }
        points, table = np.vstack([points, cursor]), table.reindex(range(len(rows) + 1))
    layer.selected_data = set()
    layer.canvas_size_limits = 14 if ringed else 3, 10_000  # so that they show on a whole slide
    if not np.array_equal(layer.data, points):
        layer.data = points
    with layer.events.blocker_all():  # or each would redraw the layer
        layer.features = table
        for name, values in style.items() if len(points) else ():
            setattr(layer, name, values)
    layer.refresh()
    layer.editable = False  # changes go through the review, so that they can be undone and are saved
