"""PNG, JPEG and the like. Their resolution tags are for printing, so they give no pixel size."""

import warnings
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, UnidentifiedImageError

from cellwords.errors import CellwordsError
from cellwords.images import NEEDED, full_scale, to_bytes
from cellwords.slide.readers.refusals import CONVERT_WITH_QUPATH
from cellwords.slide.readers.scenes import Scene

MOST_PLAIN_PIXELS = 178_000_000

_CONVERTED_MODES = ("P", "PA", "CMYK", "YCbCr", "RGBX")


def read_plain(path: Path) -> list[Scene]:
    with _opened(path) as image:
        check_block_size(image.width * image.height)
        _check_is_one_colour_picture(image)
        if image.format == "PNG":  # Pillow would cut 16 bits to 8
            values = imagecodecs.png_decode(path.read_bytes())
        else:
            values = np.asarray(image.convert("RGBA") if image.mode in _CONVERTED_MODES else image)
    pixels = np.ascontiguousarray(to_bytes(values, full_scale(values.dtype, [values])))
    return [Scene(lambda: [pixels], colour_profile=image.info.get("icc_profile"))]


def _opened(path: Path) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(path)
    except UnidentifiedImageError:
        raise CellwordsError(f"It is damaged, or its format is unknown. {CONVERT_WITH_QUPATH}") from None


def check_block_size(pixels: int) -> None:
    if pixels > MOST_PLAIN_PIXELS:
        raise CellwordsError(
            f"The file claims {pixels:,} pixels in one block; the limit is {MOST_PLAIN_PIXELS:,}. "
            "Save it as a tiled TIFF."
        )


def _check_is_one_colour_picture(image: Image.Image) -> None:
    if image.mode not in ("RGB", "RGBA", *_CONVERTED_MODES):
        found = "greyscale" if len(image.getbands()) < 3 else f"in the colour model {image.mode}"
        raise CellwordsError(f"{NEEDED}, but this is {found}.")
    is_camera_jpeg = image.format == "MPO"  # its further frames are previews
    if getattr(image, "n_frames", 1) > 1 and not is_camera_jpeg:
        raise CellwordsError(f"{NEEDED}, but this is a stack of frames.")
