"""Docking the plugin's panels."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from napari import Viewer
    from qtpy.QtWidgets import QWidget

PLUGIN = "napari-cellwords"


def dock(viewer: Viewer, name: str) -> QWidget:
    """Dock a panel by its name in the Plugins menu, or bring it to the front, and return it."""
    import npe2

    manifest = npe2.PluginManager.instance().get_manifest(PLUGIN)
    # napari's menu and its add_plugin_dock_widget know one panel by two names, and would each open their own.
    in_menu, in_scripts = f"{name} ({manifest.display_name})", f"{name} ({PLUGIN})"
    panel = viewer.window.dock_widgets.get(in_menu) or viewer.window.dock_widgets.get(in_scripts)
    if panel is None:
        entry = next(each for each in manifest.contributions.widgets or () if each.display_name == name)
        panel = entry.get_callable()(viewer)
        viewer.window.add_dock_widget(panel, name=in_menu, area=entry.default_dock_area, tabify=entry.tabify)
    panel.parentWidget().show()
    panel.parentWidget().raise_()
    return panel
