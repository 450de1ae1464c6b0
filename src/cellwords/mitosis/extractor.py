"""The part of a mitosis model that looks at pixels: it proposes candidates and gives each a feature vector."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar, NamedTuple

import numpy as np

from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.formats.contents import Contents
from cellwords.formats.spool import Spool
from cellwords.mitosis.context import Context
from cellwords.slide.window import Window

Fit = dict[str, Array]


class Candidates(NamedTuple):
    """Full-resolution (row, column) `points`, the screen's logit for each, and a way to the features of some rows."""

    points: Array
    screen: Array
    features: Callable[[Array], Array]


class FeatureExtractor(ABC):
    """Candidates whose screen logit is under `screen_from` get no features, and are not mitoses."""

    NAME: ClassVar[str]  # in a model file
    SPACING: ClassVar[float]  # µm per pixel of the grid that it searches
    FEATURES_ARE_PIXELS: ClassVar[bool] = False

    screen_from: float
    context: Context | None

    def fit(self, survey: Survey) -> Fit:
        """What is estimated once for a slide."""
        return {}

    @abstractmethod
    def propose(self, survey: Survey, fit: Fit, window: Window) -> Candidates:
        """The candidates of one tile."""

    @abstractmethod
    def at(self, survey: Survey, fit: Fit, points: Array) -> Candidates:
        """Given points, which lie close together, as candidates."""

    @abstractmethod
    def no_features(self) -> Array:
        """The features of no cell: an array with no rows, and as many columns as features have."""

    def in_context(self, features: Array, evidence: Array) -> Array:
        """The features that are stored, given the log odds that each cell's surroundings add."""
        return features

    def samples(self, features: Array) -> Array:
        """What the dictionary sees of stored features."""
        return features

    def verdicts(self, features: Array) -> Array:
        """The logit of mitosis that stored features hold, apart from any dictionary."""
        return np.zeros(len(features))

    def attributes(self, features: Array | Spool) -> dict[str, Array]:
        """Further probabilities that stored features hold, by name."""
        return {}

    @abstractmethod
    def contents(self) -> Contents:
        """What a model file stores of it."""

    @abstractmethod
    def identity(self) -> str:
        """Equal for extractors whose features mean the same."""

    def no_stored_features(self) -> Array:
        return self.in_context(self.no_features(), np.empty(0))
