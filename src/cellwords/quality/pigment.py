"""Pigment and dirt: dark specks of a colour that neither stain has."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.stain.density import optical_density
from cellwords.stain.model import Stains

_DARK = 0.55  # the density in blue light from which a pixel may be pigment
_RIM = np.ones((5, 5), np.uint8)
_GREY_RIM = -0.08, 0.04  # blue density less red, round a speck: DAB gives more, and haematoxylin less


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
    return (blue > _DARK) & (blue > 0.8 * green) & (red > 0.55 * green)


def _grey_specks(image: Array, dark: Array, white: Array) -> Array:
    """Dense DAB is as black as carbon, so a speck is judged by its rim, which is brown round DAB."""
    grown = cv2.dilate(dark.view(np.uint8), _RIM)
    count, specks = cv2.connectedComponents(grown)
    near = grown > 0
    speck = specks[near]
    red, green, blue = np.minimum(optical_density(image[near], white), 1.5).T
    in_core = dark[near]

    def mean(values: Array, weights: Array) -> Array:
        return np.bincount(speck, values * weights, count) / np.maximum(np.bincount(speck, weights, count), 1e-6)

    rim_warmth = mean(blue - red, ~in_core * green)
    core_hue = mean(np.maximum(abs(blue - red), abs(green - red)) / np.maximum(blue, _DARK), in_core)
    is_grey = (rim_warmth > _GREY_RIM[0]) & (rim_warmth < _GREY_RIM[1]) & (core_hue < 0.12)
    return dark & is_grey[specks]
