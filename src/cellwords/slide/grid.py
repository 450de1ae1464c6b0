"""An image seen at another resolution. A pixel's value does not depend on the window that reads it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cellwords.arrays import Array, kernel
from cellwords.slide.window import Window


@dataclass(frozen=True)
class Grid:
    """RGB `pixels` resampled so that one grid pixel spans `step` of them, mirrored past the edges."""

    pixels: Any
    step: float

    @property
    def shape(self) -> tuple[int, int]:
        rows, columns = (max(1, round(side / self.step)) for side in self.pixels.shape[:2])
        return rows, columns

    def read(self, window: Window) -> Array:
        rows, row_weights = _taps(window.top, window.bottom, self.step, self.pixels.shape[0])
        columns, column_weights = _taps(window.left, window.right, self.step, self.pixels.shape[1])
        top, left = rows.min(), columns.min()
        block = np.require(self.pixels[top : rows.max() + 1, left : columns.max() + 1], requirements=["C", "W"])
        out = np.empty((*window.shape, 3), np.uint8)
        _resample(block.reshape(len(block), -1), rows - top, row_weights, 3 * (columns - left), column_weights, out)
        return out

    def to_source(self, points: Array) -> Array:
        """Turn grid coordinates into those of the source, kept inside it."""
        return np.clip((points + 0.5) * self.step - 0.5, 0, np.array(self.pixels.shape[:2]) - 1)

    def from_source(self, points: Array) -> Array:
        """The grid pixels that hold these points of the source."""
        return np.clip(np.floor((points + 0.5) / self.step), 0, np.array(self.shape) - 1).astype(np.int64)


def _taps(start: int, stop: int, step: float, size: int) -> tuple[Array, Array]:
    """Source indices and weights of a box filter; one pixel wide, it interpolates linearly."""
    width = max(step, 1.0)
    low = (np.arange(start, stop)[:, None] + 0.5) * step - width / 2
    index = np.floor(low) + np.arange(int(np.ceil(width)) + 1)
    weights = np.clip(np.minimum(index + 1, low + width) - np.maximum(index, low), 0, None) / width
    folded = index.astype(np.int64) % (2 * size)
    return np.minimum(folded, 2 * size - 1 - folded), weights.astype(np.float32)


@kernel
def _resample(block: Array, rows: Array, row_weights: Array, starts: Array, weights: Array, out: Array) -> None:
    line = np.empty(block.shape[1], np.float32)
    for i in range(out.shape[0]):
        line[:] = 0.5
        for tap in range(rows.shape[1]):
            source, weight = block[rows[i, tap]], row_weights[i, tap]
            for j in range(len(line)):
                line[j] += weight * np.float32(source[j])
        for j in range(out.shape[1]):
            red = green = blue = np.float32(0)
            for tap in range(starts.shape[1]):
                at, weight = np.uint64(starts[j, tap]), weights[j, tap]
                red += weight * line[at]
                green += weight * line[at + np.uint64(1)]
                blue += weight * line[at + np.uint64(2)]
            out[i, j, 0], out[i, j, 1], out[i, j, 2] = np.uint8(red), np.uint8(green), np.uint8(blue)
