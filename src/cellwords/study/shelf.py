"""Finding the results and reviews in a study's folder, from the heads of their files alone."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from cellwords import suffixes
from cellwords.analyses import all_analyses
from cellwords.analysis.description import Analysis
from cellwords.analysis.overview import Overview
from cellwords.analysis.result import AnyResult
from cellwords.batch.analysing import thumbnail_path
from cellwords.batch.ledger import Entry, Ledger, is_withdrawn, read_entry
from cellwords.batch.summary import error_of
from cellwords.errors import CellwordsError
from cellwords.formats.container import read_header
from cellwords.review.files import load_result
from cellwords.review.places import OBSERVERS_FOLDER, observers_of
from cellwords.review.resuming import current_state
from cellwords.review.review_file import ReviewFile

UNNAMED = ""  # the observer whose reviews lie beside the results


class Reading(NamedTuple):
    """The figures of a slide as the model gave them, or as one observer has them."""

    analysis: Analysis
    overview: Overview
    slide_path: str | None
    made_by: str
    date: str

    @classmethod
    def of(cls, result: AnyResult) -> Reading:
        return cls(result.analysis, Overview.of(result), result.source.path, result.made_by, result.review.date)


@dataclass(frozen=True)
class SlideRecord:
    """All that a study knows of one slide. With an `error`, it has no figures."""

    name: str
    case: str
    stain: str
    analysis: Analysis | None
    slide_path: Path | None
    result_path: Path | None = None
    model: Reading | None = None
    reviews: dict[str, Reading] = field(default_factory=dict)  # by observer
    core_map: dict[str, str] = field(default_factory=dict)
    error: str = ""
    note: str = ""

    @property
    def cases(self) -> set[str]:
        """A microarray has many."""
        return set(filter(None, self.core_map.values())) if self.core_map and self.result_path else {self.case}

    @property
    def thumbnail(self) -> Path | None:
        path = self.result_path and self.result_path.parent / thumbnail_path(self.result_path.stem)
        return path if path and path.exists() else None


def natural_key(text: str) -> list[int | str]:
    """Sorts "case2" before "case10"."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", text.casefold()))]


class Shelf:
    """Reads a folder, and on later calls only the files that have been replaced since."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._read_before: dict[tuple[Path, ...], tuple[object, Any]] = {}

    def slides(self, observers: list[str] | None = None, case: str | None = None) -> list[SlideRecord]:
        """In natural order, with the reviews of these observers, or else of all. `case` picks that case's."""
        observers = [UNNAMED, *observers_of(self.folder)] if observers is None else observers
        reviewed = {observer: _stems(self._folder_of(observer), suffixes.REVIEW) for observer in observers}
        entries, results = dict(self._entries()), _stems(self.folder, suffixes.RESULT)
        records = []
        for stem in results | _stems(self.folder, suffixes.REVIEW) | entries.keys():
            analysis, entry = entries.get(stem, (None, None))
            if entry and stem not in results and is_withdrawn(entry, self.folder):
                continue
            if case is not None and entry and case not in (entry.case or entry.name, *entry.core_map.values()):
                continue
            path = self.folder / (stem + (suffixes.RESULT if stem in results else suffixes.REVIEW))
            reviewers = [observer for observer in observers if stem in reviewed[observer]]
            records.append(self._record(path, reviewers, analysis, entry))
        records = [record for record in records if case is None or case in record.cases]
        return sorted(records, key=lambda slide: (natural_key(slide.case), natural_key(slide.name), slide.stain))

    def state_of(self, result_path: Path, observer: str) -> AnyResult:
        """A slide's whole result, with an observer's review."""
        return current_state(result_path, ReviewFile(self._review_path(result_path, observer)))

    def _entries(self) -> Iterator[tuple[str, tuple[Analysis, Entry]]]:
        for analysis in all_analyses():
            for file in Ledger(self.folder, analysis.name).files():
                if entry := self._remembered(read_entry, file):
                    yield f"{entry.name}.{analysis.table}", (analysis, entry)

    def _record(self, path: Path, reviewers: list[str], analysis: Analysis | None, entry: Entry | None) -> SlideRecord:
        record = SlideRecord(path.stem, path.stem, "", analysis, None)
        if entry is not None:
            case = entry.case or entry.name
            record = SlideRecord(entry.name, case, entry.stain, analysis, Path(entry.input), core_map=entry.core_map)
            if not path.exists():
                return replace(record, error=error_of(entry) or f"Its result is gone from {self.folder}.")
        try:
            stored = self._remembered(_read, path)
            reviews = {observer: self._review(path, stored, observer) for observer in reviewers}
        except CellwordsError as error:
            return replace(record, error=str(error))

        name = entry.name if entry else path.stem.removesuffix(f".{stored.analysis.table}")
        return replace(
            record,
            name=name,
            case=record.case if entry else name,
            stain=_stain_of(next(iter(reviews.values()), stored)),
            analysis=stored.analysis,
            slide_path=record.slide_path or (Path(stored.slide_path) if stored.slide_path else None),
            result_path=path,
            model=stored if path.suffix == suffixes.RESULT else None,
            reviews=reviews,
            note=f"These are an earlier run's figures. The latest failed: {error_of(entry)}"
            if entry and entry.error
            else "",
        )

    def _review(self, result_path: Path, stored: Reading, observer: str) -> Reading:
        path = self._review_path(result_path, observer)
        review = self._remembered(_read, path)
        if review.overview.run == stored.overview.run:
            return review
        return self._remembered(lambda *_: Reading.of(self.state_of(result_path, observer)), result_path, path)

    def _review_path(self, result_path: Path, observer: str) -> Path:
        return self._folder_of(observer) / (result_path.stem + suffixes.REVIEW)

    def _folder_of(self, observer: str) -> Path:
        return self.folder / OBSERVERS_FOLDER / observer if observer else self.folder

    def _remembered[T](self, read: Callable[..., T], *paths: Path) -> T:
        try:
            version = [
                (state.st_ino, state.st_size, state.st_ctime_ns, state.st_mtime_ns) for state in map(os.stat, paths)
            ]
        except OSError:
            return read(*paths)
        known = self._read_before.get(paths)
        if known is None or known[0] != version:
            known = self._read_before[paths] = version, read(*paths)
        return known[1]


def _stems(folder: Path, suffix: str) -> set[str]:
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 (many times quicker than paths)
    return {name.removesuffix(suffix) for name in names if name.endswith(suffix) and not name.startswith("._")}


def _read(path: Path) -> Reading:
    """From the head of the file; or from all of it, if an earlier release wrote it."""
    result_format, record = read_header(path)
    analyses = {analysis.result_format: analysis for analysis in all_analyses()}
    with suppress(KeyError, TypeError):
        if record is not None:
            overview, date = Overview(**record["overview"]), record["review"]["date"]
            return Reading(analyses[result_format], overview, record["source"]["path"], record["made_by"], date)
    return Reading.of(load_result(path))


def _stain_of(reading: Reading) -> str:
    """The stain whose settings the result has; or the analysis's name, as for IHC with no marker."""
    summary = reading.overview.summary
    for stain, settings in reading.analysis.stains.items():
        if all(summary.get(name) == value for name, value in settings.items()):
            return stain
    return reading.analysis.name
