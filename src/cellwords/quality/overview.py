"""The first, coarse look at a slide: its glass, and the squares that hold something else."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.progress import Progress
from cellwords.slide.base import Slide
from cellwords.slide.tissue import MAP_SQUARE_UM, NEAR, TISSUE
from cellwords.slide.window import Window, tiles
from cellwords.slide.workers import Workers
from cellwords.stain.artefacts import padding_mask
from cellwords.stain.density import estimate_white, optical_density, spread_sample

PADDING_UM = 56.0  # a black run this long is not a clump of nuclei

_SIDE = 4  # overview pixels along a square
FAINTEST = 0.03  # the density from which a pixel is not glass
_LEAST_COVER = 0.25  # of a square, for it to be tissue
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Overview:
    """For each square, the share of it that is `stained` and that is black `padding`; and a sample of colours."""

    stained: Array
    padding: Array
    pixels: Array

    def squares(self, bare: Array | None = None) -> Array:
        """TISSUE, NEAR or OUTSIDE for each square. What darkens the `bare` squares is not tissue."""
        stained = self.stained if bare is None else np.where(bare, 0, self.stained)
        covered = (stained >= _LEAST_COVER).view(np.uint8)
        solid = cv2.morphologyEx(covered, cv2.MORPH_CLOSE, _NEIGHBOURS) & (self.padding <= 0.5)
        near = cv2.dilate((stained > 0).view(np.uint8), _NEIGHBOURS) & (self.padding < 1)
        return np.where(solid, TISSUE, near * NEAR).astype(np.uint8)


def take_overview(slide: Slide, workers: Workers, progress: Progress) -> Overview:
    """Read all of a slide at 4 µm per pixel."""
    step = MAP_SQUARE_UM / slide.known_pixel_size
    shape = tuple(math.ceil(side / step) for side in slide.shape)
    image = np.empty((shape[0] * _SIDE, shape[1] * _SIDE, 3), np.uint8)
    windows = tiles(image.shape, 256)
    blocks = workers.map(slide.reduced(step / _SIDE).read, windows, "Finding tissue", progress)
    for window, block in zip(windows, blocks, strict=True):
        image[window.slices] = block
    pixels = spread_sample(image, 30_000).copy()
    white = estimate_white(pixels)
    shares = np.empty((*shape, 2), np.float16)
    for squares in tiles(shape, 128):
        window = Window(*(edge * _SIDE for edge in squares))
        shares[squares.slices] = _shares(np.ascontiguousarray(image[window.slices]), white)
    return Overview(shares[..., 0], shares[..., 1], pixels)


def _shares(block: Array, white: Array) -> Array:
    """The share of each square that is stained, and that is padding."""
    density = optical_density(block, white)
    padding = padding_mask(block, round(PADDING_UM / MAP_SQUARE_UM * _SIDE), rim=1)
    if padding is None:
        padding = np.zeros(block.shape[:2], bool)
    stained = (np.maximum(density[..., 0], density[..., 1]) > FAINTEST) & ~padding
    both = np.stack([stained, padding], axis=-1).astype(np.float32)
    return cv2.resize(both, None, fx=1 / _SIDE, fy=1 / _SIDE, interpolation=cv2.INTER_AREA)
