"""The search for the hotspot, which must come to an end while the user decides.

Discs are ranked by their expected count. The review stays in a disc until its score cannot change, and moves to
another only if that is likely to score higher.
"""

import bisect
import math
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cellwords.arrays import Array
from cellwords.mitosis.chances import chance_of_at_least, rarity, recalibrated
from cellwords.slide.hotspot import Hotspot, disc_at, rank_discs

if TYPE_CHECKING:
    from cellwords.mitosis.result import MitosisResult

HIGHEST_SCORE = 3
NEAR_MISSES_IN_A_DISC = 3
NEAR_MISSES_IF_ONE_SHORT = 12  # where a single further mitosis would raise the disc's score
RANKED_SHARE = 0.8  # of the threshold; weaker near misses are seldom shown, so they would only mislead the ranking
WORTH_A_VISIT = 0.03  # the chance of a higher score from which another disc is offered
WORTH_STAYING = 0.015  # and down to which the review stays in it
_RIVALS = 6
_USUAL_GROWTH = 1.4


class Stage(NamedTuple):
    """A disc, and its cells as rows of the result, the likeliest first.

    `detections` and `near_misses` are undecided; `cells` has the decided ones too.
    """

    disc: Hotspot
    cells: Array
    confirmed: Array
    detections: Array
    near_misses: Array

    @property
    def undecided(self) -> Array:
        return np.concatenate([self.detections, self.near_misses])


class HotspotSearch:
    """Works out, from a result alone, which disc is under review and what score has been reached."""

    def __init__(self, result: MitosisResult) -> None:
        self._result, self._settings = result, result.settings
        self._decided = result.cells.decided
        self._confirmed = result.listed[self._decided[result.listed]]

    @cached_property
    def stage(self) -> Stage:
        """The disc to work in. Once none is open, it is the one that gives the score."""
        if self._result.hotspot_centre is not None or self.score == HIGHEST_SCORE:
            return self.leader
        if not self._result.signed_off and not self._result.why_no_score:
            if self._visited and self._is_worth_staying(self._visited[-1]):
                return self._visited[-1]
            if self.is_open(self.leader):
                return self.leader
            if self._rivals:
                return self._rivals[0]
        return self.leader

    @cached_property
    def leader(self) -> Stage:
        """The disc with most confirmed mitoses, which gives the score."""
        if self._result.hotspot_centre is not None:
            return self._stage_at(self._result.hotspot_centre)
        known = self._visited or [self._stage_of(self._by_expected_count(most=1)[0])]
        leader = max(known, key=lambda stage: len(stage.confirmed))
        if len(leader.confirmed) == len(self._confirmed) and (self._visited or not len(self._confirmed)):
            return leader
        # Mitoses that were confirmed from different discs, or outside any, may lie together in a better one.
        best = self._stage_of(self._ranked(self._confirmed, None, most=1)[0])
        scores_higher = self._score_of(best) > self._score_of(leader)
        counts_more = len(best.confirmed) > len(leader.confirmed) or not self._visited
        return best if scores_higher or (counts_more and not len(best.detections)) else leader

    @property
    def score(self) -> int:
        """The mitotic score that the confirmed mitoses give, which further decisions can only raise."""
        return self._score_of(self.leader)

    def missing(self, stage: Stage) -> int:
        """How many more mitoses a disc needs to raise the score, while that is below the highest."""
        return self._settings.score_cut_offs[self.score - 1] - len(stage.confirmed)

    def is_open(self, stage: Stage) -> bool:
        """Whether a disc's undecided cells could raise the score."""
        return self.score < HIGHEST_SCORE and len(stage.undecided) >= self.missing(stage)

    @property
    def is_score_in_doubt(self) -> bool:
        """Whether undecided detections could raise the score: in this disc, or in one that is still to be offered."""
        if self.score == HIGHEST_SCORE:
            return False
        stages = [self.stage]
        if self._result.hotspot_centre is None and not self._result.signed_off:
            stages += self._rivals
        return any(len(stage.detections) >= self.missing(stage) for stage in stages)

    def chances(self, rows: Array) -> Array:
        """The probability that the reviewer accepts each of these undecided cells."""
        result = self._result
        judged = result.labelled.rows[~result.labelled.is_added]
        accepted = np.isin(judged, self._confirmed)
        return recalibrated(result.strengths(rows), result.strengths(judged), accepted, self._rarity)

    @cached_property
    def _rarity(self) -> float:
        return rarity(self._result.found.columns["score"][self._result.scored_candidates])

    def chance_of_higher(self, stage: Stage) -> float:
        return chance_of_at_least(self.missing(stage), self.chances(stage.undecided))

    def _score_of(self, stage: Stage) -> int:
        return self._settings.score_of(len(stage.confirmed))

    def _is_worth_staying(self, stage: Stage) -> bool:
        return self.is_open(stage) and (stage is self.leader or self.chance_of_higher(stage) >= WORTH_STAYING)

    @cached_property
    def _rivals(self) -> list[Stage]:
        """The discs that are worth a visit, the likeliest to score higher first."""
        stages = [self._stage_of(disc) for disc in self._by_expected_count(most=_RIVALS)]
        chances = np.array([self.chance_of_higher(stage) for stage in stages])
        return [stages[place] for place in np.argsort(-chances, kind="stable") if chances[place] >= WORTH_A_VISIT]

    @cached_property
    def _visited(self) -> list[Stage]:
        return [self._stage_at(centre) for centre in self._result.review.discs]

    def _by_expected_count(self, most: int) -> list[Hotspot]:
        result = self._result
        is_likely = result.strengths(result.near_misses) >= RANKED_SHARE * result.threshold
        candidates = np.union1d(result.listed, result.near_misses[is_likely])
        undecided = candidates[~self._decided[candidates]]
        expected = np.concatenate([np.ones(len(self._confirmed)), self.chances(undecided)])
        return self._ranked(np.concatenate([self._confirmed, undecided]), expected, most)

    def _ranked(self, rows: Array, weights: Array | None, most: int) -> list[Hotspot]:
        result, area = self._result, self._settings.hotspot_mm2
        return rank_discs(result.cells.points[rows], weights, *result.tissue.patches, area, self._least_radius, most)

    @property
    def _least_radius(self) -> float:
        """Of a disc that is all tissue, in pixels."""
        return 1000 * math.sqrt(self._settings.hotspot_mm2 / math.pi) / self._result.source.pixel_size

    def _stage_at(self, centre: tuple[float, float]) -> Stage:
        hits, area = self._result.points, self._settings.hotspot_mm2
        squares, areas = self._result.tissue.patches
        # The squares are in order of their rows, and most discs fit in a narrow band of them.
        reach = _USUAL_GROWTH * self._least_radius
        band = slice(*(bisect.bisect(squares[:, 0], row) for row in (centre[0] - reach, centre[0] + reach)))
        if (
            areas[band].sum() > area
            and (disc := disc_at(centre, hits, squares[band], areas[band], area)).radius < reach
        ):
            return self._stage_of(disc)
        return self._stage_of(disc_at(centre, hits, squares, areas, area))

    def _stage_of(self, disc: Hotspot) -> Stage:
        result = self._result

        def inside(rows: Array) -> Array:
            rows = rows[disc.contains(result.cells.points[rows])]
            return rows[np.argsort(-np.nan_to_num(result.strengths(rows), nan=1), kind="stable")]

        listed = inside(result.listed)
        is_confirmed = self._decided[listed]
        is_one_short = np.count_nonzero(is_confirmed) + 1 in self._settings.score_cut_offs
        near_misses = inside(result.near_misses)[: NEAR_MISSES_IF_ONE_SHORT if is_one_short else NEAR_MISSES_IN_A_DISC]
        cells = inside(np.unique(np.concatenate([listed, near_misses, result.labelled.rows])))
        return Stage(disc, cells, listed[is_confirmed], listed[~is_confirmed], near_misses[~self._decided[near_misses]])
