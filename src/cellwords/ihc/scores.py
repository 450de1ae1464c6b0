"""From counts of graded nuclei to percent positive, Allred, H-score, ASCO/CAP and Ki-67.

Counts are those of negative, weak, moderate and strong nuclei. Shares are exact, so none slips past a cut-off.
"""

from collections.abc import Sequence
from fractions import Fraction

from cellwords.analysis.result import Summary
from cellwords.ihc.intervals import plausible_shares, wilson
from cellwords.ihc.settings import IhcSettings

Share = Fraction | float

INDETERMINATE = "indeterminate"
_PERCENTS = "percent_positive", "percent_low", "percent_high"
_RECEPTOR_SCORES = "allred_proportion", "allred_intensity", "allred_total", "allred_category", "h_score", "asco_cap"
_NAMES = {None: (), "ki67": ("ki67_index", "ki67_band"), "er": (*_RECEPTOR_SCORES, "comment"), "pr": _RECEPTOR_SCORES}
_NEAR_A_CUT_OFF = (
    "Indeterminate until reviewed: sampling and the model's errors could put this case on either side of a cut-off."
)
_LOW_POSITIVE_COMMENT = (
    "ER low positive: from {0.positive_from:g}% to {0.low_positive_to:g}% of the nuclei are stained. Evidence that "
    "endocrine therapy helps at this level is limited, and such cancers often behave as ER-negative ones do. "
    "Report the status of the internal controls."
)


def allred_proportion(share: Share) -> int:
    if share == 0:
        return 0
    if share < Fraction(1, 100):
        return 1
    return 2 + sum(share > limit for limit in (Fraction(1, 10), Fraction(1, 3), Fraction(2, 3)))


def allred_intensity(counts: Sequence[int]) -> int:
    positive = sum(counts[1:])
    if not positive:
        return 0
    mean_grade = Fraction(_grade_sum(counts), positive)
    return 1 + sum(mean_grade > limit for limit in (Fraction(5, 3), Fraction(7, 3)))


def h_score(counts: Sequence[int]) -> float:
    return 100 * _grade_sum(counts) / sum(counts)


def _grade_sum(counts: Sequence[int]) -> int:
    return sum(grade * count for grade, count in enumerate(counts))


def asco_cap(share: Share, settings: IhcSettings) -> str:
    if share < _as_share(settings.positive_from):
        return "negative"
    is_low = settings.marker == "er" and share <= _as_share(settings.low_positive_to)
    return "low positive" if is_low else "positive"


def ki67_band(share: Share, settings: IhcSettings) -> str:
    if share >= _as_share(settings.ki67_high_from):
        return "high"
    return "low" if share <= _as_share(settings.ki67_low_to) else "intermediate"


def _as_share(percent: float) -> Fraction:
    return Fraction(str(percent)) / 100


def main_category(share: Share, settings: IhcSettings) -> str:
    """The guideline's category for the marker."""
    return ki67_band(share, settings) if settings.marker == "ki67" else asco_cap(share, settings)


def categories(bounds: tuple[Share, Share], intensity: int, settings: IhcSettings) -> dict[str, str]:
    """Each of the marker's categories, if it is the same for the lowest and the highest share."""

    def at(share: Share) -> dict[str, str]:
        if settings.marker == "ki67":
            return {"ki67_band": ki67_band(share, settings)}
        total = allred_proportion(share) + max(intensity, 1) if share else 0
        allred = "positive" if total >= settings.allred_positive_from else "negative"
        return {"allred_category": allred, "asco_cap": asco_cap(share, settings)}

    lowest, highest = map(at, bounds)
    return {name: category if category == highest[name] else INDETERMINATE for name, category in lowest.items()}


def scores(
    counts: Sequence[int], settings: IhcSettings, *, reviewed: bool = False, withheld: str = "", waiting: str = ""
) -> Summary:
    """The figures that fit the marker, and notes on those that are not given.

    With a reason why they are `withheld` there are none. With one why they are `waiting` there is no category.
    """
    total, positive = sum(counts), sum(counts[1:])
    figures: Summary = dict.fromkeys([*_PERCENTS, *_NAMES[settings.marker]])
    if withheld or not total:
        return figures | {"notes": withheld or "No nuclei were counted."}

    share, plausible = Fraction(positive, total), plausible_shares(positive, total, settings)
    interval = plausible if settings.model_error else wilson(positive, total)
    figures |= {name: round(100 * value, 2) for name, value in zip(_PERCENTS, (float(share), *interval), strict=True)}
    if settings.marker is None:
        return figures | {"notes": ""}
    needed = settings.fewest_ki67 if settings.marker == "ki67" else settings.fewest_nuclei
    if total < needed:
        return figures | {"notes": f"Too few nuclei to score: {total}, where {needed} are needed."}

    # With enough nuclei and not one of them stained, there is no call for a review to overturn.
    is_settled = reviewed or not positive
    called = categories((share, share) if is_settled else plausible, allred_intensity(counts), settings)
    if waiting:
        called = dict.fromkeys(called, INDETERMINATE)
    figures |= called
    if settings.marker == "ki67":
        figures["ki67_index"] = figures["percent_positive"]
    else:
        figures |= _receptor_scores(counts, called, settings)
    return figures | {"notes": waiting or (_NEAR_A_CUT_OFF if INDETERMINATE in called.values() else "")}


def _receptor_scores(counts: Sequence[int], called: dict[str, str], settings: IhcSettings) -> Summary:
    proportion, intensity = allred_proportion(Fraction(sum(counts[1:]), sum(counts))), allred_intensity(counts)
    total = proportion + intensity
    # A total that reads as positive is not given while stray nuclei, or a control, could explain it.
    is_unsafe = called["allred_category"] == INDETERMINATE and total >= settings.allred_positive_from
    figures: Summary = {
        "allred_proportion": proportion,
        "allred_intensity": intensity,
        "allred_total": None if is_unsafe else total,
        "h_score": round(h_score(counts), 1),
    }
    if called["asco_cap"] == "low positive":
        figures["comment"] = _LOW_POSITIVE_COMMENT.format(settings)
    return figures
