"""The names of cores: letters for the row and a number for the column, from A1."""

import re
from string import ascii_uppercase

from cellwords.errors import CellwordsError

_NAME = re.compile(r"([A-Z]{1,2})[ _-]?0*([1-9]\d{0,2})")
_ROWS = [*ascii_uppercase, *(first + second for first in ascii_uppercase for second in ascii_uppercase)]


def name_of(row: int, column: int) -> str:
    """The name of the core at a place in the grid.

    >>> name_of(0, 0), name_of(26, 11)
    ('A1', 'AA12')
    """
    return f"{_ROWS[row]}{column + 1}"


def place_of(name: str) -> tuple[int, int]:
    """The (row, column) in the grid of a core's name, however it is spelt.

    >>> place_of("B3"), place_of("b-03")
    ((1, 2), (1, 2))
    """
    match = _NAME.fullmatch(name.strip().upper())
    if not match:
        raise CellwordsError(f"'{name}' is not the name of a core. A name is a row's letter and a number, as in B3.")
    return _ROWS.index(match[1]), int(match[2]) - 1
