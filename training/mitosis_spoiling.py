"""A view spoilt too mildly for the quality map to refuse it. A network must judge it as it does the sound view."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.stain.density import EOSIN, HAEMATOXYLIN, optical_density, transmit

# The chance of each way of spoiling a view, and the range of its severity.
BLURRED, BLUR_UM = 0.45, (0.25, 0.7)
FADED, STAIN_LEFT = 0.25, (0.42, 0.85)
HAEMATOXYLIN_FADED, HAEMATOXYLIN_LEFT = 0.4, (0.3, 0.8)
MISEXPOSED, GAINS = 0.12, (0.65, 1.25)
MOST_NOISE = 2.0  # levels

_GLASS = 243.0
_HAEMATOXYLIN_PART = np.outer(HAEMATOXYLIN, np.linalg.pinv(np.stack([HAEMATOXYLIN, EOSIN]))[:, 0])


def spoilt(view: Array, spacing: float, rng: np.random.Generator) -> Array:
    """A view at `spacing` µm that is out of focus, faded or badly exposed, or several of these."""
    chosen = np.zeros(4, bool)
    while not chosen.any():
        chosen = rng.random(4) < (BLURRED, FADED, HAEMATOXYLIN_FADED, MISEXPOSED)
    is_blurred, is_faded, lost_haematoxylin, is_misexposed = chosen
    if is_faded or lost_haematoxylin:
        stain_left = rng.uniform(*STAIN_LEFT) if is_faded else 1
        haematoxylin_left = rng.uniform(*HAEMATOXYLIN_LEFT) if lost_haematoxylin else 1
        view = _faded(view, min(haematoxylin_left, stain_left), stain_left)
    if is_blurred:
        view = cv2.GaussianBlur(view, (0, 0), rng.uniform(*BLUR_UM) / spacing)
    noise = rng.standard_normal(view.shape, np.float32) * np.float32(rng.uniform(0, MOST_NOISE))
    gain = np.float32(rng.uniform(*GAINS) if is_misexposed else 1)
    return np.clip(np.rint(gain * view + noise), 0, 255).astype(np.uint8)


def _faded(view: Array, haematoxylin_left: float, rest_left: float) -> Array:
    kept = haematoxylin_left * _HAEMATOXYLIN_PART + rest_left * (np.eye(3) - _HAEMATOXYLIN_PART)
    return transmit(cv2.transform(optical_density(view, _GLASS), kept), _GLASS)
