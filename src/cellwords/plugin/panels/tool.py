"""The frame of the smaller panels."""

from collections.abc import Sequence

import napari

from cellwords.plugin.panels import forms
from cellwords.plugin.panels.docked import DockedPanel
from cellwords.plugin.panels.runner import Runner

Controls = Sequence[forms.Control | None]


class ToolPanel(DockedPanel):
    """A column of controls, which rest while the runner below them works, but for those that are `always_usable`."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.runner = Runner(self.viewer, height=72)
        self.always_usable: Controls = ()
        controls = self.controls()
        for control in controls:
            if control is not None and control not in self.always_usable:
                self.runner.busy_changed.connect(forms.native(control).setDisabled)
        forms.column(forms.scrolling(forms.column(*controls)), self.runner, into=self)
        self.setMinimumWidth(forms.PANEL_WIDTH)
        self.setContentsMargins(2, 0, 6, 0)

    def controls(self) -> Controls:
        raise NotImplementedError
