"""Growing and shrinking areas roughly, at a cost that hardly depends on how intricate their outlines are."""

import cv2
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from cellwords.arrays import Array

_LONGEST_MASK = 2048
_STEPS_IN_MARGIN = 8
_SLACK = 3  # mask pixels, for the rounding in drawing and in tracing


def with_margin(area: BaseGeometry, margin: float) -> BaseGeometry:
    """An area that holds every point within `margin` of this one. A negative margin shrinks it by at least as much.

    An exact buffer of an outline that was traced from a mask takes gigabytes, so this works on a coarse mask.
    """
    if area.is_empty:
        return area
    low, high = np.reshape(area.bounds, (2, 2))
    pitch = max(abs(margin) / _STEPS_IN_MARGIN, (high - low).max() / _LONGEST_MASK)
    reach = abs(margin) / pitch + _SLACK
    border = (reach + 2) * pitch
    corner = low - border
    width, height = np.ceil((high + border - corner) / pitch).astype(int) + 1
    rings = [
        np.rint((shapely.get_coordinates(ring) - corner) / pitch).astype(np.int32)
        for ring in shapely.get_rings(shapely.get_parts(area))
    ]
    mask = cv2.fillPoly(np.zeros((height, width), np.uint8), rings, 1)
    # The outline itself is inside when growing and outside when shrinking, so no speck or pinhole is lost.
    cv2.polylines(mask, rings, isClosed=True, color=int(margin >= 0))
    changed = _distance_to_zero(1 - mask) <= reach if margin >= 0 else _distance_to_zero(mask) > reach
    return shapely.transform(_trace(changed), lambda xy: xy * pitch + corner)


def _distance_to_zero(mask: Array) -> Array:
    return cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)


def _trace(mask: Array) -> BaseGeometry:
    """The area inside the outermost pixel centres of a mask."""
    contours, tree = cv2.findContours(mask.astype(np.uint8), cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    rings = {number: contour[:, 0] for number, contour in enumerate(contours) if len(contour) >= 3}
    holes: dict[int, list[Array]] = {}
    for number, ring in rings.items():
        parent = tree[0, number, 3]  # -1 for an outer ring
        holes.setdefault(parent, []).append(ring)
    polygons = [shapely.Polygon(ring, holes.get(number)) for number, ring in rings.items() if tree[0, number, 3] < 0]
    return shapely.union_all(shapely.make_valid(np.array(polygons, object), method="structure", keep_collapsed=False))
