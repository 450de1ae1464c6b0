"""The default features: a small network screens every place, and two larger ones judge the places that pass."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from scipy.special import expit

from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.formats.contents import Contents
from cellwords.formats.spool import Spool
from cellwords.mitosis import screening
from cellwords.mitosis.context import Context
from cellwords.mitosis.extractor import Candidates, FeatureExtractor, Fit
from cellwords.mitosis.standardised import is_inked
from cellwords.networks.crops import oriented, run_on_crops
from cellwords.slide.covering import cover
from cellwords.slide.grid import Grid
from cellwords.slide.tissue import MAP_SQUARE_UM, is_searched
from cellwords.slide.window import Window
from cellwords.stain.density import unit

JUDGE_SPACING, JUDGE_SIDE = 0.25, 88  # µm per pixel, and pixels, of the judge's crops
MITOSIS_LOGIT, ATYPICAL_LOGIT, APPEARANCE = 0, 1, slice(2, None)  # the judge's outputs
_LOGITS = slice(0, 2)  # all that the second judge gives
_FURTHER_ORIENTATIONS = 5, 2, 7
_PALEST_CHROMATIN = 0.12  # density in red light; the palest mitoses that the model learnt from have 0.18
_PART_MARGIN = 1.75  # squares: the screen's margin, and the cost of one more run


@dataclass(frozen=True)
class NetworkFeatures(FeatureExtractor):
    """The networks see the slide's own colours, so nothing is fitted to a slide.

    The quick `judge` sees every candidate. For each logit of `more_views_from` that a candidate then reaches,
    both judges see it in a further orientation. The two judges' opinions weigh alike, and the screen's logit is
    added with `screen_weight`.
    """

    NAME, SPACING = "networks", screening.SPACING

    screen: bytes
    judge: bytes
    second_judge: bytes
    screen_from: float
    more_views_from: Sequence[float]
    context: Context | None = None
    screen_weight: float = 0.0

    def propose(self, survey: Survey, fit: Fit, window: Window) -> Candidates:
        lowest = min(self.screen_from, self.context.look_alike_from) if self.context else self.screen_from
        found_points, found_logits = [np.empty((0, 2))], [np.empty(0, np.float32)]
        for part in _parts_with_chromatin(survey, window):
            tile, inside = survey.read(screening.whole_strides(part), screening.MARGIN)
            centres, logits = screening.screen_tile(self.screen, tile, inside, lowest)
            points, own = survey.place(centres, part, screening.MARGIN)
            own &= survey.cellularity[survey.tissue.square_of(points)] > _PALEST_CHROMATIN
            own[own] = ~is_inked(tile, centres[own].astype(int))
            found_points.append(points[own])
            found_logits.append(logits[own])
        return self._candidates(survey, np.concatenate(found_points), np.concatenate(found_logits))

    def at(self, survey: Survey, fit: Fit, points: Array) -> Candidates:
        return self._candidates(survey, points, screening.screen_crops(self.screen, _crops(survey.grid, points)))

    def _candidates(self, survey: Survey, points: Array, logits: Array) -> Candidates:
        grid = survey.slide.grid(JUDGE_SPACING)

        def features(rows: Array) -> Array:
            outputs = self.judged(_crops(grid, points[rows]))
            outputs[:, MITOSIS_LOGIT] += self.screen_weight * logits[rows]
            return outputs

        return Candidates(points, logits, features)

    def judged(self, crops: Array) -> Array:
        """The judges' outputs for crops at their own spacing."""
        outputs = run_on_crops(self.judge, crops)
        likely, quick_views = np.arange(len(crops)), [outputs.copy()]
        second_views: list[Array] = []
        for lowest, orientation in zip(self.more_views_from, _FURTHER_ORIENTATIONS, strict=False):
            stays = outputs[likely, MITOSIS_LOGIT] >= lowest
            likely, turned = likely[stays], oriented(crops[likely[stays]], orientation)
            quick_views = [*(view[stays] for view in quick_views), run_on_crops(self.judge, turned)]
            second_views = [*(view[stays] for view in second_views), run_on_crops(self.second_judge, turned)]
            outputs[likely] = np.mean(quick_views, axis=0)
            outputs[likely, _LOGITS] = (outputs[likely, _LOGITS] + np.mean(second_views, axis=0)) / 2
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
        networks = {"screen": self.screen, "judge": self.judge, "second_judge": self.second_judge}
        record = {name: getattr(self, name) for name in ("screen_from", "more_views_from", "screen_weight")}
        return Contents(self.NAME, record, {name: np.frombuffer(data, np.uint8) for name, data in networks.items()})

    def identity(self) -> str:
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.screen + self.judge + self.second_judge).hexdigest()[:16]


def _parts_with_chromatin(survey: Survey, window: Window) -> list[Window]:
    """Rectangles of a tile that hold all of its tissue that is dark enough for a mitosis."""
    side = round(MAP_SQUARE_UM / survey.spacing)
    squares = Window(window.top // side, window.left // side, ceil(window.bottom / side), ceil(window.right / side))
    wanted = is_searched(survey.tissue.squares[squares.slices]) & (
        survey.cellularity[squares.slices] > _PALEST_CHROMATIN
    )
    parts = (part.moved(*squares.origin) for part in cover(wanted, _PART_MARGIN))
    return [window.overlap(Window(*(edge * side for edge in part))) for part in parts]


def _crops(grid: Grid, points: Array, side: int = JUDGE_SIDE) -> Array:
    """Squares of a grid around full-resolution points."""
    square = Window(0, 0, 0, 0).grown(side // 2)
    crops = [grid.read(square.moved(row, column)) for row, column in grid.from_source(points).tolist()]
    return np.array(crops, np.uint8).reshape(-1, side, side, 3)
