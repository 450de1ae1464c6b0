"""Docking the plugin's panels."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from napari import Viewer
    from qtpy.QtWidgets import QWidget

PLUGIN = "napari-cellwords"


def dock(viewer: "Viewer", name: str) -> "QWidget":
    """Dock a panel by its name in the Plugins menu, or bring it to the front, and return it."""
    docked, panel = viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)
    docked.show()
    docked.raise_()
    return panel
