"""The default describer: dark blobs, screened by a small network and described with a larger one."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.formats.container import Contents
from cellwords.mitosis import blobs
from cellwords.mitosis.describer import Describer, Fit
from cellwords.networks.runtime import run
from cellwords.slide.window import Window
from cellwords.stain.density import look_up, unit

WIDTH, _HEAD = 320, 64
_HEAD_LENGTH = 7.0  # a usual one. Unlike the trunk's, this length tells how sure the network is
_BATCH = 16
_LEAST_AREA = 0.02  # mm²: a smaller image may have as many candidates as one of this size


@dataclass(frozen=True)
class NetworkFeatures(Describer):
    """The networks map crops to a logit, the features behind it, and the more general ones of their trunk.

    Candidates under `screen_from` by the small one are dropped. Those over `careful_from` by the
    large one are seen in all eight orientations; the rest, plainly not mitoses, in one.
    """

    NAME, SPACING, MARGIN = "network", blobs.SPACING, blobs.MARGIN

    small: bytes
    large: bytes
    screen_from: float
    careful_from: float

    def fit(self, survey: Survey) -> Fit:
        fit = {"levels": blobs.colour_table(survey.pixels, survey.white), "floor": np.array([blobs.FAINTEST])}
        contrasts, area = [np.empty(0)], 0.0
        for window in survey.sample_windows():
            tile, inside = survey.read(window, self.MARGIN)
            centres, contrast = blobs.find_blobs(self.standardise(tile, fit), inside, blobs.FAINTEST)
            contrasts.append(contrast[window.holds(centres + window.grown(self.MARGIN).origin)])
            area += np.prod(window.shape) * (self.SPACING / 1000) ** 2
        strongest, allowed = np.sort(np.concatenate(contrasts))[::-1], int(max(area, _LEAST_AREA) * blobs.BLOBS_PER_MM2)
        return fit | ({"floor": strongest[allowed, None]} if len(strongest) > allowed else {})

    def standardise(self, tile: Array, fit: Fit) -> Array:
        return look_up(tile, fit["levels"])

    def propose(self, image: Array, inside: Window, fit: Fit) -> Array:
        return blobs.find_blobs(image, inside, fit["floor"][0])[0]

    def describe(self, image: Array, centres: Array, screen: bool) -> tuple[Array, Array, Array]:
        crops = blobs.crops(image, centres)
        scores = _run(self.small, crops, 0)[0]
        passed = (scores >= self.screen_from) | (not screen)
        crops = crops[passed]
        logits, features = _run(self.large, crops, WIDTH)
        careful = logits >= self.careful_from
        views = [np.rot90(side, turns, (1, 2)) for side in (crops[careful], crops[careful, ::-1]) for turns in range(4)]
        others = _run(self.large, np.concatenate(views[1:]), WIDTH)[1].reshape(7, -1, WIDTH)
        features[careful] = (features[careful] + others.sum(axis=0)) / 8
        return (
            passed,
            scores[passed],
            unit(np.hstack([features[:, :_HEAD] / _HEAD_LENGTH, unit(features[:, _HEAD:])])),
        )

    def contents(self) -> Contents:
        arrays = {name: np.frombuffer(getattr(self, name), np.uint8) for name in ("small", "large")}
        return Contents(self.NAME, {"screen_from": self.screen_from, "careful_from": self.careful_from}, arrays)

    def identity(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.small + self.large).hexdigest()[:16]


def _run(network: bytes, crops: Array, width: int) -> tuple[Array, Array]:
    """Each crop's logit, and the first `width` of its features."""
    logits, features = np.empty(len(crops), np.float32), np.empty((len(crops), width), np.float32)
    for start in range(0, len(crops), _BATCH):
        batch = slice(start, start + _BATCH)
        logits[batch], *both = run(network, np.ascontiguousarray(crops[batch]))
        features[batch] = np.hstack(both)[:, :width]
    return logits, features
