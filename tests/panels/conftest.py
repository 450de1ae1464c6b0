import time
from contextlib import suppress
from itertools import pairwise

import napari
import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtGui import QMouseEvent
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QApplication

from cellwords.errors import CellwordsError
from cellwords.plugin import layers
from cellwords.plugin.controller import controller_of
from cellwords.plugin.docking import dock
from cellwords.plugin.panels import forms

LEFT, NO_BUTTON, NO_KEY = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier


class User:
    """Works a real viewer with mouse and key events."""

    def __init__(self, viewer, qtbot, monkeypatch):
        self.viewer, self.qtbot, self.monkeypatch = viewer, qtbot, monkeypatch
        self.window = next(
            w for w in QApplication.topLevelWidgets() if w.isVisible() and w.windowTitle() == viewer.title
        )
        self.canvas = self.window.findChild(QOpenGLWidget)

    def open(self, name):
        panel = dock(self.viewer, name)
        self.qtbot.wait(30)
        return panel

    def press(self, button, panel=None):
        assert button.isVisible() and button.isEnabled()
        self.qtbot.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        if panel:
            self.finish(panel)

    def finish(self, panel):
        self.qtbot.waitUntil(lambda: not panel.runner.busy, timeout=180_000)

    def save(self, button, panel, path):
        self.monkeypatch.setattr(forms, "ask_where", lambda *_: path)
        self.press(button, panel)
        assert path.exists(), panel.runner.message.text()
        return path

    def open_file(self, panel, path):
        self.monkeypatch.setattr(forms, "ask_file", lambda *_: path)
        self.press(panel.header.open_button, panel)
        return self.viewer.layers[-1]

    def key(self, key, modifier=NO_KEY):
        self.qtbot.keyClick(self.window.focusWidget() or self.canvas, key, modifier)

    def type(self, box, text):
        box.setFocus()
        box.selectAll()
        self.qtbot.keyClicks(box, f"{text}\r")

    def pick(self, gallery, index):
        self.qtbot.mouseClick(gallery.viewport(), LEFT, pos=gallery.visualItemRect(gallery.item(index)).center())

    def on_canvas(self, image, point):
        camera = self.viewer.scene.camera
        world = (layers.to_world(image) @ (*point, 1))[:2]
        row, column = (world - camera.center[-2:]) * camera.zoom + np.divide(self.viewer.canvas.size, 2)
        return QPoint(round(column), round(row))

    def click(self, image, point, modifier=NO_KEY):
        self.qtbot.mouseClick(self.canvas, LEFT, modifier, self.on_canvas(image, point))
        self.qtbot.wait(20)

    def drag(self, widget, *path):
        kinds = QMouseEvent.Type
        steps = [
            (kinds.MouseButtonPress, path[0], LEFT, LEFT),
            *((kinds.MouseMove, at, NO_BUTTON, LEFT) for at in path[1:]),
        ]
        for kind, at, button, held in [*steps, (kinds.MouseButtonRelease, path[-1], LEFT, NO_BUTTON)]:
            QApplication.sendEvent(
                widget, QMouseEvent(kind, at.toPointF(), widget.mapToGlobal(at).toPointF(), button, held, NO_KEY)
            )
            time.sleep(0.03)  # napari drops moves that come faster
            self.qtbot.wait(10)

    def lasso(self, image, corners):
        ring = [*corners, corners[0]]
        path = np.concatenate([np.linspace(a, b, 4, endpoint=False) for a, b in pairwise(ring)])
        self.drag(self.canvas, *(self.on_canvas(image, point) for point in path))


@pytest.fixture
def viewer(qtbot, request):
    made = napari.Viewer(title=request.node.name)
    made.window.resize(1366, 740)
    qtbot.wait(30)
    yield made
    controller = controller_of(made)
    for view in controller.views:
        with suppress(CellwordsError, OSError):  # some tests make saving fail
            view.review.flush()
    napari.Viewer.close_all()
    qtbot.wait(10)
    assert not controller.views


@pytest.fixture
def user(viewer, qtbot, monkeypatch):
    return User(viewer, qtbot, monkeypatch)
