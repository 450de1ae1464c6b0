"""Starting napari with the panels docked."""

import gc
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.plugin.docking import dock

if TYPE_CHECKING:
    from napari import Viewer

_NARROWEST_WINDOW = 1280  # pixels; with less, the panels leave little of the canvas
_KNOWN_FILES = (*suffixes.IMAGES, *suffixes.ANNOTATIONS, suffixes.RESULT, suffixes.REVIEW)


def open_viewer(inputs: Iterable[Path], observer: str | None = None) -> Viewer:
    """Open files in a new viewer, or a folder as a study. `observer` names whose reviews are opened."""
    files, folder = _sorted_out(list(inputs))
    _check_display()
    import napari

    from cellwords.plugin.opening import open_path

    viewer = napari.Viewer()
    for name in ("Normalise colour", "IHC", "Mitoses"):
        panel = dock(viewer, name)
    if panel.window().width() < _NARROWEST_WINDOW:
        panel.window().showMaximized()
    if folder:
        dock(viewer, "Study").open_folder(folder, observer)
    for path in files:
        open_path(path, viewer, observer)
    return viewer


def run() -> None:
    """Hand over to napari until its window is closed."""
    import napari

    quicken()
    napari.run()


def quicken() -> None:
    """napari collects garbage whenever a layer is removed. Leaving out what is loaded by now makes that quick."""
    from cellwords.plugin.preparing import warm_up

    gc.freeze()
    warm_up().add_done_callback(lambda _: gc.freeze())


def _sorted_out(paths: list[Path]) -> tuple[list[Path], Path | None]:
    """The files, and the one folder that is not itself a slide."""
    files = [path for path in paths if path.name.lower().endswith(_KNOWN_FILES)]
    folders = [path for path in paths if path not in files and path.is_dir()]
    for path in paths:
        if not path.exists():
            raise CellwordsError(f"{path} does not exist.")
        if path not in files + folders:
            raise CellwordsError(f"{path} is not an image, an annotation file, a result or a folder.")
    if len(folders) > 1:
        raise CellwordsError("Name one folder. Its worklist can then take in slides from others.")
    return files, next(iter(folders), None)


def _check_display() -> None:
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise CellwordsError("There is no display to open napari on. The other commands need none.")
    try:
        import qtpy  # noqa: F401
    except ImportError as error:
        raise CellwordsError("napari needs a Qt binding: install napari-cellwords with its `qt` extra.") from error
