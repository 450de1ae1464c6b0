"""From counts of graded nuclei to percent positive, Allred, H-score, ASCO/CAP and Ki-67."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from cellwords.ihc.settings import IhcSettings

INDETERMINATE = "indeterminate"
Share = Fraction | float


def allred_proportion(share: Share) -> int:
    if share == 0:
        return 0
    return (
        1
        + (share >= Fraction(1, 100))
        + sum(share > limit for limit in (Fraction(1, 10), Fraction(1, 3), Fraction(2, 3)))
    )


def allred_intensity(counts: Sequence[int]) -> int:
    """From the counts of negative, weak, moderate and strong nuclei."""
    if not sum(counts[1:]):
        return 0
    mean = Fraction(_grade_sum(counts), sum(counts[1:]))
    return 1 + (mean > Fraction(5, 3)) + (mean > Fraction(7, 3))


def h_score(counts: Sequence[int]) -> float:
    return 100 * _grade_sum(counts) / sum(counts)


def _grade_sum(counts: Sequence[int]) -> int:
    return sum(grade * count for grade, count in enumerate(counts))


def asco_cap(share: Share, settings: IhcSettings) -> str:
    if 100 * share < Fraction(str(settings.positive_from)):
        return "negative"
    low = settings.marker == "er" and 100 * share <= Fraction(str(settings.low_positive_to))
    return "low positive" if low else "positive"


def wilson(hits: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    z = 1.959964
    centre, half = hits + z * z / 2, z * (hits * (total - hits) / total + z * z / 4) ** 0.5
    return (centre - half) / (total + z * z) if hits else 0.0, min((centre + half) / (total + z * z), 1.0)


def plausible_shares(hits: int, total: int, settings: IhcSettings) -> tuple[float, float]:
    """The sampling interval, widened by the error rates: all errors one way, then all the other."""
    low, high = wilson(hits, total)
    false_share = settings.false_positive_rate
    return max((low - false_share) / (1 - false_share), 0.0), min(high / (1 - settings.false_negative_rate), 1.0)


def scores(counts: Sequence[int], settings: IhcSettings, *, reviewed: bool = False, doubt: str = "") -> dict[str, Any]:
    """The figures that fit the marker. With a `doubt`, such as a wrong stain, none but the counts."""
    total, positive = sum(counts), sum(counts[1:])
    names = ["percent_positive", "percent_low", "percent_high"]
    if settings.marker == "ki67":
        names += ["ki67_index"]
    elif settings.marker:
        names += ["allred_proportion", "allred_intensity", "allred_total", "allred_category", "h_score", "asco_cap"]
    figures: dict[str, Any] = dict.fromkeys(names)
    if doubt or not total:
        return figures | {"notes": doubt or "No nuclei were counted."}
    share, (low, high) = Fraction(positive, total), wilson(positive, total)
    figures |= {name: round(100 * value, 2) for name, value in zip(names, (float(share), low, high), strict=False)}
    needed = settings.fewest_ki67 if settings.marker == "ki67" else settings.fewest_nuclei
    if settings.marker and total < needed:
        return figures | {"notes": f"Too few nuclei to score: {total}, where {needed} are needed."}
    if settings.marker in ("er", "pr"):
        return figures | _receptor_scores(
            counts, settings, (share, share) if reviewed else plausible_shares(positive, total, settings)
        )
    return figures | ({"ki67_index": figures["percent_positive"]} if settings.marker else {}) | {"notes": ""}


def _receptor_scores(counts: Sequence[int], settings: IhcSettings, bounds: tuple[Share, Share]) -> dict[str, Any]:
    share, intensity = Fraction(sum(counts[1:]), sum(counts)), allred_intensity(counts)

    def allred(at: Share) -> str:
        total = allred_proportion(at) + max(intensity, 1) if at else 0
        return "positive" if total >= settings.allred_positive_from else "negative"

    def agreed(category: Callable[[Share], str]) -> str:
        return category(bounds[0]) if category(bounds[0]) == category(bounds[1]) else INDETERMINATE

    categories = {"allred_category": agreed(allred), "asco_cap": agreed(lambda at: asco_cap(at, settings))}
    # A total that reads as positive is withheld while a few stray nuclei could explain it.
    withheld = categories["allred_category"] == INDETERMINATE and allred(share) == "positive"
    note = (
        "Indeterminate until reviewed: sampling and the model's errors could put this case on either side of a cut-off."
    )
    return {
        "allred_proportion": allred_proportion(share),
        "allred_intensity": intensity,
        "allred_total": None if withheld else allred_proportion(share) + intensity,
        "h_score": round(h_score(counts), 1),
        **categories,
        "notes": note if INDETERMINATE in categories.values() else "",
    }
