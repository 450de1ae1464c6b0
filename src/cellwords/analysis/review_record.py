"""What a result remembers of its review, beside the decisions."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ReviewRecord:
    """Who reviewed which run, and where they have been.

    Attributes
    ----------
    run
        A digest of the result on which the review began. It is empty where that is not known.
    run_settings
        That result's settings, from which the reviewer's own changes can be told.
    observer
        The reviewer's name, if they gave one.
    date
        Of the last change, as YYYY-MM-DD.
    discs
        The (row, column) centres of the hotspots that the review has worked in, the present one last.
    """

    run: str = ""
    run_settings: dict[str, Any] = field(default_factory=dict)
    observer: str = ""
    date: str = ""
    discs: tuple[tuple[float, float], ...] = ()

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "ReviewRecord":
        return cls(**{**record, "discs": tuple(map(tuple, record.get("discs", ())))})
