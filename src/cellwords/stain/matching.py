"""Matching colour statistics: Reinhard's transfer and histogram specification."""

from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.arrays import Array

_LEVELS = np.arange(256)


@dataclass(frozen=True)
class Levels:
    """Maps each RGB channel through its column of a table of shape (256, 3)."""

    table: Array

    def __call__(self, image: Array) -> Array:
        table = np.clip(np.rint(self.table), 0, 255).astype(np.uint8)
        return cv2.LUT(image.reshape(len(image), -1, 3), table[None]).reshape(image.shape)


@dataclass(frozen=True)
class LabLevels:
    """Maps each channel of 8-bit CIELAB."""

    levels: Levels

    def __call__(self, image: Array) -> Array:
        return cv2.cvtColor(self.levels(cv2.cvtColor(image, cv2.COLOR_RGB2Lab)), cv2.COLOR_Lab2RGB)


def rebalance(white: Array, new_white: Array | float) -> Levels:
    """Scale the channels so that glass takes another colour."""
    return Levels(_LEVELS[:, None] * (new_white / white))


def match_histograms(pixels: Array, target: Array) -> Levels:
    """Give each channel of `pixels` the distribution that it has in `target`."""
    table = np.empty((256, 3))
    for channel in range(3):
        have, want = (np.bincount(colours[:, channel], minlength=256) / len(colours) for colours in (pixels, target))
        table[:, channel] = np.interp(have.cumsum(), want.cumsum()[want > 0], _LEVELS[want > 0])
    return Levels(table)


def match_moments(pixels: Array, target: Array) -> LabLevels:
    """Give `pixels` the mean and spread in CIELAB of `target`."""
    (mean, spread), (new_mean, new_spread) = (
        cv2.meanStdDev(cv2.cvtColor(colours[None], cv2.COLOR_RGB2Lab)) for colours in (pixels, target)
    )
    return LabLevels(Levels((_LEVELS[:, None] - mean.T) * (new_spread / np.maximum(spread, 1e-3)).T + new_mean.T))
