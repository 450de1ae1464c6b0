"""Faint pen and folds in H-DAB. They have the stains' own colours, so a small network tells them by their look."""

import numpy as np
from scipy.special import expit

from cellwords.arrays import Array, channel_max
from cellwords.networks.runtime import run, shipped_network
from cellwords.quality.squares import component_areas, component_means
from cellwords.slide.quality import Flaw
from cellwords.stain.density import optical_density
from cellwords.stain.matching import rebalance
from cellwords.stain.model import Stains

KINDS = Flaw.INK, Flaw.FOLD
NETWORK = "overlays.onnx"

_LIKELY, _SURE = 0.25, 0.7  # probabilities
_CLEAR = 0.025  # the density of a gap on which nothing lies
_FEWEST_SURE = 3  # squares


def overlay_chances(image: Array, lightest: Array, white: Array, stains: Stains) -> Array:
    """For each square of an image at 1 µm per pixel, the probability of each of the `KINDS`, on the last axis.

    `lightest` has each square's lightest colour.
    """
    if stains == "he" or np.count_nonzero(channel_max(optical_density(lightest, white)) > _CLEAR) < _FEWEST_SURE:
        return np.zeros((*lightest.shape[:2], len(KINDS)), np.float16)
    ((logits,),) = run(shipped_network(NETWORK), rebalance(white, 255.0)(image)[None])
    return np.moveaxis(expit(logits), 0, -1).astype(np.float16)


def find_overlays(chances: Array) -> Array:
    """A `Flaw` for each square. An area is marked if an overlay is likely in it, and sure in several squares."""
    ink, fold = np.moveaxis(chances.astype(np.float32), -1, 0)
    either = np.maximum(ink, fold)
    likely, sure = either > _LIKELY, either > _SURE
    if not sure.any():
        return np.zeros(sure.shape, np.uint8)
    marked = np.rint(component_means(sure, likely) * component_areas(likely)) >= _FEWEST_SURE
    return marked * np.where(component_means(fold - ink, marked) > 0, Flaw.FOLD, Flaw.INK)
