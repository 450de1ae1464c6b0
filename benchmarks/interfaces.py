"""Each job through the API, the command and its panel, at three sizes; and the waits at the start."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
import typer
from qtpy.QtWidgets import QApplication

import cellwords as cw
from benchmarks import inputs
from benchmarks.measuring import best_of_turns, print_row, timed
from cellwords.formats.writing import write_png
from cellwords.plugin.docking import dock

SIZE = inputs.PIXEL_SIZE
JOBS = {
    "detect": ("he", "Mitoses", lambda image, **options: cw.detect_mitoses(image, SIZE, **options).table),
    "score": ("ihc", "IHC", lambda image, **options: cw.score_ihc(image, SIZE, **options).table),
    "normalize": ("ihc", "Normalise colour", lambda image, **options: cw.Normalizer().transform(image, **options)),
}


def python(*arguments: Any, **environment: str) -> None:
    subprocess.run(
        [sys.executable, *map(str, arguments)], check=True, capture_output=True, env=os.environ | environment
    )


def command(job: str, path: Path, **environment: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        python("-m", "cellwords", job, path, "--pixel-size", SIZE, "--out", out, **environment)


def through_panel(viewer: Any, name: str, image: np.ndarray) -> tuple[float, float]:
    """Seconds from the click until the layers are drawn, and the longest that the UI was held up."""
    viewer.layers.clear()
    viewer.add_image(image, rgb=True, scale=(SIZE, SIZE), units=("um", "um"))
    panel = dock(viewer, name)
    QApplication.processEvents()
    start = time.perf_counter()
    stall = timed(panel.run_button.click)[0]
    while panel.runner.busy:
        stall = max(stall, timed(lambda: (time.sleep(0.005), QApplication.processEvents()))[0])
    return time.perf_counter() - start, stall


def main(he: inputs.He = None, ihc: inputs.Ihc = None, sides: tuple[int, int, int] = (256, 2084, 8192)) -> None:
    fields, viewer = {"he": inputs.field("he", he), "ihc": inputs.field("ihc", ihc)}, napari.Viewer()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "field.png"
        print_row("Job", "Side", "API, 1 core", "API, all cores", "Command", "Panel", "Longest UI stall", header=True)
        for job, (stains, panel, api) in JOBS.items():
            api(inputs.sized(fields[stains], (1200, 1200)))
            through_panel(viewer, panel, inputs.sized(fields[stains], (300, 300)))
            for side in sides:
                write_png(path, image := inputs.sized(fields[stains], (side, side)))
                works = partial(api, image, workers=1), partial(api, image), partial(command, job, path)
                print_row(
                    job,
                    side,
                    *(
                        f"{seconds:.2f}"
                        for seconds in (*(timed(work)[0] for work in works), *through_panel(viewer, panel, image))
                    ),
                )

        print()
        print_row("Wait", "Seconds", header=True)
        waits = {
            "import numpy": ("-c", "import numpy"),
            "import cellwords": ("-c", "import cellwords"),
            "cellwords --help": ("-m", "cellwords", "--help"),
        }
        for name, seconds in zip(
            waits, best_of_turns([partial(python, *words) for words in waits.values()], 6)[0], strict=True
        ):
            print_row(f"`{name}`", f"{seconds:.2f}")
        for job, (stains, _, _) in JOBS.items():
            write_png(path, inputs.sized(fields[stains], (256, 256)))
            first, second = (timed(partial(command, job, path, NUMBA_CACHE_DIR=f"{folder}/{job}"))[0] for _ in range(2))
            print_row(f"`cellwords {job}`: first start, compiling / second", f"{first:.1f} / {second:.1f}")
    viewer.close()


if __name__ == "__main__":
    typer.run(main)
