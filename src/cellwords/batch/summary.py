"""The summary of an output folder, which covers every run that has written to it."""

from collections.abc import Sequence

from cellwords.batch.ledger import Entry, Ledger, is_withdrawn, readable
from cellwords.formats.writing import write_rows
from cellwords.records import Record

NOT_FINISHED = "It is not finished. Unless its run is still going, run it again."
_LAST_COLUMNS = ("report", "input", "error")


def error_of(entry: Entry) -> str:
    return readable(entry.error) or ("" if entry.key else NOT_FINISHED)


def summary_row(entry: Entry) -> Record:
    error = error_of(entry)
    row: Record = {"name": entry.name, "status": "failed" if error else "ok"}
    if not error:
        row |= entry.row
    if entry.case:
        row["case"] = entry.case
    return row | {"input": readable(entry.input), "error": error}


def write_summary(ledger: Ledger, job: str, index_columns: Sequence[str]) -> None:
    """Write JOB-summary.csv and, where the inputs have reports, JOB-index.html."""
    rows = [summary_row(entry) for entry in ledger.entries() if not is_withdrawn(entry, ledger.out)]
    summary, index = ledger.out / f"{job}-summary.csv", ledger.out / f"{job}-index.html"
    if not rows:
        summary.unlink(missing_ok=True)
        index.unlink(missing_ok=True)
        return
    columns = dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row)
    ordered = sorted(columns, key=lambda name: name in _LAST_COLUMNS)
    rows = [{name: row.get(name) for name in ordered} for row in rows]
    write_rows(summary, rows)
    if index_columns:
        from cellwords.report.pages import write_index

        write_index(index, f"Cohort: {job}", rows, ("case", *index_columns, "tissue_mm2", "quality", "notes"))
