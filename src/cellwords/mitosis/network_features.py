"""The default describer: dark blobs, screened by a small network, described by a larger one, and judged by a panel."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import expit

from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.formats.container import Contents
from cellwords.mitosis import blobs
from cellwords.mitosis.describer import Describer, Fit
from cellwords.networks.runtime import run
from cellwords.slide.window import Window
from cellwords.stain.density import look_up, unit

NETWORKS = "small", "large", "panel"
_VERDICT = 1.5  # the weight of the network's own verdict, beside general features of length one
_PANEL_VIEWS, _PANEL_SHARE = (2, 5), 0.8
_BATCH = 16
_LEAST_AREA = 0.02  # mm²: a smaller image may have as many candidates as one of this size


@dataclass(frozen=True)
class NetworkFeatures(Describer):
    """The networks map crops to a logit, and the large one also to the general features of its trunk.

    Candidates under `screen_from` by the small one are dropped. Those over `careful_from` by the
    large one are seen in all eight orientations, and by the panel in two; the rest are plainly not mitoses.
    """

    NAME, SPACING, MARGIN = "network in context", blobs.SPACING, blobs.MARGIN
    READS_CONTEXT = True

    small: bytes
    large: bytes
    screen_from: float
    careful_from: float
    panel: bytes = b""

    def fit(self, survey: Survey) -> Fit:
        fit = {"levels": blobs.colour_table(survey.pixels, survey.white), "floor": np.array([blobs.FAINTEST])}
        contrasts, area = [np.empty(0)], 0.0
        for window in survey.sample_windows():
            tile, inside = survey.read(window, self.MARGIN)
            centres, contrast = blobs.find_blobs(self.standardise(tile, fit), inside, blobs.FAINTEST)
            contrasts.append(contrast[window.contains(centres + window.grown(self.MARGIN).origin)])
            area += np.prod(window.shape) * (self.SPACING / 1000) ** 2
        strongest, allowed = np.sort(np.concatenate(contrasts))[::-1], int(max(area, _LEAST_AREA) * blobs.BLOBS_PER_MM2)
        return fit | ({"floor": strongest[allowed, None]} if len(strongest) > allowed else {})

    def standardise(self, tile: Array, fit: Fit) -> Array:
        return look_up(tile, fit["levels"])

    def propose(self, image: Array, inside: Window, fit: Fit) -> Array:
        return blobs.find_blobs(image, inside, fit["floor"][0])[0]

    def screen(self, image: Array, centres: Array) -> Array:
        return _run(self.small, blobs.crops(image, centres))[:, 0]

    def describe(self, image: Array, centres: Array) -> Array:
        crops = blobs.crops(image, centres)
        looks = _run(self.large, crops)
        careful = looks[:, 0] >= self.careful_from
        views = [np.rot90(side, turns, (1, 2)) for side in (crops[careful], crops[careful, ::-1]) for turns in range(4)]
        others = _run(self.large, np.concatenate(views[1:])).reshape(7, -1, looks.shape[1])
        looks[careful] = (looks[careful] + others.sum(axis=0)) / 8
        if self.panel and careful.any():
            opinions = _run(self.panel, np.concatenate([views[n] for n in _PANEL_VIEWS])).reshape(len(_PANEL_VIEWS), -1)
            looks[careful, 0] += _PANEL_SHARE * (opinions.mean(axis=0) - looks[careful, 0])
        return looks

    def in_context(self, looks: Array, evidence: Array) -> Array:
        chance = expit(looks[:, 0] + evidence)
        return unit(np.column_stack([_VERDICT * chance, _VERDICT * (1 - chance), unit(looks[:, 1:])]))

    def contents(self) -> Contents:
        arrays = {name: np.frombuffer(network, np.uint8) for name in NETWORKS if (network := getattr(self, name))}
        return Contents(self.NAME, {"screen_from": self.screen_from, "careful_from": self.careful_from}, arrays)

    def identity(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.small + self.large + self.panel).hexdigest()[:16]


class FirstNetworkFeatures(NetworkFeatures):
    """The describer of models in format 1. Its large network also gives the 64 features behind its logit."""

    NAME, READS_CONTEXT = "network", False

    def describe(self, image: Array, centres: Array) -> Array:
        looks = super().describe(image, centres)
        return unit(np.hstack([looks[:, 1:65] / 7, unit(looks[:, 65:])]))


def _run(network: bytes, crops: Array) -> Array:
    """A row for each crop: its logit, and then its features."""
    if not len(crops):
        return np.empty((0, _width(network)), np.float32)
    batches = (np.ascontiguousarray(crops[start : start + _BATCH]) for start in range(0, len(crops), _BATCH))
    return np.concatenate([np.column_stack(run(network, batch)) for batch in batches])


@lru_cache(maxsize=12)
def _width(network: bytes) -> int:
    return _run(network, np.zeros((1, blobs.CROP, blobs.CROP, 3), np.uint8)).shape[1]
