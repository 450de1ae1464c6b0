"""Which nuclei are worth a reviewer's time, and whether checking them can change the category."""

from fractions import Fraction

import numpy as np

from cellwords.analysis.cells import REJECTED
from cellwords.analysis.guidance import Guidance, no_rows, undecided
from cellwords.arrays import Array
from cellwords.ihc.grading import GRADES
from cellwords.ihc.result import POSITIVE_GRADES, IhcResult
from cellwords.ihc.scores import INDETERMINATE, allred_intensity, categories, main_category

_GRADE_DOUBT = 0.06  # a signal this near the weak cut-off could be read either way
_TYPE_DOUBT = 0.04  # and so could a type with no more margin than this
_MOST_SHOWN = 300
_SIGN_OFF = " Sign off to get it as the result."


def guide(result: IhcResult) -> Guidance:
    """The doubtful nuclei, most doubtful first, for as long as they could change the category."""
    by_grade, by_type = _distances_from_doubt(result)
    distances = np.minimum(by_grade, by_type)
    doubtful = np.flatnonzero(distances < 1)
    shown = doubtful[np.argsort(distances[doubtful], kind="stable")[:_MOST_SHOWN]]
    waiting = undecided(result, shown)

    summary, settings = result.summary, result.settings
    category = summary.get("ki67_band") or summary.get("asco_cap")
    if category is None or result.waiting_for:
        message = f"{len(waiting)} nuclei are in doubt." if len(waiting) else "No nucleus is left in doubt."
        return Guidance(waiting, f"{message} {summary['notes']}".strip(), shown=shown)

    counts, bounds = result.grade_counts, _reachable_shares(result, by_grade < 1, by_type < 1)
    by_counts = main_category(Fraction(sum(counts[1:]), sum(counts)), settings)
    sign_off = _SIGN_OFF if category == INDETERMINATE else ""
    if INDETERMINATE not in categories(bounds, allred_intensity(counts), settings).values():
        message = f"More checking cannot change the category: it is {by_counts}.{sign_off}"
        return Guidance(no_rows(), message, optional=waiting, shown=shown, needs_sign_off=bool(sign_off))
    if not len(waiting):
        message = f"The most doubtful nuclei are decided. The case is {by_counts}, but near a cut-off.{sign_off}"
        return Guidance(waiting, message, shown=shown, needs_sign_off=bool(sign_off))
    low, high = (100 * float(share) for share in bounds)
    message = f"The nuclei in doubt could make it from {low:.1f}% to {high:.1f}%. {len(waiting)} are left to check."
    return Guidance(waiting, message, shown=shown)


def _distances_from_doubt(result: IhcResult) -> tuple[Array, Array]:
    """How far each candidate lies from the other grade, and from the other type. Under 1, it is in doubt.

    They come from the model's calls alone, so that deciding does not change the order.
    """
    settings, weak = result.settings, result.cut_offs[0]
    is_scored = np.ones(len(result.found), bool) if result.outside_regions is None else ~result.outside_regions
    is_counted = is_scored & np.isin(result.cells.calls, result.grade_codes)
    by_grade = np.abs(result.signals - weak) / _GRADE_DOUBT
    by_type = result.found.columns["type_margin"].astype(np.float32) / _TYPE_DOUBT

    # Where positives are so few that they could all be mistakes, each is in doubt, the palest first.
    is_positive = is_counted & (result.signals >= weak)
    if is_positive.sum() <= (settings.positive_from / 100 + settings.false_positive_rate) * is_counted.sum():
        by_grade[is_positive] = 1 - weak / result.signals[is_positive]

    by_type[~is_scored | (settings.cells == "all")] = np.inf
    by_grade[~is_counted & (by_type >= 1)] = np.inf
    return by_grade, by_type


def _reachable_shares(result: IhcResult, grade_in_doubt: Array, type_in_doubt: Array) -> tuple[Fraction, Fraction]:
    """The share of positives if every undecided doubt went one way, and if it went the other."""
    cells, added = result.cells, len(result.cells.points) - len(result.found)
    is_open = ~cells.decided & (cells.classes != REJECTED)
    grade_is_open, type_is_open = (is_open & np.pad(mask, (0, added)) for mask in (grade_in_doubt, type_in_doubt))
    is_counted = cells.among(*GRADES)
    is_brown = np.where(
        is_counted, cells.among(*POSITIVE_GRADES), np.pad(result.signals >= result.cut_offs[0], (0, added))
    )

    is_sure = is_counted & ~grade_is_open & ~type_is_open
    may_count = is_counted | type_is_open
    surely_positive, surely_negative = (int(np.count_nonzero(is_sure & mask)) for mask in (is_brown, ~is_brown))
    maybe_positive, maybe_negative = (
        int(np.count_nonzero(may_count & (mask | grade_is_open))) for mask in (is_brown, ~is_brown)
    )
    lowest = Fraction(surely_positive, max(surely_positive + maybe_negative, 1))
    return lowest, Fraction(maybe_positive, max(maybe_positive + surely_negative, 1))
