"""Fading of H-DAB that is too mild for the map, but that would move the share of positive nuclei."""

import numpy as np

from cellwords.arrays import Array

_FEWEST_NEGATIVES = 20
_MOST_IN_DOUBT = 0.03  # the share of nuclei that would be positive if the stains were restored
_DEEP_COUNTERSTAIN, _DEEP_DAB = 0.4, 2.0  # past which neither is restored
_MOST_LEFT = 0.5  # but they are at least doubled
# The palest sound counterstain, by the depth of the DAB. Deep DAB shows that a pale counterstain was meant.
_DAB_DEPTHS, _PALEST_COUNTERSTAINS = (0.5, 1.5), (0.205, 0.092)
_SOUND_DAB = 0.7  # a depth that vouches for the stains, where too few nuclei show the counterstain


def nuclei_look_faded(haematoxylin: Array, dab: Array, signal: Array, cut_off: float) -> bool:
    """Whether both stains are faint, and enough nuclei lie under the `cut_off` because of that.

    `haematoxylin` and `dab` are each nucleus's densities, and `signal` is the part of its DAB that is graded.
    """
    tinged = dab[dab > cut_off / 2].astype(np.float32)
    depth = np.quantile(tinged, 0.9) if len(tinged) else 0
    negatives = np.count_nonzero(dab < cut_off)
    is_vouched_for = negatives < _FEWEST_NEGATIVES and depth > _SOUND_DAB
    palest = min(_PALEST_COUNTERSTAINS) if is_vouched_for else np.interp(depth, _DAB_DEPTHS, _PALEST_COUNTERSTAINS)
    least_brown = np.argsort(dab, kind="stable")[: max(negatives, _FEWEST_NEGATIVES)]
    counterstain = float(np.median(haematoxylin[least_brown]))
    if counterstain >= palest:
        return False
    stain_left = min(max(counterstain / _DEEP_COUNTERSTAIN, depth / _DEEP_DAB), _MOST_LEFT)
    return bool(np.mean((signal > stain_left * cut_off) & (signal < cut_off)) > _MOST_IN_DOUBT)
