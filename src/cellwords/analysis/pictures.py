"""Small pictures of cells, as RGB arrays."""

import math
from collections.abc import Sequence

import numpy as np

from cellwords.arrays import Array
from cellwords.slide.base import Slide
from cellwords.slide.grid import Grid
from cellwords.slide.window import Window

CELL_VIEW_UM = 28.0
_BEYOND_THE_EDGE = 128  # grey, since a mirrored cell could pass for anaphase
_TICKS_IN_A_SIDE = 14


def cell_picture(slide: Slide, point: Array, side: int = 96) -> Array:
    """The surroundings of a (row, column) point, with ticks on the frame that point at it."""
    grid = Grid(slide.levels[0], CELL_VIEW_UM / side / slide.known_pixel_size)
    middle = side // 2
    corner = grid.from_source(np.asarray(point)) - middle
    window = Window(0, 0, side, side).moved(*corner.tolist())
    on_slide = window.clipped(grid.shape)

    picture = np.full((side, side, 3), _BEYOND_THE_EDGE, np.uint8)
    picture[on_slide.moved(-window.top, -window.left).slices] = grid.read(on_slide)
    tick = side // _TICKS_IN_A_SIDE
    for end in (slice(None, tick), slice(side - tick, None)):
        picture[middle, end] = picture[end, middle] = 0
    return picture


def montage(pictures: Sequence[Array], columns: int, gap: int = 2) -> Array:
    """Equal pictures in rows, on white."""
    height, width = (side + gap for side in pictures[0].shape[:2])
    sheet = np.full((math.ceil(len(pictures) / columns) * height, columns * width, 3), 255, np.uint8)
    for number, picture in enumerate(pictures):
        row, column = divmod(number, columns)
        sheet[Window.of(picture.shape).moved(row * height, column * width).slices] = picture
    return sheet
