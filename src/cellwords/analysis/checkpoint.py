"""Keeping each finished tile on disk, so that a killed run goes on where it stopped."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from cellwords.analysis.found import TileFinds
from cellwords.progress import Progress
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers

_LENGTH_BYTES = 8


def resumable(
    workers: Workers,
    job: Callable[[Window], TileFinds],
    windows: Sequence[Window],
    stage: str,
    progress: Progress,
    checkpoint: Path | None,
) -> Iterator[TileFinds]:
    """Like `workers.map`, but tiles that an earlier run left in the folder `checkpoint` are not computed again.

    The caller sees to it that the folder belongs to this slide and model, and removes it afterwards.
    """
    if checkpoint is None:
        yield from workers.map(job, windows, stage, progress)
        return
    checkpoint.mkdir(parents=True, exist_ok=True)
    plan = hashlib.sha256(repr((stage, list(windows))).encode()).hexdigest()[:16]
    with (checkpoint / f"{plan}.tiles").open("a+b") as log:
        restored = 0
        for finds in _read_whole_tiles(log):
            restored += 1
            yield finds

        def report(name: str, done: int, total: int) -> None:
            progress(name, restored + done, restored + total)

        with closing(workers.map(job, windows[restored:], stage, report)) as tiles:  # type: ignore[type-var]
            for finds in tiles:
                _append(log, finds)
                yield finds


def _append(log: io.BufferedRandom, finds: TileFinds) -> None:
    """Each tile is a length and then an `.npz` archive, whose checksums show a tile that a power cut spoilt."""
    arrays = {"points": finds.points}
    arrays |= {f"column.{name}": values for name, values in finds.columns.items()}
    arrays |= {f"vector.{name}": values for name, values in finds.vectors.items()}
    archive = io.BytesIO()
    np.savez(archive, allow_pickle=False, **arrays)
    log.write(archive.tell().to_bytes(_LENGTH_BYTES) + archive.getvalue())
    log.flush()


def _read_whole_tiles(log: io.BufferedRandom) -> Iterator[TileFinds]:
    """The tiles up to the first that was cut short, at which the log is then ended."""
    size = log.seek(0, io.SEEK_END)
    sound_until = log.seek(0)
    while 0 < (length := int.from_bytes(log.read(_LENGTH_BYTES))) <= size - log.tell():
        try:
            arrays = dict(np.load(io.BytesIO(log.read(length))))
        except ValueError, EOFError, zipfile.BadZipFile:
            break
        sound_until = log.tell()
        yield TileFinds(arrays["points"], _group(arrays, "column."), _group(arrays, "vector."))
    log.truncate(sound_until)


def _group(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}
