"""The quality map as a normaliser uses it: what lies on the slide is left as it is."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.progress import Progress
from cellwords.quality.marks import FEWEST_SQUARES, find_marks
from cellwords.quality.measures import measure_slide
from cellwords.quality.overview import FAINTEST, take_overview
from cellwords.quality.pieces import values_under
from cellwords.quality.pigment import is_pigment_coloured
from cellwords.quality.squares import grown
from cellwords.slide.base import Slide
from cellwords.slide.quality import Flaw
from cellwords.slide.tissue import CELL_UM, OUTSIDE
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.artefacts import BLACK
from cellwords.stain.density import optical_density
from cellwords.stain.model import Stains

USUAL_PIXEL_SIZE = 0.25  # µm; where none is stated, this sets only how finely artefacts are outlined
_COARSEST = 2.0  # µm; a coarser image shows no gaps between cells, so its tissue would pass for ink
_FIELD_SQUARES = 64**2  # up to this many are all measured, with no overview to skip the glass
_CLEAR_GLASS = 0.06  # the density under which a pixel beside an artefact is normalised with the rest


@dataclass(frozen=True)
class Protection:
    """A slide's `flaws`, and the squares that are `occupied` by anything but glass. By default, none are marked."""

    flaws: Array = field(default_factory=lambda: np.zeros((1, 1), np.uint8))
    occupied: Array = field(default_factory=lambda: np.ones((1, 1), bool))
    pixel_size: float = USUAL_PIXEL_SIZE
    white: Array = field(default_factory=lambda: np.full(3, 255.0))

    @cached_property
    def _rim(self) -> Array:
        return grown(self.flaws != Flaw.NONE)

    def near_marks(self, window: Window, step: int) -> Array:
        """For every `step`-th pixel of a full-resolution window, whether it lies on a mark or beside one."""
        return values_under(self._rim, window, self.pixel_size, step)

    def is_bare(self, window: Window, downsampling: float) -> bool:
        """Whether a window of a level shows nothing but glass."""
        return not self._under(self.occupied, window, downsampling).any()

    def glass(self, window: Window, downsampling: float) -> Array | None:
        """A mask of the pixels of a window that lie in squares of bare glass; None if there are none."""
        if self._under(self.occupied, window, downsampling).all():
            return None
        return ~values_under(self.occupied, window, self.pixel_size * downsampling)

    def covers(self, window: Window, downsampling: float) -> bool:
        """Whether a window of a level has anything marked in it."""
        return bool(self._under(self.flaws, window, downsampling).any())

    def restore(self, out: Array, original: Array, window: Window, downsampling: float) -> None:
        """Copy the artefacts in a window from the `original` pixels to the normalised ones."""
        flaws = values_under(self.flaws, window, self.pixel_size * downsampling)
        marked = flaws != Flaw.NONE
        density = optical_density(original[marked], self.white)
        is_speck = np.isin(flaws[marked], (Flaw.PIGMENT, Flaw.DUST))  # the tissue round a speck is sound
        marked[marked] = np.where(is_speck, is_pigment_coloured(density), density.max(axis=1) > _CLEAR_GLASS)
        cv2.copyTo(original, marked.view(np.uint8), out)

    def _under(self, squares: Array, window: Window, downsampling: float) -> Array:
        top, left, bottom, right = (int(edge * downsampling * self.pixel_size / CELL_UM) for edge in window)
        rows, columns = squares.shape
        return squares[min(top, rows - 1) : bottom + 1, min(left, columns - 1) : right + 1]


def find_protection(slide: Slide, white: Array, stains: Stains, workers: Workers, progress: Progress) -> Protection:
    """Map the ink, borders, folds, pigment and dust. Blurred or faded tissue is still normalised."""
    slide = slide.with_pixel_size(slide.pixel_size or USUAL_PIXEL_SIZE)
    size = slide.known_pixel_size
    occupied = np.ones([math.ceil(side / (CELL_UM / size)) for side in slide.shape], bool)
    if size > _COARSEST or occupied.size < FEWEST_SQUARES:
        return Protection()
    if occupied.size > _FIELD_SQUARES:
        overview = take_overview(slide, workers, progress)
        occupied = grown((overview.cells() != OUTSIDE) | (overview.padding > 0))
    measures = measure_slide(slide, occupied, white, stains, workers, progress, most_colours=0)
    is_padding = measures.lightest.max(axis=-1) <= BLACK
    tissue = (optical_density(measures.mean, white).max(axis=-1) > FAINTEST) & ~is_padding
    marks = find_marks(measures, tissue, is_padding, white, stains)
    return Protection(marks.flaws, occupied, size, white)
