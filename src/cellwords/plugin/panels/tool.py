"""The frame of the smaller panels."""

from collections.abc import Sequence

import napari
from qtpy.QtWidgets import QWidget

from cellwords.plugin.controller import controller_of
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.runner import Runner

Controls = Sequence[forms.Control | None]


class ToolPanel(QWidget):
    """A column of controls, which rest while the runner below them works."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.controller = controller_of(napari_viewer)
        self.viewer = self.controller.viewer
        self.runner = Runner(self.viewer, height=72)
        body = forms.column(*self.controls())
        self.runner.busy_changed.connect(body.setDisabled)
        forms.column(forms.scrolling(body), self.runner, into=self)
        self.setMinimumWidth(forms.PANEL_WIDTH)
        self.setContentsMargins(2, 0, 6, 0)

    def controls(self) -> Controls:
        raise NotImplementedError
