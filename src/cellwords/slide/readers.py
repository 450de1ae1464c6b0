"""One reader for each family of image files. None of them touches a label or macro image."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.slide.base import LazyLevel, rgb_levels
from cellwords.slide.window import Window

Opened = tuple[list[Any], tuple[float, float] | None]  # levels, and the pixel's height and width in µm

MOST_PLAIN_PIXELS = 178_000_000
_MICROMETRES = {
    "nm": 1e-3,
    "nanometer": 1e-3,
    "µm": 1.0,
    "um": 1.0,
    "micron": 1.0,
    "micrometer": 1.0,
    "mm": 1e3,
    "millimeter": 1e3,
}
_TIFF_UNITS = {2: 25_400.0, 3: 10_000.0}  # inch, centimetre


def read_plain(path: Path) -> Opened:
    """PNG, JPEG and the like. Their resolution tags are for printing, so they give no pixel size."""
    import imagecodecs
    from PIL import Image

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        with Image.open(path) as image:
            _check_plain_size(image.width * image.height)
            if image.format == "PNG":  # Pillow would cut 16 bits to 8
                return rgb_levels([imagecodecs.png_decode(path.read_bytes())]), None
            converted = image.convert("RGBA") if image.mode in ("P", "CMYK", "YCbCr") else image
            return rgb_levels([np.asarray(converted)]), None


def read_vendor_slide(path: Path) -> Opened:
    """SVS, NDPI, MRXS, DICOM and the other formats of OpenSlide."""
    import openslide

    file = openslide.OpenSlide(path)

    def level(index: int) -> LazyLevel:
        factor = file.level_downsamples[index]

        def read(window: Window) -> Array:
            corner = round(window.left * factor), round(window.top * factor)
            rgba = np.asarray(file.read_region(corner, index, window.shape[::-1]))
            return rgb_levels([rgba])[0]

        return LazyLevel((*file.level_dimensions[index][::-1], 3), read)

    stated = [file.properties.get(name) for name in (openslide.PROPERTY_NAME_MPP_Y, openslide.PROPERTY_NAME_MPP_X)]
    return [level(index) for index in range(file.level_count)], _pair(*stated)


def read_tiff(path: Path) -> Opened:
    """Plain, pyramidal and OME-TIFF."""
    import tifffile

    from cellwords.slide.tiff_tiles import tiff_levels

    with tifffile.TiffFile(path) as file:
        if file.is_svs or file.is_ndpi or file.is_philips or file.is_scn or file.is_bif:
            return read_vendor_slide(path)
        index = max(range(len(file.series)), key=lambda n: file.series[n].size)
        series, page = file.series[index], file.series[index].keyframe
        if page.photometric in (tifffile.PHOTOMETRIC.PALETTE, tifffile.PHOTOMETRIC.SEPARATED):
            return read_plain(path)[0], _tiff_pixel(file, index)
        if set(series.axes) & set("ZTI"):
            raise CellwordsError(f"A bright-field RGB image is needed, but this is a stack with axes {series.axes}.")
        _check_plain_size(int(np.prod(page.chunks[:2])))
        if page.offset and max(np.add(page.dataoffsets, page.databytecounts)) > file.filehandle.size:
            raise CellwordsError("The file is cut short.")
        if len(series.levels) == 1 and series.size < 3 * 4096**2:
            return rgb_levels([series.asarray()]), _tiff_pixel(file, index)
        return tiff_levels(path, series), _tiff_pixel(file, index)


def _tiff_pixel(file: Any, index: int) -> tuple[float, float] | None:
    if file.is_ome:
        from defusedxml import ElementTree

        pixels = ElementTree.fromstring(file.ome_metadata).findall(".//{*}Pixels")[index]
        return _pair(
            *(
                float(pixels.get(f"PhysicalSize{axis}", 0))
                * _MICROMETRES.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
                for axis in "YX"
            )
        )
    page = file.series[index].keyframe
    unit = (
        _MICROMETRES.get(file.imagej_metadata.get("unit")) if file.is_imagej else _TIFF_UNITS.get(page.resolutionunit)
    )
    across, down = page.resolution
    return _pair(unit / down, unit / across) if unit and across and down else None


def read_ome_zarr(path: Path) -> Opened:
    import zarr

    group: Any = zarr.open_group(path, mode="r")
    attributes = group.attrs.get("ome", group.attrs)
    if "bioformats2raw.layout" in attributes and "multiscales" not in attributes:
        return read_ome_zarr(path / "0")
    if "multiscales" not in attributes:
        raise CellwordsError("The folder is Zarr, but not OME-Zarr: it lists no multiscale image.")
    image = attributes["multiscales"][0]
    levels = rgb_levels([group[dataset["path"]] for dataset in image["datasets"]])
    steps = [*image["datasets"][0].get("coordinateTransformations", []), *image.get("coordinateTransformations", [])]
    sizes = {
        axis["name"]: np.prod([step["scale"][n] for step in steps if "scale" in step])
        * _MICROMETRES.get(axis.get("unit", ""), 0)
        for n, axis in enumerate(image.get("axes", []))
        if isinstance(axis, dict)
    }
    return levels, _pair(sizes.get("y"), sizes.get("x"))


def _pair(height: Any, width: Any) -> tuple[float, float] | None:
    return (float(height), float(width)) if height and width else None


def _check_plain_size(pixels: int) -> None:
    if pixels > MOST_PLAIN_PIXELS:
        raise CellwordsError(
            f"The file claims {pixels:,} pixels in one block; the limit is {MOST_PLAIN_PIXELS:,}. Save it as "
            "a tiled TIFF."
        )
