"""What is measured in each square of a slide. The rules in `marks` and `imaging` read nothing else."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.progress import Progress
from cellwords.quality.overlays import KINDS, overlay_chances
from cellwords.quality.pigment import find_pigment
from cellwords.quality.reading import SIDE, SquareReader
from cellwords.slide.base import Slide
from cellwords.slide.covering import trimmed_to
from cellwords.slide.window import Window, tiles
from cellwords.slide.workers import Workers
from cellwords.stain.density import density_table
from cellwords.stain.model import Stains

_BLOCK = 32  # squares along the block that one job reads
_MOST_COLOURS = 4_000_000  # pixels that are kept of a whole slide
_GREY_DENSITY = np.minimum(density_table()[:, 0], 1.2)  # capped, since the logarithm magnifies noise near black
_DETAIL_UM, _NUCLEUS_UM = 0.8, 2.5  # Gaussian widths that part fine detail from nuclei, and nuclei from their ground
# Overexposed H-DAB turns pure white. In H&E red is lost first, and red is the light that shows the nuclei.
_CLIPPED = {"he": ((254, 0, 0), (255, 242, 255)), "hdab": ((253, 253, 253), (255, 255, 255))}


@dataclass(frozen=True)
class Measures:
    """Arrays with a value for each square.

    Attributes
    ----------
    mean, lightest, darkest
        8-bit colours: the square's mean, and each channel's extremes over spots of 2 µm.
    grain, detail, contrast
        The root mean square of grey density in structures of about 1 µm, of up to 3 µm, and of the size of nuclei.
    clipped, pigment
        The shares of pixels that are clipped, and that are pigment.
    overlays
        The probabilities of faint pen and of a fold.
    colours
        Some of the square's own pixels, on an axis before the channels.
    """

    mean: Array
    lightest: Array
    darkest: Array
    grain: Array
    detail: Array
    contrast: Array
    clipped: Array
    pigment: Array
    overlays: Array
    colours: Array

    @classmethod
    def of_glass(cls, shape: tuple[int, ...], white: Array, samples: int) -> Measures:
        mean, lightest, darkest = np.full((3, *shape, 3), np.rint(white), np.uint8)
        grain, detail, contrast, clipped, pigment = np.zeros((5, *shape), np.float32)
        overlays = np.zeros((*shape, len(KINDS)), np.float16)
        colours = np.zeros((*shape, samples**2, 3), np.uint8)
        return cls(mean, lightest, darkest, grain, detail, contrast, clipped, pigment, overlays, colours)

    def paste(self, squares: Window, block: Measures) -> None:
        for field in fields(self):
            getattr(self, field.name)[squares.slices] = getattr(block, field.name)


def measure_slide(
    slide: Slide, wanted: Array, white: Array, stains: Stains, workers: Workers, progress: Progress
) -> Measures:
    """Measure the `wanted` squares. The others may be left as glass of the colour `white`."""
    samples = int(np.clip(np.sqrt(_MOST_COLOURS / wanted.size), 1, SIDE))
    reader = SquareReader(slide)

    def measure(squares: Window) -> Measures:
        return measure_block(*reader.read(squares, samples), white, stains)

    blocks = [trimmed_to(wanted, block) for block in tiles(wanted.shape, _BLOCK) if wanted[block.slices].any()]
    if blocks == [Window.of(wanted.shape)]:  # a small field needs no threads
        return measure(blocks[0])
    measures = Measures.of_glass(wanted.shape, white, samples)
    for squares, block in zip(blocks, workers.map(measure, blocks, "Checking quality", progress), strict=True):
        measures.paste(squares, block)
    return measures


def measure_block(image: Array, sample: Array, white: Array, stains: Stains) -> Measures:
    """The measures of an image at 1 µm per pixel that holds whole squares, given a lattice of its pixels."""
    rows, columns = image.shape[0] // SIDE, image.shape[1] // SIDE
    spots = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    density = cv2.LUT(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), _GREY_DENSITY)
    smooth = cv2.GaussianBlur(density, (5, 5), _DETAIL_UM)
    ground = cv2.GaussianBlur(density, (13, 13), _NUCLEUS_UM)
    detail = density - smooth
    grain = detail - cv2.GaussianBlur(detail, (5, 5), _DETAIL_UM)
    side = SIDE // 2
    square = np.ones((side, side), np.uint8)
    samples = len(sample) // rows
    lightest = cv2.dilate(spots, square, anchor=(0, 0))[::side, ::side]
    return Measures(
        mean=_means(spots, side),
        lightest=lightest,
        darkest=cv2.erode(spots, square, anchor=(0, 0))[::side, ::side],
        grain=np.sqrt(_means(grain**2, SIDE)),
        detail=np.sqrt(_means(detail**2, SIDE)),
        contrast=np.sqrt(_means((smooth - ground) ** 2, SIDE)),
        clipped=_means(cv2.inRange(image, *_CLIPPED[stains]), SIDE) / np.float32(255),
        pigment=_means(find_pigment(image, white, stains).astype(np.float32), SIDE),
        overlays=overlay_chances(image, lightest, white, stains),
        colours=sample.reshape(rows, samples, columns, samples, 3).swapaxes(1, 2).reshape(rows, columns, -1, 3),
    )


def _means(image: Array, side: int) -> Array:
    return cv2.resize(image, (image.shape[1] // side, image.shape[0] // side), interpolation=cv2.INTER_AREA)
