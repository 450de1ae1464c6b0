"""Whether the nuclei are far too small or too large for the stated pixel size.

Nuclei are not outlined here. Their size shows in how the strength of dark spots changes with the spots' width.
"""

from itertools import pairwise

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.slide.base import Slide
from cellwords.slide.tissue import MAP_SQUARE_UM
from cellwords.slide.window import Window
from cellwords.stain.density import density_table
from cellwords.stain.model import Stains

_SPACING = 0.5  # µm per pixel
_LARGEST_BLOCK, _SMALLEST_BLOCK = 12, 4  # squares along a block
_BLOCKS = 2
_CELLULAR = 0.08  # the mean of the squares' darkest densities in red light, in a block that has enough nuclei
_DENSITY = np.minimum(density_table()[:, 0], 1.2)
_WIDTHS = 0.3, 0.6, 1.2, 2.4, 4.8  # µm; the Gaussians that part five bands of spots, from specks to clumps

# Limits, in doublings of strength, which lie beyond a lymph node on one side and a pleomorphic carcinoma on the other.
_MOST_SPECKS, _MOST_GRANULES = 0.65, 0.6
_LEAST_OF_BOTH = -4.3
_LOW_POWER = 0.4  # µm per pixel; only from here can the truth be half the stated size


def contradicts_pixel_size(slide: Slide, stains: Stains, cellularity: Array, sound: Array) -> bool:
    """Whether each of the most cellular blocks of `sound` tissue does so. One odd block proves nothing."""
    block = min(_LARGEST_BLOCK, *(int(side * slide.known_pixel_size / MAP_SQUARE_UM) for side in slide.shape))
    if block < _SMALLEST_BLOCK:
        return False
    rows, columns = (side // block for side in sound.shape)

    def by_block(squares: Array) -> Array:
        return squares[: rows * block, : columns * block].reshape(rows, block, columns, block).mean(axis=(1, 3))

    darkness = by_block(cellularity.astype(np.float32)) * (by_block(sound) > 0.9)
    ranked = np.argsort(-darkness, axis=None, kind="stable")[:_BLOCKS]
    places = [divmod(int(number), columns) for number in ranked if darkness.flat[number] > _CELLULAR]
    level, side = slide.reduced(_SPACING / slide.known_pixel_size), round(block * MAP_SQUARE_UM / _SPACING)
    # Large nuclei are weak evidence, which does not outweigh a scanner's word.
    may_be_too_large = slide.pixel_size_source != "file" and slide.known_pixel_size >= _LOW_POWER

    def is_implausible(row: int, column: int) -> bool:
        image = level[Window(0, 0, side, side).moved(row * side, column * side).slices]
        specks, granules = _fine_over_coarse(image, stains)
        if stains == "hdab":  # there, the nuclei that are found show whether they are too large
            return granules > _MOST_GRANULES
        return specks > _MOST_SPECKS or (may_be_too_large and specks + granules < _LEAST_OF_BOTH)

    return bool(places) and all(is_implausible(*place) for place in places)


def _fine_over_coarse(image: Array, stains: Stains) -> tuple[float, float]:
    """How much stronger, in doublings, specks are than spots of a nucleus's size; and granules than clumps."""
    nuclei = cv2.extractChannel(image, 0) if stains == "he" else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    density = cv2.LUT(nuclei, _DENSITY)
    blurred = [density, *(cv2.GaussianBlur(density, (0, 0), width / _SPACING) for width in _WIDTHS)]
    # The fourth power weighs the strongest spots most.
    powers = [np.square(np.square(np.maximum(fine - coarse, 0))).mean() for fine, coarse in pairwise(blurred)]
    specks, granules, _, spots, clumps = np.log2(np.maximum(powers, 1e-20)) / 4
    return float(specks - spots), float(granules - clumps)
