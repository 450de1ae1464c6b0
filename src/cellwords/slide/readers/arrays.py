"""Arrays of any layout and depth as 8-bit RGB levels. Those that are lazy stay so."""

from collections.abc import Sequence

import numpy as np

from cellwords.arrays import Array
from cellwords.images import Indexable, Layout, as_rgb, full_scale, to_bytes
from cellwords.slide.base import LazyLevel, Level, check_size
from cellwords.slide.window import Window, tiles

_SCANNED_SIDE = 2048


def rgb_levels(arrays: Sequence[Indexable]) -> Sequence[Level]:
    """For arrays that have only their shapes and values to go by."""
    if len(arrays) == 1 and isinstance(arrays[0], np.ndarray):
        return [as_rgb(arrays[0])]
    return lazy_levels(arrays, Layout.of(tuple(arrays[0].shape)))


def lazy_levels(
    arrays: Sequence[Indexable], layout: Layout, order: list[int] | None = None, bits: int | None = None
) -> list[LazyLevel]:
    """`order` says which channels are red, green and blue, and `bits` is the depth that a file states."""
    shapes = [(array.shape[layout.rows], array.shape[layout.columns]) for array in arrays]
    check_size(shapes[0])
    smallest = (layout.cut(arrays[-1], *window.slices) for window in tiles(shapes[-1], _SCANNED_SIDE))
    scale = full_scale(np.dtype(arrays[0].dtype), smallest, bits)

    def level(array: Indexable, shape: tuple[int, int]) -> LazyLevel:
        def read(window: Window) -> Array:
            values = layout.cut(array, *window.slices)
            return to_bytes(values if order is None else values[..., order], scale)

        return LazyLevel((*shape, 3), read)

    return list(map(level, arrays, shapes, strict=True))
