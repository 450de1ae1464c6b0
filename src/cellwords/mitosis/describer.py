"""The part of a mitosis model that looks at pixels: it proposes candidates and gives each a feature vector."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from cellwords.analysis.found import TileFinds
from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.formats.container import Contents
from cellwords.mitosis.blobs import crops
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window
from cellwords.stain.artefacts import is_ink
from cellwords.stain.density import optical_density

Fit = dict[str, Array]

LOOK_ALIKE_FROM = -3.0  # by the screen


class Describer(ABC):
    NAME: ClassVar[str]
    SPACING: ClassVar[float]  # µm per pixel of the grid it works on
    MARGIN: ClassVar[int]
    READS_CONTEXT: ClassVar[bool] = False

    screen_from: float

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
    def describe(self, image: Array, centres: Array) -> Array:
        """A row for each centre, of what it looks like."""

    def screen(self, image: Array, centres: Array) -> Array:
        """A quick logit for each centre. Those under `screen_from` are not described."""
        return np.zeros(len(centres))

    def in_context(self, looks: Array, evidence: Array) -> Array:
        """With `READS_CONTEXT`: feature vectors, from described rows and the log odds that their places add."""
        raise NotImplementedError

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

    def scan(self, survey: Survey, fit: Fit, wanted: Regions | None, window: Window) -> tuple[TileFinds, Array]:
        """A tile's screened candidates in the wanted regions, if any; and where all of its look-alikes are."""
        image, centres, points = self.candidates(survey, fit, window)
        scores = self.screen(image, centres)
        kept = (scores >= self.screen_from) & (wanted is not None and wanted.contains(points))
        return self._finds(image, centres[kept], points[kept], scores[kept]), points[scores >= LOOK_ALIKE_FROM]

    def at(self, survey: Survey, fit: Fit, points: Array) -> TileFinds:
        """Describe the cells at full-resolution points, none of them screened out."""
        centres = survey.grid.from_source(points)
        first, last = centres.min(axis=0), centres.max(axis=0) + 1
        window = Window(*first.tolist(), *last.tolist())
        image = self.standardise(survey.read(window, self.MARGIN)[0], fit)
        centres = centres - first + self.MARGIN
        return self._finds(image, centres, points, self.screen(image, centres))

    def nothing(self) -> TileFinds:
        blank = np.zeros((2 * self.MARGIN, 2 * self.MARGIN, 3), np.uint8)
        return self._finds(blank, np.empty((0, 2), int), np.empty((0, 2)), np.empty(0))

    @property
    def width(self) -> int:
        """The length of a feature vector."""
        looks = self.nothing().vectors["features"]
        return (self.in_context(looks, np.empty(0)) if self.READS_CONTEXT else looks).shape[1]

    def _finds(self, image: Array, centres: Array, points: Array, scores: Array) -> TileFinds:
        looks = self.describe(image, centres).astype(np.float16)
        return TileFinds(points, {"screen": scores.astype(np.float32)}, {"features": looks})
