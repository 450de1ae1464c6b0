"""A slide: lazy RGB levels and a pixel size. A field is a slide with one small level."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import DTypeLike

from cellwords.arrays import Array
from cellwords.errors import CellwordsError, PixelSizeError
from cellwords.slide.grid import Grid
from cellwords.slide.window import Window, tiles

LONGEST_SIDE = 1_000_000
MOST_PIXELS = 60 * 10**9
PIXEL_SIZES = 0.02, 10.0  # µm; printing resolutions up to 2400 dpi lie above

_SCREEN_SIDE = 2048
_READ_SIDE = 2048  # source pixels that are resampled at once
_LEVEL_TOLERANCE = 1.15  # a level this much too coarse still serves, which saves reading a far larger one


class LazyLevel:
    """An array that is computed or read only where it is indexed. napari shows it as it is."""

    def __init__(self, shape: tuple[int, ...], read: Callable[[Window], Array], dtype: DTypeLike = np.uint8) -> None:
        self.shape = tuple(shape)
        self.read = read
        self.dtype = np.dtype(dtype)
        self.ndim = len(shape)
        self.size = math.prod(shape)

    def __getitem__(self, key: object) -> Array:
        row_key, column_key, *channel_key = _one_index_per_axis(key, self.ndim)
        top, bottom, rows_in_block = _span(row_key, self.shape[0])
        left, right, columns_in_block = _span(column_key, self.shape[1])
        window = Window(top, left, bottom, right)
        block = self.read(window) if min(window.shape) else np.empty((*window.shape, *self.shape[2:]), self.dtype)
        return block[rows_in_block, columns_in_block, *channel_key]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)


Level = Array | LazyLevel


def _one_index_per_axis(key: object, ndim: int) -> tuple[Any, ...]:
    indices = key if isinstance(key, tuple) else (key,)
    gap = next((axis for axis, index in enumerate(indices) if index is Ellipsis), len(indices))
    before, after = indices[:gap], indices[gap + 1 :]
    return *before, *[slice(None)] * (ndim - len(before) - len(after)), *after


def _span(index: int | slice, length: int) -> tuple[int, int, int | slice]:
    """The start and stop of the run of pixels that an index needs, and the index that picks them from that run."""
    wanted = range(length)[index]
    if isinstance(wanted, int):
        return wanted, wanted + 1, 0
    if not wanted:
        return 0, 0, slice(None)
    first, last = sorted((wanted[0], wanted[-1]))
    return first, last + 1, slice(None, None, wanted.step)


class Stage(NamedTuple):
    """How pixels lie on the glass: the (x, y) of the image's corner from the glass's centre, and of a pixel, in nm."""

    corner: tuple[float, float]
    pixel: tuple[float, float]


@dataclass(frozen=True)
class Slide:
    """An image that is read as it is needed. `open_slide` makes one from a file.

    Attributes
    ----------
    levels : sequence of arrays
        8-bit RGB, full resolution first. Index them to read pixels.
    pixel_size : float or None
        In µm at full resolution; None if unknown.
    pixel_size_source : {"file", "user", "unknown"}
        Who stated the pixel size.
    path : Path or None
        The file that it is read from.
    scene : int or None
        Which of the file's scenes it is, from 1; None if the file has only one.
    name : str
        What its outputs are named after.
    origin : tuple of int
        The (row, column) of the scanned area's corner, from which QuPath counts pixels.
    stage : Stage or None
        Where it lies on the glass, if the scanner says so.
    unconverted : array or None
        The full-resolution pixels as they are stored, if a colour profile has changed them. They identify the image.
    """

    levels: Sequence[Level] = field(repr=False)
    pixel_size: float | None = None
    pixel_size_source: str = "unknown"
    path: Path | None = None
    scene: int | None = None
    name: str = "image"
    origin: tuple[int, int] = (0, 0)
    stage: Stage | None = field(default=None, repr=False)
    unconverted: Level | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        check_size(self.shape)

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns at full resolution."""
        return self.levels[0].shape[0], self.levels[0].shape[1]

    @property
    def stored_pixels(self) -> Level:
        """The full-resolution pixels before any colour profile, which are the same on every computer."""
        return self.levels[0] if self.unconverted is None else self.unconverted

    @property
    def known_pixel_size(self) -> float:
        """The pixel size in µm, or an error that says how to give it."""
        if self.pixel_size is None:
            raise PixelSizeError("The image does not state its pixel size. Give pixel_size (--pixel-size), in µm.")
        return self.pixel_size

    def with_pixel_size(self, pixel_size: float | None) -> Slide:
        """This slide with the user's pixel size, if there is one."""
        if pixel_size is None or pixel_size == self.pixel_size:
            return self
        if not PIXEL_SIZES[0] <= pixel_size <= PIXEL_SIZES[1]:
            raise PixelSizeError(f"A pixel size of {pixel_size:g} µm is not plausible: a 40× scan has about 0.25.")
        return replace(self, pixel_size=float(pixel_size), pixel_size_source="user")

    def with_levels(self, levels: Sequence[Level]) -> Slide:
        """A slide of other pixels that lie where these do, such as the normalised ones."""
        return Slide(levels, self.pixel_size, self.pixel_size_source, origin=self.origin, stage=self.stage)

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
        best = max(number for number, factor in enumerate(factors) if factor <= max(step * _LEVEL_TOLERANCE, 1))
        grid = Grid(self.levels[best], step / factors[best])
        part_side = max(1, int(_READ_SIDE / max(grid.step, 1)))

        def read(window: Window) -> Array:
            pixels = np.empty((*window.shape, 3), np.uint8)
            for part in tiles(window.shape, part_side):
                pixels[part.slices] = grid.read(part.moved(*window.origin))
            return pixels

        return LazyLevel((*(math.ceil(side / step) for side in self.shape), 3), read)

    def thumbnail(self, longest: int) -> Array:
        """The whole slide with at most `longest` pixels a side."""
        return self.reduced(max(max(self.shape) / longest, 1))[:]


def check_size(shape: tuple[int, int]) -> None:
    if max(shape) > LONGEST_SIDE or math.prod(shape) > MOST_PIXELS:
        raise CellwordsError(
            f"The image claims {shape[1]}×{shape[0]} pixels. "
            f"The limits are {LONGEST_SIDE:,} a side and {MOST_PIXELS // 10**9} gigapixels."
        )


def downsampling(full: tuple[int, ...], level: tuple[int, ...]) -> float:
    """How many full-resolution pixels a level's pixel spans; a whole number if rounding explains the rest."""
    longer_axis = int(full[1] > full[0])
    ratio = full[longer_axis] / level[longer_axis]
    whole = max(round(ratio), 1)
    return whole if abs(full[longer_axis] / whole - level[longer_axis]) < 1 else ratio


@overload
def pyramid(slide: Slide) -> list[Level]: ...
@overload
def pyramid[View](slide: Slide, view: Callable[[Level, float], View]) -> list[View]: ...
def pyramid(slide: Slide, view: Callable[[Level, float], Any] = lambda level, _: level) -> list[Any]:
    """`view` of each level and its downsampling, with smaller levels added until one fits a screen."""
    levels = list(slide.levels)
    while max(levels[-1].shape) > _SCREEN_SIDE:
        levels.append(Slide(levels[-1:]).reduced(4))
    return [view(level, downsampling(slide.shape, level.shape)) for level in levels]
