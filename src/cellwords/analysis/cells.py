"""The cells of a result: the model's candidates, and after them those that the user added.

A cell is known by its row. Below `len(found)`, that is also its row in every array of `found`.
"""

from typing import NamedTuple

import numpy as np

from cellwords.analysis.classes import Classes
from cellwords.analysis.decisions import Decisions
from cellwords.analysis.found import Found
from cellwords.arrays import Array
from cellwords.slide.regions import Regions

REJECTED = 0  # the code of the first class, which is that of a cell that is not listed


class Cells(NamedTuple):
    """A row for each cell.

    Attributes
    ----------
    points
        (row, column) in full-resolution pixels.
    names
        The classes' names, which `classes` and `calls` index.
    classes
        The class of each cell, after the user's decisions.
    decided
        Whether the user gave it that class.
    calls
        The model's class for each candidate. Added cells have none.
    """

    points: Array
    names: tuple[str, ...]
    classes: Array
    decided: Array
    calls: Array

    @classmethod
    def of(cls, found: Found, calls: Array, outside: Array | None, labelled: Labelled, known: Classes) -> Cells:
        """The candidates as the model calls them, less those `outside` the regions, and then the user's decisions."""
        added = labelled.points[labelled.is_added]
        points = np.concatenate([found.points, added]) if len(added) else found.points

        classes = np.full(len(points), REJECTED, np.int16)
        classes[: len(calls)] = calls if outside is None else np.where(outside, REJECTED, calls)

        decided = np.zeros(len(points), bool)
        decided[labelled.rows] = True
        for name in np.unique(labelled.labels).tolist():
            classes[labelled.rows[labelled.labels == name]] = known.code(name)
        return cls(points, known.names, classes, decided, calls)

    def among(self, *names: str) -> Array:
        """Which cells have one of these classes."""
        return np.isin(self.names, names)[self.classes]

    def names_of(self, rows: Array) -> Array:
        return np.array(self.names)[self.classes[rows]]


class Labelled(NamedTuple):
    """The user's decisions, each with the row of its cell. `is_added` marks cells that the model had not found."""

    rows: Array
    points: Array
    labels: Array
    is_added: Array


def place_decisions(decisions: Decisions, found: Found, radius: float, regions: Regions) -> Labelled:
    """Give each decision the candidate within `radius`, or else a new row. Those outside the regions are dropped."""
    if not len(decisions):
        return Labelled(np.empty(0, np.intp), decisions.points, decisions.labels, np.empty(0, bool))
    matched, candidates = decisions.match(found.tree, radius)
    rows, points = np.zeros(len(decisions), np.intp), decisions.points.copy()
    rows[matched], points[matched] = candidates, found.points[candidates]

    inside = regions.contains(points)
    is_added = inside.copy()
    is_added[matched] = False
    rows[is_added] = len(found) + np.arange(np.count_nonzero(is_added))
    return Labelled(rows[inside], points[inside], decisions.labels[inside], is_added[inside])
