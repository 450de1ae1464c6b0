"""The quality map as a normaliser uses it: what lies on the slide is left as it is.

A normalised slide is shown at once, so its artefacts are mapped block by block, as its tiles are read.
"""

import math
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from cellwords.arrays import Array, channel_max, channel_min
from cellwords.progress import Progress
from cellwords.quality.marks import FEWEST_SQUARES, find_marks
from cellwords.quality.measures import measure_block
from cellwords.quality.overview import FAINTEST, take_overview
from cellwords.quality.pieces import values_under
from cellwords.quality.pigment import is_pigment_coloured
from cellwords.quality.reading import SquareReader
from cellwords.quality.squares import grown
from cellwords.slide.base import Slide
from cellwords.slide.covering import trimmed_to
from cellwords.slide.quality import Flaw
from cellwords.slide.tissue import MAP_SQUARE_UM, OUTSIDE
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.artefacts import BLACK, is_ink
from cellwords.stain.density import optical_density
from cellwords.stain.model import Stains

USUAL_PIXEL_SIZE = 0.25  # µm; where none is stated, this sets only how finely artefacts are outlined
_COARSEST = 2.0  # µm; a coarser image shows no gaps between cells, so its tissue would pass for ink
_FIELD = 64  # squares along an image that is mapped as one block, with no overview to skip the glass
_BLOCK, _MARGIN = 24, 2  # squares
_MOST_BLOCKS = 150  # that a view at low power waits for
_CLEAR_GLASS = 0.06  # the density under which a pixel beside an artefact is normalised with the rest
_BLACK_INK = 0.7  # the density in every channel of what is black even at low power


class Protection:
    """A slide's squares that are `occupied` by anything but glass, and their flaws. By default, none are marked.

    `find` gives the flaws in a window of squares.
    """

    def __init__(
        self,
        occupied: Array | None = None,
        find: Callable[[Window], Array] | None = None,
        pixel_size: float = USUAL_PIXEL_SIZE,
        white: Array | float = 255.0,
        stains: Stains = "hdab",
    ) -> None:
        self.occupied = np.ones((1, 1), bool) if occupied is None else occupied
        self.find, self.pixel_size, self.white, self.stains = find, pixel_size, np.full(3, white), stains
        self._flaws = np.zeros(self.occupied.shape, np.uint8)
        self._mapped: set[Window] = set()

    def has_marks(self, window: Window, downsampling: float = 1) -> bool:
        """Whether anything is marked in a window of a level, or beside it."""
        squares = self._squares(window, downsampling).grown(1).clipped(self.occupied.shape)
        self._map(self._unmapped(squares))
        return bool(self._flaws[squares.slices].any())

    def near_marks(self, window: Window, step: int) -> Array | None:
        """For every `step`-th pixel of a full-resolution window, whether it is on a mark or beside one; or None."""
        if not self.has_marks(window):
            return None
        return values_under(grown(self._flaws != Flaw.NONE), window, self.pixel_size, step)

    def occupied_part(self, window: Window, downsampling: float) -> Window | None:
        """The part of a level's window outside which there is only glass; None if it is all glass."""
        squares = self._squares(window, downsampling)
        part = trimmed_to(self.occupied, squares)
        if not min(part.shape):
            return None
        if part == squares:
            return window
        side = MAP_SQUARE_UM / (self.pixel_size * downsampling)
        return window.overlap(Window(*(round(edge * side) for edge in part)).grown(2))

    def glass(self, window: Window, downsampling: float) -> Array | None:
        """A mask of the pixels of a window that lie in squares of bare glass; None if there are none."""
        if self.occupied[self._squares(window, downsampling).slices].all():
            return None
        return ~values_under(self.occupied, window, self.pixel_size * downsampling)

    def restore(self, out: Array, original: Array, window: Window, downsampling: float) -> None:
        """Copy the artefacts in a window from the `original` pixels to the normalised ones."""
        if downsampling > 1 and len(self._unmapped(self._squares(window, downsampling))) > _MOST_BLOCKS:
            density = optical_density(original, self.white)  # ink is then told by its colour alone
            marked = is_ink(density, self.stains) | (channel_min(density) > _BLACK_INK)
        elif self.has_marks(window, downsampling):
            marked = self._marked(original, values_under(self._flaws, window, self.pixel_size * downsampling))
        else:
            return
        cv2.copyTo(original, marked.view(np.uint8), out)

    def _marked(self, original: Array, flaws: Array) -> Array:
        """The pixels of marked squares, but for clear glass and for the sound tissue round a speck."""
        marked = flaws != Flaw.NONE
        places = np.flatnonzero(marked)
        density = optical_density(original.reshape(-1, 3).take(places, axis=0), self.white)
        is_speck = np.isin(flaws.take(places), (Flaw.PIGMENT, Flaw.DUST))
        marked.put(places, np.where(is_speck, is_pigment_coloured(density), channel_max(density) > _CLEAR_GLASS))
        return marked

    def _unmapped(self, squares: Window) -> list[Window]:
        """The blocks under some squares that hold anything, and have not been mapped yet."""
        side = _FIELD if max(self.occupied.shape) <= _FIELD else _BLOCK
        tops = range(squares.top // side * side, squares.bottom, side)
        lefts = range(squares.left // side * side, squares.right, side)
        blocks = (Window(top, left, top + side, left + side) for top in tops for left in lefts)
        return [block for block in blocks if block not in self._mapped and self.occupied[block.slices].any()]

    def _map(self, blocks: list[Window]) -> None:
        for block in blocks:
            if self.find:
                inner = block.clipped(self.occupied.shape)
                outer = inner.grown(_MARGIN).clipped(self.occupied.shape)
                self._flaws[inner.slices] = self.find(outer)[inner.inside(outer).slices]
            self._mapped.add(block)

    def _squares(self, window: Window, downsampling: float) -> Window:
        top, left, bottom, right = (int(edge * downsampling * self.pixel_size / MAP_SQUARE_UM) for edge in window)
        rows, columns = self.occupied.shape
        return Window(min(top, rows - 1), min(left, columns - 1), min(bottom + 1, rows), min(right + 1, columns))


def find_protection(slide: Slide, white: Array, stains: Stains, workers: Workers, progress: Progress) -> Protection:
    """Prepare to map the ink, borders, folds, pigment and dust. Blurred or faded tissue is still normalised."""
    slide = slide.with_pixel_size(slide.pixel_size or USUAL_PIXEL_SIZE)
    size = slide.known_pixel_size
    occupied = np.ones([math.ceil(side / (MAP_SQUARE_UM / size)) for side in slide.shape], bool)
    if size > _COARSEST or occupied.size < FEWEST_SQUARES:
        return Protection()
    if max(occupied.shape) > _FIELD:
        overview = take_overview(slide, workers, progress)
        occupied = grown((overview.squares() != OUTSIDE) | (overview.padding > 0))
    return Protection(occupied, partial(_find_flaws, SquareReader(slide), white, stains), size, white, stains)


def _find_flaws(reader: SquareReader, white: Array, stains: Stains, squares: Window) -> Array:
    measures = measure_block(*reader.read(squares, samples=1), white, stains)
    is_padding = channel_max(measures.lightest) <= BLACK
    tissue = (channel_max(optical_density(measures.mean, white)) > FAINTEST) & ~is_padding
    return find_marks(measures, tissue, is_padding, white, stains, borders=False).flaws
