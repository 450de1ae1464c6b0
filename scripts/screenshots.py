"""Make the manual's screenshots from the built-in samples. With no display, run it under xvfb-run."""

import os
import tempfile
import time
from pathlib import Path
from typing import Any

from PIL import Image
from qtpy.QtWidgets import QApplication

from cellwords.plugin.docking import PLUGIN, dock
from cellwords.plugin.launch import open_viewer

FOLDER = Path(__file__).resolve().parent.parent / "docs" / "images"


def settle(panel: Any) -> None:
    until = time.monotonic() + 1
    while panel.runner.busy or time.monotonic() < until:
        QApplication.processEvents()
        time.sleep(0.01)


def main() -> None:
    viewer = open_viewer([])
    viewer.window.resize(1366, 740)
    for name, sample, title in (
        ("mitoses", "synthetic_he", "Mitoses"),
        ("ihc", "synthetic_ihc", "IHC"),
        ("normalising", "real_ihc", "Compare normalisers"),
    ):
        viewer.layers.clear()
        viewer.open_sample(PLUGIN, sample)
        panel = dock(viewer, title)
        if name == "ihc":
            panel.form.controls["marker"].value = "er"
        panel.run_button.click()
        settle(panel)
        if name == "mitoses":
            for _ in range(4):
                panel.review_tab.accept.click()
        viewer.reset_view()
        viewer.scene.camera.zoom *= 2 if name == "ihc" else 1
        settle(panel)
        Image.fromarray(viewer.window.screenshot(flash=False)[..., :3]).save(FOLDER / f"{name}.jpg", quality=85)
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as data_folder:
        os.environ["XDG_DATA_HOME"] = data_folder  # so that these decisions do not come back in a real review
        main()
