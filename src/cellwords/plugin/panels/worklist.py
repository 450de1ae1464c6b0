"""A study's slides as a table. Qt asks only for the rows in sight, so it stays quick with thousands."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QHeaderView, QTableView

from cellwords.plugin.panels import forms
from cellwords.plugin.panels.settings_form import CHOICE_NAMES
from cellwords.study.worklist import Entry

_WIDTHS = {"Slide": 150, "Case": 60, "Stain": 45, "Status": 70, "Quality": 70, "Figures": 200}
_ROW_HEIGHT = 36
_THUMBNAIL = QSize(48, 32)
_WARNING, _DONE = "#e07000", "#009E73"


class WorklistModel(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.entries)

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(_WIDTHS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        is_title = orientation == Qt.Orientation.Horizontal and role == Qt.ItemDataRole.DisplayRole
        return list(_WIDTHS)[section] if is_title else None

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> object:
        entry, column = self.entries[index.row()], list(_WIDTHS)[index.column()]
        if role == Qt.ItemDataRole.DisplayRole:
            return texts(entry)[column]
        if role == Qt.ItemDataRole.ToolTipRole:
            return Qt.convertFromPlainText(texts(entry)[column], Qt.WhiteSpaceMode.WhiteSpaceNormal)
        if role == Qt.ItemDataRole.DecorationRole and column == "Slide" and entry.thumbnail:
            return _icon(entry.thumbnail)
        if role == Qt.ItemDataRole.ForegroundRole and (colour := _colour(entry, column)):
            return QColor(colour)
        return None

    def show(self, entries: Sequence[Entry]) -> None:
        self.beginResetModel()
        self.entries = list(entries)
        self.endResetModel()


class Worklist(QTableView):
    """It takes no keys, so that they go on to the review."""

    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__(
            toolTip="Click a slide to review it.", iconSize=_THUMBNAIL, showGrid=False, styleSheet=forms.SMALL_STYLE
        )
        self.slides = WorklistModel()
        self.setModel(self.slides)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(_ROW_HEIGHT)
        self.horizontalHeader().setStretchLastSection(True)
        for number, width in enumerate(_WIDTHS.values()):
            self.setColumnWidth(number, width)
        self.clicked.connect(lambda index: self.picked.emit(self.slides.entries[index.row()]))

    def show_entries(self, entries: Sequence[Entry], current: Entry | None, wanted: str = "") -> None:
        """List the entries that have the `wanted` text in any column, and keep the scroll where it was."""
        scrolled, wanted = self.verticalScrollBar().value(), wanted.strip().casefold()
        self.slides.show(
            [entry for entry in entries if not wanted or wanted in " ".join(texts(entry).values()).casefold()]
        )
        self.mark(current)
        self.verticalScrollBar().setValue(scrolled)

    def mark(self, current: Entry | None) -> None:
        """Highlight the slide that is on the canvas."""
        self.clearSelection()
        for row, entry in enumerate(self.slides.entries):
            if current and is_same(entry, current):
                self.selectRow(row)


def is_same(first: Entry, second: Entry) -> bool:
    """Whether two entries are of one result, whatever has changed in its status."""
    return (first.name, first.analysis) == (second.name, second.analysis)


def texts(entry: Entry) -> dict[str, str]:
    stain = CHOICE_NAMES.get(entry.stain, entry.stain) if entry.stain else ""
    values = entry.name, entry.case, stain, entry.status, entry.quality, entry.error or entry.headline
    return {column: str(value or "") for column, value in zip(_WIDTHS, values, strict=True)}


def _colour(entry: Entry, column: str) -> str | None:
    if column == "Status":
        return {"failed": _WARNING, "reviewed": _DONE}.get(entry.status)
    return _WARNING if column == "Quality" and entry.quality != "ok" else None


@lru_cache(maxsize=256)
def _icon(thumbnail: Path) -> QIcon:
    picture = QPixmap(str(thumbnail))
    icon = QIcon(picture)
    icon.addPixmap(picture, QIcon.Mode.Selected)  # or Qt would tint it
    return icon
