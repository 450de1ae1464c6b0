"""Making a slide's quality map."""

from dataclasses import dataclass

import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.images import check_bright_field
from cellwords.progress import Progress
from cellwords.quality.blocks import block_causes
from cellwords.quality.identity import identity_causes
from cellwords.quality.imaging import find_poor_imaging
from cellwords.quality.marks import FEWEST_SQUARES, FLAT, Marks, find_marks
from cellwords.quality.measures import Measures, measure_slide
from cellwords.quality.overview import Overview, take_overview
from cellwords.quality.pieces import Pieces, label_pieces, sample_pieces, thinned
from cellwords.quality.pigment import is_dark_brown
from cellwords.quality.shadows import find_shadows
from cellwords.quality.squares import grown, shrunk
from cellwords.slide.base import Slide
from cellwords.slide.quality import Cause, Flaw, flaws_named
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import LEFT_OUT, OUTSIDE, TISSUE, Tissue
from cellwords.slide.workers import Workers
from cellwords.stain.density import density_table, estimate_white
from cellwords.stain.model import Stains, recognise_stains


@dataclass(frozen=True)
class SlideMap:
    """A slide's tissue with its quality map, and what was seen in making it. `Survey` describes the fields."""

    tissue: Tissue
    pieces: Pieces
    pixels: Array
    cellularity: Array
    shadows: Array
    has_brown_spot: Array


def map_slide(
    slide: Slide, stains: Stains, workers: Workers, progress: Progress, keep: str = "", flaws: Array | None = None
) -> SlideMap:
    """Map a slide for a job that needs `stains`.

    `keep` names flaws that are not to be marked. `flaws` is a map that the user painted, which replaces ours.
    """
    overview = take_overview(slide, workers, progress)
    white = estimate_white(overview.pixels)
    measured = grown(overview.squares() != OUTSIDE)
    measures = measure_slide(slide, measured, white, stains, workers, progress)
    check_bright_field(thinned(measures.colours[measured]))

    marks = _all_marks(overview, measures, white, stains)
    is_painted = flaws is not None
    flaws = marks.flaws if flaws is None else _checked(flaws, measured.shape)
    flaws = np.where(np.isin(flaws, list(flaws_named(keep))), np.uint8(Flaw.NONE), flaws)
    marked = flaws != Flaw.NONE

    cells = overview.squares(bare=marked & marks.on_glass)
    cells[marked] = np.where((cells == TISSUE) & ~marks.on_glass, LEFT_OUT, OUTSIDE)[marked]
    usable = measured & ~grown(marked) & (overview.padding == 0)
    # Where two cores have different glass, the darker glass passes for tissue. Being flat, it still parts them.
    is_gap = grown(shrunk((measures.contrast < FLAT / 2) & ~marked))
    pieces = sample_pieces(label_pieces((cells >= TISSUE) & ~is_gap), usable, measures.colours)
    pixels = thinned(measures.colours[usable])

    labels = pieces.labels.astype(np.uint16)
    tissue = Tissue(cells, slide.known_pixel_size, slide.shape, Regions(), flaws, pieces=labels, is_painted=is_painted)
    sound = cells == TISSUE
    if not tissue.causes or np.count_nonzero(sound) >= FEWEST_SQUARES:
        tissue = tissue.with_causes(*identity_causes(measures, sound, pixels, estimate_white(pixels), stains))
    if Cause.TOO_LITTLE_LEFT in tissue.causes and not tissue.slide_causes:  # another stain can pass for ink
        seen = recognise_stains(thinned(measures.colours[cells >= TISSUE]), white)
        tissue = tissue if seen in (None, stains) else tissue.with_causes(Cause.WRONG_STAIN)
    cellularity = density_table(white)[:, 0].astype(np.float16)[measures.darkest[..., 0]]
    unmarked = (cells != OUTSIDE) & ~marked
    if not tissue.slide_causes:
        tissue = tissue.with_causes(*block_causes(slide, stains, white, cellularity, unmarked))
    shadows = find_shadows(measures.lightest, pieces) if stains == "hdab" else np.zeros((1, 1), np.float16)
    return SlideMap(tissue, pieces, pixels, cellularity, shadows, is_dark_brown(measures.darkest, white))


def _all_marks(overview: Overview, measures: Measures, white: Array, stains: Stains) -> Marks:
    tissue = overview.squares() == TISSUE
    if tissue.size < FEWEST_SQUARES:
        return Marks(np.zeros(tissue.shape, np.uint8), np.zeros_like(tissue))
    marks = find_marks(measures, tissue, overview.padding, white, stains)
    sound = tissue & (marks.flaws == Flaw.NONE) & (overview.padding == 0)
    poor = find_poor_imaging(measures, sound, white, stains)
    return Marks(np.where(marks.flaws != Flaw.NONE, marks.flaws, poor), marks.on_glass)


def _checked(flaws: Array, shape: tuple[int, ...]) -> Array:
    flaws = np.asarray(flaws)
    if flaws.shape != shape:
        raise CellwordsError(f"The quality map has the shape {flaws.shape}, but this slide's has {shape}.")
    if not np.isin(flaws, list(Flaw)).all():
        raise CellwordsError(f"A quality map holds the numbers 0 to {max(Flaw):d} and no others.")
    return flaws.astype(np.uint8)
