"""Running jobs over many inputs. A bad one does not stop the rest, and a rerun skips what is finished."""

import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cellwords import suffixes
from cellwords.analyses import all_analyses
from cellwords.batch.jobs import Job, Outputs, Place
from cellwords.batch.ledger import Entry, Ledger, is_void, short_digest, stamp
from cellwords.batch.summary import summary_row, write_summary
from cellwords.errors import Cancelled, CellwordsError
from cellwords.formats.atomic import check_writable, clear_abandoned
from cellwords.formats.listing import SlideFile
from cellwords.progress import COHORT_STAGE, Progress, silent, track
from cellwords.records import Record

DONE, UNCHANGED, FAILED = "done", "unchanged", "failed"


class Task(NamedTuple):
    """One slide and what to do with it. `variant` tells apart two tasks of one job on one slide."""

    file: SlideFile
    job: Job
    case: str = ""
    stain: str = ""
    variant: str = ""


def run_cohort(
    tasks: Sequence[Task], out: Path, *, protected: Iterable[Path] = (), progress: Progress = silent
) -> list[Record]:
    """Write each task's files, add to the folder's summaries, and return a row for each task.

    No input is overwritten, and none of the `protected` files.
    """
    try:
        check_writable(out)
    except OSError as error:
        raise CellwordsError(f"Nothing can be written to {out}: {error.strerror}. Choose another --out.") from error
    clear_abandoned(out)
    jobs = {task.job.name: task.job for task in tasks}
    ledgers = {name: Ledger(out, name) for name in jobs}
    for ledger in ledgers.values():
        clear_abandoned(ledger.folder)
        _forget_mistyped(ledger, has_manifest=any(task.case for task in tasks))
    untouchable = {path.resolve() for path in (*(task.file.path for task in tasks), *protected)}
    _retire_corrected(tasks, out, untouchable)

    rows = []
    try:
        for task in track(tasks, COHORT_STAGE, progress):
            status, entry = _attempt(task, ledgers[task.job.name], untouchable, progress)
            rows.append(summary_row(entry) | {"status": status})
    finally:  # a run that is stopped still sums up what it has finished
        for name, job in jobs.items():
            write_summary(ledgers[name], name, job.index_columns)
    return rows


def _forget_mistyped(ledger: Ledger, *, has_manifest: bool) -> None:
    """A manifest's missing slide stays listed until a manifest is run again."""
    for entry in ledger.entries():
        if is_void(entry) and (has_manifest or not entry.case):
            ledger.forget(entry)


def _retire_corrected(tasks: Sequence[Task], out: Path, untouchable: Collection[Path]) -> None:
    """Where a manifest now gives a case's slide another stain, the old analysis's files go. Reviews stay."""
    wanted = defaultdict(set)
    for task in tasks:
        if task.case:
            wanted[str(task.file.path.resolve()), task.file.scene, task.case].add((task.job.name, task.variant))
    for analysis in all_analyses() if wanted else ():
        ledger = Ledger(out, analysis.name)
        for entry in ledger.entries():
            jobs = wanted.get((entry.input, entry.scene, entry.case))
            if jobs and (analysis.name, entry.variant) not in jobs:
                ledger.remove_outputs(entry, untouchable)
                ledger.forget(entry)
                write_summary(ledger, analysis.name, analysis.index_columns)


def _attempt(task: Task, ledger: Ledger, untouchable: Collection[Path], progress: Progress) -> tuple[str, Entry]:
    known = ledger.entry_for(task.file, task.variant, task.case)
    entry = replace(known, case=task.case or known.case, stain=task.stain or known.stain, error="")
    try:
        key = task.job.key(task.file)
        if not ledger.is_finished(entry, key):
            return DONE, _run(task, entry, key, ledger, untouchable, progress)
        ledger.record(entry)
        return UNCHANGED, entry
    except Cancelled:
        raise
    except Exception as cause:  # whatever one input does, the others still run
        is_for_users = isinstance(cause, CellwordsError | OSError)
        failed = replace(entry, error=str(cause) if is_for_users else f"{type(cause).__name__}: {cause}")
        if not isinstance(cause, OSError):  # a full disk may be emptied, and the finished tiles are then of use
            shutil.rmtree(ledger.work_folder(entry), ignore_errors=True)
    ledger.record(failed)
    return FAILED, failed


def _run(
    task: Task, entry: Entry, key: str, ledger: Ledger, untouchable: Collection[Path], progress: Progress
) -> Entry:
    input_stamp = stamp(task.file.path)
    ledger.record(entry)  # claims the name
    work = ledger.work_folder(entry)
    checkpoint = work / f"tiles-{short_digest(key + input_stamp, 16)}"
    for leftover in set(work.glob("*")) - {checkpoint}:
        shutil.rmtree(leftover)

    row, outputs = task.job.run(task.file, Place(ledger.out, entry.name, checkpoint), progress)
    _check_free(outputs, entry, ledger.out, untouchable)
    _write_together(outputs, entry, ledger, untouchable)
    shutil.rmtree(work, ignore_errors=True)

    stamps = {name: stamp(ledger.out / name) for name in outputs}
    finished = replace(entry, stamp=input_stamp, key=key, row=row, outputs=stamps)
    finished = replace(finished, core_map=task.job.core_cases(task.file))
    ledger.record(finished)
    return finished


def _check_free(outputs: Outputs, entry: Entry, out: Path, untouchable: Collection[Path]) -> None:
    for name in outputs:
        file = out / name
        is_strangers_image = file.suffix in suffixes.IMAGES and file.parent == out and name not in entry.outputs
        if file.resolve() in untouchable or (is_strangers_image and file.exists()):
            raise CellwordsError(
                f"Its output would overwrite {file}, which is an input or was not made here. Choose another --out."
            )


def _write_together(outputs: Outputs, entry: Entry, ledger: Ledger, untouchable: Collection[Path]) -> None:
    """The earlier files are replaced only once all of the new ones are written, so that they always agree."""
    staging = ledger.work_folder(entry) / "outputs"
    try:
        for name, write in outputs.items():
            write(staging / name)
        ledger.record(replace(entry, key="", outputs=entry.outputs | dict.fromkeys(outputs, "")))
        for name in outputs:
            (ledger.out / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(ledger.out / name)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    stale = {name: was for name, was in entry.outputs.items() if name not in outputs}
    ledger.remove_outputs(replace(entry, outputs=stale), untouchable)
