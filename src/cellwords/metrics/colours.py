"""Comparing the colours of images that show different tissue."""

import cv2
import numpy as np

from cellwords.arrays import Array

_QUANTILES = np.linspace(0.01, 0.99, 50)


def lab(pixels: Array) -> Array:
    """CIELAB of 8-bit colours of shape (n, 3)."""
    return cv2.cvtColor(pixels[None].astype(np.float32) / 255, cv2.COLOR_RGB2Lab)[0]


def colour_distance(a: Array, b: Array) -> float:
    """The earth mover's distances between two sets of colours along L*, a* and b*, as one length in ΔE."""
    first, second = (np.quantile(lab(pixels), _QUANTILES, axis=0) for pixels in (a, b))
    return float(np.linalg.norm(np.abs(first - second).mean(axis=0)))


def colour_histogram(pixels: Array, levels: int = 16) -> tuple[Array, Array]:
    """The mean RGB colour of each occupied cell of the colour cube, and its share of the pixels."""
    cells = np.ravel_multi_index(tuple((pixels.astype(int) * levels // 256).T), (levels,) * 3)
    counts = np.bincount(cells)
    sums = np.column_stack([np.bincount(cells, channel) for channel in pixels.T])
    return sums[counts > 0] / counts[counts > 0, None], counts[counts > 0] / len(pixels)
