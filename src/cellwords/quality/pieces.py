"""The separate pieces of tissue on a slide. Each has its own colour fit, so that none depends on another."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from cellwords.arrays import Array
from cellwords.quality.squares import from_nearest
from cellwords.slide.tissue import MAP_SQUARE_UM
from cellwords.slide.window import Window
from cellwords.stain.density import estimate_white

SMALLEST_PIECE = 80  # squares, or 0.02 mm²: a crumb has too few colours for a fit of its own
_PIXELS = 30_000


@dataclass(frozen=True)
class Pieces:
    """`labels` gives every square of the slide the number of its nearest piece, from 0. There is at least one."""

    labels: Array
    samples: tuple[Array, ...]

    @property
    def count(self) -> int:
        return len(self.samples)

    def pixels(self, piece: int) -> Array:
        """Colours, of shape (n, 3), from a piece's sound tissue and the glass beside it."""
        return self.samples[piece]

    @cached_property
    def whites(self) -> Array:
        """The colour of each piece's glass, shape (count, 3)."""
        return np.array([estimate_white(pixels) for pixels in self.samples])


def label_pieces(tissue: Array) -> Array:
    """Number the connected areas of a mask of squares. Crumbs and glass take the number of the nearest."""
    _, components, stats, _ = cv2.connectedComponentsWithStats(tissue.view(np.uint8), connectivity=8)
    is_piece = stats[:, cv2.CC_STAT_AREA] >= SMALLEST_PIECE
    is_piece[0] = False
    if is_piece.sum() < 2:
        return np.zeros(tissue.shape, np.int32)
    numbers = np.cumsum(is_piece, dtype=np.int32) - 1
    return from_nearest(numbers[components], is_piece[components])


def sample_pieces(labels: Array, usable: Array, colours: Array) -> Pieces:
    """Gather each piece's colours from its `usable` squares. `colours` has shape (rows, columns, samples, 3)."""
    samples = []
    for piece, box in enumerate(ndimage.find_objects(labels + 1)):
        samples.append(thinned(colours[box][(labels[box] == piece) & usable[box]]))
    return Pieces(labels, tuple(samples))


def thinned(colours: Array) -> Array:
    """An even sample of colours, of shape (n, 3), that is large enough for a fit."""
    pixels = colours.reshape(-1, 3)
    count = min(len(pixels), _PIXELS)
    return pixels[np.arange(count) * len(pixels) // max(count, 1)]


def values_under(squares: Array, window: Window, spacing: float, step: int = 1) -> Array:
    """For every `step`-th pixel of a window, on a grid of `spacing` µm, the value of the square that holds it."""
    rows, columns = (
        np.clip((np.arange(start, stop, step) + 0.5) * (spacing / MAP_SQUARE_UM), 0, size - 1).astype(int)
        for start, stop, size in zip(window[:2], window[2:], squares.shape, strict=True)
    )
    return squares[rows].take(columns, axis=1)
