"""Finding and describing the candidates of one slide, tile by tile."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cellwords.analysis.checkpoint import resumable
from cellwords.analysis.found import Found, TileFinds
from cellwords.analysis.survey import Survey, survey
from cellwords.arrays import Array
from cellwords.formats.reading import check_inside
from cellwords.formats.spool import Spool
from cellwords.mitosis.context import REACH_UM
from cellwords.mitosis.extractor import FeatureExtractor, Fit
from cellwords.progress import Progress, silent
from cellwords.slide.base import Slide
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers

COARSEST = 0.6  # µm per pixel
TILE = 896
_GROUP_SIDE = 512  # given points within one such square of the grid are read together
_BLOCK_ROWS = 1024


@dataclass(frozen=True)
class Scan:
    """A feature extractor that has been fitted to one slide."""

    extractor: FeatureExtractor
    survey: Survey
    fit: Fit
    workers: Workers

    @classmethod
    def of(
        cls,
        slide: Slide,
        extractor: FeatureExtractor,
        regions: Regions | None = None,
        workers: Workers = Workers(),
        progress: Progress = silent,
        *,
        keep: str = "",
        flaws: Array | None = None,
    ) -> Scan:
        surveyed = survey(slide, "he", extractor.SPACING, COARSEST, regions, workers, progress, keep=keep, flaws=flaws)
        return cls(extractor, surveyed, extractor.fit(surveyed), workers)

    def candidates(self, progress: Progress = silent) -> Array:
        """The (row, column) of every candidate."""

        def propose(window: Window) -> Array:
            return self.extractor.propose(self.survey, self.fit, window).points

        tiles = self.workers.map(propose, self.survey.windows_by_cellularity(TILE), "Finding candidates", progress)
        return np.concatenate([np.empty((0, 2)), *tiles])

    def everywhere(
        self,
        progress: Progress = silent,
        on_tile: Callable[[TileFinds], None] | None = None,
        checkpoint: Path | None = None,
    ) -> Found:
        """The candidates that pass the screen. `on_tile` gets each tile's, as if their surroundings were usual."""
        regions, look_alikes = self.survey.tissue.regions, [np.empty((0, 2))]

        def described_tiles() -> Iterator[TileFinds]:
            for tile in self._search(regions.grown(self._reach), regions, "Finding mitoses", progress, checkpoint):
                look_alikes.append(self._look_alikes(tile))
                described = _described(tile)
                if on_tile:
                    features = self.extractor.in_context(described.vectors["features"], np.zeros(len(described.points)))
                    on_tile(described._replace(vectors={"features": features}))
                yield described

        found = Found.collect(self._no_finds(), described_tiles(), self.fit)
        return self._in_context(found, np.concatenate(look_alikes))

    def at(self, points: Array, progress: Progress = silent) -> tuple[Found, Array]:
        """The cells at given points, none of them screened out; and the number of the point that each row has."""
        check_inside(points, self.survey.slide.shape, "the image")
        squares, square_of = np.unique(self.survey.grid.from_source(points) // _GROUP_SIDE, axis=0, return_inverse=True)
        groups = [points[square_of == square] for square in range(len(squares))]
        describe = partial(_describe_points, self.extractor, self.survey, self.fit)
        found = Found.collect(
            self._no_finds(), self.workers.map(describe, groups, "Describing cells", progress), self.fit
        )
        look_alikes = [np.empty((0, 2))]
        if self._reach and len(points):
            around = self._search(Regions.near(points, self._reach), None, "Looking around", progress)
            look_alikes += map(self._look_alikes, around)
        return self._in_context(found, np.concatenate(look_alikes)), np.argsort(square_of, kind="stable")

    @property
    def _reach(self) -> float:
        """How many full-resolution pixels away tissue still bears on a cell's score."""
        return REACH_UM / self.survey.slide.known_pixel_size if self.extractor.context else 0.0

    def _search(
        self, screened: Regions, described: Regions | None, stage: str, progress: Progress, log: Path | None = None
    ) -> Iterator[TileFinds]:
        wider = replace(self.survey, tissue=self.survey.whole_tissue.within(screened, may_be_empty=True))
        search = partial(_search_tile, self.extractor, wider, self.fit, described)
        return resumable(self.workers, search, wider.windows_by_cellularity(TILE), stage, progress, log)

    def _look_alikes(self, tile: TileFinds) -> Array:
        context = self.extractor.context
        return tile.points[tile.columns["screen"] >= context.look_alike_from] if context else tile.points[:0]

    def _no_finds(self) -> TileFinds:
        return _finds(np.empty((0, 2)), np.empty(0), self.extractor.no_features())

    def _in_context(self, found: Found, look_alikes: Array) -> Found:
        if self.extractor.context is None:
            return found
        evidence = self.extractor.context.evidence(found.points, look_alikes, self.survey.whole_tissue)
        stored = Spool(self.extractor.no_stored_features().shape[1], np.float16)
        for start in range(0, len(found), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            features = found.vectors["features"][rows].astype(np.float32)
            stored.append(self.extractor.in_context(features, evidence[rows]))
        return replace(found, vectors={"features": stored})


def _search_tile(
    extractor: FeatureExtractor, surveyed: Survey, fit: Fit, regions: Regions | None, window: Window
) -> TileFinds:
    """All of a tile's candidates. Only those that pass the screen and lie in the regions have rows of features."""
    candidates = extractor.propose(surveyed, fit, window)
    in_regions = regions.contains(candidates.points) if regions else np.zeros(len(candidates.points), bool)
    described = in_regions & (candidates.screen >= extractor.screen_from)
    finds = _finds(candidates.points, candidates.screen, candidates.features(described))
    return finds._replace(columns=finds.columns | {"described": described})


def _described(tile: TileFinds) -> TileFinds:
    rows = tile.columns["described"]
    return _finds(tile.points[rows], tile.columns["screen"][rows], tile.vectors["features"])


def _describe_points(extractor: FeatureExtractor, surveyed: Survey, fit: Fit, points: Array) -> TileFinds:
    candidates = extractor.at(surveyed, fit, points)
    return _finds(points, candidates.screen, candidates.features(np.arange(len(points))))


def _finds(points: Array, screen: Array, features: Array) -> TileFinds:
    return TileFinds(points, {"screen": screen.astype(np.float32)}, {"features": features.astype(np.float16)})
