"""An image seen at another resolution. A pixel's value does not depend on the window that reads it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cellwords.arrays import Array, kernel
from cellwords.images import Indexable
from cellwords.slide.window import Window


class Taps(NamedTuple):
    """For each output pixel along an axis, the source pixels that it mixes and the weight of each."""

    sources: Array
    weights: Array


@dataclass(frozen=True)
class Grid:
    """RGB `pixels` resampled so that one grid pixel spans `step` of them, mirrored past the edges."""

    pixels: Indexable
    step: float

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = (max(1, round(side / self.step)) for side in self.pixels.shape[:2])
        return rows, columns

    def read(self, window: Window) -> Array:
        if self.step == 1 and window == window.clipped(self.pixels.shape):
            return np.array(self.pixels[window.slices], order="C")
        down = _taps(window.top, window.bottom, self.step, self.pixels.shape[0])
        across = _taps(window.left, window.right, self.step, self.pixels.shape[1])
        top, left = down.sources.min(), across.sources.min()
        block = self.pixels[top : down.sources.max() + 1, left : across.sources.max() + 1]
        lines = np.require(block, requirements=["C", "W"]).reshape(len(block), -1)  # the one kind that is compiled
        out = np.empty((*window.shape, 3), np.uint8)
        _resample(lines, down.sources - top, down.weights, 3 * (across.sources - left), across.weights, out)
        return out

    def to_source(self, points: Array) -> Array:
        """Turn grid coordinates into those of the source, kept inside it."""
        return np.clip((points + 0.5) * self.step - 0.5, 0, np.array(self.pixels.shape[:2]) - 1)

    def from_source(self, points: Array) -> Array:
        """The grid pixels that hold these points of the source."""
        return np.clip(np.floor((points + 0.5) / self.step), 0, np.array(self.shape) - 1).astype(np.int64)


def _taps(start: int, stop: int, step: float, size: int) -> Taps:
    """A box filter: each source pixel weighs what the box covers of it. One pixel wide, it interpolates linearly."""
    width = max(step, 1.0)
    box_starts = (np.arange(start, stop)[:, None] + 0.5) * step - width / 2
    sources = np.floor(box_starts) + np.arange(int(np.ceil(width)) + 1)
    covered = np.minimum(sources + 1, box_starts + width) - np.maximum(sources, box_starts)
    weights = (np.clip(covered, 0, None) / width).astype(np.float32)
    if not weights[:, -1].any():  # a whole step needs one tap fewer, and so no tile beyond the window
        sources, weights = sources[:, :-1], np.ascontiguousarray(weights[:, :-1])
    return Taps(_mirrored(sources.astype(np.int64), size), weights)


def _mirrored(indices: Array, size: int) -> Array:
    folded = indices % (2 * size)
    return np.minimum(folded, 2 * size - 1 - folded)


@kernel
def _resample(lines: Array, rows: Array, row_weights: Array, starts: Array, weights: Array, out: Array) -> None:
    """`lines` are rows of red, green, blue, red and so on, and `starts` are the places of the reds to mix."""
    line = np.empty(lines.shape[1], np.float32)
    for row in range(out.shape[0]):
        # Mix the source rows into one line. The half makes the final cut to a byte round to the nearest.
        line[:] = 0.5
        for tap in range(rows.shape[1]):
            source, weight = lines[rows[row, tap]], row_weights[row, tap]
            if weight:
                for place in range(len(line)):
                    line[place] += weight * np.float32(source[place])
        # Mix along that line. Unsigned places spare the test for negative indices.
        for column in range(out.shape[1]):
            red = green = blue = np.float32(0)
            for tap in range(starts.shape[1]):
                start, weight = np.uint64(starts[column, tap]), weights[column, tap]
                red += weight * line[start]
                green += weight * line[start + np.uint64(1)]
                blue += weight * line[start + np.uint64(2)]
            out[row, column, 0] = np.uint8(red)
            out[row, column, 1] = np.uint8(green)
            out[row, column, 2] = np.uint8(blue)
