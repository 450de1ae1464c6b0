"""What a result remembers of its review, beside the decisions."""

from dataclasses import dataclass, field

from cellwords.records import Record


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
    run_settings: Record = field(default_factory=dict)
    observer: str = ""
    date: str = ""
    discs: tuple[tuple[float, float], ...] = ()

    @classmethod
    def from_record(cls, record: Record) -> ReviewRecord:
        return cls(**{**record, "discs": tuple(map(tuple, record.get("discs", ())))})
