"""Which cells a reviewer is shown, and in what order."""

from typing import Any

import numpy as np

from cellwords.analysis.result import Result
from cellwords.arrays import Array
from cellwords.ihc.result import IhcResult
from cellwords.mitosis.result import MitosisResult

NEAR_MISS = 0.25  # share of the threshold down to which a candidate is still worth a look


def worth_a_look(result: Result[Any], *, listed: bool = True) -> Array:
    """Rows of `cells`: the decided ones, the near misses of mitosis, and the listed ones unless told not."""
    shown = result.cells.decided | (result.cells.classes > 0)
    if isinstance(result, MitosisResult):
        columns = result.found.columns
        shown[: len(result.found)] |= columns["distinct"] & (columns["score"] >= NEAR_MISS * result.threshold)
    shown[result.listed] = listed
    return np.flatnonzero(shown)


def strengths(result: Result[Any], rows: Array) -> tuple[Array, float]:
    """The value by which each cell was called, NaN for an added one; and the cut-off that it was held to."""
    if isinstance(result, IhcResult):
        return np.append(result.signals, np.float32("nan"))[np.minimum(rows, len(result.found))], result.cut_offs[0]
    assert isinstance(result, MitosisResult)
    return result.values("score", rows), result.threshold


def review_queue(result: Result[Any], *, by_doubt: bool = False, hotspot_only: bool = False, most: int = 5000) -> Array:
    """Rows of `cells`, strongest first or nearest to the cut-off first."""
    rows = worth_a_look(result)
    if hotspot_only and result.hotspot:
        rows = rows[result.hotspot.contains(result.cells.points[rows])]
    values, cut_off = strengths(result, rows)
    keys = np.nan_to_num(np.abs(values - cut_off) if by_doubt else -values, nan=-9)
    first = np.sort(np.argpartition(keys, most)[:most]) if len(rows) > most else np.arange(len(rows))
    return rows[first[np.argsort(keys[first], kind="stable")]]
