"""A page of cell pictures to review."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from qtpy.QtCore import QSize, Qt, QTimer, Signal
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from cellwords.analysis.pictures import cell_picture
from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.plugin.drawing import colour_of, legend_names
from cellwords.plugin.panels import forms
from cellwords.review.session import Review
from cellwords.slide.base import Slide

PAGE = 40
KEPT, REJECTED = "✓", "✗"

_SIDE, _FRAME = 64, 3  # pixels
_FRAMED_SIDE = _SIDE + 2 * _FRAME
_CAPTION_HEIGHT = 28  # two lines
_MOST_KEPT_PICTURES = 50 * PAGE


class _Tile(NamedTuple):
    """A place in the gallery, the (row, column) of the cell that it shows, and its frame's colour."""

    index_in_page: int
    point: Array
    colour: str


class Gallery(QListWidget):
    """Pictures are read one at a time between events, so that a slow disk does not hold up the UI."""

    picked = Signal(int)  # a row of the result's cells

    def __init__(self, on_error: Callable[[str], None]) -> None:
        super().__init__(
            toolTip=f"Click a cell to go to it. Its frame shows its class. You have decided those with {KEPT}, "
            f"and left those with {REJECTED} out of the count.",
            styleSheet=forms.SMALL_STYLE,
        )
        height = _FRAMED_SIDE + _CAPTION_HEIGHT + 8
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setMovement(QListWidget.Movement.Static)
        self.setIconSize(QSize(_FRAMED_SIDE, _FRAMED_SIDE))
        self.setGridSize(QSize(_FRAMED_SIDE + 6, height))
        self.setMinimumHeight(height + 4)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # keys belong to the viewer
        self.rows: list[int] = []
        self._on_error = on_error
        self._slide: Slide | None = None
        self._pictures: dict[bytes, QPixmap] = {}  # by position
        self._waiting: deque[_Tile] = deque()
        self._timer = QTimer(self, interval=0, timeout=self._load_next)
        self.itemClicked.connect(lambda item: self.picked.emit(self.rows[self.row(item)]))

    def sizeHint(self) -> QSize:
        return QSize(280, self.minimumHeight())

    def show_cells(self, review: Review, rows: Array, current: int | None) -> None:
        result = review.result
        if review.slide is not self._slide or len(self._pictures) > _MOST_KEPT_PICTURES:
            self._slide, self._pictures = review.slide, {}
        self.rows, self._waiting = rows.tolist(), deque()
        while self.count() > len(rows):
            self.takeItem(self.count() - 1)
        for index, (name, caption) in enumerate(zip(legend_names(result, rows), captions(result, rows), strict=True)):
            item = self.item(index) or QListWidgetItem(self)
            item.setText(caption)
            item.setToolTip(name)
            tile = _Tile(index, result.cells.points[rows[index]], colour_of(result, name))
            self._draw(tile)
            if tile.point.tobytes() not in self._pictures:
                self._waiting.append(tile)
        self.setCurrentRow(self.rows.index(current) if current in self.rows else -1)
        self._timer.start()

    def empty(self) -> None:
        self.rows, self._waiting, self._slide = [], deque(), None
        self.clear()

    def _load_next(self) -> None:
        if not self._waiting or self._slide is None:
            self._timer.stop()
            return
        tile = self._waiting.popleft()
        try:
            self._pictures[tile.point.tobytes()] = forms.pixmap(cell_picture(self._slide, tile.point, _SIDE))
        except CellwordsError as error:
            self._on_error(str(error))
        self._draw(tile)

    def _draw(self, tile: _Tile) -> None:
        framed = QPixmap(_FRAMED_SIDE, _FRAMED_SIDE)
        framed.fill(QColor(tile.colour))
        with QPainter(framed) as painter:
            if picture := self._pictures.get(tile.point.tobytes()):
                painter.drawPixmap(_FRAME, _FRAME, picture)
            else:
                painter.fillRect(_FRAME, _FRAME, _SIDE, _SIDE, QColor("grey"))
        icon = QIcon(framed)
        icon.addPixmap(framed, QIcon.Mode.Selected)  # or Qt would tint the cell
        self.item(tile.index_in_page).setIcon(icon)


def captions(result: AnyResult, rows: Array) -> list[str]:
    """Under each cell: the user's verdict, the value by which it was called, and its flag or else its class."""
    is_counted = result.cells.among(*result.classes.counted)[rows]
    verdicts = np.where(result.cells.decided[rows], np.where(is_counted, f"{KEPT} ", f"{REJECTED} "), "")
    values = ["added" if np.isnan(value) else f"{value:.2f}" for value in result.strengths(rows)]
    if flag := result.analysis.flag:
        second_lines = [_flag_caption(flag.name, value) for value in result.flag_values(rows)]
    else:
        second_lines = [f"\n{name}" for name in legend_names(result, rows)]
    return ["".join(parts) for parts in zip(verdicts, values, second_lines, strict=True)]


def _flag_caption(name: str, probability: float) -> str:
    """The user's word is 0 or 1, and the model's lies between."""
    if np.isnan(probability):
        return ""
    short = f"{name[:4]}."
    if probability in (0, 1):
        return f"\n{name}" if probability else f"\nnot {short}"
    return f"\n{short} {probability:.0%}"
