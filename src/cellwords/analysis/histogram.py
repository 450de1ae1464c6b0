"""How the values by which cells are called are spread, for panels and reports."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cellwords.arrays import Array

BINS = 60


class Histogram(NamedTuple):
    """Bars from 0 to `end`, with heights from 0 to 1 on a square-root scale, and each class's cut-off."""

    heights: list[float]
    end: float
    title: str
    cut_offs: dict[str, float]

    @classmethod
    def of(cls, values: Array, end: float, title: str, cut_offs: Mapping[str, float]) -> Histogram:
        bins = np.clip(values * (BINS / end), 0, BINS - 1).astype(np.int16)
        heights = np.sqrt(np.bincount(bins, minlength=BINS))
        return cls((heights / max(heights.max(), 1)).tolist(), end, title, dict(cut_offs))
