"""Fading of H-DAB that is too mild for the map, but that would move the share of positive nuclei."""

import numpy as np

from cellwords.arrays import Array

_FEWEST_NEGATIVES = 20
_MOST_IN_DOUBT = 0.04  # the share of nuclei that would be positive with twice their DAB
# The palest sound counterstain, by the depth of the DAB. Deep DAB shows that a pale counterstain was meant.
_DAB_DEPTHS, _PALEST_COUNTERSTAINS = (0.5, 1.5), (0.205, 0.092)


def nuclei_look_faded(haematoxylin: Array, dab: Array, cut_off: float) -> bool:
    """Whether both stains are faint, and enough nuclei lie just under the `cut_off` for that to matter.

    `haematoxylin` and `dab` are each nucleus's densities.
    """
    negative, tinged = dab < cut_off, dab > cut_off / 2
    if np.count_nonzero(negative) < _FEWEST_NEGATIVES or np.mean(negative & tinged) <= _MOST_IN_DOUBT:
        return False
    palest = np.interp(np.quantile(dab[tinged].astype(np.float32), 0.9), _DAB_DEPTHS, _PALEST_COUNTERSTAINS)
    return bool(np.median(haematoxylin[negative]) < palest)
