"""Small tables that people keep in a spreadsheet."""

import csv
from pathlib import Path

from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike

Sheet = list[list[str]]


def read_sheet(path: PathLike) -> Sheet:
    """The cells of a CSV file, as text. They may be parted by commas, semicolons or tabs."""
    try:
        text = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise CellwordsError(f"{Path(path).name} cannot be opened: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise CellwordsError(f"{Path(path).name} is not text in UTF-8. Save it as CSV UTF-8.") from error
    lines = text.strip("\r\n").splitlines()
    if not lines:
        raise CellwordsError(f"{Path(path).name} is empty.")
    delimiter = max(",;\t", key=lines[0].count)
    return [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=delimiter)]


def records_of(sheet: Sheet) -> list[dict[str, str]]:
    """Each row that is not blank, by the headings of the first in lower case."""
    headings = [heading.lower() for heading in sheet[0]]
    return [dict(zip(headings, row, strict=False)) for row in sheet[1:] if any(row)]
