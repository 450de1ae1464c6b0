"""Finding the scale of each level of a pyramid, and cutting off the padding that would hide it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cellwords.slide.base import LazyLevel, downsampling

Shape = tuple[int, ...]

_STEPS = (2, 3, 4, 8, 16)  # between one level and the next
_ROUNDING = 2  # pixels
_SMALLEST_TILE = 16  # the side of every tile is a multiple of this
_WIDEST_PADDING = 1024


class StoredLevel(NamedTuple):
    """A level as its file has it, with the downsampling that the file states for it, if any."""

    pixels: LazyLevel
    stated: float | None = None


def unpadded(levels: Sequence[StoredLevel]) -> list[LazyLevel]:
    """Levels that each cover just the image, so that their sizes give their scale.

    A level whose scale cannot be told is left out. That costs time, where a wrong scale would lose tissue.
    """
    full = levels[0].pixels
    kept, previous = [full], 1.0
    for pixels, stated in levels[1:]:
        factor = level_scale(full.shape, pixels.shape, previous, stated)
        if factor is not None:
            rows, columns = (min(pixels.shape[axis], math.ceil(full.shape[axis] / factor)) for axis in (0, 1))
            kept.append(LazyLevel((rows, columns, 3), pixels.read))
            previous = factor
    return kept


def level_scale(full: Shape, level: Shape, previous: float = 1, stated: float | None = None) -> float | None:
    """The downsampling of a level that follows one at `previous`; None if it is not a level, or if that is unclear."""
    # Some writers repeat the first level's pixel size for all of them.
    if stated is not None and stated > 1.1 * previous:
        whole = round(stated)
        factor = whole if math.isclose(stated, whole, rel_tol=0.002) else stated
        if _fits(full, level, factor, _WIDEST_PADDING):
            return factor
    ratio = downsampling(full, level)
    may_be_padded = all(side % _SMALLEST_TILE == 0 for side in level[:2])
    if not may_be_padded:
        return ratio if ratio > 1.1 * previous and _fits(full, level, ratio, _ROUNDING) else None
    # Padding fills the last tile, and the tile's side divides the level's.
    for padding in (_ROUNDING, min(math.gcd(*level[:2]), _WIDEST_PADDING)):
        fitting = [previous * step for step in _STEPS if _fits(full, level, previous * step, padding)]
        if len(fitting) == 1:
            return fitting[0]
    return None


def _fits(full: Shape, level: Shape, factor: float, padding: int) -> bool:
    return all(-_ROUNDING < level[axis] - full[axis] / factor < padding for axis in (0, 1))
