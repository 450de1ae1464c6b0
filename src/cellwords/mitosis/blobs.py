"""Dark blobs of chromatin, in a slide whose nuclei have been brought to a standard colour."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.networks.peaks import find_peaks
from cellwords.slide.window import Window
from cellwords.stain.artefacts import is_ink
from cellwords.stain.density import density_table, optical_density

SPACING = 0.32  # µm per pixel of the grid that blobs and crops are taken from
CROP = 64
MARGIN = 64  # even, so that every tile is halved on the same lattice
BLOBS_PER_MM2 = 1450
FAINTEST = 0.02  # contrast in red density below which a blob is noise

_CORE_UM, _SURROUND_UM, _APART_UM = 1.8, 3.5, 4.5
_FIXED_POINT = 16384
_NUCLEUS = np.array([0.45, 0.85, 0.50])  # the density that a slide's nuclei are brought to


def colour_table(pixels: Array, white: Array) -> Array:
    """Levels, shape (256, 3), that make glass white and give a slide's nuclei a standard colour."""
    density = optical_density(pixels, white)
    density = density[(density[:, 1] > 0.1) & (density.min(axis=1) < 1.6) & ~is_ink(density, "he")]
    gain = np.ones(3)
    if len(density) > 0.02 * len(pixels):
        low, high = np.quantile(density[:, 0], (0.85, 0.98))
        nuclei = density[(density[:, 0] >= low) & (density[:, 0] <= high)].mean(axis=0)
        gain = np.clip(_NUCLEUS / np.maximum(nuclei, 1e-3), 0.5, 2.0)
    return np.rint(255 * 10 ** -np.maximum(density_table(white) * gain, 0)).astype(np.uint8)


def find_blobs(image: Array, inside: Window, floor: float) -> tuple[Array, Array]:
    """Positions and contrasts of the peaks of a difference of Gaussians on red density."""
    table = np.rint(_FIXED_POINT * np.minimum(density_table()[:, 0], 1.3)).astype(np.uint16)
    rows, columns = (side // 2 for side in image.shape[:2])
    red = cv2.LUT(cv2.extractChannel(image[: 2 * rows, : 2 * columns], 0), table)
    # OpenCV filters 16-bit integers exactly, so a tile's result does not depend on its size.
    half = cv2.resize(red, (columns, rows), interpolation=cv2.INTER_LINEAR_EXACT)
    core, surround = (_blur(half, size / (2 * SPACING)) for size in (_CORE_UM, _SURROUND_UM))
    contrast = cv2.subtract(core, surround, dtype=cv2.CV_32F) / np.float32(_FIXED_POINT)
    peaks = find_peaks(
        contrast, floor, round(_APART_UM / (2 * SPACING)), Window(*(edge // 2 for edge in inside)).slices
    )
    return 2 * peaks + 1, contrast[peaks[:, 0], peaks[:, 1]]


def _blur(image: Array, sigma: float) -> Array:
    side = 2 * int(2.5 * sigma) + 1
    return cv2.GaussianBlur(image, (side, side), sigma)
