"""Staining a crop of IHC anew, as another marker or another laboratory would."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.stain.density import DAB, HAEMATOXYLIN, transmit, unit

OVEREXPOSED, MOST_LOST_DENSITY = 0.15, 0.12
_STAINS = np.stack([HAEMATOXYLIN, DAB, unit(np.cross(HAEMATOXYLIN, DAB))]).astype(np.float32)
_UNMIX = np.linalg.inv(_STAINS)


def restained(density: Array, masks: Array, change_dab: bool, rng: np.random.Generator) -> Array:
    """Take DAB away and add it, whatever the nuclei's types. Then vary the stains' hues and amounts."""
    amounts = density @ _UNMIX
    if change_dab:
        amounts = _with_other_dab(amounts, masks, rng)
    if rng.random() < 0.05:
        amounts[..., 1] += rng.uniform(0.1, 0.7) * _cytoplasm(masks, rng)
    stains = _STAINS
    if rng.random() < 0.6:
        strengths = np.exp(rng.uniform((-0.4, -0.6, -0.7), (0.45, 0.3, 0.3)))
        stains = (strengths[:, None] * unit(_STAINS + rng.normal(0, 0.06, (3, 3)))).astype(np.float32)
    density = amounts @ stains + rng.normal(0.005, 0.012, 3).astype(np.float32)
    density += rng.standard_normal(density.shape, np.float32) * np.float32(rng.uniform(0, 0.006))
    if rng.random() < OVEREXPOSED:
        density -= np.float32(rng.uniform(0, MOST_LOST_DENSITY))
    return transmit(np.maximum(density, 0), 255.0)


def _with_other_dab(amounts: Array, masks: Array, rng: np.random.Generator) -> Array:
    amounts[..., 2] *= rng.integers(2)  # what is neither stain
    change = rng.choice(["none", "moved", "more", "everywhere"], p=(0.38, 0.12, 0.27, 0.23))
    if change in ("none", "moved"):
        amounts = _without_dab(amounts, rng)
    if change in ("moved", "more"):
        amounts = _with_brown_nuclei(amounts, masks, rng)
    if change == "everywhere":
        counterstain = amounts[..., 0] - rng.uniform(0, 1.5) * np.median(amounts[..., 0])
        amounts[..., 1] += rng.uniform(0.5, 2) * np.maximum(counterstain, 0)
        amounts[..., 0] *= min(rng.uniform(0.2, 1.4), 1)
    return amounts


def _without_dab(amounts: Array, rng: np.random.Generator) -> Array:
    """Brown turns blue. Either in proportion, or no deeper than a counterstain gets."""
    haematoxylin, dab = amounts[..., 0], np.maximum(amounts[..., 1], 0)
    if rng.random() < 0.5:
        haematoxylin = haematoxylin + rng.uniform(0.15, 0.8) * dab
    else:
        deepest = rng.uniform(0.5, 1.1)
        haematoxylin = deepest * np.tanh((haematoxylin + rng.uniform(0.3, 0.6) * dab) / deepest)
    return np.dstack([haematoxylin, amounts[..., 1] - dab, amounts[..., 2] * np.exp(-2 * dab)])


def _with_brown_nuclei(amounts: Array, masks: Array, rng: np.random.Generator) -> Array:
    """DAB on a random share of the nuclei, with the texture of their chromatin."""
    count = int(masks.max()) + 1
    is_chosen = rng.random(count) < rng.uniform(0.2, 1.4)
    is_chosen[0] = False
    chromatin = np.clip(amounts[..., 0] + amounts[..., 1], 0.02, None)
    mean = np.bincount(masks.ravel(), chromatin.ravel()) / np.maximum(np.bincount(masks.ravel()), 1)
    depth = is_chosen * np.exp(rng.uniform(-1.2, 0.6) + rng.normal(0, 0.25, count))
    texture = np.minimum(chromatin / np.maximum(mean, 0.02)[masks], 1.6) ** rng.uniform(0.2, 1)
    dab = cv2.GaussianBlur((depth[masks] * texture).astype(np.float32), (0, 0), rng.uniform(0.5, 0.9))
    amounts[..., 0] *= np.exp(-rng.uniform(0, 1) * dab)
    amounts[..., 1] += dab
    return amounts


def _cytoplasm(masks: Array, rng: np.random.Generator) -> Array:
    width = 2 * int(rng.integers(3, 8)) + 1
    cells = cv2.dilate(masks, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width)))
    return cv2.GaussianBlur(((cells > 0) & (masks == 0)).astype(np.float32), (0, 0), 0.9)
