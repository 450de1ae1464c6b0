"""Where reviews are kept: beside their result, in an observer's folder, or in the user's data folder."""

import re
from pathlib import Path

import platformdirs

from cellwords import suffixes
from cellwords.analysis.description import Analysis
from cellwords.errors import CellwordsError

OBSERVERS_FOLDER = "observers"
EARLIER_FOLDER = "earlier-reviews"

_OBSERVER_NAME = re.compile(r"\w([\w .'-]{0,58}\w)?")


def observer_folder(results: Path, observer: str | None) -> Path:
    """Where an observer's reviews of a folder of results go. Without a name, they go beside the results."""
    if not observer:
        return results
    name = observer.strip().rstrip(".")
    if not _OBSERVER_NAME.fullmatch(name):
        raise CellwordsError(
            f"{observer!r} cannot name an observer. Use up to 60 letters and digits, with spaces, dots, hyphens or "
            "apostrophes between them."
        )
    same = (known for known in observers_of(results) if known.casefold() == name.casefold())
    return results / OBSERVERS_FOLDER / next(same, name)


def observers_of(results: Path) -> list[str]:
    return sorted(folder.name for folder in (results / OBSERVERS_FOLDER).glob("*/"))


def review_path(path: Path, observer: str | None) -> Path:
    """The file for an observer's review of the result or review at `path`."""
    results = path.parent
    if observer and results.parent.name == OBSERVERS_FOLDER:
        results = results.parent.parent
    return observer_folder(results, observer) / path.with_suffix(suffixes.REVIEW).name


def recovery_path(analysis: Analysis, fingerprint: str) -> Path:
    """Where the review of an image is kept until the user saves it somewhere."""
    folder = platformdirs.user_data_path("napari-cellwords", appauthor=False) / "reviews"
    return folder / f"{fingerprint}.{analysis.table}{suffixes.REVIEW}"


def next_earlier_path(path: Path) -> Path:
    """A free name under which to keep a review that is about to be superseded."""
    folder, number = path.parent / EARLIER_FOLDER, 1
    while (folder / f"{path.stem}.{number}{path.suffix}").exists():
        number += 1
    return folder / f"{path.stem}.{number}{path.suffix}"
