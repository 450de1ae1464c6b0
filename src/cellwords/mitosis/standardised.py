"""Feature extractors that bring each tile to standard colours, and cut their candidates' crops from it."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.mitosis.extractor import Candidates, FeatureExtractor, Fit
from cellwords.slide.window import Window
from cellwords.stain.artefacts import is_ink
from cellwords.stain.density import optical_density

_INK_SQUARE, _MOST_INK = 16, 0.4  # a candidate is dropped if this share of the square round it is ink


class StandardisedExtractor(FeatureExtractor):
    MARGIN: ClassVar[int]

    @abstractmethod
    def standardise(self, tile: Array, fit: Fit) -> Array:
        """A tile in the colours that the next steps expect."""

    @abstractmethod
    def find(self, image: Array, inside: Window, fit: Fit) -> Array:
        """The (row, column) pixels of the candidates in a standardised tile."""

    @abstractmethod
    def describe(self, image: Array, centres: Array) -> Array:
        """The features of each centre."""

    def screen(self, image: Array, centres: Array) -> Array:
        """A quick logit for each centre."""
        return np.zeros(len(centres))

    def propose(self, survey: Survey, fit: Fit, window: Window) -> Candidates:
        tile, inside = survey.read(window, self.MARGIN)
        image = self.standardise(tile, fit)
        centres = self.find(image, inside, fit)
        points, own = survey.place(centres, window, self.MARGIN)
        centres, points = centres[own], points[own]
        clean = ~is_inked(tile, centres)
        return self._candidates(image, centres[clean], points[clean])

    def at(self, survey: Survey, fit: Fit, points: Array) -> Candidates:
        centres = survey.grid.from_source(points)
        first, last = centres.min(axis=0), centres.max(axis=0) + 1
        tile, _ = survey.read(Window(*first.tolist(), *last.tolist()), self.MARGIN)
        return self._candidates(self.standardise(tile, fit), centres - first + self.MARGIN, points)

    def no_features(self) -> Array:
        blank = np.zeros((2 * self.MARGIN, 2 * self.MARGIN, 3), np.uint8)
        return self.describe(blank, np.empty((0, 2), int))

    def _candidates(self, image: Array, centres: Array, points: Array) -> Candidates:
        return Candidates(points, self.screen(image, centres), lambda rows: self.describe(image, centres[rows]))


def is_inked(tile: Array, centres: Array) -> Array:
    """Which (row, column) centres lie on ink. A line of surgical ink can be too thin for the quality map to mark."""
    surroundings = optical_density(crops(tile, centres, _INK_SQUARE)[:, ::2, ::2])
    return is_ink(surroundings, "he").mean(axis=(1, 2)) >= _MOST_INK


def crops(image: Array, centres: Array, side: int) -> Array:
    """Squares around (row, column) centres, shape (n, side, side, 3)."""
    windows = np.lib.stride_tricks.sliding_window_view(image, (side, side, 3))
    return windows[centres[:, 0] - side // 2, centres[:, 1] - side // 2, 0]
