"""A slide: lazy RGB levels and a pixel size. A field is a slide with one small level."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError, PixelSizeError
from cellwords.images import Layout, as_rgb, full_scale, to_bytes
from cellwords.slide.grid import Grid
from cellwords.slide.window import Window, tiles

LONGEST_SIDE = 1_000_000
MOST_PIXELS = 60 * 10**9
PIXEL_SIZES = 0.02, 10.0  # µm; printing resolutions up to 2400 dpi lie above


class LazyLevel:
    """An array that is computed or read only where it is indexed. napari shows it as it is."""

    def __init__(self, shape: tuple[int, ...], read: Callable[[Window], Array], dtype: Any = np.uint8) -> None:
        self.shape, self.read, self.dtype = tuple(shape), read, np.dtype(dtype)
        self.ndim, self.size = len(shape), math.prod(shape)

    def __getitem__(self, key: Any) -> Array:
        key = key if isinstance(key, tuple) else (key,)
        gap = next((n for n, index in enumerate(key) if index is Ellipsis), len(key))
        rest = key[gap + 1 :]
        key = (*key[:gap], *[slice(None)] * (self.ndim - gap - len(rest)), *rest)
        bounds, local = [], []
        for index, side in zip(key[:2], self.shape, strict=False):
            wanted = range(side)[index]
            span = [wanted] if isinstance(wanted, int) else [*wanted[:1], *wanted[-1:]]
            bounds.append((min(span), max(span) + 1) if span else (0, 0))
            local.append(0 if isinstance(wanted, int) else slice(None, None, wanted.step))
        window = Window(bounds[0][0], bounds[1][0], bounds[0][1], bounds[1][1])
        block = self.read(window) if min(window.shape) else np.empty((*window.shape, *self.shape[2:]), self.dtype)
        return block[(*local, *key[2:])]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


@dataclass(frozen=True)
class Slide:
    """An image that is read as it is needed.

    Attributes
    ----------
    levels
        8-bit RGB arrays, full resolution first. Index them to read pixels.
    pixel_size
        In µm at full resolution; None if unknown.
    pixel_size_source
        "file", "user" or "unknown".
    """

    levels: Sequence[Any] = field(repr=False)
    pixel_size: float | None = None
    pixel_size_source: str = "unknown"
    path: Path | None = None

    def __post_init__(self) -> None:
        if max(self.shape) > LONGEST_SIDE or math.prod(self.shape) > MOST_PIXELS:
            raise CellwordsError(
                f"The image claims {self.shape[1]}×{self.shape[0]} pixels. "
                f"The limits are {LONGEST_SIDE:,} a side and {MOST_PIXELS // 10**9} gigapixels."
            )

    @property
    def shape(self) -> tuple[int, int]:
        return self.levels[0].shape[0], self.levels[0].shape[1]

    @property
    def known_pixel_size(self) -> float:
        if self.pixel_size is None:
            raise PixelSizeError("The image does not state its pixel size. Give pixel_size (--pixel-size), in µm.")
        return self.pixel_size

    def with_pixel_size(self, pixel_size: float | None) -> "Slide":
        """This slide with the user's pixel size, if there is one."""
        if pixel_size is None or pixel_size == self.pixel_size:
            return self
        if not PIXEL_SIZES[0] <= pixel_size <= PIXEL_SIZES[1]:
            raise PixelSizeError(f"A pixel size of {pixel_size:g} µm is not plausible: a 40× scan has about 0.25.")
        return replace(self, pixel_size=float(pixel_size), pixel_size_source="user")

    def grid(self, spacing: float, coarsest: float = math.inf) -> Grid:
        """The full-resolution pixels at `spacing` µm each. Refuses pixels over `coarsest` µm."""
        if self.known_pixel_size > coarsest:
            raise PixelSizeError(
                f"At {self.known_pixel_size:g} µm per pixel the image is too coarse: the model needs "
                f"{coarsest:g} or finer."
            )
        return Grid(self.levels[0], spacing / self.known_pixel_size)

    def reduced(self, step: float) -> LazyLevel:
        """The slide with `step` full-resolution pixels to one, read from the smallest level that serves."""
        factors = [downsampling(self.shape, level.shape) for level in self.levels]
        best = max(n for n, factor in enumerate(factors) if factor <= max(step * 1.01, 1))
        grid = Grid(self.levels[best], step / factors[best])

        def read(window: Window) -> Array:
            out = np.empty((*window.shape, 3), np.uint8)
            for part in tiles(window.shape, max(1, int(2048 / max(grid.step, 1)))):
                out[part.slices] = grid.read(part.moved(*window.origin))
            return out

        return LazyLevel((*(math.ceil(side / step) for side in self.shape), 3), read)

    def thumbnail(self, longest: int) -> Array:
        return self.reduced(max(max(self.shape) / longest, 1))[:]


def downsampling(full: tuple[int, ...], level: tuple[int, ...]) -> float:
    """How many full-resolution pixels a level's pixel spans; a whole number if rounding explains the rest."""
    axis = int(full[1] > full[0])
    factor = full[axis] / level[axis]
    return round(factor) if abs(full[axis] / max(round(factor), 1) - level[axis]) < 1 else factor


def pyramid(slide: Slide, view: Callable[[Any, float], Any] = lambda level, _: level) -> list[Any]:
    """`view` of each level and its downsampling, with smaller levels added until one fits a screen."""
    levels = list(slide.levels)
    while max(levels[-1].shape) > 2048:
        levels.append(Slide(levels[-1:]).reduced(4))
    return [view(level, downsampling(slide.shape, level.shape)) for level in levels]


def rgb_levels(arrays: Sequence[Any]) -> list[Any]:
    """Arrays of any layout and depth as 8-bit RGB levels. Those that are lazy stay so."""
    if len(arrays) == 1 and isinstance(arrays[0], np.ndarray):
        return [as_rgb(arrays[0])]
    layout = Layout.of(tuple(arrays[0].shape))
    scale = 255.0
    if arrays[0].dtype != np.uint8:
        middle = [arrays[-1].shape[axis] // 2 for axis in (layout.rows, layout.columns)]
        scale = full_scale(layout.cut(arrays[-1], *(slice(max(at - 1024, 0), at + 1024) for at in middle)))

    def level(array: Any) -> LazyLevel:
        shape = array.shape[layout.rows], array.shape[layout.columns], 3
        return LazyLevel(shape, lambda window: to_bytes(layout.cut(array, *window.slices), scale))

    return [level(array) for array in arrays]
