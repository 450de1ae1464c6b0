"""Tissue that is shown too poorly to be read: out of focus, overexposed or faded."""

import numpy as np

from cellwords.arrays import Array
from cellwords.quality.marks import FLAT
from cellwords.quality.measures import Measures
from cellwords.quality.squares import component_means, grown, local_mean
from cellwords.slide.quality import Flaw
from cellwords.stain.density import optical_density
from cellwords.stain.model import Stains

# Fine detail over the nuclei's contrast. It is 0.5 to 0.9 in a sharp scan, and 0.3 under a blur of 1 µm.
# A mitosis is known by its fine detail, but a brown nucleus can be counted without.
_LEAST_SHARPNESS = {"he": 0.42, "hdab": 0.255}
# A microscope's camera can be as soft as that, but it keeps the grain which a scan out of focus loses.
_LEAST_GRAIN = {"he": 0.53, "hdab": 0.41}  # grain over fine detail, which is 0.65 to 0.75 in a sharp scan
_FOCUS_SIDE = 7  # squares over which focus is judged

_PALEST_NUCLEUS = {"he": 0.18, "hdab": 0.11}  # density in red light
_FEWEST_NUCLEI = {"he": 0.06, "hdab": 0.02}  # the share of squares that show one, in cellular tissue
_FEWEST_IN_STROMA = 0.006  # the same, in dense collagen
_MOST_CLIPPED = 0.14  # the share of clipped pixels
_DEEP_COUNTERSTAIN = 0.28  # density in red light
_CELLULAR = {"he": 0.1, "hdab": 0.3}  # the share of squares that show a nucleus, in other tissue than fat
_STAIN_SIDE = 25  # squares over which fading and exposure are judged


def find_poor_imaging(measures: Measures, tissue: Array, white: Array, stains: Stains) -> Array:
    """A `Flaw` for each square, judged from the squares of `tissue`. The rim of the tissue is marked with it."""
    darkest = optical_density(measures.darkest, white)
    nuclei = local_mean(darkest[..., 0] > _PALEST_NUCLEUS[stains], tissue, _STAIN_SIDE)
    flaws = np.zeros(tissue.shape, np.uint8)
    flaws[_is_faded(measures, tissue, darkest, nuclei, white, stains)] = Flaw.FADING
    flaws[_is_overexposed(measures, tissue, darkest, stains) & (nuclei > _CELLULAR[stains])] = Flaw.CLIPPING
    flaws[_is_blurred(measures, tissue, stains)] = Flaw.BLUR
    return flaws * grown(tissue)


def _is_faded(measures: Measures, tissue: Array, darkest: Array, nuclei: Array, white: Array, stains: Stains) -> Array:
    """Faded tissue and stroma both have few well stained `nuclei`. But faded tissue is still full of pale ones."""
    has_few = nuclei < _FEWEST_NUCLEI[stains]
    if not (has_few & tissue).any():
        return nuclei < _FEWEST_IN_STROMA
    ground = local_mean(optical_density(measures.mean, white)[..., 0], tissue, _STAIN_SIDE)
    pale_nuclei = local_mean(darkest[..., 0] > 2.5 * ground + 0.01, tissue, _STAIN_SIDE)
    return (nuclei < _FEWEST_IN_STROMA) | (has_few & (pale_nuclei > 0.47))


def _is_blurred(measures: Measures, tissue: Array, stains: Stains) -> Array:
    grain, detail, contrast = (
        np.sqrt(abs(local_mean(values**2, tissue, _FOCUS_SIDE)))
        for values in (measures.grain, measures.detail, measures.contrast)
    )

    def is_soft(slack: float) -> Array:
        lacks_detail = detail < slack * _LEAST_SHARPNESS[stains] * contrast
        return (lacks_detail | (grain < slack * _LEAST_GRAIN[stains] * detail)) & (contrast > FLAT)

    return _with_doubtful(is_soft(1.0), is_soft(1.1))


def _is_overexposed(measures: Measures, tissue: Array, darkest: Array, stains: Stains) -> Array:
    """Many scanners clip the glass, which does no harm while the counterstain stays deep."""
    weights = tissue if stains == "he" else tissue * measures.contrast**2  # white counts only between nuclei
    clipped = local_mean(measures.clipped, weights, _STAIN_SIDE)
    overexposed = _with_doubtful(clipped > _MOST_CLIPPED, clipped > 0.7 * _MOST_CLIPPED)
    if not overexposed.any():
        return overexposed
    red, blue = darkest[..., 0], darkest[..., 2]
    is_counterstain = tissue if stains == "he" else tissue & (red > np.maximum(1.1 * blue, 0.05)) & (blue < 0.7)
    return overexposed & (local_mean(red > _DEEP_COUNTERSTAIN, is_counterstain, _STAIN_SIDE) < 0.3)


def _with_doubtful(sure: Array, doubtful: Array) -> Array:
    """Add each doubtful area that is surely spoilt in part.

    Near a threshold, the squares that cross it hold one kind of cell. Leaving out only those would bias a score.
    """
    return sure | (component_means(sure, doubtful) > 0.15) if sure.any() else sure
