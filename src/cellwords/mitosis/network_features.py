"""The default features: a small network screens every place, and a larger one judges the places that pass."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.formats.contents import Contents
from cellwords.formats.spool import Spool
from cellwords.mitosis import screening
from cellwords.mitosis.context import Context
from cellwords.mitosis.extractor import Candidates, FeatureExtractor, Fit
from cellwords.networks.crops import oriented, run_on_crops
from cellwords.slide.grid import Grid
from cellwords.slide.window import Window
from cellwords.stain.density import unit

JUDGE_SPACING, JUDGE_SIDE = 0.34, 64  # µm per pixel, and pixels, of the judge's crops
MITOSIS_LOGIT, ATYPICAL_LOGIT, APPEARANCE = 0, 1, slice(2, None)  # the judge's outputs
_FURTHER_ORIENTATIONS = 2, 5, 7


@dataclass(frozen=True)
class NetworkFeatures(FeatureExtractor):
    """Both networks see the slide's own colours, so nothing is fitted to a slide.

    Candidates over `more_views_from` by the judge are seen in three more orientations, and the outputs averaged.
    """

    NAME, SPACING = "networks", screening.SPACING

    screen: bytes
    judge: bytes
    screen_from: float
    more_views_from: float
    context: Context | None = None

    def propose(self, survey: Survey, fit: Fit, window: Window) -> Candidates:
        lowest = min(self.screen_from, self.context.look_alike_from) if self.context else self.screen_from
        tile, inside = survey.read(screening.whole_strides(window), screening.MARGIN)
        centres, logits = screening.screen_tile(self.screen, tile, inside, lowest)
        points, own = survey.place(centres, window, screening.MARGIN)
        return self._candidates(survey, points[own], logits[own])

    def at(self, survey: Survey, fit: Fit, points: Array) -> Candidates:
        return self._candidates(survey, points, screening.screen_crops(self.screen, _crops(survey.grid, points)))

    def _candidates(self, survey: Survey, points: Array, logits: Array) -> Candidates:
        grid = survey.slide.grid(JUDGE_SPACING)
        return Candidates(points, logits, lambda rows: self.judged(_crops(grid, points[rows])))

    def judged(self, crops: Array) -> Array:
        """The judge's outputs for crops at its own spacing."""
        outputs = run_on_crops(self.judge, crops)
        likely = outputs[:, MITOSIS_LOGIT] >= self.more_views_from
        views = np.concatenate([oriented(crops[likely], each) for each in _FURTHER_ORIENTATIONS])
        further = np.split(run_on_crops(self.judge, views), len(_FURTHER_ORIENTATIONS))
        outputs[likely] = np.mean([outputs[likely], *further], axis=0)
        return outputs

    def no_features(self) -> Array:
        return run_on_crops(self.judge, np.empty((0, JUDGE_SIDE, JUDGE_SIDE, 3), np.uint8))

    def in_context(self, features: Array, evidence: Array) -> Array:
        features = features.copy()
        features[:, MITOSIS_LOGIT] += evidence
        return features

    def samples(self, features: Array) -> Array:
        """A dictionary cannot tell x from -x, so each sign gets columns of its own."""
        appearance = features[:, APPEARANCE]
        return unit(np.hstack([np.maximum(appearance, 0), np.maximum(-appearance, 0)]))

    def verdicts(self, features: Array) -> Array:
        return features[:, MITOSIS_LOGIT]

    def attributes(self, features: Array | Spool) -> dict[str, Array]:
        return {"atypical": expit(features[:][:, ATYPICAL_LOGIT].astype(float))}

    def contents(self) -> Contents:
        networks = {"screen": np.frombuffer(self.screen, np.uint8), "judge": np.frombuffer(self.judge, np.uint8)}
        return Contents(self.NAME, {"screen_from": self.screen_from, "more_views_from": self.more_views_from}, networks)

    def identity(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.screen + self.judge).hexdigest()[:16]


def _crops(grid: Grid, points: Array, side: int = JUDGE_SIDE) -> Array:
    """Squares of a grid around full-resolution points."""
    square = Window(0, 0, 0, 0).grown(side // 2)
    crops = [grid.read(square.moved(row, column)) for row, column in grid.from_source(points).tolist()]
    return np.array(crops, np.uint8).reshape(-1, side, side, 3)
