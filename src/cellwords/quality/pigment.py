"""Pigment and dirt: dark specks of a colour that neither stain has."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.stain.density import optical_density
from cellwords.stain.model import Stains

_DARK = 0.55  # the density in blue light from which a pixel may be pigment
_BROWN_SPOT, _BROWNER_THAN = 0.6, 1.25  # a density in blue light, and its ratio to that in red
_RIM = np.ones((5, 5), np.uint8)
_MOST_BROWN = 0.03  # the share of a speck and its rim that may be brown
_MOST_TINT = 0.1  # the difference between a speck's channels, over its density


def find_pigment(image: Array, white: Array, stains: Stains) -> Array:
    """A mask of the pigment in an image of about 1 µm per pixel."""
    dark = cv2.extractChannel(image, 2) < white[2] * 10**-_DARK
    if not dark.any():
        return dark
    if stains == "he":
        places = np.flatnonzero(dark)
        dark.reshape(-1)[places] = is_pigment_coloured(
            optical_density(image.reshape(-1, 3).take(places, axis=0), white)
        )
        return dark
    return _grey_specks(image, dark, white)


def is_pigment_coloured(density: Array) -> Array:
    """Dark brown or black. Even dark chromatin absorbs far more green than blue, and blood absorbs little red."""
    red, green, blue = density.T
    is_grey = (blue > 0.8 * green) & (red > 0.55 * green)  # carbon or melanin
    is_golden = (blue > 0.95 * green) & (red > 0.38 * green)  # haemosiderin
    is_black_on_eosin = (blue > 0.72 * green) & (blue > 0.95) & (blue > 0.98 * red) & (red > 0.55 * green)
    return (blue > _DARK) & (is_grey | is_golden | is_black_on_eosin)


def is_dark_brown(colours: Array, white: Array) -> Array:
    """Which 8-bit colours may be brown pigment in H-DAB, or else DAB."""
    density = optical_density(colours, white)
    red, blue = density[..., 0], density[..., 2]
    return (blue > _BROWN_SPOT) & (blue > _BROWNER_THAN * red)


def _grey_specks(image: Array, dark: Array, white: Array) -> Array:
    """Dense DAB is as black as carbon, so a speck is judged with its rim, some of which is brown round DAB."""
    grown = cv2.dilate(dark.view(np.uint8), _RIM)
    count, specks = cv2.connectedComponents(grown)
    near = np.flatnonzero(grown.view(bool))
    speck, in_core = specks.take(near), dark.take(near)
    red, green, blue = np.minimum(optical_density(image.reshape(-1, 3).take(near, axis=0), white), 1.5).T

    def total(values: Array | None) -> Array:
        return np.bincount(speck, values, count)

    is_brown = (blue > 1.15 * red + 0.06) & (blue > green)
    tint = np.maximum(abs(blue - red), abs(green - red))
    is_grey = (total(is_brown) < _MOST_BROWN * total(None)) & (
        total(tint * in_core) < _MOST_TINT * total(blue * in_core)
    )
    dark.reshape(-1)[near] &= is_grey[speck]
    return dark
