"""Finding saved reviews, to train on their decisions."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cellwords import suffixes
from cellwords.analysis.description import Analysis
from cellwords.errors import CellwordsError
from cellwords.formats.container import read_header
from cellwords.progress import Progress, track
from cellwords.review.places import OBSERVERS_FOLDER
from cellwords.review.session import Review
from cellwords.slide.base import Slide


def reviews_in(place: Path, analysis: Analysis) -> list[Path]:
    """A review file, or an analysis's reviews in a folder of results; none for any other folder.

    Each slide is taken once. Where only named observers have reviewed it, one must be chosen by their folder.
    """
    if place.suffix in (suffixes.REVIEW, suffixes.RESULT):
        if read_header(place)[0] != analysis.result_format:
            raise CellwordsError(f"{place.name} is not a review of {analysis.table}.")
        return [place]

    def listed(pattern: str) -> list[Path]:
        paths = sorted(place.glob(pattern + suffixes.REVIEW))
        return [path for path in paths if read_header(path)[0] == analysis.result_format]

    unnamed = {path.name: path for path in listed("*")}
    named: dict[str, Path] = {}
    for path in listed(f"{OBSERVERS_FOLDER}/*/*"):
        if path.name not in unnamed and named.setdefault(path.name, path) != path:
            raise CellwordsError(
                f"Several observers have reviewed {path.stem}. Give one's folder, such as {path.parent}."
            )
    if not unnamed and not named and any(place.glob(f"*{suffixes.RESULT}")):
        raise CellwordsError(f"{place} holds results, but no review of {analysis.table}. Review some slides first.")
    return [*unnamed.values(), *named.values()]


def opened_reviews(paths: Sequence[Path], progress: Progress) -> Iterator[tuple[Any, Slide | None]]:
    """Each review's result with its slide, one at a time."""
    for path in track(paths, "Reading reviews", progress):
        review = Review.open(path)
        yield review.result, review.slide
