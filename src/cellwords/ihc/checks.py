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
_FEWEST_BROWN = 0.01  # of the nuclei: fewer cannot make a case positive

_SMALLEST_UM2 = 21.0  # for the largest tenth of the nuclei: even lymphocytes are larger
_LARGEST_UM2 = 80.0  # for the median one, if the network is also unsure
_UNSURE, _LOST = 0.56, 0.47  # the network's median confidence


def causes(columns: Columns) -> list[Cause]:
    """Reasons to withhold the scores, from the measurements of all of the nuclei."""
    is_wrong_size = len(columns["area"]) >= _FEWEST_NUCLEI and _sizes_are_implausible(columns)
    return staining_causes(columns) + [Cause.WRONG_PIXEL_SIZE] * is_wrong_size


def staining_causes(columns: Columns) -> list[Cause]:
    """The reasons that may hold for one region or core, though the rest of the slide is sound."""
    if len(columns["area"]) < _FEWEST_NUCLEI:
        return []
    found = {
        Cause.NOT_NUCLEAR: _brown_is_not_nuclear(columns),
        Cause.FADED: nuclei_look_faded(columns["haematoxylin"], columns["dab"], _BROWN),
    }
    return [cause for cause, is_seen in found.items() if is_seen]


def _brown_is_not_nuclear(columns: Columns) -> bool:
    """Cytoplasm and pigment leave many a brown nucleus blue at its middle, or paler than what lies beside it."""
    is_brown = grading.over_haze(columns["dab"], columns["haze"]) >= _BROWN
    if is_brown.mean() < _FEWEST_BROWN:
        return False
    dab, centre, stray = (columns[name][is_brown] for name in ("dab", "centre", "stray"))
    hollow, _ = wilson(int(np.count_nonzero(centre < _HOLLOW * dab)), len(dab))
    beside_darker, _ = wilson(int(np.count_nonzero(stray > dab)), len(dab))
    return hollow > _MOST_HOLLOW or beside_darker > _MOST_BESIDE_DARKER


def _sizes_are_implausible(columns: Columns) -> bool:
    """The network breaks up a nucleus that is far too large, so its confidence tells as much as the areas do."""
    median, large = np.quantile(columns["area"].astype(np.float32), (0.5, 0.9))
    confidence = np.median(columns["confidence"].astype(np.float32))
    return bool(large < _SMALLEST_UM2 or (median > _LARGEST_UM2 and confidence < _UNSURE) or confidence < _LOST)
