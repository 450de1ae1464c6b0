"""A form that is built from a settings model."""

import typing
from collections.abc import Collection

from magicgui import widgets
from pydantic.fields import FieldInfo
from qtpy.QtCore import Qt

from cellwords.settings import Settings

CHOICE_NAMES = {"er": "ER", "pr": "PR", "ki67": "Ki-67", "he": "H&E", "hdab": "H-DAB"}
_LABEL_WORDS = {"mm2": "mm²", "ki67": "Ki-67", "her2": "HER2", "er": "ER"}
_DECIMALS = 3
_LEAST_STEP = 10**-_DECIMALS
_LARGEST = 10**6


class _Choice(widgets.ComboBox):
    null_string = "not chosen"


class SettingsForm:
    """A magicgui control for each field of a settings model. For an optional number, 0 stands for unset."""

    def __init__(self, model: type[Settings]) -> None:
        self.controls = {name: _control(field) for name, field in model.model_fields.items()}
        self._unset_by_zero = {
            name
            for name, field in model.model_fields.items()
            if field.default is None and not isinstance(self.controls[name], widgets.ComboBox)
        }

    def rows(self, *names: str) -> dict[str, widgets.Widget]:
        """These controls by their labels."""
        return {_label(name): self.controls[name] for name in names}

    def rows_without(self, names: Collection[str] = ()) -> dict[str, widgets.Widget]:
        return self.rows(*(name for name in self.controls if name not in names))

    def values(self) -> dict[str, typing.Any]:
        values = {name: control.value for name, control in self.controls.items()}
        return values | {name: values[name] or None for name in self._unset_by_zero}

    def show(self, settings: Settings) -> None:
        """Set the controls, without the signals that a user's change would send."""
        for name, value in settings:
            control = self.controls[name]
            with control.changed.blocked():
                control.value = 0 if value is None and name in self._unset_by_zero else value


def _label(name: str) -> str:
    text = " ".join(_LABEL_WORDS.get(word, word) for word in name.split("_"))
    return text[0].upper() + text[1:]


def _control(field: FieldInfo) -> widgets.Widget:
    is_optional = field.default is None
    value_type = typing.get_args(field.annotation)[0] if is_optional else field.annotation
    if typing.get_origin(value_type) is typing.Literal:
        choices = [(CHOICE_NAMES.get(value, str(value)), value) for value in typing.get_args(value_type)]
        choice = _Choice(choices=choices, value=field.default, nullable=is_optional, tooltip=field.description)
        choice.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # or after a click, N would pick "not chosen"
        return choice
    if value_type is bool:
        return widgets.CheckBox(value=field.default, tooltip=field.description)
    if value_type is str:
        return widgets.LineEdit(value=field.default, tooltip=field.description)
    box = widgets.SpinBox() if value_type is int else widgets.FloatSpinBox(step=0.01)
    if value_type is float:
        box.native.setDecimals(_DECIMALS)
    low, high = _bounds(field, 1 if value_type is int else _LEAST_STEP)
    box.min, box.max = 0 if is_optional else low, high
    box.value, box.tooltip = field.default or 0, field.description
    box.native.setKeyboardTracking(False)
    if is_optional:
        box.native.setSpecialValueText("default")
    return box


def _bounds(field: FieldInfo, least_step: float) -> tuple[float, float]:
    """The lowest and highest values that a number may take."""
    low, high = 0.0, float(_LARGEST)
    for rule in field.metadata:
        low = rule.gt + least_step if hasattr(rule, "gt") else getattr(rule, "ge", low)
        high = rule.lt - least_step if hasattr(rule, "lt") else getattr(rule, "le", high)
    return (int(low), int(high)) if least_step == 1 else (low, high)
