"""Where a slide has tissue, from an overview of it."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.progress import Progress
from cellwords.slide.base import Slide
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window, tiles
from cellwords.slide.workers import Workers
from cellwords.stain.artefacts import is_ink, padding_mask
from cellwords.stain.density import estimate_white, optical_density, spread_sample

CELL_UM = 16.0
PADDING_UM = 56.0  # a black run this long is not a clump of nuclei
OUTSIDE, NEAR, TISSUE = 0, 1, 2

_SAMPLES = 4  # overview pixels along a cell
_FAINTEST = 0.03
_WINDOWS = 24


@dataclass(frozen=True)
class Tissue:
    """A map in square cells. Work runs on cells that are TISSUE or NEAR it; only the former are area."""

    cells: Array
    pixel_size: float
    shape: tuple[int, int]
    regions: Regions

    @property
    def step(self) -> float:
        """Full-resolution pixels along a cell."""
        return CELL_UM / self.pixel_size

    def contains(self, points: Array) -> Array:
        """Which (row, column) points lie on or near tissue, and in the regions."""
        return (self.at(points) != OUTSIDE) & self.regions.contains(points)

    def at(self, points: Array) -> Array:
        return self.cells[self.cell_of(points)]

    def cell_of(self, points: Array) -> tuple[Array, Array]:
        rows, columns = np.clip((points + 0.5) // self.step, 0, np.array(self.cells.shape) - 1).astype(int).T
        return rows, columns

    def within(self, regions: Regions) -> "Tissue":
        """A cell stays area if its centre is in the regions, and stays work if any part of it may be."""
        if regions == Regions():
            return self
        if regions.include is not None and not regions.include.intersects(shapely.box(0, 0, *self.shape[::-1])):
            raise CellwordsError("The regions lie outside the image. Are they in its full-resolution pixels, as x, y?")
        generous = regions.grown(self.step)
        where = np.nonzero(self.cells)
        centres = (np.column_stack(where) + 0.5) * self.step - 0.5
        cells = np.zeros_like(self.cells)
        cells[where] = np.where(regions.contains(centres), self.cells[where], generous.contains(centres) * NEAR)
        return Tissue(cells, self.pixel_size, self.shape, regions)

    def windows(self, shape: tuple[int, int], spacing: float, side: int) -> list[Window]:
        """The tiles, of a grid with `spacing` µm pixels, that have work in them."""
        scale = spacing / CELL_UM

        def busy(window: Window) -> bool:
            top, left, bottom, right = (int(edge * scale) for edge in window)
            return bool(self.cells[top : bottom + 1, left : right + 1].any())

        return [window for window in tiles(shape, side) if busy(window)]

    def sample_windows(self, shape: tuple[int, int], spacing: float, side: int = 384) -> list[Window]:
        """Tiles spread over the tissue for a fit; all of a field."""
        if math.prod(shape) <= _WINDOWS * side * side:
            return [Window.of(shape)]
        windows = self.windows(shape, spacing, side)
        return [windows[n] for n in np.random.default_rng(0).permutation(len(windows))[:_WINDOWS]]

    @cached_property
    def patches(self) -> tuple[Array, Array]:
        """The (row, column) centre and the area in mm² of each tissue cell, cut at the image's edge."""
        corners = np.argwhere(self.cells == TISSUE).astype(np.float32) * np.float32(self.step)
        sides = np.minimum(np.array(self.shape, np.float32) - corners, np.float32(self.step))
        return corners + sides / 2 - 0.5, sides.prod(axis=1) * np.float32((self.pixel_size / 1000) ** 2)

    @property
    def area(self) -> float:
        """In mm²."""
        return float(self.patches[1].sum(dtype=float))


def find_tissue(slide: Slide, stains: str, workers: Workers, progress: Progress) -> tuple[Tissue, Array]:
    """The tissue, and a sample of the overview's pixels, glass included."""
    step = CELL_UM / slide.known_pixel_size
    overview = slide.reduced(step / _SAMPLES)
    shape = tuple(math.ceil(side / step) for side in slide.shape)
    pixels = np.empty((shape[0] * _SAMPLES, shape[1] * _SAMPLES, 3), np.uint8)
    windows = tiles(pixels.shape, 256)
    for window, block in zip(windows, workers.map(overview.read, windows, "Finding tissue", progress), strict=True):
        pixels[window.slices] = block
    sample = spread_sample(pixels, 30_000).copy()
    white = estimate_white(sample)
    shares = np.empty((*shape, 2), np.float32)
    for window in tiles(shape, 128):
        shares[window.slices] = _shares(pixels[Window(*(edge * _SAMPLES for edge in window)).slices], white, stains)
    stained, foreign = shares[..., 0], shares[..., 1]
    square = np.ones((3, 3), np.uint8)
    solid = cv2.morphologyEx((stained >= 0.25).astype(np.uint8), cv2.MORPH_CLOSE, square) & (foreign <= 0.5)
    near = cv2.dilate((stained > 0).astype(np.uint8), square) & (foreign < 1)
    cells = np.where(solid, np.uint8(TISSUE), near)
    return Tissue(cells, slide.known_pixel_size, slide.shape, Regions()), sample


def _shares(block: Array, white: Array, stains: str) -> Array:
    """The share of each cell that is stained, and that is ink or padding."""
    density = optical_density(block, white)
    foreign = is_ink(density, stains)
    padding = padding_mask(np.ascontiguousarray(block), round(PADDING_UM / CELL_UM * _SAMPLES), rim=1)
    if padding is not None:
        foreign |= padding
    stained = (np.maximum(density[..., 0], density[..., 1]) > _FAINTEST) & ~foreign
    both = np.stack([stained, foreign], axis=-1).astype(np.float32)
    return cv2.resize(both, None, fx=1 / _SAMPLES, fy=1 / _SAMPLES, interpolation=cv2.INTER_AREA)
