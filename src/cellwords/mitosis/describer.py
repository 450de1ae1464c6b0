"""The part of a mitosis model that looks at pixels: it proposes candidates and gives each a feature vector."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from cellwords.analysis.found import TileFinds
from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.formats.container import Contents
from cellwords.mitosis.blobs import crops
from cellwords.slide.window import Window
from cellwords.stain.artefacts import is_ink
from cellwords.stain.density import optical_density

Fit = dict[str, Array]


class Describer(ABC):
    NAME: ClassVar[str]
    SPACING: ClassVar[float]  # µm per pixel of the grid it works on
    MARGIN: ClassVar[int]

    @abstractmethod
    def fit(self, survey: Survey) -> Fit:
        """What is estimated once for a slide."""

    @abstractmethod
    def standardise(self, tile: Array, fit: Fit) -> Array:
        """A tile in the colours that the next steps expect."""

    @abstractmethod
    def propose(self, image: Array, inside: Window, fit: Fit) -> Array:
        """The (row, column) pixels of the candidates in a standardised tile."""

    @abstractmethod
    def describe(self, image: Array, centres: Array, screen: bool) -> tuple[Array, Array, Array]:
        """Which centres pass the screen (all, with `screen` off), and their screen scores and features."""

    @abstractmethod
    def contents(self) -> Contents:
        """What a model file stores of it."""

    @abstractmethod
    def identity(self) -> str:
        """Equal for describers whose features mean the same."""

    def candidates(self, survey: Survey, fit: Fit, window: Window) -> tuple[Array, Array, Array]:
        """A standardised tile, and its own candidates: in it, and at full resolution."""
        tile, inside = survey.read(window, self.MARGIN)
        image = self.standardise(tile, fit)
        centres = self.propose(image, inside, fit)
        points, own = survey.place(centres, window, self.MARGIN)
        surroundings = optical_density(crops(tile, centres[own], 16)[:, ::2, ::2])
        own[own] = is_ink(surroundings, "he").mean(axis=(1, 2)) < 0.4
        return image, centres[own], points[own]

    def scan(self, survey: Survey, fit: Fit, window: Window) -> TileFinds:
        image, centres, points = self.candidates(survey, fit, window)
        return self._finds(image, centres, points, screen=True)

    def at(self, survey: Survey, fit: Fit, points: Array) -> TileFinds:
        """Describe the cells at full-resolution points, none of them screened out."""
        centres = survey.grid.from_source(points)
        first, last = centres.min(axis=0), centres.max(axis=0) + 1
        window = Window(*first.tolist(), *last.tolist())
        image = self.standardise(survey.read(window, self.MARGIN)[0], fit)
        return self._finds(image, centres - first + self.MARGIN, points, screen=False)

    def nothing(self) -> TileFinds:
        blank = np.zeros((2 * self.MARGIN, 2 * self.MARGIN, 3), np.uint8)
        return self._finds(blank, np.empty((0, 2), int), np.empty((0, 2)), screen=False)

    def _finds(self, image: Array, centres: Array, points: Array, screen: bool) -> TileFinds:
        passed, scores, features = self.describe(image, centres, screen)
        return TileFinds(
            points[passed], {"screen": scores.astype(np.float32)}, {"features": features.astype(np.float16)}
        )
