"""Dark blobs as candidates, screened by a small network, described by a larger one, and judged by an ensemble.

Models that users trained from the shipped model of 0.1 or 0.2 hold these networks.
"""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.formats.contents import Contents
from cellwords.mitosis import blobs
from cellwords.mitosis.context import Context
from cellwords.mitosis.extractor import Fit
from cellwords.mitosis.standardised import StandardisedExtractor, crops
from cellwords.networks.crops import ORIENTATIONS, oriented, run_on_crops
from cellwords.slide.window import Window
from cellwords.stain.density import look_up, unit

_VERDICT_WEIGHT = 1.5  # beside general features of length one
_HIDDEN_LENGTH = 7  # the usual length of the features behind the large network's logit
_ENSEMBLE_ORIENTATIONS, _ENSEMBLE_SHARE = (2, 5), 0.8
_LEAST_AREA = 0.02  # mm²: a smaller image may have as many candidates as one of this size


@dataclass(frozen=True)
class BlobFeatures(StandardisedExtractor):
    """The `large` network gives a logit, then any `hidden` features behind it, then those of its trunk.

    Candidates over `all_views_from` by that logit are seen in every orientation, and by the `ensemble` in two.
    """

    NAME, SPACING, MARGIN = "blobs", blobs.SPACING, blobs.MARGIN

    small: bytes
    large: bytes
    screen_from: float
    all_views_from: float
    hidden: int
    context: Context | None = None
    ensemble: bytes = b""

    def fit(self, survey: Survey) -> Fit:
        """The colour table, and the contrast that gives the slide its quota of blobs."""
        fit = {"levels": blobs.colour_table(survey.pixels, survey.white), "floor": np.array([blobs.FAINTEST])}
        contrasts, area = [np.empty(0)], 0.0
        for window in survey.sample_windows():
            tile, inside = survey.read(window, self.MARGIN)
            centres, contrast = blobs.find_blobs(self.standardise(tile, fit), inside, blobs.FAINTEST)
            contrasts.append(contrast[window.contains(centres + window.grown(self.MARGIN).origin)])
            area += np.prod(window.shape) * (self.SPACING / 1000) ** 2
        strongest_first = np.sort(np.concatenate(contrasts))[::-1]
        quota = int(max(area, _LEAST_AREA) * blobs.BLOBS_PER_MM2)
        if len(strongest_first) > quota:
            fit["floor"] = strongest_first[quota, None]
        return fit

    def standardise(self, tile: Array, fit: Fit) -> Array:
        return look_up(tile, fit["levels"])

    def find(self, image: Array, inside: Window, fit: Fit) -> Array:
        return blobs.find_blobs(image, inside, fit["floor"][0])[0]

    def screen(self, image: Array, centres: Array) -> Array:
        return run_on_crops(self.small, crops(image, centres, blobs.CROP))[:, 0]

    def describe(self, image: Array, centres: Array) -> Array:
        outputs = self._outputs(crops(image, centres, blobs.CROP))
        if not self.hidden:
            return outputs
        hidden, trunk = np.hsplit(outputs[:, 1:], [self.hidden])
        return unit(np.hstack([hidden / _HIDDEN_LENGTH, unit(trunk)]))

    def _outputs(self, cells: Array) -> Array:
        outputs = run_on_crops(self.large, cells)
        likely = outputs[:, 0] >= self.all_views_from
        others = self._in_orientations(self.large, cells[likely], tuple(range(1, ORIENTATIONS)))
        outputs[likely] = (outputs[likely] + others.sum(axis=0)) / ORIENTATIONS
        if self.ensemble and likely.any():
            opinion = self._in_orientations(self.ensemble, cells[likely], _ENSEMBLE_ORIENTATIONS).mean(axis=0)[:, 0]
            outputs[likely, 0] += _ENSEMBLE_SHARE * (opinion - outputs[likely, 0])
        return outputs

    @staticmethod
    def _in_orientations(network: bytes, cells: Array, orientations: tuple[int, ...]) -> Array:
        outputs = run_on_crops(network, np.concatenate([oriented(cells, each) for each in orientations]))
        return outputs.reshape(len(orientations), len(cells), outputs.shape[1])

    def in_context(self, features: Array, evidence: Array) -> Array:
        if self.context is None:
            return features
        chance = expit(features[:, 0] + evidence)
        return unit(np.column_stack([_VERDICT_WEIGHT * chance, _VERDICT_WEIGHT * (1 - chance), unit(features[:, 1:])]))

    def contents(self) -> Contents:
        networks = {"small": self.small, "large": self.large, "ensemble": self.ensemble}
        record = {"screen_from": self.screen_from, "all_views_from": self.all_views_from, "hidden": self.hidden}
        return Contents(self.NAME, record, {name: np.frombuffer(data, np.uint8) for name, data in networks.items()})

    def identity(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.small + self.large + self.ensemble).hexdigest()[:16]
