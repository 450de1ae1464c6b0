"""What a reviewer should decide next, and when they may stop."""

from dataclasses import dataclass, field

import numpy as np

from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array


def no_rows() -> Array:
    return np.empty(0, np.intp)


@dataclass(frozen=True)
class Guidance:
    """Advice on a result as it stands. Rows are those of `result.cells`.

    Attributes
    ----------
    rows
        The undecided cells that can still change the outcome, the next one first.
    message
        Where the review stands, in a sentence or two.
    optional
        The undecided cells that are left for a user who wants to go on.
    shown
        The cells of this stage of the review, decided or not, in an order that deciding does not change.
    offer
        The centre of the disc that `rows` are in, if it is a new one that may score higher. `message` says why.
    needs_sign_off
        Whether the outcome is given only once the reviewer signs off, though no cell is left to decide.
    """

    rows: Array
    message: str
    optional: Array = field(default_factory=no_rows)
    shown: Array = field(default_factory=no_rows)
    offer: tuple[float, float] | None = None
    needs_sign_off: bool = False

    @property
    def finished(self) -> bool:
        return not len(self.rows)


def cells_are(count: int) -> str:
    return "1 cell is" if count == 1 else f"{count} cells are"


def undecided(result: AnyResult, rows: Array) -> Array:
    return rows[~result.cells.decided[rows]]


def through_every_cell(result: AnyResult) -> Guidance:
    """A review of each listed cell in turn."""
    shown = np.union1d(result.listed, result.labelled.rows)
    waiting = undecided(result, shown)
    message = f"{cells_are(len(waiting))} left to decide." if len(waiting) else "Every cell is decided."
    return Guidance(waiting, message, shown=shown)
