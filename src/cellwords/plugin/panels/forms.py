"""The controls that panels are made of. Each takes a tooltip, so that none is without one."""

import typing
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from magicgui import widgets
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QBoxLayout, QFileDialog, QFormLayout, QHBoxLayout, QLabel, QPushButton, QVBoxLayout, QWidget
from superqt import QCollapsible

from cellwords.settings import Settings

_CHOICE_NAMES = {None: "none", "er": "ER", "pr": "PR", "ki67": "Ki-67", "he": "H&E", "hdab": "H-DAB"}


def native(control: Any) -> QWidget:
    return getattr(control, "native", control)


def _box(layout: QBoxLayout, controls: Sequence[Any], into: QWidget | None) -> QWidget:
    box = into or QWidget()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for control in controls:
        layout.addStretch() if control is None else layout.addWidget(native(control))
    box.setLayout(layout)
    return box


def row(*controls: Any) -> QWidget:
    return _box(QHBoxLayout(), controls, None)


def column(*controls: Any, into: QWidget | None = None) -> QWidget:
    """Controls one above another. None is empty space that stretches."""
    return _box(QVBoxLayout(), controls, into)


def labelled(controls: dict[str, Any]) -> QWidget:
    box = QWidget()
    layout = QFormLayout(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(3)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for name, control in controls.items():
        native(control).setMinimumWidth(60)
        layout.addRow(name, native(control))
    return box


def folded(title: str, content: QWidget) -> QCollapsible:
    fold = QCollapsible(title)
    fold.toggleButton().setToolTip("Settings that rarely need changing.")
    fold.layout().setContentsMargins(0, 0, 0, 0)
    fold.setDuration(0)
    fold.addWidget(content)
    return fold


def button(text: str, tooltip: str, action: Callable[[], Any]) -> QPushButton:
    made = QPushButton(text, toolTip=tooltip)
    made.clicked.connect(lambda: action())
    return made


def text_label(text: str = "") -> QLabel:
    """A label that shows its text as it is, never as markup."""
    label = QLabel(text, wordWrap=True, textFormat=Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label


def file_chooser(tooltip: str, pattern: str | None = None, mode: str = "r") -> widgets.FileEdit:
    chooser = widgets.FileEdit(mode=mode, filter=pattern, tooltip=tooltip)
    chooser.choose_btn.text = "…"
    chooser.choose_btn.tooltip = chooser.line_edit.tooltip = tooltip
    return chooser


def chosen(chooser: widgets.FileEdit) -> Path | None:
    return Path(text).expanduser() if (text := chooser.line_edit.value.strip()) else None


def ask_where(parent: QWidget, title: str, suggestion: str) -> Path | None:
    """Ask for a file to write, of the suggestion's type."""
    suffix = Path(suggestion).suffix
    dialog = QFileDialog(
        parent, title, suggestion, f"*{suffix}", acceptMode=QFileDialog.AcceptMode.AcceptSave, defaultSuffix=suffix[1:]
    )
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


class SettingsForm:
    """A magicgui control for each field of a settings model. For a number, 0 stands for unset."""

    def __init__(self, model: type[Settings]) -> None:
        self.controls = {name: _control(field) for name, field in model.model_fields.items()}
        self._optional = {name for name, field in model.model_fields.items() if field.default is None}

    def rows(self, *names: str, without: Sequence[str] = ()) -> dict[str, Any]:
        shown = names or [name for name in self.controls if name not in without]
        return {name.replace("_", " ").replace("mm2", "mm²").capitalize(): self.controls[name] for name in shown}

    def values(self) -> dict[str, Any]:
        return {
            name: (control.value or None) if name in self._optional else control.value
            for name, control in self.controls.items()
        }

    def show(self, settings: Settings) -> None:
        for name, value in settings:
            with self.controls[name].changed.blocked():
                self.controls[name].value = (
                    0 if value is None and not isinstance(self.controls[name], widgets.ComboBox) else value
                )


def _control(field: Any) -> Any:
    optional = field.default is None
    kind = typing.get_args(field.annotation)[0] if optional else field.annotation
    if typing.get_origin(kind) is typing.Literal:
        choices = [
            (_CHOICE_NAMES.get(value, value), value) for value in [None] * optional + list(typing.get_args(kind))
        ]
        return widgets.ComboBox(choices=choices, value=field.default, nullable=optional, tooltip=field.description)
    if kind is bool:
        return widgets.CheckBox(value=field.default, tooltip=field.description)
    limits = {
        name: getattr(rule, name) for rule in field.metadata for name in ("ge", "gt", "le", "lt") if hasattr(rule, name)
    }
    low = 0 if optional else limits["ge"] if "ge" in limits else limits["gt"] + 0.001
    high = limits["le"] if "le" in limits else limits["lt"] - 0.001
    box = (widgets.SpinBox if kind is int else widgets.FloatSpinBox)(
        value=field.default or 0, min=low, max=high, tooltip=field.description
    )
    if kind is float:
        box.step = 0.01
        box.native.setDecimals(3)
        box.min, box.max = low, high
    box.native.setKeyboardTracking(False)
    if optional:
        box.native.setSpecialValueText("default")
    return box
