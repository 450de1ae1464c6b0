"""The rows of a study's final tables."""

from collections.abc import Iterator, Mapping

from cellwords.analysis.description import Analysis
from cellwords.analysis.result import Summary
from cellwords.batch.ledger import readable
from cellwords.microarray.cases import case_summaries
from cellwords.records import Record
from cellwords.review.files import load_result
from cellwords.study.figures import IN_REVIEW, REVIEWED, SlideFigures, agreed, observer_names, standing_reviews
from cellwords.study.shelf import Shelf, SlideRecord


def slide_row(figures: SlideFigures) -> Record:
    record = figures.record
    return {
        **_identity(record, figures.status),
        "reviewed_by": observer_names(figures.reviewers),
        "review_date": figures.date,
        "quality": figures.final.get("quality"),
        "notes": " ".join(figures.notes),
        "error": record.error,
        "input": readable(str(record.slide_path or "")),
        **{name: value for name, value in figures.final.items() if name != "notes"},
        **figures.apart(_headline_columns(record.analysis)),
    }


def observer_rows(record: SlideRecord) -> Iterator[Record]:
    for observer, review in record.reviews.items():
        status = REVIEWED if review.overview.is_finished else IN_REVIEW
        who = {"observer": observer_names([observer]), "review_date": review.date}
        yield {**_identity(record, status), **who, **review.overview.summary}


def region_rows(figures: SlideFigures, shelf: Shelf) -> Iterator[Record]:
    record = figures.record
    if record.result_path is None:
        return
    by_model = _by("region", record.model.overview.regions or []) if record.model else {}
    by_reviewers = []
    for observer, review in standing_reviews(record).items():
        summaries = review.overview.regions
        if summaries is None:
            summaries = shelf.state_of(record.result_path, observer).region_summaries()
        by_reviewers.append(_by("region", summaries))
    for name, region in _parts(figures, by_model, by_reviewers).items():
        row = _identity(record, figures.status) | region.final | region.apart(_headline_columns(record.analysis))
        yield row | ({"case": record.core_map.get(name)} if record.core_map else {})


def shares_of_cases(figures: SlideFigures, shelf: Shelf) -> list[SlideFigures]:
    """A slide's figures for each case on it. Only a microarray has more than one."""
    record = figures.record
    if not record.core_map or record.result_path is None:
        return [figures]
    by_model = _by("case", case_summaries(load_result(record.result_path), record.core_map))
    by_reviewers = [
        _by("case", case_summaries(shelf.state_of(record.result_path, observer), record.core_map))
        for observer in figures.reviewers
    ]
    return [
        part._replace(case=case, notes=list(filter(None, [record.note, part.final.get("notes")])))
        for case, part in _parts(figures, by_model, by_reviewers).items()
    ]


def _parts(
    whole: SlideFigures, by_model: Mapping[str, Summary], by_reviewers: list[dict[str, Summary]]
) -> dict[str, SlideFigures]:
    """The figures of each named part of a slide, of which a reviewer may have drawn their own."""
    opinions = by_reviewers or [dict(by_model)]
    names = dict.fromkeys(name for opinion in opinions for name in opinion)
    return {
        name: whole._replace(
            model=by_model.get(name, {}), final=agreed([each[name] for each in opinions if name in each])
        )
        for name in names
    }


def _by(column: str, summaries: list[Summary]) -> dict[str, Summary]:
    return {summary[column]: summary for summary in summaries}


def _identity(record: SlideRecord, status: str) -> Record:
    return {"slide": record.name, "case": record.case, "stain": record.stain, "status": status}


def _headline_columns(analysis: Analysis | None) -> dict[str, str]:
    return {name: name for name in analysis.index_columns} if analysis else {}
