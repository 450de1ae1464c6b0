"""Earlier formats of the entries in an output folder's ledger."""

from cellwords.records import Record

VERSION = 2


def upgrade_entry(entry: Record, file_stem: str) -> Record:
    """Version 1 kept an input's name only in those of its outputs, and in lower case in that of its own file."""
    if entry["version"] != 1:
        return entry
    output = next(iter(entry["outputs"]), file_stem)
    return entry | {"version": 2, "name": output[: len(file_stem)], "row": entry["row"] or {}}
