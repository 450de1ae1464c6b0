"""The waits that a user feels in napari: for a slide's first cells, and for the next slide of a study."""

import time
from collections.abc import Callable
from pathlib import Path

import typer
from napari import Viewer
from qtpy.QtWidgets import QApplication

from benchmarks.measuring import print_row, timed
from cellwords.plugin.controller import controller_of
from cellwords.plugin.docking import dock
from cellwords.plugin.launch import open_viewer, quicken

app = typer.Typer(help=__doc__)

WINDOW = 1440, 900
READING_SECONDS = 2.5  # that a user spends on a slide at the least, while the next one loads


def follow(start: Callable[[], object], is_done: Callable[[], bool]) -> tuple[float, float]:
    """The seconds until something is done and drawn, and the longest that the window was held up meanwhile."""
    began, stall = time.perf_counter(), timed(start)[0]
    while not is_done():
        time.sleep(0.002)
        stall = max(stall, timed(QApplication.processEvents)[0])
    stall = max(stall, timed(QApplication.processEvents)[0])
    return time.perf_counter() - began, stall


def opened(path: Path) -> Viewer:
    """A window as `cellwords gui` starts it, on a laptop's screen."""
    viewer = open_viewer([path])
    viewer.window.resize(*WINDOW)
    quicken()
    return viewer


def pause() -> None:
    until = time.perf_counter() + READING_SECONDS
    follow(lambda: None, lambda: time.perf_counter() > until)


@app.command()
def first_cells(slide: Path) -> None:
    """Count the mitoses of a slide that has not been reviewed, from the panel."""
    viewer = opened(slide)
    panel = dock(viewer, "Mitoses")
    pause()
    first, stall = follow(panel.run_button.click, lambda: bool(controller_of(viewer).views) or not panel.runner.busy)
    rest, later_stall = follow(lambda: None, lambda: not panel.runner.busy)
    print(
        f"The review opens after {first:.1f} of {first + rest:.1f} s. Longest stall: {max(stall, later_stall):.2f} s."
    )
    viewer.close()


@app.command()
def next_slide(results: Path) -> None:
    """Go through a folder of results, from the first slide to the last."""
    viewer = opened(results)
    panel = dock(viewer, "Study")
    follow(lambda: None, lambda: not panel.runner.busy)
    print_row("Slide", "Seconds", "Longest stall", header=True)
    for entry in [entry for entry in panel.entries if entry.status != "failed"]:
        pause()
        seconds, stall = follow(lambda entry=entry: panel.open_entry(entry), lambda: not panel.runner.busy)
        print_row(entry.name, f"{seconds:.2f}", f"{stall:.2f}")
    viewer.close()


if __name__ == "__main__":
    app()
