"""The rule that grades a nucleus by its DAB."""

import numpy as np

from cellwords.arrays import Array
from cellwords.ihc.settings import IhcSettings

GRADES = ("negative", "weak", "moderate", "strong")

_USUAL = 0.16, 0.4, 0.6
# The weak cut-off by the 90th percentile of a slide's brown nuclei. Where DAB is near black,
# pathologists scoring Ki-67 take a light tan for background.
_DEPTHS, HIGHEST_WEAK = (1.3, 1.7), 0.48
_FEWEST_BROWN = 10


def signal(dab: Array, haze: Array) -> Array:
    """A nucleus's DAB density, but at most twice its excess over the haze around it."""
    dab = dab.astype(np.float32)
    return np.clip(2 * (dab - haze), 0, dab)


def cut_offs(signals: Array, settings: IhcSettings, highest_weak: float = HIGHEST_WEAK) -> tuple[float, float, float]:
    """The densities from which a nucleus is weak, moderate and strong: the user's, or else the defaults."""
    weak = settings.weak
    if weak is None:
        brown = signals[signals >= _USUAL[0]]
        adapt = settings.marker not in ("er", "pr") and len(brown) >= _FEWEST_BROWN
        depth = np.quantile(brown, 0.9) if adapt else 0
        weak = round(float(np.interp(depth, _DEPTHS, (_USUAL[0], highest_weak))), 3)
        weak = min(weak, settings.moderate or weak, settings.strong or weak)
    moderate = settings.moderate or min(max(_USUAL[1], weak + 0.1), settings.strong or np.inf)
    return weak, moderate, settings.strong or max(_USUAL[2], moderate + 0.1)


def grade(signals: Array, thresholds: tuple[float, float, float]) -> Array:
    """Indices into `GRADES`."""
    return sum((signals >= np.float32(threshold)).view(np.int8) for threshold in thresholds)  # type: ignore[return-value]
