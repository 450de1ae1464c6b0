"""What a candidate's surroundings say about it, apart from its looks."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from cellwords.arrays import Array
from cellwords.slide.tissue import MAP_SQUARE_UM, Tissue

_RADIUS = 18  # squares of the tissue map
REACH_UM = (_RADIUS + 2) * MAP_SQUARE_UM  # no farther look-alike has any bearing
_PRIOR_MM2 = 0.01  # of usual tissue, which steadies the density on a sliver
_CUT_UM, _CUT_EVIDENCE = 1.0, -2.0


class Context(NamedTuple):
    """A look-alike is a candidate whose screen logit reaches `look_alike_from`.

    The odds of mitosis are multiplied by (`usual` / density) ** `weight`, where the density of look-alikes
    nearby, per mm² of tissue, is taken as at least `fewest`. Look-alikes within `own_um` are the cell itself.
    """

    look_alike_from: float
    usual: float
    fewest: float
    weight: float
    own_um: float = 0.0

    def evidence(self, points: Array, look_alikes: Array, tissue: Tissue) -> Array:
        """The log of the factor by which its surroundings change the odds of each (row, column) point.

        The odds also fall for a cell that the image's edge cuts in half, since it and its mirror image
        often resemble a metaphase plate.
        """
        count = _nearby(points, look_alikes, 1.0, tissue).round()
        if self.own_um:
            count -= KDTree(look_alikes).query_ball_point(points, self.own_um / tissue.pixel_size, return_length=True)
        area = _nearby(points, *tissue.patches, tissue)
        density = (count + self.usual * _PRIOR_MM2) / (area + _PRIOR_MM2)
        crowding = np.log(self.usual / np.maximum(density, self.fewest))
        to_edge_um = np.minimum(points, np.subtract(tissue.shape, 1) - points).min(axis=1) * tissue.pixel_size
        return self.weight * crowding + np.where(to_edge_um < _CUT_UM, _CUT_EVIDENCE, 0)


def _nearby(points: Array, places: Array, amounts: Array | float, tissue: Tissue) -> Array:
    """The sum of the amounts in a disc around each point."""
    totals = np.zeros(tissue.squares.shape, np.float32)
    np.add.at(totals, tissue.square_of(places), np.float32(amounts))
    disc = np.hypot(*np.ogrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1]) <= _RADIUS
    return cv2.filter2D(totals, -1, disc.astype(np.float32), borderType=cv2.BORDER_CONSTANT)[tissue.square_of(points)]
