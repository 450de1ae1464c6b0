"""A page of cell pictures to review."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from qtpy.QtCore import QSize, Qt, QTimer, Signal
from qtpy.QtGui import QIcon, QImage, QPixmap
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.report.palette import NEAR_MISS, rgb_of
from cellwords.report.pictures import cell_picture
from cellwords.review.queue import strengths

PAGE = 40
_SIDE, _FRAME = 60, 3


def pixmap(picture: Array) -> QPixmap:
    picture = np.ascontiguousarray(picture)
    return QPixmap.fromImage(
        QImage(picture.data, picture.shape[1], picture.shape[0], picture.strides[0], QImage.Format.Format_RGB888).copy()
    )


class Gallery(QListWidget):
    """Pictures are read one at a time between events, so that a slow disk does not hold up the UI."""

    picked = Signal(int)  # a row of the result's cells

    def __init__(self, on_error: Callable[[str], None]) -> None:
        super().__init__(toolTip="Click a cell to centre it. The frame shows its class, and ✓ that you decided it.")
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setMovement(QListWidget.Movement.Static)
        self.setIconSize(QSize(_SIDE + 2 * _FRAME, _SIDE + 2 * _FRAME))
        self.setGridSize(QSize(_SIDE + 12, _SIDE + 28))
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # keys belong to the viewer
        self.setMinimumHeight(_SIDE + 36)
        self.rows: list[int] = []
        self._on_error, self._slide = on_error, None
        self._pictures: dict[bytes, Array] = {}
        self._waiting: list[tuple[int, Array, str]] = []
        self._timer = QTimer(self, interval=0, timeout=self._load_next)
        self.itemClicked.connect(lambda item: self.picked.emit(self.rows[self.row(item)]))

    def sizeHint(self) -> QSize:
        return QSize(280, self.minimumHeight())

    def show_cells(self, review: Any, rows: Array, current: int | None) -> None:
        result, cells = review.result, review.result.cells
        if review.slide is not self._slide or len(self._pictures) > 50 * PAGE:
            self._slide, self._pictures = review.slide, {}
        self.rows, self._waiting = rows.tolist(), []
        while self.count() > len(rows):
            self.takeItem(self.count() - 1)
        for n, (row, value) in enumerate(zip(self.rows, strengths(result, rows)[0], strict=True)):
            name = cells.names[cells.classes[row]] if cells.classes[row] or cells.decided[row] else NEAR_MISS
            item = self.item(n) or QListWidgetItem(self)
            item.setText(("✓ " if cells.decided[row] else "") + ("added" if np.isnan(value) else f"{value:.2f}"))
            item.setToolTip(name)
            self._waiting.append((n, cells.points[row], name))
            if cells.points[row].tobytes() in self._pictures:
                self._frame(*self._waiting.pop())
            else:
                item.setIcon(QIcon(pixmap(np.full((_SIDE, _SIDE, 3), 128, np.uint8))))
        self.setCurrentRow(self.rows.index(current) if current in self.rows else -1)
        self._timer.start()

    def empty(self) -> None:
        self.rows, self._waiting = [], []
        self.clear()

    def _load_next(self) -> None:
        if not self._waiting or self._slide is None:
            self._timer.stop()
            return
        n, point, name = self._waiting.pop(0)
        try:
            self._pictures[point.tobytes()] = cell_picture(self._slide, point, _SIDE)
            self._frame(n, point, name)
        except CellwordsError as error:
            self._on_error(str(error))

    def _frame(self, n: int, point: Array, name: str) -> None:
        framed = pixmap(
            cv2.copyMakeBorder(self._pictures[point.tobytes()], *[_FRAME] * 4, cv2.BORDER_CONSTANT, value=rgb_of(name))
        )
        icon = QIcon(framed)
        icon.addPixmap(framed, QIcon.Mode.Selected)  # Qt would tint the cell
        self.item(n).setIcon(icon)
