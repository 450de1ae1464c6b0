"""What a nucleus's size, shape and depth of stain plainly say of its type."""

from typing import NamedTuple

import numpy as np
from skimage.measure import regionprops_table

from cellwords.arrays import Array
from cellwords.ihc.nuclei import SPACING
from cellwords.stain.density import optical_density

_ROUND_TO, _SPINDLE_FROM = 1.35, 1.7  # a nucleus's length over its width
_DARK_FROM = 1.2  # times the density of the field's median nucleus


class Shapes(NamedTuple):
    """A row for each nucleus of a mask. Areas are in µm², and (row, column) places in µm."""

    numbers: Array
    areas: Array
    places: Array
    is_round: Array
    is_spindle: Array
    is_dark: Array
    is_brown: Array


def measure_shapes(image: Array, masks: Array) -> Shapes:
    properties = "label", "area", "axis_major_length", "axis_minor_length", "intensity_mean", "centroid"
    numbers, areas, length, width, red, _, blue, *centres = regionprops_table(
        masks, optical_density(image), properties, spacing=(SPACING, SPACING)
    ).values()
    is_round, is_spindle = length < _ROUND_TO * width, length > _SPINDLE_FROM * width
    is_dark = red > _DARK_FROM * np.median(red)
    return Shapes(numbers, areas, np.column_stack(centres), is_round, is_spindle, is_dark, is_brown=blue > red)


def lie_on(points: Array, masks: Array, numbers: Array) -> Array:
    """Which (row, column) points lie on the nuclei with these numbers."""
    pixels = np.clip(np.rint(points), 0, np.array(masks.shape) - 1).astype(int)
    return np.isin(masks[tuple(pixels.T)], numbers)
