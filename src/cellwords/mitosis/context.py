"""What a candidate's place says about it, apart from its looks."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.slide.tissue import CELL_UM, Tissue

_RADIUS = 18  # tissue cells
REACH_UM = (_RADIUS + 2) * CELL_UM  # no farther look-alike has any bearing
_USUAL, _FEWEST = 200.0, 90.0  # look-alikes per mm²
_PRIOR_MM2 = 0.01  # of usual tissue, which steadies the density on a sliver
_CUT_UM, _CUT_EVIDENCE = 1.0, -2.0


def evidence(points: Array, look_alikes: Array, tissue: Tissue) -> Array:
    """The log of the factor by which its place changes the odds that each (row, column) point is a mitosis.

    The odds fall in proportion to the density of look-alikes nearby. They also fall for a cell that the
    image's edge cuts in half, since its mirrored half often resembles a metaphase plate.
    """
    centres, areas = tissue.patches
    density = (_nearby(points, look_alikes, 1.0, tissue).round() + _USUAL * _PRIOR_MM2) / (
        _nearby(points, centres, areas, tissue) + _PRIOR_MM2
    )
    to_edge = np.minimum(points, np.subtract(tissue.shape, 1) - points).min(axis=1) * tissue.pixel_size
    return np.log(_USUAL / np.maximum(density, _FEWEST)) + _CUT_EVIDENCE * (to_edge < _CUT_UM)


def _nearby(points: Array, places: Array, amounts: Array | float, tissue: Tissue) -> Array:
    """The sum of the amounts in a disc around each point."""
    totals = np.zeros(tissue.cells.shape, np.float32)
    np.add.at(totals, tissue.cell_of(places), np.float32(amounts))
    disc = np.hypot(*np.ogrid[-_RADIUS : _RADIUS + 1, -_RADIUS : _RADIUS + 1]) <= _RADIUS
    return cv2.filter2D(totals, -1, disc.astype(np.float32), borderType=cv2.BORDER_CONSTANT)[tissue.cell_of(points)]
