"""Small questions to the user."""

from qtpy.QtWidgets import QCheckBox, QComboBox, QDialog, QDialogButtonBox, QLineEdit, QWidget

from cellwords.analysis.classes import Classes
from cellwords.plugin.panels import forms

_MARGIN = 10


def dialog(parent: QWidget, title: str, *controls: forms.Control) -> QDialog:
    made = QDialog(parent, windowTitle=title)
    forms.column(*controls, into=made).layout().setContentsMargins(*[_MARGIN] * 4)
    return made


def confirm(parent: QWidget, title: str, *controls: forms.Control) -> bool:
    """Show controls over OK and Cancel, and wait for the answer."""
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    question = dialog(parent, title, *controls, buttons)
    buttons.accepted.connect(question.accept)
    buttons.rejected.connect(question.reject)
    return bool(question.exec())


def ask_new_class(parent: QWidget) -> tuple[str, bool] | None:
    """The name of a class of the user's own, and whether it is counted."""
    name = QLineEdit(toolTip="The name in the gallery and the tables.")
    counts = QCheckBox("Its cells are counted", toolTip="Whether they take part in the count and the score.")
    if confirm(parent, "New class", forms.labelled({"Name": name}), counts):
        return name.text(), counts.isChecked()
    return None


def ask_meaning(parent: QWidget, label: str, classes: Classes) -> str | None:
    """Which of the known classes a name in the user's file stands for. None is chosen beforehand."""
    meaning = QComboBox(toolTip="The class that these cells are given.")
    meaning.addItems(classes.names)
    meaning.setCurrentIndex(-1)
    question = forms.text_label(f"Some cells have the class {label!r}, which is not known. What does it mean?")
    if confirm(parent, "Unknown class", question, meaning):
        return meaning.currentText() or None
    return None
