"""Outlines that are a few pixels of the screen wide at any zoom.

napari's lines grow with the tissue, so one that shows on a whole slide would hide the cells in a close-up.
"""

from napari.components import ViewerModel
from napari.layers import Shapes
from superqt.utils import qdebounced

from cellwords.plugin import camera

THIN_LINES = "thin lines"  # the key in a shapes layer's metadata that asks for this

_WIDTH = 2.5  # screen pixels
_ZOOM_PAUSE_MS = 120


def line_width(viewer: ViewerModel, layer: Shapes) -> float:
    """In the layer's own pixels, at the present zoom."""
    return _WIDTH / camera.magnification(viewer, layer)


def keep_lines_thin(viewer: ViewerModel) -> None:
    """Follow the zoom from now on, in each layer that asks for it."""

    def fit_lines() -> None:
        for layer in viewer.layers:
            if layer.metadata.get(THIN_LINES):
                layer.edge_width = layer.current_edge_width = line_width(viewer, layer)
                layer.refresh()

    if hasattr(viewer, "window"):
        fit_soon = qdebounced(fit_lines, timeout=_ZOOM_PAUSE_MS)
        viewer.scene.camera.events.zoom.connect(lambda _: fit_soon())
        viewer.layers.events.inserted.connect(lambda _: fit_soon())
