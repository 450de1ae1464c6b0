"""SVS, NDPI, MRXS, DICOM and the other formats of OpenSlide."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import openslide
from tifffile import COMPRESSION, TiffFile

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.images import to_bytes
from cellwords.slide.base import LazyLevel, Stage
from cellwords.slide.readers import dicom
from cellwords.slide.readers.levels import StoredLevel, unpadded
from cellwords.slide.readers.scenes import PixelSize, Scene, stated_pixel
from cellwords.slide.readers.tiff import read_tiff
from cellwords.slide.readers.tiff_tiles import tiff_levels
from cellwords.slide.window import Window

# Our TIFF reader decodes these to the same pixels as OpenSlide does, and far faster.
_DIRECT_COMPRESSIONS = (COMPRESSION.JPEG, COMPRESSION.APERIO_JP2000_RGB)


def read_tiff_family(path: Path) -> list[Scene]:
    """Scanners call their own formats .tif, and converters give plain TIFFs a scanner's suffix."""
    vendor = openslide.OpenSlide.detect_format(path)
    if vendor in (None, "generic-tiff"):
        with TiffFile(path) as file:
            if file.is_scn or file.is_philips or file.is_bif or file.is_ndpi:
                raise CellwordsError("It is a scanner's file of a kind that OpenSlide does not read.")
        return read_tiff(path)
    return read_scanner_file(path)


def read_scanner_file(path: Path) -> list[Scene]:
    file = openslide.OpenSlide(path)
    properties = dict(file.properties)
    pixel = stated_pixel(properties.get("openslide.mpp-y"), properties.get("openslide.mpp-x"))
    pixel = pixel or _tag_pixel(properties)
    origin = int(properties.get("openslide.bounds-y", 0)), int(properties.get("openslide.bounds-x", 0))
    vendor = properties["openslide.vendor"]

    def open_levels() -> list[LazyLevel]:
        if vendor == "aperio" and (levels := _aperio_levels(path, file)):
            return levels
        levels = [_level(file, index) for index in range(file.level_count)]
        if vendor != "dicom":  # OpenSlide allows for the padding of the other formats itself
            return levels
        scales = dicom.level_scales(path)
        stored = [StoredLevel(level, scales.get((level.shape[0], level.shape[1]))) for level in levels]
        return unpadded(stored)

    return [Scene(open_levels, pixel, origin=origin, stage=_stage(properties, file.dimensions, pixel))]


def _tag_pixel(properties: Mapping[str, str]) -> PixelSize | None:
    """From the resolution tags, where a converter has copied a scanner's description but not its pixel size."""
    down, across = (float(properties.get(f"tiff.{axis}Resolution", 0)) for axis in "YX")
    return stated_pixel(1 / down, 1 / across, properties.get("tiff.ResolutionUnit")) if down and across else None


def _level(file: openslide.OpenSlide, index: int) -> LazyLevel:
    factor = file.level_downsamples[index]
    width, height = file.level_dimensions[index]

    def read(window: Window) -> Array:
        corner = round(window.left * factor), round(window.top * factor)
        return to_bytes(np.asarray(file.read_region(corner, index, window.shape[::-1])), 255)

    return LazyLevel((height, width, 3), read)


def _aperio_levels(path: Path, file: openslide.OpenSlide) -> list[LazyLevel] | None:
    """None for a file with a quirk that only OpenSlide mends, such as tiles that are missing."""
    with TiffFile(path) as tiff:
        levels = tiff.series[0].levels
        pages = [level.keyframe for level in levels]
        is_plain = all(page.compression in _DIRECT_COMPRESSIONS and all(page.databytecounts) for page in pages)
        sizes = tuple((page.imagewidth, page.imagelength) for page in pages)
        is_same_pyramid = sizes == file.level_dimensions and all(level.axes == "YXS" for level in levels)
        return tiff_levels(levels) if is_plain and is_same_pyramid else None


def _stage(properties: Mapping[str, str], size: tuple[int, int], pixel: PixelSize | None) -> Stage | None:
    """Hamamatsu states how far the image's centre is from that of the glass."""
    centre = [properties.get(f"hamamatsu.{axis}OffsetFromSlideCentre") for axis in "XY"]
    if pixel is None or None in centre:
        return None
    pixel_nm = np.array(pixel[::-1]) * 1000
    x, y = np.array(centre, float) - np.array(size) / 2 * pixel_nm
    return Stage((x, y), (pixel_nm[0], pixel_nm[1]))
