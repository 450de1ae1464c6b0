"""Levels for a reader that gives any part of an image, at each of several downsamplings."""

import threading
from collections.abc import Callable

import numpy as np

from cellwords.arrays import Array
from cellwords.images import full_scale, to_bytes
from cellwords.slide.base import LazyLevel, check_size
from cellwords.slide.readers.tiled import TiledImage
from cellwords.slide.window import Window, tiles

ReadZoomed = Callable[[Window, int], Array]  # a window of the level with this downsampling, as RGB of any depth

_TILE = 1024
_STEP = 4
_SMALLEST_LEVEL = 1024

_library_lock = threading.Lock()  # the scenes of a file share one handle


def quarterings(shape: tuple[int, int]) -> list[int]:
    """The downsamplings of a usual pyramid."""
    factors = [1]
    while max(shape) / factors[-1] > _SMALLEST_LEVEL and min(shape) >= _STEP * factors[-1]:
        factors.append(_STEP * factors[-1])
    return factors


def zoomed_levels(shape: tuple[int, int], read: ReadZoomed, bits: int | None, factors: list[int]) -> list[LazyLevel]:
    """A level for each of the downsampling `factors`. `bits` is the depth that the file states."""
    check_size(shape)
    factors = [factor for factor in factors if factor <= min(shape)]
    shapes = {factor: (shape[0] // factor, shape[1] // factor) for factor in factors}

    def values(window: Window, factor: int) -> Array:
        with _library_lock:
            return read(window, factor)

    dtype = np.dtype(values(Window(0, 0, 1, 1), 1).dtype)
    smallest = (values(window, factors[-1]) for window in tiles(shapes[factors[-1]], _TILE))
    scale = full_scale(dtype, smallest, bits if dtype != np.uint8 else None)

    def level(factor: int) -> LazyLevel:
        def decode(row: int, column: int) -> Array:
            window = Window(0, 0, _TILE, _TILE).moved(row * _TILE, column * _TILE).clipped(shapes[factor])
            return to_bytes(values(window, factor), scale)

        return LazyLevel((*shapes[factor], 3), TiledImage((_TILE, _TILE), decode).read)

    return [level(factor) for factor in factors]
