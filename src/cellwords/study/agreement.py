"""How far observers agree: Cohen's kappa for categories, and the intraclass correlation for measures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cellwords.arrays import Array
from cellwords.records import Record
from cellwords.study.cases import Case
from cellwords.study.figures import observer_names
from cellwords.study.shelf import SlideRecord

KAPPA, ICC = "kappa", "ICC"
_ENTERED = ("tubules", "pleomorphism", "her2")


class Figure(NamedTuple):
    stain: str
    name: str
    statistic: str


Rating = str | float | None
Ratings = Mapping[str, Mapping[object, Rating]]  # by observer, and then by what was rated


def cohen_kappa(table: Sequence[Sequence[Rating]]) -> float | None:
    """For rows of two observers' categories. It is undefined where both always say the one same thing."""
    from sklearn.metrics import cohen_kappa_score

    categories = np.array(table, str)
    return float(cohen_kappa_score(*categories.T)) if len(np.unique(categories)) > 1 else None


def intraclass_correlation(table: Array) -> float | None:
    """ICC(2,1) of Shrout and Fleiss (1979): the absolute agreement of single observers, who are the columns."""
    items, observers = table.shape
    if items < 2 or np.ptp(table) == 0:
        return None
    item_means, observer_means = table.mean(axis=1, keepdims=True), table.mean(axis=0)
    between_items = observers * item_means.var(ddof=1)
    between_observers = items * observer_means.var(ddof=1)
    residuals = table - item_means - observer_means + table.mean()
    error = (residuals**2).sum() / ((items - 1) * (observers - 1))
    total = between_items + (observers - 1) * error + observers * (between_observers - error) / items
    return float((between_items - error) / total) if total > 0 else None


def agreement_rows(slides: Sequence[SlideRecord], cases: Sequence[Case]) -> list[Record]:
    """A row for each figure and pair of observers, from finished reviews. With more than two, also the ICC of all."""
    ratings: dict[Figure, dict[str, dict[object, Rating]]] = defaultdict(lambda: defaultdict(dict))
    for figure, observer, item, value in _ratings(slides, cases):
        if value is not None:
            ratings[figure][observer][item] = value
    rows: list[Record] = []
    for figure, by_observer in ratings.items():
        observers = sorted(by_observer)
        groups: list[Sequence[str]] = list(combinations(observers, 2))
        if figure.statistic == ICC and len(observers) > 2:
            groups.append(observers)
        rows += filter(None, (_row(figure, by_observer, group) for group in groups))
    return rows


def _ratings(slides: Sequence[SlideRecord], cases: Sequence[Case]) -> Iterator[tuple[Figure, str, object, Rating]]:
    for slide in slides:
        for observer, review in slide.reviews.items():
            analysis, summary = review.analysis, review.overview.summary
            statistics = dict.fromkeys(analysis.category_columns, KAPPA) | dict.fromkeys(analysis.measure_columns, ICC)
            for name, statistic in statistics.items() if review.overview.is_finished else ():
                yield Figure(slide.stain, name, statistic), observer, slide.result_path, summary.get(name)
    for case in cases:
        for observer, entry in case.assessments.items():
            for name in _ENTERED:
                yield Figure("", name, KAPPA), observer, case.name, getattr(entry.assessment, name)


def _row(figure: Figure, ratings: Ratings, observers: Sequence[str]) -> Record | None:
    shared = [item for item in ratings[observers[0]] if all(item in ratings[observer] for observer in observers)]
    if not shared:
        return None
    table = [[ratings[observer][item] for observer in observers] for item in shared]
    value = cohen_kappa(table) if figure.statistic == KAPPA else intraclass_correlation(np.array(table, float))
    return {
        "stain": figure.stain,
        "figure": figure.name,
        "observers": observer_names(observers),
        "compared": len(shared),
        "identical": sum(len(set(row)) == 1 for row in table),
        "statistic": figure.statistic,
        "value": None if value is None else round(value, 3),
    }
