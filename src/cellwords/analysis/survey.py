"""The first look at a slide, which every analysis makes once before it works tile by tile."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.progress import Progress
from cellwords.quality.mapping import map_slide
from cellwords.quality.overview import PADDING_UM
from cellwords.quality.pieces import Pieces, values_under
from cellwords.quality.shadows import lightened
from cellwords.quality.squares import grown
from cellwords.slide.base import Slide
from cellwords.slide.covering import trimmed_to
from cellwords.slide.grid import Grid
from cellwords.slide.quality import Flaw
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import MAP_SQUARE_UM, Tissue, is_searched
from cellwords.slide.window import Window, even_side
from cellwords.slide.workers import Workers
from cellwords.stain.artefacts import cover_border, cover_padding, padding_mask
from cellwords.stain.density import estimate_white, optical_density
from cellwords.stain.matching import rebalance
from cellwords.stain.model import Stains

_PIXELS = 30_000
_GROUP = 4  # tiles along a group of neighbours
_ALIGNMENT = 16  # a trimmed tile starts on a multiple of this many pixels, which suits the networks' strides


@dataclass(frozen=True)
class Survey:
    """What is known of a slide before its cells are sought. Only `tissue` depends on the user's regions.

    Attributes
    ----------
    slide, spacing
        The slide, and the pixel size in µm of the grid on which the analysis reads it.
    tissue, whole_tissue
        The tissue with its quality map, inside the regions and on all of the slide.
    pieces
        The separate pieces of tissue, each with its own glass and colours.
    pixels, white
        A sample of colours from all of the sound tissue, and the colour of its glass.
    cellularity
        For each square of the map, the density of its darkest spot in red light, which nuclei absorb.
    shadows
        For each square of an H-DAB slide, the density that uneven light adds.
    has_brown_spot
        For each square, whether its darkest spot is dark brown.
    """

    slide: Slide
    spacing: float
    tissue: Tissue
    whole_tissue: Tissue
    pieces: Pieces
    pixels: Array
    white: Array
    cellularity: Array
    shadows: Array
    has_brown_spot: Array

    @property
    def grid(self) -> Grid:
        return self.slide.grid(self.spacing)

    @cached_property
    def has_colour(self) -> bool:
        """False for glass, whose bubbles, dust and coverslip edges are grey."""
        density = optical_density(self.pixels, self.white)
        return bool(np.count_nonzero(np.ptp(density, axis=1) > 0.06) > 0.005 * len(density))

    def sample_windows(self) -> list[Window]:
        """Tiles spread over all of the sound tissue, for a fit."""
        return self.whole_tissue.sample_windows(self.grid.shape, self.spacing)

    def windows(self, side: int) -> list[Window]:
        """The tiles of about `side` pixels that have work in them, row by row."""
        return self.tissue.windows(self.grid.shape, self.spacing, even_side(self.grid.shape, side))

    def windows_by_cellularity(self, side: int) -> list[Window]:
        """The same tiles, each trimmed to the part that has work in it, with the most cellular areas first."""
        searched = is_searched(self.tissue.squares)
        per_square = MAP_SQUARE_UM / self.spacing
        ranked = []
        for window in self.windows(side):
            top, left, bottom, right = (int(edge / per_square) for edge in window)
            squares = Window(top, left, bottom + 1, right + 1)
            with_work = trimmed_to(searched, squares)
            start = np.array(with_work.origin) * per_square
            stop = start + np.array(with_work.shape) * per_square
            used = Window(*(int(at // _ALIGNMENT) * _ALIGNMENT for at in start), *(int(at) + 2 for at in stop))
            trimmed = window.overlap(used)
            if min(trimmed.shape) > 0:
                ranked.append((-self.cellularity[squares.slices][searched[squares.slices]].sum(dtype=float), trimmed))
        return _in_groups([window for _, window in sorted(ranked)], _GROUP * even_side(self.grid.shape, side))

    def read(self, window: Window, margin: int) -> tuple[Array, Window]:
        """A tile with its margin, with padding and dark borders painted as glass; and its part on the slide."""
        outer = window.grown(margin)
        image = self.grid.read(outer)
        if self._border_rim.any() and (border := values_under(self._border, outer, self.spacing)).any():
            image = cover_border(image, self.white, border, values_under(self._border_rim, outer, self.spacing))
        image = cover_padding(image, self.white, round(PADDING_UM / self.spacing))
        return image, outer.clipped(self.grid.shape).inside(outer)

    @cached_property
    def _border(self) -> Array:
        return self.tissue.flaws == Flaw.BORDER

    @cached_property
    def _border_rim(self) -> Array:
        return grown(self._border)

    @cached_property
    def _has_shadows(self) -> bool:
        return bool(self.shadows.any())

    def read_whitened(self, window: Window, margin: int) -> tuple[Array, Window]:
        """Like `read`, with the glass of each piece of tissue scaled to pure white, and with no shadows."""
        tile, inside = self.read(window, margin)
        if self._has_shadows and (shadows := values_under(self.shadows, window.grown(margin), self.spacing)).any():
            tile = lightened(tile, shadows)
        whites = self.pieces.whites
        if self.pieces.count == 1:
            return rebalance(whites[0], 255.0)(tile), inside
        labels = values_under(self.pieces.labels, window.grown(margin), self.spacing)
        first, last = labels.min(), labels.max()
        image = rebalance(whites[first], 255.0)(tile)
        if last > first:
            for piece in np.flatnonzero(np.bincount(labels.ravel()))[1:]:
                cv2.copyTo(rebalance(whites[piece], 255.0)(tile), (labels == piece).view(np.uint8), image)
        return image, inside

    def piece_at(self, points: Array) -> Array:
        """The number of the piece of tissue nearest to each full-resolution (row, column) point."""
        return self.pieces.labels[self.tissue.square_of(points)]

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
    """Survey a slide for a job that needs `stains`, and pixels no coarser than `coarsest` µm.

    `keep` names flaws that are not to be marked. `flaws` is a quality map that the user painted.
    """
    grid = slide.grid(spacing, coarsest)
    mapped = map_slide(slide, stains, Workers(workers.count), progress, keep, flaws)
    windows = mapped.tissue.sample_windows(grid.shape, spacing)
    pixels = _sample_colours(grid, windows, mapped.tissue)
    with_glass = pixels if len(windows) == 1 else np.concatenate([pixels, mapped.pixels])
    return Survey(
        slide=slide,
        spacing=spacing,
        tissue=mapped.tissue.within(regions or Regions()),
        whole_tissue=mapped.tissue,
        pieces=mapped.pieces,
        pixels=pixels,
        white=estimate_white(with_glass),
        cellularity=mapped.cellularity,
        shadows=mapped.shadows,
        has_brown_spot=mapped.has_brown_spot,
    )


def _in_groups(ranked: list[Window], side: int) -> list[Window]:
    """Let the other windows in a square of `side` pixels follow its best one, so that they share decoded tiles."""
    groups: dict[tuple[int, int], list[Window]] = {}
    for window in ranked:
        groups.setdefault((window.top // side, window.left // side), []).append(window)
    return [window for group in groups.values() for window in group]


def _sample_colours(grid: Grid, windows: list[Window], tissue: Tissue) -> Array:
    """Full-resolution colours, of shape (n, 3), on a lattice over some windows of a grid, clear of all marks."""
    sources = [Window(*(round(edge * grid.step) for edge in w)).grown(1).clipped(tissue.shape) for w in windows]
    step = max(1, int(math.sqrt(sum(math.prod(source.shape) for source in sources) / _PIXELS)))
    near_mark = grown(tissue.flaws != Flaw.NONE)
    samples = [np.empty((0, 3), np.uint8)]
    for source in sources:
        lattice = np.ascontiguousarray(grid.pixels[source.slices][::step, ::step])
        unwanted = values_under(near_mark, source, tissue.pixel_size, step)
        if (padding := padding_mask(lattice, max(round(PADDING_UM / tissue.pixel_size / step), 2), rim=1)) is not None:
            unwanted |= padding
        samples.append(lattice[~unwanted])
    return np.concatenate(samples)
