"""Uneven light, such as a microscope's vignetting. Grey would be measured as DAB, so it is divided out."""

import cv2
import numpy as np

from cellwords.arrays import Array, channel_max, channel_min
from cellwords.quality.pieces import Pieces
from cellwords.quality.squares import component_areas
from cellwords.stain.density import optical_density

DEEPEST_SHADOW = 0.3  # a density; the map marks anything deeper
_FAINTEST = 0.03
_GREY = 0.7  # the weakest channel over the strongest
_FEWEST_SQUARES = 9


def find_shadows(lightest: Array, pieces: Pieces) -> Array:
    """For each square, how much grey lies even on its `lightest` spot, against its piece's glass."""
    veil = optical_density(lightest) - np.log10(255 / pieces.whites).astype(np.float32)[pieces.labels]
    grey = channel_min(veil)
    is_shadow = (grey > _FAINTEST) & (grey < DEEPEST_SHADOW) & (grey > _GREY * channel_max(veil))
    shadows = grey * (component_areas(is_shadow) >= _FEWEST_SQUARES)
    # A square that is full of nuclei shows no gap, and takes its neighbours' shadow.
    return cv2.morphologyEx(shadows, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)).astype(np.float16)


def lightened(image: Array, shadows: Array) -> Array:
    """An image without the `shadows`, which hold a density for each of its pixels."""
    gains = np.exp(shadows.astype(np.float32) * np.float32(np.log(10)))
    return cv2.multiply(image, cv2.merge([gains] * 3), dtype=cv2.CV_8U)
