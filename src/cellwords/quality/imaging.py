"""Tissue that is shown too poorly to be read: out of focus, overexposed or faded."""

import numpy as np

from cellwords.arrays import Array
from cellwords.quality.marks import FLAT
from cellwords.quality.measures import Measures
from cellwords.quality.squares import grown, local_mean
from cellwords.slide.quality import Flaw
from cellwords.stain.density import optical_density
from cellwords.stain.model import Stains

# Fine detail over the nuclei's contrast. It is 0.5 to 0.9 in a sharp scan, and 0.3 under a blur of 1 µm.
# A mitosis is known by its fine detail, but a brown nucleus can be counted without.
_LEAST_SHARPNESS = {"he": 0.42, "hdab": 0.255}
# A microscope's camera is as soft as that, but it keeps the grain which a scan out of focus loses.
_LEAST_GRAIN = 0.41  # grain over fine detail
_FOCUS_SIDE = 7  # squares over which focus is judged

_PALEST_NUCLEUS = {"he": 0.18, "hdab": 0.11}  # density in red light
_FEWEST_NUCLEI = 0.02  # the share of squares that show one, where the stain has not faded
_MOST_CLIPPED = {"he": 0.5, "hdab": 0.2}  # the share of pure white between the nuclei
_DEEP_COUNTERSTAIN = 0.28  # density in red light
_CELLULAR = 0.3  # the share of squares that show a nucleus, in other tissue than fat
_STAIN_SIDE = 25  # squares over which fading and exposure are judged


def find_poor_imaging(measures: Measures, tissue: Array, white: Array, stains: Stains) -> Array:
    """A `Flaw` for each square, judged from the squares of `tissue`. The rim of the tissue is marked with it."""
    darkest = optical_density(measures.darkest, white)
    nuclei = local_mean(darkest[..., 0] > _PALEST_NUCLEUS[stains], tissue, _STAIN_SIDE)
    clipped = local_mean(measures.clipped, tissue * measures.contrast**2, _STAIN_SIDE)
    overexposed = clipped > _MOST_CLIPPED[stains]
    if overexposed.any():  # many scanners clip the glass, which does no harm while the counterstain stays deep
        is_blue = tissue & (darkest[..., 0] > np.maximum(1.1 * darkest[..., 2], 0.05))
        overexposed &= local_mean(darkest[..., 0] > _DEEP_COUNTERSTAIN, is_blue, _STAIN_SIDE) < 0.3
    faded = nuclei < _FEWEST_NUCLEI

    flaws = np.zeros(tissue.shape, np.uint8)
    flaws[faded] = Flaw.FADING
    flaws[overexposed & (nuclei > _CELLULAR)] = Flaw.CLIPPING
    flaws[_is_blurred(measures, tissue, stains)] = Flaw.BLUR
    return flaws * grown(tissue)


def _is_blurred(measures: Measures, tissue: Array, stains: Stains) -> Array:
    detail = local_mean(measures.detail**2, tissue, _FOCUS_SIDE)
    contrast = local_mean(measures.contrast**2, tissue, _FOCUS_SIDE)
    grain = local_mean(measures.grain**2, tissue, _FOCUS_SIDE)
    is_soft = (detail < _LEAST_SHARPNESS[stains] ** 2 * contrast) | (grain < _LEAST_GRAIN**2 * detail)
    return is_soft & (contrast > FLAT**2)
