"""Reading blocks of squares at 1 µm per pixel, the scale at which the quality map is measured."""

from dataclasses import dataclass
from functools import cached_property

import cv2

from cellwords.arrays import Array
from cellwords.slide.base import Slide, downsampling
from cellwords.slide.tissue import MAP_SQUARE_UM
from cellwords.slide.window import Window

SIDE = 16  # pixels along a square
_COARSEST_LEVEL = 1.15  # µm per pixel


@dataclass(frozen=True)
class SquareReader:
    """Reads a slide from its smallest level that is fine enough."""

    slide: Slide

    @cached_property
    def _level(self) -> tuple[int, float]:
        """The level's number, and its pixels along a square."""
        size = self.slide.known_pixel_size
        sizes = [size * downsampling(self.slide.shape, level.shape) for level in self.slide.levels]
        number = max(n for n, own in enumerate(sizes) if own <= max(_COARSEST_LEVEL, size))
        return number, MAP_SQUARE_UM / sizes[number]

    def read(self, squares: Window, samples: int) -> tuple[Array, Array]:
        """The block at 1 µm; and the level's own pixels, not averaged, at `samples` places along each square."""
        number, step = self._level
        level = self.slide.levels[number]
        wanted = Window(*(round(edge * step) for edge in squares))
        top, left = min(wanted.top, level.shape[0] - 1), min(wanted.left, level.shape[1] - 1)
        inside = Window(top, left, wanted.bottom, wanted.right).clipped(level.shape)
        block = level[inside.slices]
        rows, columns = squares.shape
        factor = max(int(step / SIDE * _COARSEST_LEVEL), 1)
        sample = _resized(block, wanted.shape, (rows * samples, columns * samples), cv2.INTER_NEAREST_EXACT)
        averaged = _averaged(block, factor)
        whole = wanted.shape[0] / factor, wanted.shape[1] / factor
        # Cubic interpolation keeps the fine detail by which focus is judged. Linear would blur it.
        return _resized(averaged, whole, (rows * SIDE, columns * SIDE), cv2.INTER_CUBIC), sample


def _averaged(block: Array, factor: int) -> Array:
    """The mean of each group of `factor` by `factor` pixels."""
    if min(block.shape[:2]) < factor:
        return block[:1, :1]
    while factor > 1:
        step = 2 if factor % 2 == 0 else factor  # OpenCV halves fastest
        rows, columns = block.shape[0] // step, block.shape[1] // step
        block = cv2.resize(block[: rows * step, : columns * step], (columns, rows), interpolation=cv2.INTER_AREA)
        factor //= step
    return block


def _resized(block: Array, whole: tuple[float, float], shape: tuple[int, int], interpolation: int) -> Array:
    """A block of which `whole` pixels would fill `shape`. Where the slide ends before that, it is mirrored."""
    rows, columns = (min(max(round(block.shape[n] * shape[n] / whole[n]), 1), shape[n]) for n in range(2))
    resized = cv2.resize(block, (columns, rows), interpolation=interpolation)
    return cv2.copyMakeBorder(resized, 0, shape[0] - rows, 0, shape[1] - columns, cv2.BORDER_REFLECT)
