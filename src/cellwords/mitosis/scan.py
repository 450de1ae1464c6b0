"""Describing the cells of one slide, tile by tile."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from cellwords.analysis.found import Found, TileFinds
from cellwords.analysis.survey import Survey, survey
from cellwords.arrays import Array
from cellwords.formats.reading import check_inside
from cellwords.formats.spool import Spool
from cellwords.mitosis import context
from cellwords.mitosis.describer import Describer, Fit
from cellwords.progress import Progress, silent
from cellwords.slide.opening import as_slide
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers

COARSEST = 0.6  # µm per pixel
TILE = 896
_ROWS = 1024


@dataclass(frozen=True)
class Scan:
    """A describer that has been fitted to one slide."""

    describer: Describer
    survey: Survey
    fit: Fit
    workers: Workers

    @classmethod
    def of(
        cls,
        image: Any,
        pixel_size: float | None,
        describer: Describer,
        regions: Regions | None = None,
        workers: Workers = Workers(),
        progress: Progress = silent,
    ) -> "Scan":
        looked = survey(as_slide(image, pixel_size), "he", describer.SPACING, COARSEST, regions, workers, progress)
        return cls(describer, looked, describer.fit(looked), workers)

    def candidates(self, progress: Progress = silent) -> Array:
        def propose(window: Window) -> Array:
            return self.describer.candidates(self.survey, self.fit, window)[2]

        tiles = self.workers.map(propose, self.survey.windows(TILE), "Finding candidates", progress)
        return np.concatenate([np.empty((0, 2)), *tiles])

    def everywhere(self, progress: Progress = silent) -> Found:
        regions = self.survey.tissue.regions
        return self._in_context(*self._search(regions.grown(self._reach), regions, "Finding mitoses", progress))

    def at(self, points: Array, progress: Progress = silent) -> tuple[Found, Array]:
        """The cells at given points, and the number of the point that each row describes."""
        check_inside(points, self.survey.slide.shape, "the image")
        tile = self.survey.grid.from_source(points) // 512 @ (1 << 20, 1)
        order = np.argsort(tile, kind="stable")
        groups = np.split(points[order], np.flatnonzero(np.diff(tile[order])) + 1) if len(points) else []
        describe = partial(self.describer.at, self.survey, self.fit)
        tiles: Any = self.workers.map(describe, groups, "Describing cells", progress)
        found, look_alikes = Found.collect(self.describer.nothing(), tiles, self.fit), points[:0]
        if self._reach and len(points):
            look_alikes = self._search(Regions.near(points, self._reach), None, "Looking around", progress)[1]
        return self._in_context(found, look_alikes), order

    @property
    def _reach(self) -> float:
        return self.describer.READS_CONTEXT * context.REACH_UM / self.survey.slide.known_pixel_size

    def _search(self, where: Regions, wanted: Regions | None, stage: str, progress: Progress) -> tuple[Found, Array]:
        """The cells in the wanted regions, described out of context; and the look-alikes in wider ones."""
        wider = replace(self.survey, tissue=self.survey.whole_tissue.within(where))
        scan, look_alikes = partial(self.describer.scan, wider, self.fit, wanted), [np.empty((0, 2))]

        def tiles() -> Iterator[TileFinds]:
            for finds, alike in self.workers.map(scan, wider.windows(TILE), stage, progress):
                look_alikes.append(alike)
                yield finds

        return Found.collect(self.describer.nothing(), tiles(), self.fit), np.concatenate(look_alikes)

    def _in_context(self, found: Found, look_alikes: Array) -> Found:
        if not self.describer.READS_CONTEXT:
            return found
        evidence = context.evidence(found.points, look_alikes, self.survey.whole_tissue)
        looks, features = found.vectors["features"], Spool(self.describer.width, np.float16)
        for start in range(0, len(found), _ROWS):
            rows = slice(start, start + _ROWS)
            features.append(self.describer.in_context(looks[rows].astype(np.float32), evidence[rows]))
        return replace(found, vectors={"features": features})
