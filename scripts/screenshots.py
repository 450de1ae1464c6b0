"""Make the manual's pictures from generated samples, by the steps of its walk-throughs.

With no display, run it under `xvfb-run -s "-screen 0 1440x900x24"`.
"""

import os
import tempfile
import time
from pathlib import Path

from napari import Viewer
from PIL import Image
from qtpy.QtWidgets import QApplication

import cellwords as cw
from cellwords.plugin import camera
from cellwords.plugin.docking import PLUGIN, dock
from cellwords.plugin.launch import open_viewer
from cellwords.plugin.panels.runner import Runner
from cellwords.samples.study import write_sample_study

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "images"
WINDOW = 1366, 800
JPEG_QUALITY = 65


def settle(seconds: float = 0.5) -> None:
    """Let the window work until every panel has been idle for some time."""
    runners = [widget for widget in QApplication.allWidgets() if isinstance(widget, Runner)]
    idle_since = time.monotonic()
    while time.monotonic() < idle_since + seconds:
        QApplication.processEvents()
        time.sleep(0.01)
        if any(runner.busy for runner in runners):
            idle_since = time.monotonic()


def take(viewer: Viewer, name: str) -> None:
    settle(5)
    picture = Image.fromarray(viewer.window.screenshot(flash=False)[..., :3])
    picture.save(FOLDER / f"{name}.jpg", quality=JPEG_QUALITY, optimize=True)


def accept(viewer: Viewer, cells: int) -> None:
    tab = dock(viewer, "Mitoses").review_tab
    tab.go_on.click()
    for _ in range(cells):
        tab.accept.click()


def first_slide(viewer: Viewer) -> None:
    (image,) = viewer.open_sample(PLUGIN, "synthetic_he_slide")
    take(viewer, "first-slide-open")
    dock(viewer, "Mitoses").run_button.click()
    settle()
    accept(viewer, 5)
    take(viewer, "mitoses")
    accept(viewer, 10)
    camera.fit(viewer, image)
    take(viewer, "first-slide-score")


def ihc(viewer: Viewer) -> None:
    viewer.open_sample(PLUGIN, "synthetic_ihc")
    panel = dock(viewer, "IHC")
    panel.form.controls["marker"].value = "er"
    panel.run_button.click()
    settle()
    viewer.scene.camera.zoom *= 2
    take(viewer, "ihc")


def normalising(viewer: Viewer) -> None:
    viewer.open_sample(PLUGIN, "synthetic_ihc")
    panel = dock(viewer, "Compare normalisers")
    panel.run_button.click()
    take(viewer, "normalising")
    viewer.window.remove_dock_widget(panel)


def first_study(viewer: Viewer, folder: Path) -> None:
    cw.Study(folder / "sample-results").run(write_sample_study(folder / "sample-study"))
    panel = dock(viewer, "Study")
    panel.open_folder(folder / "sample-results")

    def next_slide() -> None:
        settle()
        panel.next_slide()
        settle()

    next_slide()
    dock(viewer, "IHC").review_tab.signed_off.click()
    take(viewer, "first-study-worklist")
    next_slide()
    accept(viewer, 15)
    next_slide()
    dock(viewer, "IHC").review_tab.signed_off.click()
    settle()
    panel.tabs.setCurrentWidget(panel.case_form)
    for name, score in (("tubules", 3), ("pleomorphism", 2)):
        panel.case_form.form.controls[name].value = score
    take(viewer, "first-study-case")


def main(folder: Path) -> None:
    os.environ["XDG_DATA_HOME"] = str(folder)  # so that these decisions do not come back in a real review
    viewer = open_viewer([])
    settle()
    viewer.window.resize(*WINDOW)
    settle()
    for page in (first_slide, ihc, normalising):
        page(viewer)
        viewer.layers.clear()
    first_study(viewer, folder)
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
