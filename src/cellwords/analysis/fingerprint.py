"""Recognising a slide by its pixels, whatever its name, its pixel size and its smaller levels.

Stored reviews hold these digests, so how they are made must never change.
"""

import hashlib
import math
from collections.abc import Iterator
from itertools import count, product
from typing import NamedTuple

import numpy as np

from cellwords.arrays import Array
from cellwords.slide.base import Level, Slide
from cellwords.slide.window import Window

_WHOLE_UP_TO = 25_000_000  # pixels; a larger image is sampled
_STRIP_ROWS = 512
_PATCH = 64
_FEWEST_PATCHES, _TISSUE_PATCHES, _MOST_PATCHES = 64, 8, 4096
_TISSUE_CONTRAST = 40  # levels from a patch's darkest green to its lightest
# Steps of Roberts's low-discrepancy sequence, any first part of which is spread evenly over a square.
_ROW_STEP, _COLUMN_STEP = 0.7548776662466927, 0.5698402909980532
_GRID_LINES, _GRID_PATCH = 8, 48


def fingerprint(slide: Slide) -> str:
    """A digest of all of a field, or of patches from all over a slide until enough of them have met tissue."""
    digest = hashlib.sha256(f"tissue {slide.shape[0]} {slide.shape[1]}".encode())
    is_field = math.prod(slide.shape) <= _WHOLE_UP_TO
    for block in _strips(slide.stored_pixels) if is_field else _patches(slide):
        digest.update(np.ascontiguousarray(block).data)
    return digest.hexdigest()[:16]


def _strips(pixels: Level) -> Iterator[Array]:
    for top in range(0, pixels.shape[0], _STRIP_ROWS):
        yield pixels[top : top + _STRIP_ROWS]


def _patches(slide: Slide) -> Iterator[Array]:
    on_tissue = 0
    for number in count(1):
        # A patch starts at a multiple of its side, so that it needs only one of the file's tiles.
        top = int(number * _ROW_STEP % 1 * slide.shape[0]) // _PATCH * _PATCH
        left = int(number * _COLUMN_STEP % 1 * slide.shape[1]) // _PATCH * _PATCH
        patch = slide.stored_pixels[top : top + _PATCH, left : left + _PATCH]
        yield patch
        on_tissue += shows_tissue(patch)
        if number >= _FEWEST_PATCHES and on_tissue >= _TISSUE_PATCHES:
            return
        if number == _MOST_PATCHES:
            break
    if not on_tissue:  # a speck on a large slide, which only a look at everything can meet
        yield from _strips(slide.levels[-1])


def shows_tissue(patch: Array) -> bool:
    return bool(np.ptp(patch[..., 1]) >= _TISSUE_CONTRAST)


class GridSample(NamedTuple):
    fingerprint: str
    is_blank: bool


def grid_sample(slide: Slide) -> GridSample:
    """A digest of 64 fixed places, as stored. Where they all miss the tissue, it may be another slide's too."""
    digest, is_blank = hashlib.sha256(repr(slide.shape).encode()), True
    pixels = slide.stored_pixels
    for down, across in product(range(1, _GRID_LINES + 1), repeat=2):
        corner = slide.shape[0] * down // (_GRID_LINES + 1), slide.shape[1] * across // (_GRID_LINES + 1)
        patch = pixels[Window(0, 0, _GRID_PATCH, _GRID_PATCH).moved(*corner).clipped(slide.shape).slices]
        digest.update(patch.tobytes())
        is_blank = is_blank and not shows_tissue(patch)
    return GridSample(digest.hexdigest()[:16], is_blank)
