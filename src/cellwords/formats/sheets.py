"""Small tables that people keep in a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike

Sheet = list[list[str]]

_DELIMITERS = ",;\t"


def read_sheet(path: PathLike) -> Sheet:
    """The cells of a CSV file, as text. They may be parted by commas, semicolons or tabs."""
    name = Path(path).name
    try:
        text = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise CellwordsError(f"{name} cannot be opened: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CellwordsError(f"{name} is not text in UTF-8. Save it as CSV UTF-8.") from error
    if not text.strip():
        raise CellwordsError(f"{name} is empty.")
    try:
        return max((_split(text.strip("\n"), delimiter) for delimiter in _DELIMITERS), key=_evenness)
    except csv.Error as error:
        raise CellwordsError(f"{name} is not a table: {error}.") from error


def _split(text: str, delimiter: str) -> Sheet:
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in rows]


def _evenness(sheet: Sheet) -> tuple[int, int]:
    """The right delimiter parts most rows, and into most cells. A decimal comma leaves the headings whole."""
    widths = [len(row) for row in sheet if len(row) > 1]
    return len(widths), sum(widths)


def plain_heading(heading: str) -> str:
    """In lower case, with "_" between its words."""
    return re.sub(r"[\W_]+", "_", heading.lower()).strip("_")


def titles_above(sheet: Sheet, headings: Collection[str]) -> int:
    """How many rows come before the one with these plain headings. It is 0 if no row has them all."""
    return next((number for number, row in enumerate(sheet) if set(headings) <= set(map(plain_heading, row))), 0)


def plain_name(name: str) -> str:
    """One spelling for names that look alike, though their accents or spaces are stored differently."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def records_of(sheet: Sheet) -> list[dict[str, str]]:
    """Each row that is not blank, by the plain headings of the first."""
    headings = list(map(plain_heading, sheet[0]))
    return [dict(zip(headings, row, strict=False)) for row in sheet[1:] if any(row)]
