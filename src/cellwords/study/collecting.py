"""Gathering a study's slides into cases, and writing its final tables."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from cellwords.errors import CellwordsError
from cellwords.formats.atomic import check_writable, clear_abandoned
from cellwords.formats.writing import write_csv, write_rows
from cellwords.progress import Progress, track
from cellwords.records import Record
from cellwords.review.places import observer_folder, observers_of
from cellwords.study import tables
from cellwords.study.agreement import agreement_rows
from cellwords.study.assessments import read_assessment
from cellwords.study.case_report import case_report_path, write_case_report
from cellwords.study.cases import Case
from cellwords.study.figures import SlideFigures
from cellwords.study.shelf import UNNAMED, Shelf, natural_key

_HEADINGS_IF_EMPTY = {
    "regions": ("slide", "case", "stain", "status", "region"),
    "observers": ("slide", "observer"),
    "agreement": ("figure", "value"),
}
_OUR_HEADINGS = (  # every table that we write has one of these sets
    {"status", "reviewed_by"},
    *map(set, _HEADINGS_IF_EMPTY.values()),
)


def cases_of(slides: Iterable[SlideFigures], observers: Sequence[str], shelf: Shelf) -> list[Case]:
    """The cases on these slides in natural order, with what these observers have entered for them."""
    by_case = defaultdict(list)
    for slide in slides:
        for share in tables.shares_of_cases(slide, shelf):
            by_case[share.case].append(share)
    folders = {observer: observer_folder(shelf.folder, observer) for observer in observers}
    cases = []
    for name in sorted(by_case, key=natural_key):
        entered = {observer: read_assessment(folder, name) for observer, folder in folders.items()}
        cases.append(Case(name, by_case[name], {observer: entry for observer, entry in entered.items() if entry}))
    return cases


def collect(shelf: Shelf, progress: Progress, *, reports: bool) -> dict[str, Path]:
    """Write the tables, and if asked each case's report. The tables' paths are returned by name."""
    folder, records, observers = shelf.folder, shelf.slides(), observers_of(shelf.folder)
    if not records:
        raise CellwordsError(f"{folder} holds no results. Make some with `cellwords run`, detect or score.")
    check_writable(folder)
    clear_abandoned(folder)

    slides = [SlideFigures.of(record) for record in records]
    cases = cases_of(slides, [UNNAMED, *observers], shelf)
    rows = {
        "slides": [tables.slide_row(slide) for slide in slides],
        "regions": [row for slide in track(slides, "Collecting", progress) for row in tables.region_rows(slide, shelf)],
        "cases": [case.row for case in cases],
    }
    if observers:
        rows["observers"] = [row for record in records for row in tables.observer_rows(record)]
        rows["agreement"] = agreement_rows(records, cases)

    paths = {name: folder / f"{name}.csv" for name in rows}
    for path in paths.values():
        _check_is_ours(path)
    for name, path in paths.items():
        _write_table(path, rows[name], _HEADINGS_IF_EMPTY.get(name, ()))
    for case in track(cases, "Writing reports", progress) if reports else ():
        write_case_report(case, case_report_path(folder, case.name))
    return paths


def _check_is_ours(path: Path) -> None:
    """A user may have called their manifest slides.csv, or their own list of patients cases.csv."""
    if not path.exists():
        return
    with path.open(encoding="utf-8", errors="replace") as file:
        headings = set(re.findall(r"\w+", file.readline()))
    if headings and not any(headings >= ours for ours in _OUR_HEADINGS):
        raise CellwordsError(
            f"{path} is a manifest or another table of yours, which the table of {path.stem} would overwrite. "
            "Rename it."
        )


def _write_table(path: Path, rows: list[Record], headings_if_empty: Iterable[str]) -> None:
    if rows:
        write_rows(path, rows)
    else:
        write_csv(path, [{heading: np.empty(0, str) for heading in headings_if_empty}])
