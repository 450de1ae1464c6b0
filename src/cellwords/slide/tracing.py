"""From a map of squares to an area."""

import contourpy
import cv2
import numpy as np
import shapely

from cellwords.arrays import Array


def trace(mask: Array, step: float, first: tuple[int, int] = (0, 0)) -> shapely.Geometry:
    """The (x, y) area of a mask whose squares are `step` pixels wide. `first` is the place of its first square.

    Its corners are cut, so that it follows a slanting edge. The areas of two masks that abut do not overlap.
    """
    if not mask.any():
        return shapely.MultiPolygon()
    # At the map's own edge the mask is carried on outwards, so that no corner is cut there.
    padded = np.pad(np.pad(mask.view(np.uint8), 1, mode="edge"), 1)
    left, top, width, height = cv2.boundingRect(padded)
    heights = padded[top - 1 : top + height + 1, left - 1 : left + width + 1]
    generator = contourpy.contour_generator(z=heights, fill_type="ChunkCombinedOffsetOffset")
    (corners,), (ring_starts,), (polygon_starts,) = generator.filled(0.5, 2)  # type: ignore[misc]
    corners = (corners + np.array([left, top]) - 2.5 + first[::-1]) * step
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, (ring_starts, polygon_starts))
    return shapely.multipolygons(shapely.simplify(polygons, 0))
