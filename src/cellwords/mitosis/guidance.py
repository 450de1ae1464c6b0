"""What a reviewer of mitoses should decide next, and why."""

from cellwords.analysis.guidance import Guidance, cells_are, no_rows
from cellwords.mitosis.hotspot_search import HIGHEST_SCORE, HotspotSearch, Stage
from cellwords.mitosis.result import MitosisResult


def guide(result: MitosisResult) -> Guidance:
    search = result.search
    if search is None:
        return Guidance(no_rows(), result.why_no_score)
    stage = search.stage
    waiting, shown = stage.undecided, stage.cells
    if result.why_no_score:
        left = f"{cells_are(len(waiting))} left to decide." if len(waiting) else "The count is complete."
        return Guidance(waiting, f"{left} {result.why_no_score}", shown=shown)
    if search.is_open(stage):
        is_offer = stage is not search.leader and stage.disc.centre not in result.review.discs
        message = _offer(search, stage) if is_offer else _progress(search, stage)
        return Guidance(waiting, message, shown=shown, offer=stage.disc.centre if is_offer else None)
    if not result.is_under_review:
        advice = "Decide one of its cells, or sign it off." if len(waiting) else "Sign it off to give the score."
        return Guidance(
            waiting, f"Even the busiest disc has too few candidates to score above 1. {advice}", shown=shown
        )
    rest = f"{cells_are(len(waiting))} left for the full count." if len(waiting) else "The count is complete."
    return Guidance(no_rows(), f"{_verdict(result, search)} {rest}", waiting, shown)


def _verdict(result: MitosisResult, search: HotspotSearch) -> str:
    has_compared = result.hotspot_centre is None and not result.signed_off and search.score < HIGHEST_SCORE
    elsewhere = " No other disc is likely to score higher." if has_compared else ""
    return f"The mitotic score is {search.score}, and nothing in this disc can change it.{elsewhere}"


def _progress(search: HotspotSearch, stage: Stage) -> str:
    return (
        f"You have confirmed {len(stage.confirmed)} in this disc, and {cells_are(len(stage.undecided))} undecided. "
        f"{search.missing(stage)} more would give a mitotic score of {search.score + 1}."
    )


def _offer(search: HotspotSearch, stage: Stage) -> str:
    expected = len(stage.confirmed) + search.chances(stage.undecided).sum()
    return (
        f"The mitotic score so far is {search.score}. This other disc is expected to hold {expected:.0f} mitoses, and "
        f"has a {search.chance_of_higher(stage):.0%} chance of scoring higher. Review it, or sign off to stop here."
    )
