"""Describing tissue in squares of 8 µm, by the features of a small network."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from cellwords.arrays import Array
from cellwords.networks.runtime import run, shipped_network
from cellwords.progress import Progress
from cellwords.quality.overview import take_overview
from cellwords.slide.base import Slide
from cellwords.slide.tissue import MAP_SQUARE_UM, OUTSIDE, TISSUE
from cellwords.slide.window import Window, tiles
from cellwords.slide.workers import Workers
from cellwords.stain.density import estimate_white
from cellwords.stain.matching import rebalance
from cellwords.stain.model import Stains, recognise_stains

SQUARE_UM = 8.0
TILE = 64  # squares
HALO = 2  # squares that a tile's features have on each side, for smoothing its map
_MARGIN = 6  # squares that the network sees on each side
_SPACINGS = {"he": 1.0, "hdab": 0.5}


@dataclass(frozen=True)
class Encoder:
    """An ONNX network from 8-bit RGB, at `spacing` µm with white glass, to features for each square."""

    network: bytes = field(repr=False)
    spacing: float
    stains: Stains


def shipped_encoder(stains: Stains) -> Encoder:
    return Encoder(shipped_network(f"tissue-{stains}.onnx"), _SPACINGS[stains], stains)


@dataclass(frozen=True)
class Section:
    """A slide in squares of `SQUARE_UM`, with its glass, its stains and where it has tissue.

    `is_tissue` takes in a rim of glass and all that is sparse, and `is_solid` does not.
    """

    slide: Slide
    white: Array
    stains: Stains
    is_tissue: Array
    is_solid: Array

    @classmethod
    def of(cls, slide: Slide, workers: Workers, progress: Progress) -> Section:
        overview = take_overview(slide, workers, progress)
        white = estimate_white(overview.pixels)
        times = round(MAP_SQUARE_UM / SQUARE_UM)
        rows, columns = np.ceil(np.multiply(slide.shape, slide.known_pixel_size / SQUARE_UM)).astype(int)
        cells = overview.squares().repeat(times, axis=0).repeat(times, axis=1)[:rows, :columns]
        return cls(slide, white, recognise_stains(overview.pixels, white) or "hdab", cells != OUTSIDE, cells == TISSUE)

    @property
    def step(self) -> float:
        """Full-resolution pixels along a square."""
        return SQUARE_UM / self.slide.known_pixel_size

    @cached_property
    def tiles(self) -> list[Window]:
        """Windows of squares that cover the slide, row by row."""
        return tiles(self.is_tissue.shape, TILE)

    def squares_of(self, window: Window | None) -> Window:
        """The squares that a window of full-resolution pixels touches; or with None, all."""
        if window is None:
            return Window.of(self.is_tissue.shape)
        first = np.floor(np.divide(window[:2], self.step))
        after_last = np.ceil(np.divide(window[2:], self.step))
        return Window(*np.clip([first, after_last], 0, self.is_tissue.shape).astype(int).ravel().tolist())

    def tiles_with_tissue(self, squares: Window) -> list[Window]:
        """The tiles that have tissue within a window of squares."""
        parts = ((tile, tile.overlap(squares)) for tile in self.tiles)
        return [tile for tile, part in parts if min(part.shape) > 0 and self.is_tissue[part.slices].any()]

    def solid_round(self, tile: Window) -> Array:
        """`is_solid` for a tile and its halo."""
        top, left, bottom, right = tile.grown(HALO)
        return self.is_solid.take(range(top, bottom), 0, mode="clip").take(range(left, right), 1, mode="clip")

    def features(self, encoder: Encoder, tile: Window) -> Array:
        """Of a tile and its halo: shape (rows, columns, features)."""
        side = round(SQUARE_UM / encoder.spacing)
        rows, columns = tile.shape
        even = tile._replace(bottom=tile.bottom + rows % 2, right=tile.right + columns % 2)  # as the network halves
        pixels = self.slide.reduced(self.step / side).read(Window(*(edge * side for edge in even.grown(_MARGIN))))
        ((maps,),) = run(encoder.network, rebalance(self.white, 255.0)(pixels)[None])
        kept = Window.of(tile.shape).moved(_MARGIN, _MARGIN).grown(HALO)
        return maps[kept.slices].astype(np.float16)
