"""Mapping each channel's levels: white balance and histogram specification."""

from dataclasses import dataclass

import numpy as np

from cellwords.arrays import Array
from cellwords.stain.density import look_up

_LEVELS = np.arange(256)
_NEARLY_GLASS = 0.85  # the share of the glass's light from which a level starts to be treated as glass


@dataclass(frozen=True)
class Levels:
    """Maps each RGB channel through its column of a table of shape (256, 3)."""

    table: Array

    def __call__(self, image: Array) -> Array:
        return look_up(image, np.rint(self.table).clip(0, 255).astype(np.uint8))


def rebalance(white: Array, new_white: Array | float) -> Levels:
    """Scale the channels so that glass takes another colour."""
    return Levels(_LEVELS[:, None] * (new_white / white))


def match_histograms(pixels: Array, target: Array, glass: tuple[Array, Array] | None = None) -> Levels:
    """Give each channel of `pixels` the distribution that it has in `target`.

    `glass` is the colour of the image's glass and the colour that it must take, whatever the distributions.
    """
    table = np.empty((256, 3))
    for channel in range(3):
        have, want = (np.bincount(colours[:, channel], minlength=256) / len(colours) for colours in (pixels, target))
        table[:, channel] = np.interp(have.cumsum(), want.cumsum()[want > 0], _LEVELS[want > 0])
    if glass is not None:
        white, new_white = glass
        glassiness = np.clip((_LEVELS[:, None] / white - _NEARLY_GLASS) / (1 - _NEARLY_GLASS), 0, 1)
        table += glassiness * (rebalance(white, new_white).table - table)
        table = np.maximum.accumulate(table)
    return Levels(table)
