"""Which cells a reviewer is shown, and in what order."""

import numpy as np

from cellwords.analysis.cells import REJECTED
from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array


def worth_a_look(result: AnyResult, *, listed: bool = True) -> Array:
    """Rows of `cells`: the decided ones, the near misses, and the listed ones unless told not."""
    shown = result.cells.decided | (result.cells.classes != REJECTED)
    shown[result.near_misses] = True
    shown[result.listed] = listed
    return np.flatnonzero(shown)


def review_queue(result: AnyResult, *, by_doubt: bool = False, hotspot_only: bool = False, most: int = 5000) -> Array:
    """Rows of `cells`, strongest first or nearest to the cut-off first. Added cells lead."""
    rows = worth_a_look(result)
    if hotspot_only and result.hotspot:
        rows = rows[result.hotspot.contains(result.cells.points[rows])]
    values, cut_off = result.strengths(rows), min(result.named_cut_offs.values(), default=0.0)
    keys = np.nan_to_num(np.abs(values - cut_off) if by_doubt else -values, nan=-np.inf)
    first = np.sort(np.argpartition(keys, most)[:most]) if len(rows) > most else np.arange(len(rows))
    return rows[first[np.argsort(keys[first], kind="stable")]]
