"""An image seen at another resolution. A pixel's value does not depend on the window that reads it."""

from dataclasses import dataclass

import numpy as np

from cellwords.arrays import Array, kernel
from cellwords.images import Indexable
from cellwords.slide.window import Window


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
        rows, columns = self.pixels.shape[:2]
        top, bottom, down, down_weights = _taps(window.top, window.bottom, float(self.step), rows)
        left, right, across, across_weights = _taps(window.left, window.right, float(self.step), columns)
        block = self.pixels[top:bottom, left:right]
        lines = np.require(block, requirements=["C", "W"]).reshape(len(block), -1)  # the one kind that is compiled
        out = np.empty((*window.shape, 3), np.uint8)
        _resample(lines, down, down_weights, 3 * across, across_weights, out)
        return out

    def to_source(self, points: Array) -> Array:
        """Turn grid coordinates into those of the source, kept inside it."""
        return np.clip((points + 0.5) * self.step - 0.5, 0, np.array(self.pixels.shape[:2]) - 1)

    def from_source(self, points: Array) -> Array:
        """The grid pixels that hold these points of the source."""
        return np.clip(np.floor((points + 0.5) / self.step), 0, np.array(self.shape) - 1).astype(np.int64)


@kernel
def _taps(start: int, stop: int, step: float, size: int) -> tuple[int, int, Array, Array]:
    """The run of source pixels that some output pixels need; and for each output, which of those it mixes, and how.

    It is a box filter: each source pixel weighs what the box covers of it. One pixel wide, it interpolates linearly.
    """
    width = max(step, 1.0)
    is_aligned = step == width == int(width)  # a whole step needs one tap fewer, and so no tile beyond the window
    shape = stop - start, int(np.ceil(width)) + (0 if is_aligned else 1)
    sources, weights = np.empty(shape, np.int64), np.empty(shape, np.float32)
    for pixel in range(shape[0]):
        box_start = (start + pixel + 0.5) * step - width / 2
        for tap in range(shape[1]):
            source = int(np.floor(box_start)) + tap
            weights[pixel, tap] = max(min(source + 1, box_start + width) - max(source, box_start), 0) / width
            folded = source % (2 * size)
            sources[pixel, tap] = min(folded, 2 * size - 1 - folded)
    first = int(sources.min())
    return first, int(sources.max()) + 1, sources - first, weights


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
