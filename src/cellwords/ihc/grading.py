"""The rule that grades a nucleus by its DAB. Nothing in it depends on any other nucleus."""

import numpy as np

from cellwords.arrays import Array

GRADES = ("negative", "weak", "moderate", "strong")


def signal(dab: Array, haze: Array, centre: Array) -> Array:
    """The density that is graded. It is at most twice that at the `centre`, so a ring of brown cytoplasm has none."""
    return np.minimum(over_haze(dab, haze), 2 * centre)


def over_haze(dab: Array, haze: Array) -> Array:
    """A nucleus's DAB density, but at most twice its excess over the haze around it."""
    dab = dab.astype(np.float32)
    return np.clip(2 * (dab - haze), 0, dab)


def grade(signals: Array, cut_offs: tuple[float, float, float]) -> Array:
    """Indices into `GRADES`: the number of cut-offs that each signal reaches."""
    grades = np.zeros(len(signals), np.int8)
    for cut_off in cut_offs:
        grades += signals >= np.float32(cut_off)
    return grades
