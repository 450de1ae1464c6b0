"""Whether the pieces of tissue on a slide may be pooled into one category."""

from fractions import Fraction

import numpy as np

from cellwords.analysis.pieces import piece_name
from cellwords.arrays import Array
from cellwords.ihc.intervals import wilson
from cellwords.ihc.scores import main_category
from cellwords.ihc.settings import IhcSettings

_FEWEST_NUCLEI = 30  # of a piece, for it to have a say
_LEAST_GAP = {"er": 0.05, "pr": 0.05, "ki67": 0.2}  # between two pieces' intervals; Ki-67 varies within any tumour


def disagreement(pieces: Array, is_positive: Array, settings: IhcSettings) -> str:
    """Which two pieces differ in category by far more than chance, in sentences; or "" if none do.

    `pieces` has the piece of each counted nucleus.
    """
    totals = np.bincount(pieces)
    positives = np.bincount(pieces[is_positive], minlength=len(totals))
    numbers = np.flatnonzero(totals >= _FEWEST_NUCLEI).tolist()
    shares = {number: Fraction(int(positives[number]), int(totals[number])) for number in numbers}
    if settings.marker is None or len({main_category(share, settings) for share in shares.values()}) < 2:
        return ""

    intervals = {number: wilson(positives[number], totals[number]) for number in numbers}
    lowest = min(numbers, key=lambda number: intervals[number][1])
    highest = max(numbers, key=lambda number: intervals[number][0])
    is_far = intervals[highest][0] - intervals[lowest][1] >= _LEAST_GAP[settings.marker]
    if not is_far or main_category(shares[lowest], settings) == main_category(shares[highest], settings):
        return ""
    return (
        f"The pieces of tissue disagree: {piece_name(lowest)} is {float(shares[lowest]):.0%} positive and "
        f"{piece_name(highest)} is {float(shares[highest]):.0%}. One may be a control, or another patient's. "
        "Say which pieces count, or pool them all (--pool-pieces)."
    )
