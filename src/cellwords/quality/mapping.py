"""Making a slide's quality map."""

from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.progress import Progress
from cellwords.quality.measures import measure_slide
from cellwords.quality.overview import take_overview
from cellwords.quality.pieces import Pieces, label_pieces, sample_pieces
from cellwords.slide.base import Slide
from cellwords.slide.quality import Flaw, flaws_named
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import LEFT_OUT, OUTSIDE, TISSUE, Tissue
from cellwords.slide.workers import Workers
from cellwords.stain.artefacts import is_ink
from cellwords.stain.density import estimate_white, optical_density
from cellwords.stain.model import Stains


@dataclass(frozen=True)
class SlideMap:
    tissue: Tissue
    pieces: Pieces
    overview_pixels: Array


def map_slide(
    slide: Slide, stains: Stains, workers: Workers, progress: Progress, keep: str = "", flaws: Array | None = None
) -> SlideMap:
    overview = take_overview(slide, workers, progress)
    white = estimate_white(overview.pixels)
    wanted = cv2.dilate(overview.cells(), np.ones((3, 3), np.uint8)) > 0
    measures = measure_slide(slide, wanted, white, workers, progress)
    if flaws is None:
        flaws = np.where(is_ink(optical_density(measures.mean, white), stains), Flaw.INK, Flaw.NONE).astype(np.uint8)
        flaws[overview.padding == 1] = Flaw.BORDER
    elif flaws.shape != wanted.shape:
        raise CellwordsError(f"The quality map has the shape {flaws.shape}, but this slide's is {wanted.shape}.")
    flaws = np.where(np.isin(flaws, list(flaws_named(keep))), 0, flaws).astype(np.uint8)
    cells = overview.cells()
    cells = np.where(flaws > 0, np.where((cells == TISSUE) & (measures.contrast > 0.005), LEFT_OUT, OUTSIDE), cells)
    pieces = sample_pieces(label_pieces(cells >= TISSUE), wanted & (flaws == 0), measures.colours)
    tissue = Tissue(cells.astype(np.uint8), slide.known_pixel_size, slide.shape, Regions(), flaws)
    return SlideMap(tissue, pieces, overview.pixels)
