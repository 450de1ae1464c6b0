"""What an evaluation returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cellwords.arrays import Array
from cellwords.formats.atomic import PathLike
from cellwords.formats.writing import write_rows
from cellwords.report.pages import write_page

Table = list[dict[str, Any]]


@dataclass(frozen=True)
class Outcome:
    """Named tables, the main one first; with plots, galleries of captioned pictures, and how they were made."""

    title: str
    tables: dict[str, Table]
    plots: dict[str, Array] = field(default_factory=dict, repr=False)
    galleries: dict[str, list[tuple[Array, str]]] = field(default_factory=dict, repr=False)
    methods: str = field(default="", repr=False)

    @property
    def table(self) -> Table:
        return next(iter(self.tables.values()))

    def save(self, folder: PathLike) -> Path:
        """Write each table as CSV, and everything as one page, whose path is returned."""
        stem = self.title.lower().replace(" ", "-")
        for name, rows in self.tables.items():
            write_rows(Path(folder) / f"{stem}.{name.lower().replace(' ', '-')}.csv", rows)
        write_page(page := Path(folder) / f"{stem}.html", "evaluation", **vars(self))
        return page
