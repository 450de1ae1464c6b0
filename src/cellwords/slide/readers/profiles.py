"""Embedded colour profiles.

A photo editor or a camera may encode a picture in another RGB space, such as Adobe RGB. Taken as sRGB, its DAB
densities are 5% to 24% off, so it is converted. A scanner's profile describes its own camera, and is left alone:
the models learnt from scanners' own values, and QuPath measures those too.
"""

import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageCms

from cellwords.arrays import Array
from cellwords.slide.base import LazyLevel, Level

_RGB_SPACE_CLASSES = ("mntr", "spac")
_SAME_AS_SRGB = 2  # levels; the many sRGB profiles differ by rounding


def srgb_converter(embedded: bytes | None) -> Callable[[Array], Array] | None:
    """What turns 8-bit pixels with this profile into sRGB; None if they are to be used as they are."""
    if not embedded:
        return None
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(embedded))
        if not _is_rgb_space(profile.profile):
            return None
        intent = ImageCms.Intent.RELATIVE_COLORIMETRIC
        transform = ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), "RGB", "RGB", intent)
    except OSError, ImageCms.PyCMSError:  # viewers ignore a damaged profile too
        return None

    def convert(pixels: Array) -> Array:
        return np.array(transform.apply(Image.fromarray(pixels)))

    colours = (np.indices((6, 6, 6)).reshape(3, 1, -1).T * 40 + 40).astype(np.uint8)
    return convert if np.abs(convert(colours).astype(int) - colours).max() > _SAME_AS_SRGB else None


def converted(level: Level, convert: Callable[[Array], Array]) -> Level:
    if isinstance(level, LazyLevel):
        return LazyLevel(level.shape, lambda window: convert(level.read(window)))
    return convert(level)


def _is_rgb_space(profile: ImageCms.core.CmsProfile) -> bool:
    """Three primaries and a tone curve, where a scanner's has a table of measured colours."""
    has_table = any(uses[0] for uses in (profile.clut or {}).values())
    is_rgb = profile.xcolor_space.strip() == "RGB" and profile.device_class in _RGB_SPACE_CLASSES
    return is_rgb and profile.is_matrix_shaper and not has_table
