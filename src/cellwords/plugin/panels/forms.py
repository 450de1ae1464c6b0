"""The controls that panels are made of. Each takes a tooltip, so that none is without one."""

import html
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from magicgui import widgets
from psygnal import SignalInstance
from qtpy.QtCore import QObject, Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import (
    QBoxLayout,
    QFileDialog,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QPushButton,
    QScrollArea,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from cellwords.arrays import Array

type Control = QWidget | widgets.Widget

PANEL_WIDTH = 350
WARNING_STYLE = "color: #e07000; font-weight: bold"
SMALL_STYLE = "font-size: 11px"

_NO_PADDING = "padding: 0; margin: 0"
_SPACING = 4
_NARROWEST_FIELD = 60


def native(control: Control) -> QWidget:
    return getattr(control, "native", control)


def _box(layout: QBoxLayout, controls: Sequence[Control | None], into: QWidget | None, grow: Control | None) -> QWidget:
    box = QWidget() if into is None else into
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(_SPACING)
    for control in controls:
        if control is None:
            layout.addStretch()
        else:
            layout.addWidget(native(control), stretch=int(control is grow))
    box.setLayout(layout)
    return box


def row(*controls: Control | None, into: QWidget | None = None, grow: Control | None = None) -> QWidget:
    """Controls side by side. Spare room goes to `grow`, and None is empty space that stretches."""
    return _box(QHBoxLayout(), controls, into, grow)


def column(*controls: Control | None, into: QWidget | None = None, grow: Control | None = None) -> QWidget:
    """Controls one above another, as in `row`."""
    return _box(QVBoxLayout(), controls, into, grow)


def labelled(controls: Mapping[str, Control]) -> QWidget:
    box = QWidget()
    layout = QFormLayout(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(3)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, control in controls.items():
        native(control).setMinimumWidth(_NARROWEST_FIELD)
        layout.addRow(name, native(control))
    return box


def folded(title: str, content: QWidget) -> QCollapsible:
    fold = QCollapsible(title)
    fold.toggleButton().setToolTip("Show or hide this part.")
    fold.layout().setContentsMargins(0, 0, 0, 0)
    fold.setDuration(0)
    fold.addWidget(content)
    return fold


def scrolling(content: QWidget, height: int | None = None) -> QScrollArea:
    """With a `height`, text of any length can change inside it and nothing around it moves."""
    area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame, focusPolicy=Qt.FocusPolicy.NoFocus)
    area.setWidget(content)
    if height:
        area.setFixedHeight(height)
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def button(text: str, tooltip: str, action: Callable[[], object] | None = None) -> QPushButton:
    made = QPushButton(text, toolTip=tooltip)
    if action:
        made.clicked.connect(lambda: action())
    return made


def text_label(text: str = "", style: str = "") -> QLabel:
    """A label that shows its text as it is, never as markup."""
    label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText, styleSheet=f"{_NO_PADDING}; {style}")
    label.setAlignment(Qt.AlignmentFlag.AlignTop)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return label


def legend_entry(colour: str, text: str) -> str:
    """A coloured dot and its meaning, as rich text."""
    return f'<span style="color: {colour}">●</span>{html.escape(text)}'


def table(tooltip: str, titles: Sequence[str] = ()) -> QTableWidget:
    made = QTableWidget(0, len(titles), toolTip=tooltip, wordWrap=False)
    made.setHorizontalHeaderLabels(titles)
    made.verticalHeader().hide()
    made.horizontalHeader().setStretchLastSection(True)
    made.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
    made.verticalHeader().setDefaultSectionSize(22)
    return made


def cell(value: object, *, editable: bool = False, ticked: bool | None = None) -> QTableWidgetItem:
    """A cell of a `table`. It has a box to tick unless `ticked` is None."""
    text = "" if value is None else f"{round(value, 3):g}" if isinstance(value, float) else str(value)
    item, flags = QTableWidgetItem(text), Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
    if editable:
        flags |= Qt.ItemFlag.ItemIsEditable
    if ticked is not None:
        flags |= Qt.ItemFlag.ItemIsUserCheckable
        item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)
    item.setFlags(flags)
    return item


def is_ticked(item: QTableWidgetItem) -> bool:
    return item.checkState() == Qt.CheckState.Checked


def fill(target: QTableWidget, rows: Sequence[Sequence[QTableWidgetItem]], titles: Sequence[str] = ()) -> None:
    """Replace a table's cells, without the signals that a user's edit would send."""
    target.blockSignals(True)
    if titles:
        target.setColumnCount(len(titles))
        target.setHorizontalHeaderLabels(titles)
    target.setRowCount(len(rows))
    for row_number, items in enumerate(rows):
        for column_number, item in enumerate(items):
            target.setItem(row_number, column_number, item)
    target.resizeColumnsToContents()
    target.blockSignals(False)


def pixmap(picture: Array) -> QPixmap:
    picture = np.ascontiguousarray(picture)
    height, width = picture.shape[:2]
    return QPixmap.fromImage(
        QImage(picture.data, width, height, picture.strides[0], QImage.Format.Format_RGB888).copy()
    )


def file_chooser(tooltip: str, pattern: str | None = None, mode: str = "r") -> widgets.FileEdit:
    chooser = widgets.FileEdit(mode=mode, filter=pattern, tooltip=tooltip)
    chooser.choose_btn.text = "…"
    chooser.choose_btn.tooltip = chooser.line_edit.tooltip = tooltip
    return chooser


def chosen(chooser: widgets.FileEdit) -> Path | None:
    text = chooser.line_edit.value.strip()
    return Path(text).expanduser() if text else None


def ask_where(parent: QWidget, title: str, suggestion: str) -> Path | None:
    """Ask for a file to write, of the suggestion's type."""
    suffix = Path(suggestion).suffix
    dialog = QFileDialog(
        parent, title, suggestion, f"*{suffix}", acceptMode=QFileDialog.AcceptMode.AcceptSave, defaultSuffix=suffix[1:]
    )
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def ask_file(parent: QWidget, title: str, pattern: str = "") -> Path | None:
    path, _ = QFileDialog.getOpenFileName(parent, title, "", pattern)
    return Path(path) if path else None


def ask_folder(parent: QWidget, title: str) -> Path | None:
    path = QFileDialog.getExistingDirectory(parent, title)
    return Path(path) if path else None


def follow(signal: SignalInstance, slot: Callable[..., object], owner: QObject) -> None:
    """Connect a method of a widget for as long as the widget lives. Qt can delete one that Python still holds."""
    signal.connect(slot)

    def disconnect() -> None:
        with suppress(RuntimeError):  # psygnal compares slots, and Qt refuses any use of a deleted widget
            signal.disconnect(slot)

    owner.destroyed.connect(lambda *_: disconnect())
