"""How every panel behaves in napari's window."""

import napari
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QDockWidget, QMainWindow, QWidget

from cellwords.plugin.controller import controller_of
from cellwords.plugin.preparing import warm_up


class DockedPanel(QWidget):
    """A panel with a short name on its tab, whose opening does not push the window off a laptop's screen."""

    def __init__(self, viewer: napari.Viewer) -> None:
        super().__init__()
        self.controller = controller_of(viewer)
        self.viewer = self.controller.viewer
        self._is_behind = False
        warm_up()
        _, _, width, height = self.viewer.window.geometry()
        QTimer(self, singleShot=True, timeout=lambda: self._settle(width, height)).start(0)  # once it is docked

    def arrange(self, window: QMainWindow, docked: QDockWidget) -> None:
        """Make room for the panel, if it needs more than napari gives."""

    def _settle(self, width: int, height: int) -> None:
        docked = self.parentWidget()
        if not isinstance(docked, QDockWidget) or docked.isFloating():
            return
        docked.setWindowTitle(docked.windowTitle().split(" (")[0])
        self._is_behind = self.visibleRegion().isEmpty()
        docked.visibilityChanged.connect(self._visibility_changed)
        docked.toggleViewAction().toggled.connect(self._toggled)
        window = docked.parentWidget()
        self.arrange(window, docked)
        window.layout().activate()
        # napari stacks a new panel under the others before it makes a tab of it. A resizing by anyone else stays.
        if window.height() > height and window.width() == width and not window.isMaximized():
            window.resize(width, height)

    def _visibility_changed(self, is_in_front: bool) -> None:
        self._is_behind = not is_in_front

    def _toggled(self, is_shown: bool) -> None:
        """napari's menu hides a panel that is open behind another, though the user asked for it."""
        if not is_shown and self._is_behind and self.parentWidget().isHidden():
            QTimer(self, singleShot=True, timeout=self._come_to_front).start(0)

    def _come_to_front(self) -> None:
        if (docked := self.parentWidget()) and docked.parentWidget():
            docked.show()
            docked.raise_()
