"""What the nuclei themselves say is wrong with a slide."""

from collections.abc import Mapping

import numpy as np

from cellwords.arrays import Array
from cellwords.ihc import grading
from cellwords.ihc.intervals import wilson
from cellwords.ihc.settings import WEAK_FROM
from cellwords.quality.fading import nuclei_look_faded
from cellwords.slide.quality import Cause

Columns = Mapping[str, Array]

_BROWN = WEAK_FROM["any brown"]  # not the user's cut-off, so that the verdict stays when they move it
_FEWEST_NUCLEI = 30

_HOLLOW = 0.6  # a nucleus whose middle has under this share of its DAB is not stained itself
_MOST_HOLLOW, _MOST_BESIDE_DARKER = 0.08, 0.35  # of the brown nuclei
_DOUBTFUL = 0.5  # the network's confidence. Brown strands of cytoplasm get less than nuclei do.
_MOST_DOUBTFUL, _MOST_BESIDE_DARKER_IF_DOUBTFUL = 0.3, 0.2
_FEWEST_BROWN = 0.01  # of the nuclei: fewer cannot make a case positive

_SMALLEST_UM2 = 16.0  # for the median nucleus: even lymphocytes are larger
_LARGEST_UM2 = 110.0  # for the largest tenth, if the network is also unsure
_UNSURE, _LOST = 0.58, 0.47  # the network's median confidence


def causes(columns: Columns) -> list[Cause]:
    """Reasons to withhold the scores, from the measurements of all of the nuclei."""
    is_wrong_size = len(columns["area"]) >= _FEWEST_NUCLEI and _sizes_are_implausible(columns)
    return staining_causes(columns) + [Cause.WRONG_PIXEL_SIZE] * is_wrong_size


def staining_causes(columns: Columns) -> list[Cause]:
    """The reasons that may hold for one region or core, though the rest of the slide is sound."""
    if len(columns["area"]) < _FEWEST_NUCLEI:
        return []
    signal = grading.signal(columns["dab"], columns["haze"], columns["centre"])
    found = {
        Cause.NOT_NUCLEAR: _brown_is_not_nuclear(columns),
        Cause.FADED: nuclei_look_faded(columns["haematoxylin"], columns["dab"], signal, _BROWN),
    }
    return [cause for cause, is_seen in found.items() if is_seen]


def _brown_is_not_nuclear(columns: Columns) -> bool:
    """Cytoplasm and pigment leave many a brown nucleus blue at its middle, or paler than what lies beside it."""
    is_brown = grading.over_haze(columns["dab"], columns["haze"]) >= _BROWN
    if is_brown.mean() < _FEWEST_BROWN:
        return False
    dab, centre, stray, confidence = (columns[name][is_brown] for name in ("dab", "centre", "stray", "confidence"))
    is_doubtful = _least_share(confidence < _DOUBTFUL) > _MOST_DOUBTFUL
    most_beside_darker = _MOST_BESIDE_DARKER_IF_DOUBTFUL if is_doubtful else _MOST_BESIDE_DARKER
    return _least_share(centre < _HOLLOW * dab) > _MOST_HOLLOW or _least_share(stray > dab) > most_beside_darker


def _least_share(is_so: Array) -> float:
    """The low end of a share's interval, so that chance among a few nuclei withholds nothing."""
    return wilson(int(np.count_nonzero(is_so)), len(is_so))[0]


def _sizes_are_implausible(columns: Columns) -> bool:
    """The network breaks up a nucleus that is far too large, so its confidence tells as much as the areas do."""
    median, large = np.quantile(columns["area"].astype(np.float32), (0.5, 0.9))
    confidence = np.median(columns["confidence"].astype(np.float32))
    return bool(median < _SMALLEST_UM2 or (large > _LARGEST_UM2 and confidence < _UNSURE) or confidence < _LOST)
