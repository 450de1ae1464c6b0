"""The first look at a slide, which both analyses make once before they work tile by tile."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellwords.arrays import Array
from cellwords.progress import Progress, track
from cellwords.quality.mapping import map_slide
from cellwords.quality.overview import PADDING_UM
from cellwords.quality.pieces import Pieces, values_under
from cellwords.slide.base import Slide
from cellwords.slide.grid import Grid
from cellwords.slide.quality import Cause
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import Tissue
from cellwords.slide.window import Window, even_side
from cellwords.slide.workers import Workers
from cellwords.stain.artefacts import clean_sample, cover_padding
from cellwords.stain.density import estimate_white, optical_density
from cellwords.stain.matching import rebalance
from cellwords.stain.model import STAIN_NAMES, Stains, recognise_stains

_PIXELS = 30_000


@dataclass(frozen=True)
class Survey:
    """A slide on an analysis's grid of `spacing` µm, with its tissue, its glass and a sample of its colours.

    Colours come from all of the tissue, so a region's cells get the results that they get without regions.
    """

    slide: Slide
    spacing: float
    tissue: Tissue
    whole_tissue: Tissue
    pixels: Array
    white: Array
    stain_warning: str
    pieces: Pieces

    @property
    def grid(self) -> Grid:
        return self.slide.grid(self.spacing)

    @cached_property
    def has_colour(self) -> bool:
        """False for glass, whose bubbles, dust and coverslip edges are grey."""
        density = optical_density(self.pixels, self.white)
        return bool(np.count_nonzero(np.ptp(density, axis=1) > 0.06) > 0.005 * len(density))

    def sample_windows(self) -> list[Window]:
        return self.whole_tissue.sample_windows(self.grid.shape, self.spacing)

    def windows(self, side: int) -> list[Window]:
        return self.tissue.windows(self.grid.shape, self.spacing, even_side(self.grid.shape, side))

    def read(self, window: Window, margin: int) -> tuple[Array, Window]:
        """A tile with its margin and with padding painted as glass; and which part of it is on the slide."""
        outer = window.grown(margin)
        image = cover_padding(self.grid.read(outer), self.white, round(PADDING_UM / self.spacing))
        return image, outer.clipped(self.grid.shape).moved(-outer.top, -outer.left)

    def read_whitened(self, window: Window, margin: int) -> tuple[Array, Window]:
        """Like `read`, with the glass of each piece of tissue scaled to pure white."""
        tile, inside = self.read(window, margin)
        outer = window.grown(margin)
        first, *others = (
            np.unique(values_under(self.pieces.labels, outer, self.spacing)) if self.pieces.count > 1 else [0]
        )
        image = rebalance(self.pieces.whites[first], 255.0)(tile)
        for piece in others:
            own = values_under(self.pieces.labels, outer, self.spacing) == piece
            image[own] = rebalance(self.pieces.whites[piece], 255.0)(tile[own])
        return image, inside

    def piece_at(self, points: Array) -> Array:
        """The number of the piece of tissue nearest to each full-resolution (row, column) point."""
        return self.pieces.labels[self.tissue.cell_of(points)]

    def place(self, centres: Array, window: Window, margin: int) -> tuple[Array, Array]:
        """Full-resolution positions of a tile's points, and which of them are this tile's to report."""
        on_grid = centres + window.grown(margin).origin
        points = self.grid.to_source(on_grid)
        return points, window.contains(np.floor(on_grid + 0.5)) & self.tissue.contains(points)


def survey(
    slide: Slide,
    stains: Stains,
    spacing: float,
    coarsest: float,
    regions: Regions | None,
    workers: Workers,
    progress: Progress,
    *,
    keep: str = "",
    flaws: Array | None = None,
) -> Survey:
    grid = slide.grid(spacing, coarsest)
    mapped = map_slide(slide, stains, Workers(workers.count), progress, keep, flaws)
    whole, overview = mapped.tissue, mapped.overview_pixels
    windows = whole.sample_windows(grid.shape, spacing)
    sources = [
        Window(*(round(edge * grid.step) for edge in window)).grown(1).clipped(slide.shape) for window in windows
    ]
    step = max(1, int(math.sqrt(sum(math.prod(window.shape) for window in sources) / _PIXELS)))
    blocks = (slide.levels[0][window.slices] for window in track(sources, "Estimating stains", progress))
    pixels = clean_sample(blocks, step, PADDING_UM / slide.known_pixel_size)
    white = estimate_white(pixels if len(windows) == 1 else np.concatenate([pixels, overview]))
    seen = recognise_stains(pixels, white)
    warning = ""
    if seen != stains and (seen or (stains == "he" and whole.area > 0)):
        looks = STAIN_NAMES[seen] if seen else "it has no eosin"
        warning = f"The stain looks wrong: this needs {STAIN_NAMES[stains]}, but the image looks like {looks}."
        whole = whole.with_causes(Cause.WRONG_STAIN)
    return Survey(slide, spacing, whole.within(regions or Regions()), whole, pixels, white, warning, mapped.pieces)
