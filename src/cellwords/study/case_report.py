"""The one-page report of a case."""

from collections import defaultdict
from pathlib import Path

from cellwords.report.methods import settings_sentence
from cellwords.report.pages import write_page
from cellwords.study.assessments import CASES_FOLDER, file_stem
from cellwords.study.cases import Case
from cellwords.study.figures import standing_reviews


def case_report_path(folder: Path, case: str) -> Path:
    """Where a case's report goes in a study's folder, or in an observer's."""
    return folder / CASES_FOLDER / f"{file_stem(case)}.html"


def write_case_report(case: Case, path: Path) -> None:
    thumbnails = [slide.record.thumbnail for slide in case.slides]
    pictures = [thumbnail and thumbnail.read_bytes() for thumbnail in thumbnails]
    slides = list(zip(case.slides, pictures, strict=True))
    write_page(path, "case", title=case.name, case=case, slides=slides, methods=_methods(case))


def _methods(case: Case) -> dict[str, list[str]]:
    """Each different paragraph of methods, with the slides that it is about."""
    names: dict[str, set[str]] = defaultdict(set)
    for slide in case.slides:
        record = slide.record
        for reading in filter(None, standing_reviews(record).values() or [record.model]):
            implied = reading.analysis.stains.get(record.stain, {})
            changed = {name: value for name, value in reading.overview.changed_settings.items() if name not in implied}
            names[f"{reading.overview.methods} {settings_sentence(changed)}"].add(record.name)
    return {paragraph: sorted(slides) for paragraph, slides in names.items()}
