"""A histogram whose cut-offs are dragged with the mouse."""

from typing import Any

from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QPainter, QPen
from qtpy.QtWidgets import QWidget

from cellwords.report.palette import colour_of

_SIDE, _FOOT, _LINE = 8, 14, 12


class Histogram(QWidget):
    dragged = Signal(dict)  # every cut-off, by name

    def __init__(self) -> None:
        super().__init__(
            toolTip="Drag a line to move its cut-off. Counts and scores follow at once.",
            cursor=Qt.CursorShape.SizeHorCursor,
        )
        self.setFixedHeight(68)
        self._plot: dict[str, Any] | None = None
        self._held: str | None = None

    def show_plot(self, plot: dict[str, Any] | None) -> None:
        self._plot = plot
        self.update()

    def x_of(self, value: float) -> float:
        return _SIDE + (self.width() - 2 * _SIDE) * value / (self._plot["end"] if self._plot else 1)

    def paintEvent(self, event: Any) -> None:
        if not self._plot:
            return
        painter, plot, floor = QPainter(self), self._plot, self.height() - _FOOT
        font = painter.font()
        font.setPixelSize(11)
        painter.setFont(font)
        ink, width = self.palette().color(self.foregroundRole()), (self.width() - 2 * _SIDE) / len(plot["heights"])
        for n, height in enumerate(plot["heights"]):
            painter.fillRect(
                QRectF(_SIDE + n * width, floor * (1 - 0.9 * height), width - 0.5, floor * 0.9 * height),
                QColor(128, 136, 150, 170),
            )
        for n, (name, value) in enumerate(plot["marks"].items()):
            x, text = self.x_of(value), f"{name} {value:.2f}"
            painter.setPen(QPen(QColor(colour_of(name)), 3))
            painter.drawLine(QPointF(x, n * _LINE), QPointF(x, floor))
            painter.setPen(ink)
            painter.drawText(
                QPointF(min(x + 5, self.width() - painter.fontMetrics().horizontalAdvance(text)), (n + 1) * _LINE - 2),
                text,
            )
        foot = QRectF(_SIDE, floor, self.width() - 2 * _SIDE, _FOOT)
        for text, side in (
            ("0", Qt.AlignmentFlag.AlignLeft),
            (plot["title"], Qt.AlignmentFlag.AlignHCenter),
            (f"{plot['end']:g}", Qt.AlignmentFlag.AlignRight),
        ):
            painter.drawText(foot, side, text)

    def mousePressEvent(self, event: Any) -> None:
        if self._plot:
            marks = self._plot["marks"]
            self._held = min(marks, key=lambda name: abs(self.x_of(marks[name]) - event.pos().x()))

    def mouseMoveEvent(self, event: Any) -> None:
        if self._plot and self._held:
            marks, end = self._plot["marks"], self._plot["end"]
            bounds, place = [0, *marks.values(), min(end, 3)], list(marks).index(self._held)
            value = end * (event.pos().x() - _SIDE) / (self.width() - 2 * _SIDE)
            self.dragged.emit(
                marks | {self._held: round(min(max(value, bounds[place] + 0.01), bounds[place + 2] - 0.01), 3)}
            )

    def mouseReleaseEvent(self, event: Any) -> None:
        self._held = None
