"""A histogram whose cut-offs are dragged with the mouse."""

from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QWidget

from cellwords.analysis.classes import Classes
from cellwords.analysis.histogram import Histogram

_HEIGHT, _MARGIN, _FOOT, _TEXT_LINE = 56, 8, 14, 12  # pixels
_BAR_COLOUR = 128, 136, 150, 170
_LEAST_GAP = 0.01  # between two cut-offs
_HIGHEST_CUT_OFF = 3.0


class HistogramView(QWidget):
    dragged = Signal(dict)  # every cut-off, by the name of its class

    def __init__(self, classes: Classes) -> None:
        super().__init__(
            toolTip="Drag a line to move its cut-off. Counts and scores follow at once.",
            cursor=Qt.CursorShape.SizeHorCursor,
        )
        self.setFixedHeight(_HEIGHT)
        self._classes = classes
        self._histogram: Histogram | None = None
        self._held: str | None = None

    def show_histogram(self, histogram: Histogram | None) -> None:
        self._histogram = histogram
        self.update()

    def x_of(self, value: float) -> float:
        return _MARGIN + self._axis_length * value / (self._histogram.end if self._histogram else 1)

    @property
    def _axis_length(self) -> int:
        return self.width() - 2 * _MARGIN

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._histogram is None:
            return
        with QPainter(self) as painter:
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            self._paint_bars(painter, self._histogram)
            self._paint_axis(painter, self._histogram)
            self._paint_cut_offs(painter, self._histogram)

    def _paint_bars(self, painter: QPainter, histogram: Histogram) -> None:
        floor, width = _HEIGHT - _FOOT, self._axis_length / len(histogram.heights)
        for number, share in enumerate(histogram.heights):
            bar = QRectF(_MARGIN + number * width, floor * (1 - share), width - 0.5, floor * share)
            painter.fillRect(bar, QColor(*_BAR_COLOUR))

    def _paint_axis(self, painter: QPainter, histogram: Histogram) -> None:
        foot = QRectF(_MARGIN, _HEIGHT - _FOOT, self._axis_length, _FOOT)
        painter.drawText(foot, Qt.AlignmentFlag.AlignLeft, "0")
        painter.drawText(foot, Qt.AlignmentFlag.AlignHCenter, histogram.title)
        painter.drawText(foot, Qt.AlignmentFlag.AlignRight, f"{histogram.end:g}")

    def _paint_cut_offs(self, painter: QPainter, histogram: Histogram) -> None:
        """Each line starts lower than the last, so that their labels do not meet."""
        ink = painter.pen()
        for number, (name, value) in enumerate(histogram.cut_offs.items()):
            x, top, label = self.x_of(value), number * _TEXT_LINE, f"{name} {value:.2f}"
            painter.setPen(QPen(QColor(self._classes.colour_of(name)), 3))
            painter.drawLine(QPointF(x, top), QPointF(x, _HEIGHT - _FOOT))
            painter.setPen(ink)
            rightmost = self.width() - painter.fontMetrics().horizontalAdvance(label)
            painter.drawText(QPointF(min(x + 5, rightmost), top + _TEXT_LINE - 2), label)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._histogram:
            cut_offs = self._histogram.cut_offs
            self._held = min(cut_offs, key=lambda name: abs(self.x_of(cut_offs[name]) - event.pos().x()), default=None)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._histogram is None or self._held is None:
            return
        cut_offs, end = dict(self._histogram.cut_offs), self._histogram.end
        lines = [0, *cut_offs.values(), min(end, _HIGHEST_CUT_OFF)]
        held = 1 + list(cut_offs).index(self._held)
        lowest, highest = lines[held - 1] + _LEAST_GAP, lines[held + 1] - _LEAST_GAP
        value = end * (event.pos().x() - _MARGIN) / self._axis_length
        self.dragged.emit(cut_offs | {self._held: round(min(max(value, lowest), highest), 3)})

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None
