"""A first look at a slide's most cellular part, so that review can start before the whole slide is mapped."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from cellwords.analysis.found import TileFinds
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.mitosis.extractor import FeatureExtractor, Fit
from cellwords.mitosis.scan import Scan
from cellwords.progress import Progress
from cellwords.slide.base import LazyLevel, Slide
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import MAP_SQUARE_UM, Tissue
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.artefacts import is_ink
from cellwords.stain.density import estimate_white, optical_density

STAGE = "Taking a first look"
SMALLEST_MM2 = 25.0  # of glass and tissue; a smaller slide is mapped about as soon

_BLOCK = 4  # squares of the map along a pixel of the thumbnail
_SIDE = 14  # such pixels along the part, which then has 0.8 mm²
_DARKEST_TISSUE = 0.8  # the density in red light beyond which a pixel is ink or a fold


class Glimpse(NamedTuple):
    """The candidates in one `window` of a slide, and a map of the slide that knows only that window."""

    window: Window
    finds: TileFinds
    tissue: Tissue
    fit: Fit


def take_glimpse(
    slide: Slide, extractor: FeatureExtractor, regions: Regions, workers: Workers, progress: Progress
) -> Glimpse | None:
    """None for a small slide, one with no pyramid, or one whose most cellular part is spoilt."""
    size = slide.known_pixel_size
    if len(slide.levels) == 1 or math.prod(slide.shape) * (size / 1000) ** 2 < SMALLEST_MM2:
        return None
    step = MAP_SQUARE_UM / size
    squares = _most_cellular_squares(slide, regions)
    window = Window(*(round(edge * step) for edge in squares)).clipped(slide.shape)

    def report(stage: str, done: int, total: int) -> None:
        progress(STAGE, 0, 0)

    try:
        scan = Scan.of(_cropped(slide, window), extractor, None, workers, report)
    except CellwordsError:  # the whole slide's map will tell whether the fault is the slide's
        return None
    if scan.survey.tissue.causes:
        return None
    found = scan.everywhere(report)
    points = found.points + np.array(window.origin, np.float32)
    wanted = regions.contains(points)
    finds = TileFinds(points[wanted], {}, {"features": found.vectors["features"][:][wanted]})
    tissue = _placed(scan.survey.tissue, squares, slide).within(regions, may_be_empty=True)
    return Glimpse(window, finds, tissue, scan.fit)


def _most_cellular_squares(slide: Slide, regions: Regions) -> Window:
    """Nuclei absorb red light, and eosin does not."""
    step = _BLOCK * MAP_SQUARE_UM / slide.known_pixel_size
    thumbnail = slide.reduced(step)[:]
    density = optical_density(thumbnail, estimate_white(thumbnail.reshape(-1, 3)))
    red = density[..., 0]
    is_tissue = (red > 0) & (red < _DARKEST_TISSUE) & ~is_ink(density, "he")
    is_tissue[is_tissue] = regions.contains((np.argwhere(is_tissue) + 0.5) * step)
    totals = cv2.blur(red * is_tissue, (_SIDE, _SIDE), anchor=(0, 0), borderType=cv2.BORDER_CONSTANT)
    top, left = divmod(int(totals.argmax()), totals.shape[1])
    return Window(0, 0, _SIDE * _BLOCK, _SIDE * _BLOCK).moved(top * _BLOCK, left * _BLOCK)


def _cropped(slide: Slide, window: Window) -> Slide:
    def read(part: Window) -> Array:
        return slide.levels[0][part.moved(*window.origin).slices]

    return Slide([LazyLevel((*window.shape, 3), read)], slide.pixel_size, slide.pixel_size_source)


def _placed(part: Tissue, squares: Window, slide: Slide) -> Tissue:
    """A map of the whole slide that has a part's map at `squares`, and glass elsewhere."""
    whole, flaws = np.zeros((2, *(math.ceil(side / part.step) for side in slide.shape)), np.uint8)
    rows, columns = np.minimum(whole[squares.slices].shape, part.squares.shape)
    whole[squares.slices][:rows, :columns] = part.squares[:rows, :columns]
    flaws[squares.slices][:rows, :columns] = part.flaws[:rows, :columns]
    return Tissue(whole, part.pixel_size, slide.shape, Regions(), flaws)
