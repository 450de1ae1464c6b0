"""Opening napari with the panels docked, and opening a review in it."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cellwords.errors import CellwordsError

PLUGIN = "napari-cellwords"


def dock(viewer: Any, name: str) -> Any:
    """Dock a panel, or bring it to the front, and return it."""
    docked, panel = viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)
    docked.show()
    docked.raise_()
    return panel


def open_viewer(inputs: Iterable[Path]) -> Any:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise CellwordsError("There is no display to open napari on. The other commands need none.")
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise CellwordsError("napari needs a Qt binding: install napari-cellwords with its `qt` extra.") from error
    import napari

    from cellwords.formats.folders import list_images
    from cellwords.plugin.contributions import get_reader

    paths = list_images(inputs)
    if unknown := [path for path in paths if not path.exists() or get_reader(str(path)) is None]:
        raise CellwordsError(f"{unknown[0]} does not exist, or is not an image, an annotation file or a result.")
    viewer = napari.Viewer()
    for name in ("Normalise colour", "IHC", "Mitoses"):
        dock(viewer, name)
    for path in paths:
        viewer.open(path, plugin=PLUGIN)
    return viewer


def run() -> None:
    """Hand over to napari until its window is closed."""
    import napari

    napari.run()


def open_for_review(path: str) -> None:
    """Open a result with its panel. If its slide has moved out of reach, ask where it is."""
    from qtpy.QtWidgets import QFileDialog

    from cellwords.plugin.layers import viewer_of
    from cellwords.plugin.views import SlideNotFoundError, open_review, review_of
    from cellwords.slide.opening import open_slide

    try:
        points = open_review(path)
    except SlideNotFoundError as error:
        moved, _ = QFileDialog.getOpenFileName(
            None, str(error).replace("Open it first.", "Where is it?"), str(Path(path).parent)
        )
        if not moved:
            raise
        points = open_review(path, slide=open_slide(moved))
    dock(viewer_of(None), "Mitoses" if review_of(points).result.TABLE == "mitoses" else "IHC")
