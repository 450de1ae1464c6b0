"""Pixels that are neither glass nor stained tissue: padding and pen ink."""

from collections.abc import Iterable

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.images import check_bright_field
from cellwords.stain.density import USUAL_WHITE, density_table, look_up

BLACK = 4
_DARK_BORDER = 45  # a camera's black is lighter than a scanner's padding
_ROUGH_DENSITY = np.minimum(density_table(USUAL_WHITE), 1.2)


def padding_mask(image: Array, run: int, rim: int = 2) -> Array | None:
    """Black pixels in a straight run of at least `run`, and a `rim` round them; None if there are none."""
    black = cv2.inRange(image, (0, 0, 0), (BLACK, BLACK, BLACK))
    if cv2.countNonZero(black) < min(run, *black.shape):
        return None
    lines = (np.ones((1, run | 1), np.uint8), np.ones((run | 1, 1), np.uint8))
    across, down = (cv2.morphologyEx(black, cv2.MORPH_OPEN, line) for line in lines)
    runs = across | down
    return cv2.dilate(runs, np.ones((2 * rim + 1, 2 * rim + 1), np.uint8)) > 0 if runs.any() else None


def cover_padding(image: Array, white: Array, run: int) -> Array:
    """Paint the padding of an image as glass, in place."""
    padding = padding_mask(image, run)
    if padding is not None:
        image[padding] = np.rint(white)
    return image


def cover_border(image: Array, white: Array, near_border: Array) -> Array:
    """Paint as glass, in place, the nearly black pixels of an image that lie in the mask `near_border`."""
    dark = cv2.inRange(image, (0, 0, 0), (_DARK_BORDER,) * 3) * near_border
    image[cv2.dilate(dark, np.ones((5, 5), np.uint8)) > 0] = np.rint(white)
    return image


def is_ink(density: Array, stains: str) -> Array:
    """Where a density has a hue that no mixture of the two stains has."""
    red, green, blue = np.moveaxis(density, -1, 0)
    green_pen = green + 0.04 < 0.85 * np.minimum(red, blue)
    if stains == "he":
        return green_pen | (red > 1.15 * green + 0.05)
    return green_pen | (red > 2.2 * green + 0.15)


def clean_sample(blocks: Iterable[Array], step: int, run: float) -> Array:
    """Every `step`-th pixel each way, shape (n, 3), without padding or what lies under pen strokes.

    This is where an image is first seen, so it is refused here if it is not bright-field.
    """
    seen, clean = [np.empty((0, 3), np.uint8)], [np.empty((0, 3), np.uint8)]
    for block in blocks:
        coarse = np.ascontiguousarray(block[::step, ::step])
        ink = is_ink(look_up(coarse, _ROUGH_DENSITY), "hdab").view(np.uint8)  # the stricter of the two tests
        foreign = cv2.dilate(cv2.erode(ink, np.ones((2, 2), np.uint8)), np.ones((11, 11), np.uint8)) > 0
        if (padding := padding_mask(coarse, max(round(run / step), 2), rim=1)) is not None:
            foreign |= padding
        seen.append(coarse.reshape(-1, 3))
        clean.append(coarse[~foreign] if foreign.any() else seen[-1])
    check_bright_field(np.concatenate(seen))
    return np.concatenate(clean)
