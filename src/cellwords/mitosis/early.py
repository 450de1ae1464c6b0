"""What a run can tell of its finds before it ends."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cellwords.analysis.found import Found, TileFinds
from cellwords.arrays import Array
from cellwords.mitosis.extractor import Fit
from cellwords.mitosis.glimpse import Glimpse
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.result import NEAR_MISS_SHARE, MitosisResult, score_columns
from cellwords.slide.quality import Cause
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import Tissue
from cellwords.slide.window import Window

ResultSoFar = Callable[[], MitosisResult]
Scores = dict[str, Array]


@dataclass
class EarlyFinds:
    """Gathers the cells that are worth a look. `result_of` makes a result of some finds on a tissue."""

    model: MitosisModel
    threshold: float
    pixel_size: float
    regions: Regions
    result_of: Callable[[Found, Tissue], MitosisResult]
    _likely: list[TileFinds] = field(default_factory=list)
    _glimpsed: Window = field(default=Window(0, 0, 0, 0))

    def scores(self, tile: TileFinds) -> Scores:
        return score_columns(self.model, tile.points, tile.vectors["features"], self.pixel_size)

    def detections(self, tile: TileFinds, scores: Scores) -> tuple[Array, Array]:
        """The points of a tile's mitoses, and the names of their classes."""
        is_mitosis = scores["distinct"] & (scores["score"] >= self.threshold) & self.regions.contains(tile.points)
        return tile.points[is_mitosis], np.array(self.model.classes)[scores["class_above"][is_mitosis]]

    def begin_with(self, glimpse: Glimpse) -> ResultSoFar:
        """A glimpse's cells stand for its window until the run ends, so that none changes under review."""
        so_far = self.add(glimpse.finds, self.scores(glimpse.finds), glimpse.tissue, glimpse.fit)
        self._glimpsed = glimpse.window
        return so_far

    def add(self, tile: TileFinds, scores: Scores, tissue: Tissue, fit: Fit) -> ResultSoFar:
        likely = (scores["score"] >= NEAR_MISS_SHARE * self.threshold) & ~self._glimpsed.contains(tile.points)
        self._likely.append(TileFinds(tile.points[likely], {}, {"features": tile.vectors["features"][likely]}))
        return partial(self._result, len(self._likely), tissue, fit)

    def _result(self, count: int, tissue: Tissue, fit: Fit) -> MitosisResult:
        result = self.result_of(Found.collect(self._likely[0], self._likely[:count], fit), tissue)
        settings = result.settings.updated(score_anyway=False)
        return replace(result, settings=settings, tissue=result.tissue.with_causes(Cause.UNFINISHED))
