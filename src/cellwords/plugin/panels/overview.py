"""A small map of the slide on the canvas, with what is in view, the hotspot and the cells in rings."""

from concurrent.futures import Future, ThreadPoolExecutor

import napari
import numpy as np
from napari.layers import Image
from napari.utils.events import Event
from qtpy.QtCore import QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QTransform
from qtpy.QtWidgets import QWidget

from cellwords.arrays import Array
from cellwords.plugin import camera, layers
from cellwords.plugin.controller import Controller
from cellwords.plugin.drawing import CURSOR_COLOUR
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.runner import when_done
from cellwords.plugin.views import HOTSPOT_COLOUR, ReviewView

TITLE = "overview"

_HEIGHT, _LOWEST, _THUMBNAIL_SIDE = 170, 50, 480  # pixels
_MOST_PIXELS_READ = 10_000**2  # a larger image with no pyramid gets no picture
_MOST_DOTS = 2000
_VIEW_COLOUR = "#1040FF"
_SMALLEST_VIEW = 6  # screen pixels


def dock_overview(viewer: napari.Viewer, controller: Controller) -> None:
    """Put the map under the layer list, unless it is there."""
    if TITLE not in viewer.window.dock_widgets:
        docked = viewer.window.add_dock_widget(
            Overview(controller), name=TITLE, area="left", add_vertical_stretch=False
        )
        docked.parentWidget().resizeDocks([docked], [_HEIGHT], Qt.Orientation.Vertical)


class Overview(QWidget):
    def __init__(self, controller: Controller) -> None:
        super().__init__(toolTip="The whole slide. The blue box is what the canvas shows. Click or drag to move it.")
        self.setMinimumHeight(_LOWEST)
        self.setMaximumHeight(_HEIGHT)
        self.picture: QPixmap | None = None
        self._controller = controller
        self._reader = ThreadPoolExecutor(1, "overview")
        self._reading: Future[Array] | None = None
        forms.follow(controller.slide_changed, self._slide_changed, self)
        forms.follow(controller.view_opened, self._watch, self)
        controller.viewer.scene.camera.events.connect(self._repaint)
        for view in controller.views:
            self._watch(view)
        self._slide_changed()

    def sizeHint(self) -> QSize:
        return QSize(_HEIGHT, _HEIGHT)

    def _watch(self, view: ReviewView) -> None:
        forms.follow(view.redrawn, self._repaint, self)
        self.update()

    def _repaint(self, event: Event | None = None) -> None:
        self.update()

    def _slide_changed(self) -> None:
        image, self.picture, self._reading = self._controller.slide, None, None
        if image is not None and np.prod(image.level_shapes[-1]) <= _MOST_PIXELS_READ:
            make_slide = layers.slide_reader(image)
            self._reading = self._reader.submit(lambda: make_slide().thumbnail(_THUMBNAIL_SIDE))
            when_done(self._reading, self._take_picture, self)
        self.update()

    def _take_picture(self, reading: Future[Array]) -> None:
        if reading is self._reading and not reading.exception():  # a run explains what is wrong with the image
            self.picture = forms.pixmap(reading.result())
            self.update()

    def _to_map(self, image: Image) -> QTransform:
        """From the image's (x, y) to this widget's."""
        rows, columns = layers.shape_of(image)
        scale = min(self.width() / columns, self.height() / rows)
        return QTransform(scale, 0, 0, scale, (self.width() - scale * columns) / 2, (self.height() - scale * rows) / 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        image = self._controller.slide
        if image is None:
            return
        rows, columns = layers.shape_of(image)
        whole, to_map = QRectF(0, 0, columns, rows), self._to_map(image)
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            if self.picture is not None:
                painter.drawPixmap(to_map.mapRect(whole), self.picture, QRectF(self.picture.rect()))
            for view in self._controller.views:
                if self._controller.slide_of(view.image) is image:
                    _paint_review(painter, view, to_map)
            top, left, bottom, right = camera.visible_window(self._controller.viewer, image)
            in_view = to_map.mapRect(QRectF(left, top, right - left, bottom - top).intersected(whole))
            more = max(_SMALLEST_VIEW - in_view.width(), 0) / 2
            painter.setPen(QPen(QColor(_VIEW_COLOUR), 2))
            painter.drawRect(in_view.adjusted(-more, -more, more, more))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (image := self._controller.slide) is not None:
            point = self._to_map(image).inverted()[0].map(QPointF(event.pos()))
            camera.centre_on(self._controller.viewer, image, (point.y(), point.x()))

    mouseMoveEvent = mousePressEvent


def _paint_review(painter: QPainter, view: ReviewView, to_map: QTransform) -> None:
    def mapped(point: Array) -> QPointF:
        return to_map.map(QPointF(float(point[1]), float(point[0])))

    def pen(colour: str, width: float) -> QPen:
        return QPen(QColor(colour), width, cap=Qt.PenCapStyle.RoundCap)

    result = view.result
    if view.analysis.marker == "ring":
        painter.setPen(pen(result.classes.colour_of(view.analysis.added_class), 3))
        for point in result.points[:: len(result.listed) // _MOST_DOTS + 1]:
            painter.drawPoint(mapped(point))
    if view.has_hotspot and (spot := result.hotspot):
        radius = spot.radius * to_map.m11()
        painter.setPen(pen(HOTSPOT_COLOUR, 2))
        painter.drawEllipse(mapped(np.array(spot.centre)), radius, radius)
    if view.cursor is not None:
        painter.setPen(pen(CURSOR_COLOUR, 4))
        painter.drawPoint(mapped(view.cursor))
