"""Pixels that are neither glass nor stained tissue: padding and pen ink."""

import cv2
import numpy as np

from cellwords.arrays import Array, channel_max

BLACK = 4
_DARK_BORDER = 45  # a camera's black is lighter than a scanner's padding


def padding_mask(image: Array, run: int, rim: int = 2) -> Array | None:
    """Black pixels in a straight run of at least `run`, and a `rim` round them; None if there are none."""
    step = max(run // 2, 1)  # every run crosses one of these rows or columns, even where the image's edge cuts it
    if min(channel_max(image[::step]).min(), channel_max(image[:, ::step]).min()) > BLACK:
        return None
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


def cover_border(image: Array, white: Array, border: Array, near_border: Array) -> Array:
    """Paint a black border as glass, in place. It fills most of the mask `border`, and ends within `near_border`.

    Dense DAB is as black, so a nucleus that lies apart from the border is left, as is all beside a grey border.
    """
    dark = cv2.inRange(image, (0, 0, 0), (_DARK_BORDER,) * 3) * near_border
    if 2 * np.count_nonzero(dark[border]) <= np.count_nonzero(border):
        return image
    count, areas = cv2.connectedComponents(dark)
    is_joined = np.bincount(areas[border], minlength=count) > 0
    image[cv2.dilate(dark * is_joined[areas], np.ones((5, 5), np.uint8)) > 0] = np.rint(white)
    return image


def is_ink(density: Array, stains: str) -> Array:
    """Where a density has a hue that no mixture of the two stains has."""
    red, green, blue = density[..., 0], density[..., 1], density[..., 2]
    green_pen = green + 0.04 < 0.85 * np.minimum(red, blue)
    if stains == "he":
        return green_pen | (red > 1.15 * green + 0.05)
    return green_pen | (red > 2.2 * green + 0.15)
