"""Saving an image or a slide so that other programs see its pixel size and its levels."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import imagecodecs
import numpy as np
import tifffile
from isal import isal_zlib

from cellwords import suffixes
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike, replacing
from cellwords.formats.writing import write_png
from cellwords.progress import Progress, silent
from cellwords.slide.base import Level, Slide, downsampling, pyramid
from cellwords.slide.window import Window, tiles
from cellwords.slide.workers import Workers

Compression = Literal["lossless", "jpeg"]

_LARGEST_FIELD = 8192**2
_TILE = 1024
_JPEG_QUALITY = 90


def suffix_for(source: Slide) -> str:
    """What a copy of an image is saved as: a slide, a field with its pixel size, or a plain picture."""
    name = source.path.name.lower() if source.path else ""
    by_name = name.endswith((*suffixes.VENDOR, *suffixes.ZARR, ".qptiff")) or ".ome." in name
    is_large = len(source.levels) > 1 or math.prod(source.shape) > _LARGEST_FIELD
    if by_name or (is_large and not name.endswith(suffixes.PLAIN)):
        return ".ome.tif"
    return ".png" if source.pixel_size is None else ".tif"


def save_image(
    slide: Slide,
    path: PathLike,
    workers: Workers = Workers(),
    progress: Progress = silent,
    compression: Compression = "lossless",
) -> None:
    """Save a slide or a field, whole or not at all.

    Parameters
    ----------
    slide : Slide
        Such as one that a normaliser returned. For an array, pass `Slide([array], pixel_size)`.
    path : str or Path
        A name that ends in .ome.tif gives a pyramid, and .tif a plain image. Both keep the pixel size; .png does not.
    workers : Workers, optional
        Who computes the tiles. The default is a thread for each core.
    progress : callable, optional
        Called with (stage, done, total).
    compression : {"lossless", "jpeg"}, default "lossless"
        Of a pyramid's tiles. JPEG is smaller and quicker, and changes the colours slightly.
    """
    path = Path(path)
    if path.suffix.lower() not in (".tif", ".tiff", ".png"):
        raise CellwordsError(f"{path.name} must end in .ome.tif, .tif or .png.")
    if compression not in ("lossless", "jpeg"):
        raise CellwordsError(f"The compression must be lossless or jpeg, not {compression}.")
    if path.suffix.lower() == ".png":
        write_png(path, _whole(slide.levels[0], workers, progress))
        return
    with replacing(path) as scratch:
        if path.stem.lower().endswith(".ome") or math.prod(slide.shape) > _LARGEST_FIELD:
            write_ome_tiff(scratch, slide, workers, progress, compression)
        else:
            _write_field(scratch, _whole(slide.levels[0], workers, progress), slide.pixel_size)


def write_ome_tiff(
    path: Path,
    slide: Slide,
    workers: Workers = Workers(),
    progress: Progress = silent,
    compression: Compression = "lossless",
) -> None:
    """Write each level in tiles, which the workers compute and compress."""
    levels = pyramid(slide)
    with tifffile.TiffWriter(path, bigtiff=True, ome=False) as file:
        for number, level in enumerate(levels):
            stage = f"Writing level {number + 1} of {len(levels)}"
            factor = downsampling(slide.shape, level.shape)
            file.write(
                _encoded_tiles(level, compression, workers, stage, progress),
                shape=level.shape,
                dtype=np.uint8,
                tile=(_TILE, _TILE),
                photometric="rgb",
                compression="jpeg" if compression == "jpeg" else "zlib",
                predictor=compression != "jpeg",
                description=None if number else _ome_xml(slide),
                subifds=None if number else len(levels) - 1,
                subfiletype=int(number > 0),
                metadata=None,
                resolution=_resolution(slide.pixel_size and slide.pixel_size * factor),
                resolutionunit="CENTIMETER" if slide.pixel_size else None,
            )
    _chain_levels(path)


def _chain_levels(path: Path) -> None:
    """Let the first page lead on to the smaller levels.

    OME-TIFF keeps them as sub-directories of that page, and OpenSlide looks only along the chain of pages.
    The two can share them.
    """
    with tifffile.TiffFile(path) as file:
        page, layout = file.pages.first, file.tiff
        if not page.subifds:
            return
        link = page.offset + layout.tagnosize + len(page.tags) * layout.tagsize
        second_level = np.array(page.subifds[0], f"{file.byteorder}u8").tobytes()
    with path.open("r+b") as raw:
        raw.seek(link)
        raw.write(second_level)


def _ome_xml(slide: Slide) -> bytes:
    sizes = {"PhysicalSizeX": slide.pixel_size, "PhysicalSizeY": slide.pixel_size} if slide.pixel_size else {}
    xml = tifffile.OmeXml()
    xml.addimage(np.uint8, (*slide.shape, 3), (1, 1, 1, *slide.shape, 3), axes="YXS", **sizes)
    return xml.tostring(declaration=True).encode()


def _resolution(pixel_size: float | None) -> tuple[float, float] | None:
    """Pixels to the centimetre."""
    return (1e4 / pixel_size, 1e4 / pixel_size) if pixel_size else None


def _encoded_tiles(
    level: Level, compression: Compression, workers: Workers, stage: str, progress: Progress
) -> Iterator[bytes]:
    def encode(window: Window) -> bytes:
        tile = np.ascontiguousarray(level[window.slices])
        if window.shape != (_TILE, _TILE):  # repeating the edge keeps JPEG from darkening it
            tile = np.pad(tile, ((0, _TILE - window.shape[0]), (0, _TILE - window.shape[1]), (0, 0)), mode="edge")
        if compression == "jpeg":
            return bytes(imagecodecs.jpeg8_encode(tile, level=_JPEG_QUALITY, subsampling=(2, 2)))
        return _deflate(tile)

    return workers.map(encode, tiles(level.shape, _TILE), stage, progress)


def _deflate(tile: Array) -> bytes:
    """TIFF's horizontal predictor, and then zlib's format, which Intel's library writes twice as fast."""
    differences = np.empty_like(tile)
    differences[:, 0] = tile[:, 0]
    np.subtract(tile[:, 1:], tile[:, :-1], out=differences[:, 1:])
    return isal_zlib.compress(differences.data, level=1)


def _whole(level: Level, workers: Workers, progress: Progress) -> Array:
    pixels = np.empty(level.shape, np.uint8)
    windows = tiles(level.shape, _TILE)
    parts = workers.map(lambda window: level[window.slices], windows, "Writing", progress)
    for window, part in zip(windows, parts, strict=True):
        pixels[window.slices] = part
    return pixels


def _write_field(path: Path, pixels: Array, pixel_size: float | None) -> None:
    tifffile.imwrite(
        path,
        pixels,
        photometric="rgb",
        compression="zlib",
        compressionargs={"level": 1},
        predictor=True,
        metadata=None,
        resolution=_resolution(pixel_size),
        resolutionunit="CENTIMETER" if pixel_size else None,
    )
