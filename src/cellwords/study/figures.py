"""Which figures stand for a slide, where the model and several observers each have their own."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

from cellwords.analysis.description import Analysis
from cellwords.analysis.result import Summary
from cellwords.records import Record
from cellwords.study.shelf import UNNAMED, Reading, SlideRecord

FAILED, TO_REVIEW, IN_REVIEW, REVIEWED = "failed", "to review", "in review", "reviewed"


class SlideFigures(NamedTuple):
    """A slide's figures, or those of one case's cores in it. `final` are the reviewers' if there are any."""

    record: SlideRecord
    case: str
    status: str
    model: Summary
    final: Summary
    reviewers: list[str]
    date: str
    notes: list[str]

    @classmethod
    def of(cls, record: SlideRecord) -> SlideFigures:
        reviews = standing_reviews(record)
        model = record.model.overview.summary if record.model else {}
        final = agreed([review.overview.summary for review in reviews.values()]) if reviews else model
        notes = [record.error, record.note, final.get("notes")]
        if record.analysis and (disputed := _disputed(record.analysis, reviews)):
            notes.append(
                f"The observers differ on {', '.join(disputed)}: measures are means, and the rest is left out."
            )
        date = max((review.date for review in reviews.values()), default="")
        return cls(record, record.case, status_of(record), model, final, list(reviews), date, list(filter(None, notes)))

    def apart(self, columns: Mapping[str, str]) -> Record:
        """The model's and a finished review's figures. `columns` gives the summary's name for each of the table's."""
        reviewed = self.final if self.status == REVIEWED else {}
        return {
            f"{whose}_{name}": figures.get(column)
            for name, column in columns.items()
            for whose, figures in (("model", self.model), ("reviewed", reviewed))
        }


def status_of(record: SlideRecord) -> str:
    if record.error:
        return FAILED
    if not record.reviews:
        return TO_REVIEW
    return REVIEWED if any(review.overview.is_finished for review in record.reviews.values()) else IN_REVIEW


def standing_reviews(record: SlideRecord) -> dict[str, Reading]:
    """The finished reviews, or else those under way."""
    finished = {observer: review for observer, review in record.reviews.items() if review.overview.is_finished}
    return final_say(finished or record.reviews)


def final_say[T](by_observer: dict[str, T]) -> dict[str, T]:
    """What was entered with no observer's name settles any difference between the observers."""
    return {UNNAMED: by_observer[UNNAMED]} if UNNAMED in by_observer else by_observer


def agreed(opinions: Sequence[Record]) -> Record:
    """What all say; where they differ, the mean of a measure, and None for anything else."""
    if len(opinions) == 1:
        return dict(opinions[0])
    joined = {}
    for name in dict.fromkeys(name for opinion in opinions for name in opinion):
        values = [opinion.get(name) for opinion in opinions]
        if all(value == values[0] for value in values):
            joined[name] = values[0]
        else:
            measures = [value for value in values if isinstance(value, float)]
            joined[name] = round(fmean(measures), 2) if len(measures) == len(values) else None
    return joined


def _disputed(analysis: Analysis, reviews: Mapping[str, Reading]) -> list[str]:
    summaries = [review.overview.summary for review in reviews.values()]
    columns = dict.fromkeys([*analysis.category_columns, *analysis.measure_columns])
    return [name for name in columns if len({summary.get(name) for summary in summaries}) > 1]


def observer_names(observers: Sequence[str]) -> str:
    return ", ".join(observer or "unnamed" for observer in dict.fromkeys(observers))


def is_sound(summary: Summary) -> bool:
    """Whether a slide passed the quality checks, or the user has overruled them."""
    return str(summary.get("quality")).startswith(("ok", "overruled"))
