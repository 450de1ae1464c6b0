"""Running a job over many inputs. A bad one does not stop the rest, and a rerun skips what is finished."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from cellwords import suffixes
from cellwords.batch.jobs import AnalysisJob, Job
from cellwords.batch.ledger import Ledger, stamp
from cellwords.errors import Cancelled, CellwordsError
from cellwords.formats.atomic import PathLike, clear_abandoned
from cellwords.formats.folders import list_images
from cellwords.formats.writing import write_rows
from cellwords.progress import COHORT_STAGE, Progress, silent, track


def run_cohort(
    job: Job, inputs: Iterable[PathLike], out: Path, *, protected: Iterable[Path] = (), progress: Progress = silent
) -> list[dict[str, Any]]:
    """Write each input's files and the summary, and return its rows. `protected` files are never overwritten."""
    paths, ledger = list_images(inputs), Ledger(out, job.name)
    out.mkdir(parents=True, exist_ok=True)
    clear_abandoned(out)
    untouchable = {path.resolve() for path in (*paths, *protected)}
    rows = []
    for path, name in track(list(zip(paths, ledger.names(paths), strict=True)), COHORT_STAGE, progress):
        try:
            status, figures = _run_one(job, path, out / name, ledger, untouchable, progress)
            error = ""
        except Cancelled:
            raise
        except Exception as cause:  # whatever one input does, the others still run
            known = isinstance(cause, CellwordsError | OSError)
            status, figures, error = "failed", {}, str(cause) if known else f"{type(cause).__name__}: {cause}"
        rows.append({"name": name, "status": status, **figures, "input": str(path), "error": error})
    rows = [{key: row.get(key) for key in max(rows, key=len)} for row in rows]
    write_rows(out / f"{job.name}-summary.csv", [row | {"status": "failed" if row["error"] else "ok"} for row in rows])
    if isinstance(job, AnalysisJob):
        from cellwords.report.pages import write_index

        write_index(
            out / f"{job.name}-index.html",
            f"Cohort: {job.name}",
            rows,
            (*job.analysis.index_columns, "tissue_mm2", "quality", "notes"),
        )
    return rows


def _run_one(
    job: Job, path: Path, stem: Path, ledger: Ledger, untouchable: Collection[Path], progress: Progress
) -> tuple[str, dict[str, Any]]:
    key, input_stamp = job.key(path), stamp(path)
    if row := ledger.finished(stem.name, path, key):
        return "unchanged", row
    row, outputs = job.run(path, progress)
    files = {stem.with_name(stem.name + suffix): write for suffix, write in outputs.items()}
    for file in files:
        someone_elses = file.suffix in suffixes.IMAGES and file.exists() and not ledger.knows(stem.name)
        if file.resolve() in untouchable or someone_elses:
            raise CellwordsError(
                f"Its output would overwrite {file}, which is an input or was not made here. Choose another --out."
            )
    ledger.record(stem.name, path, input_stamp)
    for file, write in files.items():
        write(file)
    if pages := [file.name for file in files if file.suffix == ".html"]:
        row = row | {"report": pages[0]}
    ledger.record(stem.name, path, input_stamp, key, row, list(files))
    return "done", row
