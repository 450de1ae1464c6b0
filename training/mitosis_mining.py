"""Cutting examples out of the sources: their mitoses, and the other places that a screen takes for mitoses."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from cellwords.arrays import Array
from cellwords.metrics.detection import pair_points
from cellwords.mitosis import screening
from cellwords.networks.peaks import find_peaks
from cellwords.slide.base import Slide
from cellwords.slide.window import Window, tiles
from training.mitosis_sources import NO_PHASE, PATCHES, SLIDES, Source

STORED_SPACING, STORED_SIDE = 0.25, 128  # leaves room to turn and shift a view
SAME_CELL_UM, OTHER_CELL_UM = 6.0, 8.0  # a place between these from a mitosis is neither
RIM_UM = 4.0  # nearer to an image's edge, much of a cell is its mirror image
NEIGHBOURS_PER_PATCH = 2
TILE = 752
THUMBNAIL_STEP = 16  # pixels of the screen's grid to one of the thumbnail

Proposer = Callable[
    [Array, Window], tuple[Array, Array]
]  # from a tile and its image's part to centres and their logits


@dataclass
class Pool:
    """A crop for each example, and a row of what is known about it."""

    crops: Array
    table: pd.DataFrame

    @classmethod
    def join(cls, parts: Iterable[Pool]) -> Pool:
        every = list(parts)
        parts = [part for part in every if len(part.table)] or every[:1]
        tables = pd.concat([part.table for part in parts], ignore_index=True)
        return cls(np.concatenate([part.crops for part in parts]), tables)

    def select(self, rows: Array) -> Pool:
        return Pool(self.crops[rows], self.table.iloc[rows].reset_index(drop=True))

    def save(self, path: Path) -> None:
        np.save(path.with_suffix(".npy"), self.crops)
        self.table.to_csv(path.with_suffix(".csv"), index=False)

    @classmethod
    def load(cls, path: Path) -> Pool:
        return cls(np.load(path.with_suffix(".npy"), mmap_mode="r"), pd.read_csv(path.with_suffix(".csv")))


@dataclass(frozen=True)
class Quota:
    """How many places are kept for each mm² of a field and of a slide, and how much of each slide is searched."""

    field_per_mm2: float
    slide_per_mm2: float
    slide_mm2: float


def mitoses_of(source: Source) -> Pool:
    return _as_mitoses(source, source.open(), _taught_mitoses(source))


def proposals_of(source: Source, propose: Proposer, quota: Quota, rng: np.random.Generator) -> Pool:
    """The places that score highest away from any marked mitosis, and those proposed for the mitoses themselves.

    Labels lie off their cells' centres, so without the latter a well-centred cell would look like no mitosis.
    """
    slide = source.open()
    is_slide = source.origin in SLIDES
    whole = Window.of(slide.grid(screening.SPACING).shape)
    windows = _cellular_windows(slide, quota.slide_mm2, rng) if is_slide else [whole]
    found = [_proposals(slide, window, propose) for window in windows]
    points, logits = (np.concatenate(part) for part in zip(*found, strict=True))

    marked = np.concatenate([source.mitoses, source.doubtful])
    usable = KDTree(marked).query(points)[0] * slide.known_pixel_size > OTHER_CELL_UM
    area = sum(np.prod(window.shape) for window in windows) * (screening.SPACING / 1000) ** 2
    count = round(area * (quota.slide_per_mm2 if is_slide else quota.field_per_mm2))
    if source.origin in PATCHES:
        usable &= ~_is_cut(points, slide)
        count = NEIGHBOURS_PER_PATCH
    best = np.sort(np.flatnonzero(usable)[np.argsort(-logits[usable])[:count]])
    # `mm2` shares out the area that was searched.
    known = {"positive": False, "logit": logits[best], "mm2": area / max(len(best), 1)}
    others = _examples(source, slide, points[best], known | {"atypical": np.nan, "phase": NO_PHASE})

    _, on_mitoses = pair_points(_taught_mitoses(source), points, SAME_CELL_UM / slide.known_pixel_size)
    return Pool.join([others, _as_mitoses(source, slide, points[on_mitoses])])


def _taught_mitoses(source: Source) -> Array:
    return source.mitoses[:1] if source.origin in PATCHES else source.mitoses


def _as_mitoses(source: Source, slide: Slide, points: Array) -> Pool:
    known = {"positive": True, "logit": 0.0, "mm2": 0.0, "atypical": source.atypical, "phase": source.phase}
    return _examples(source, slide, points, known)


def dark_places(tile: Array, inside: Window) -> tuple[Array, Array]:
    """Proposals for before there is a screen: dark blobs, in no order."""
    darkness = -cv2.GaussianBlur(tile[..., 0].astype(np.float32), (0, 0), 3)
    centres = find_peaks(darkness, -255, 6, inside.slices)
    return centres, np.random.default_rng(len(centres)).normal(-3, 0.1, len(centres))


def _proposals(slide: Slide, window: Window, propose: Proposer) -> tuple[Array, Array]:
    grid, outer = slide.grid(screening.SPACING), window.grown(screening.MARGIN)
    centres, logits = propose(grid.read(outer), outer.clipped(grid.shape).moved(-outer.top, -outer.left))
    centres = centres + outer.origin
    own = window.contains(centres)
    return grid.to_source(centres[own]), logits[own]


def _cellular_windows(slide: Slide, area: float, rng: np.random.Generator) -> list[Window]:
    """Random tiles that add up to `area` mm², each the likelier the more dark matter it has."""
    grid = slide.grid(screening.SPACING)
    red = slide.reduced(grid.step * THUMBNAIL_STEP)[:][..., 0]
    darkness = np.clip(np.quantile(red, 0.9) - red - 15, 0, 60)
    windows = tiles(grid.shape, TILE)
    chance = np.array([darkness[Window(*(edge // THUMBNAIL_STEP for edge in w)).slices].sum() for w in windows])
    count = min(max(round(area / (TILE * screening.SPACING / 1000) ** 2), 1), np.count_nonzero(chance))
    return [windows[n] for n in np.sort(rng.choice(len(windows), count, replace=False, p=chance / chance.sum()))]


def _is_cut(points: Array, slide: Slide) -> Array:
    return np.minimum(points, slide.shape - points).min(axis=1) * slide.known_pixel_size <= RIM_UM


def _examples(source: Source, slide: Slide, points: Array, known: dict[str, object]) -> Pool:
    grid, square = slide.grid(STORED_SPACING), Window(0, 0, 0, 0).grown(STORED_SIDE // 2)
    crops = [grid.read(square.moved(*centre)) for centre in grid.from_source(points).tolist()]
    about = {"case": source.case, "origin": int(source.origin), "left_out": source.left_out}
    about["cut"] = _is_cut(points, slide)
    table = pd.DataFrame(about | known, index=range(len(points)))
    return Pool(np.array(crops, np.uint8).reshape(-1, STORED_SIDE, STORED_SIDE, 3), table)
