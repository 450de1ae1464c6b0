"""Plain, pyramidal, OME and Akoya TIFF."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from tifffile import TiffFile, TiffPageSeries

from cellwords.errors import CellwordsError
from cellwords.slide.base import Level, downsampling
from cellwords.slide.readers.levels import StoredLevel, covers, shows_the_same, unpadded
from cellwords.slide.readers.scenes import Scene, is_associated
from cellwords.slide.readers.tiff_metadata import Described, describe, tag_pixel
from cellwords.slide.readers.tiff_tiles import tiff_levels

_LARGEST_FIELD = 4096**2  # pixels; up to this, an image with one level is read at once


@dataclass
class _Image:
    """An image and its levels, which may be series of their own. `scales` are those that the file states."""

    described: Described
    levels: list[TiffPageSeries]
    scales: list[float | None]

    def open_levels(self) -> Sequence[Level]:
        with ExitStack() as reopened:  # tifffile looks at the first tile to choose its decoder
            for handle in {level.keyframe.parent.filehandle for level in self.levels}:
                handle.open()
                reopened.callback(handle.close)
            lazy = tiff_levels(self.levels, self.described.channels, self.described.bits)
        if len(lazy) == 1 and math.prod(lazy[0].shape[:2]) < _LARGEST_FIELD:
            return [lazy[0][:]]
        tile_sides = [level.keyframe.tilewidth for level in self.levels]
        return unpadded(list(map(StoredLevel, lazy, self.scales, tile_sides, strict=True)))


def read_tiff(path: Path) -> list[Scene]:
    with TiffFile(path) as file:
        images: list[_Image] = []
        for series, described in zip(file.series, describe(file), strict=True):
            pages = [page for level in series.levels for page in level if page is not None]  # read while it is open
            if any(page.parent is file for page in pages):  # one OME-XML may describe several files
                _add(images, series, described)
    return [
        Scene(
            image.open_levels,
            image.described.pixel,
            image.described.name,
            is_pyramid=len(image.levels) > 1,
            is_tiled=image.levels[0].keyframe.is_tiled,
            colour_profile=image.described.colour_profile,
        )
        for image in images
    ]


def _add(images: list[_Image], series: TiffPageSeries, described: Described) -> None:
    """Add a series as a new image, or as more levels of the last."""
    scans = [image for image in images if not is_associated(image.described.name)]
    if scans and not is_associated(described.name) and _is_reduction(scans[-1], series, described):
        image = scans[-1]
        if not series.keyframe.is_tiled:  # a thumbnail or a label
            return
    else:
        image = _Image(described, [], [])
        images.append(image)
    for level in series.levels:
        if image.levels and level.axes != image.levels[0].axes:  # padded levels of one size, which tifffile stacks
            continue
        own = described.pixel if level is series else tag_pixel(level.keyframe)
        is_guess = level is not series and series.kind == "generic" and not level.keyframe.is_reduced
        if is_guess and not _shows_the_same(image.levels[-1], level):  # tifffile goes by the sizes alone
            image = _Image(described._replace(pixel=own), [], [])
            images.append(image)
        full = image.described.pixel
        image.levels.append(level)
        image.scales.append(own[1] / full[1] if own and full else None)


def _is_reduction(image: _Image, series: TiffPageSeries, described: Described) -> bool:
    if series.keyframe.is_reduced:
        return True
    full, last, shape = _shape(image.levels[0]), _shape(image.levels[-1]), _shape(series)
    own_pixel, full_pixel = described.pixel, image.described.pixel
    if own_pixel and full_pixel:
        stated = own_pixel[1] / full_pixel[1]
        return stated > 1.5 and covers(full, shape, stated, padding=max(series.keyframe.tilewidth, 2))
    # With nothing stated, a level has a size that a whole factor explains exactly, and shows the same picture.
    factor = downsampling(full, shape)
    is_exact = factor == round(factor) and all(abs(full[axis] / factor - shape[axis]) < 1 for axis in (0, 1))
    return is_exact and max(shape) < max(last) and _shows_the_same(image.levels[-1], series)


def _shows_the_same(larger: TiffPageSeries, smaller: TiffPageSeries) -> bool:
    """Images that cannot be compared are taken for one, which says what is wrong with it when it is opened."""
    try:
        return shows_the_same(*tiff_levels([larger, smaller]))
    except CellwordsError:
        return True


def _shape(series: TiffPageSeries) -> tuple[int, int]:
    return series.keyframe.imagelength, series.keyframe.imagewidth
