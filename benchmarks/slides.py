"""Time and peak memory of each command on a large pyramidal slide, and on one a tenth the size."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import psutil
import tifffile
import typer

from benchmarks import inputs
from benchmarks.measuring import print_row
from cellwords.arrays import Array

TILE, BLOCK = 512, 2048


def write_slide(path: Path, field: Array, gigapixels: float, tissue: float) -> None:
    """Repeat a field over a square in the middle that is the share `tissue` of a slide of glass."""
    blocks = round((gigapixels * 1e9) ** 0.5 / BLOCK)
    inner = round(blocks * tissue**0.5)
    is_tissue = np.pad(np.ones((inner, inner), int), [((blocks - inner) // 2, (blocks - inner + 1) // 2)] * 2)
    block = inputs.sized(field, (BLOCK, BLOCK))
    patterns = np.stack([np.full_like(block, np.quantile(block, 0.98, axis=(0, 1)).mean()), block])

    def full_tiles() -> Iterator[bytes]:
        per_block = BLOCK // TILE
        encoded = {
            key: imagecodecs.jpeg8_encode(patterns[key[0], key[1] * TILE :, key[2] * TILE :][:TILE, :TILE].copy(), 90)
            for key in np.ndindex(2, per_block, per_block)
        }
        for row, column in np.ndindex(blocks * per_block, blocks * per_block):
            yield encoded[is_tissue[row // per_block, column // per_block], row % per_block, column % per_block]

    options = {"tile": (TILE, TILE), "compression": "jpeg", "photometric": "rgb"}
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as file:
        size = dict.fromkeys(("PhysicalSizeX", "PhysicalSizeY"), inputs.PIXEL_SIZE)
        file.write(
            full_tiles(), shape=(blocks * BLOCK, blocks * BLOCK, 3), dtype=np.uint8, subifds=3, metadata=size, **options
        )
        for step in (4, 16, 64):
            small = np.stack(
                [cv2.resize(pattern, (BLOCK // step,) * 2, interpolation=cv2.INTER_AREA) for pattern in patterns]
            )
            file.write(np.vstack([np.hstack(small[row]) for row in is_tissue]), subfiletype=1, **options)


def measure(
    job: list[str], slide: Path, workers: int, environment: dict[str, str] | None = None
) -> tuple[float, float]:
    """A command's seconds, and its peak memory in MB."""
    with tempfile.TemporaryDirectory() as out:
        start, peak = time.perf_counter(), 0
        words = [sys.executable, "-m", "cellwords", *job, str(slide), "--workers", str(workers), "--out", out]
        process = psutil.Popen(words, stdout=subprocess.DEVNULL, env=environment)
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        if process.returncode:
            raise typer.Exit(process.returncode)
        return time.perf_counter() - start, peak / 1e6


def main(
    he: inputs.He = None, ihc: inputs.Ihc = None, gigapixels: float = 4.1, tissue: float = 0.5, only: str = ""
) -> None:
    jobs = {"detect": ("he", he), "score --marker ki67": ("ihc", ihc), "normalize": ("ihc", ihc)}
    print_row("Command", "A tenth, 1 core", "A tenth, 2 cores", f"{gigapixels:g} gigapixels, 2 cores", header=True)
    with tempfile.TemporaryDirectory() as folder:
        small, large = Path(folder) / "small.ome.tif", Path(folder) / "large.ome.tif"
        for job in filter(lambda job: only in job, jobs):
            write_slide(small, inputs.field(*jobs[job]), gigapixels / 10, tissue)
            write_slide(large, inputs.field(*jobs[job]), gigapixels, tissue)
            runs = (measure(job.split(), slide, workers) for slide, workers in ((small, 1), (small, 2), (large, 2)))
            print_row(f"`{job}`", *(f"{seconds:.0f} s, {megabytes:.0f} MB" for seconds, megabytes in runs))


if __name__ == "__main__":
    typer.run(main)
