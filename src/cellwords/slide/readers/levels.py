"""Finding the scale of each level of a pyramid, and cutting off the padding that would hide it."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from cellwords.slide.base import LazyLevel, downsampling
from cellwords.slide.window import Window

Shape = tuple[int, ...]

_STEPS = (2, 3, 4, 8, 16)  # between one level and the next
_SMALLEST_STEP = 1.1
_ROUNDING = 2  # pixels
_SMALLEST_TILE = 16  # the side of every tile is a multiple of this
_WIDEST_PADDING = 1024

_PATCHES_A_SIDE, _PATCH = 6, 64
_BLOCKS = 4  # along a patch; their means hardly depend on how a level was resampled or compressed
_MOST_DIFFERENCE = 12  # of 255


class StoredLevel(NamedTuple):
    """A level as its file has it, with the downsampling and the side of a tile that the file states, if any."""

    pixels: LazyLevel
    stated: float | None = None
    tile: int | None = None


def unpadded(levels: Sequence[StoredLevel]) -> list[LazyLevel]:
    """Levels that each cover just the image, so that their sizes give their scale.

    A level whose scale cannot be told is left out. That costs time, where a wrong scale would lose tissue.
    """
    full = levels[0].pixels
    kept, factors = [full], [1.0]
    for level in levels[1:]:
        factor = _scale(full.shape, level, factors)
        if factor is not None:
            rows, columns = (min(level.pixels.shape[axis], math.ceil(full.shape[axis] / factor)) for axis in (0, 1))
            kept.append(LazyLevel((rows, columns, 3), level.pixels.read))
            factors.append(factor)
    return kept


def covers(full: Shape, level: Shape, factor: float, padding: int = _WIDEST_PADDING) -> bool:
    """Whether a level is the size of the image at that downsampling, with less than `padding` pixels to spare."""
    return all(-_ROUNDING < level[axis] - full[axis] / factor < padding for axis in (0, 1))


def _scale(full: Shape, level: StoredLevel, earlier: list[float]) -> float | None:
    """A level's downsampling, given that of the levels before it."""
    shape, stated = level.pixels.shape, level.stated
    least = _SMALLEST_STEP * earlier[-1]  # some writers repeat the first level's pixel size for all of them
    if stated is not None and stated > least:
        factor = round(stated) if math.isclose(stated, round(stated), rel_tol=0.002) else stated
        if covers(full, shape, factor):
            return factor
    if any(side % _SMALLEST_TILE for side in shape[:2]):  # it cannot be padded
        ratio = downsampling(full, shape)
        return ratio if ratio > least and covers(full, shape, ratio, _ROUNDING) else None
    last_step = earlier[-1] / earlier[-2] if len(earlier) > 1 else None
    widest_tile = min(math.gcd(*shape[:2]), _WIDEST_PADDING)
    for padding in (_ROUNDING, level.tile or widest_tile, widest_tile):
        steps = [step for step in _STEPS if covers(full, shape, earlier[-1] * step, padding)]
        if last_step in steps:
            return earlier[-1] * last_step
        if len(steps) == 1:
            return earlier[-1] * steps[0]
    return None


def shows_the_same(larger: LazyLevel, smaller: LazyLevel) -> bool:
    """Whether one image is the other reduced, as judged by patches from all over them."""
    factor = downsampling(larger.shape, smaller.shape)
    corners = product(*(np.linspace(0, side, _PATCHES_A_SIDE, endpoint=False, dtype=int) for side in smaller.shape[:2]))
    differences = []
    for top, left in corners:
        patch = Window(0, 0, _PATCH, _PATCH).moved(int(top), int(left)).clipped(smaller.shape)
        source = Window(*(round(edge * factor) for edge in patch)).clipped(larger.shape)
        wanted, found = (
            cv2.resize(pixels, (_BLOCKS, _BLOCKS), interpolation=cv2.INTER_AREA).astype(float)
            for pixels in (larger.read(source), smaller.read(patch))
        )
        differences.append(np.abs(wanted - found).mean())
    return bool(max(differences) < _MOST_DIFFERENCE)
