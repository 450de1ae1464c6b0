"""The Mitoses and IHC panels: what each adds to the panel that all analyses share."""

import napari
from napari.layers import Image, Points
from qtpy.QtWidgets import QDialog

from cellwords.ihc.description import IHC
from cellwords.mitosis.description import MITOSES
from cellwords.plugin import analysing, layers
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.analysis import AnalysisPanel
from cellwords.plugin.panels.choosers import AnnotationChooser
from cellwords.plugin.panels.explanation import explanation_task

WHY = "W"


class MitosisPanel(AnalysisPanel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        advice = "Draw round the invasive tumour first. The Nottingham mitotic score appears after your review."
        super().__init__(napari_viewer, MITOSES, "Find mitoses", advice)
        self.explanation: QDialog | None = None
        menu = self.review_tab.more_menu
        menu.insertAction(menu.actions()[0], menu.addAction(f"Why this cell?\t{WHY}", self.explain))
        self.review_tab.more_keys[WHY] = self.explain
        self.review_tab.attach(self.view)  # again, for a review that was open before this key was known
        self.review_tab.refresh()
        menu.addAction("Show the density map", lambda: self.review_tab.act(lambda at: at.view.show_density()))

    def _extra_rows(self) -> dict[str, forms.Control]:
        tooltip = "A points layer of cells to classify, in place of the model's candidates."
        self.candidates = AnnotationChooser(self.controller, Points, tooltip, "the model's")
        return {"Candidates": self.candidates}

    def _extra_options(self, image: Image | None) -> dict[str, object]:
        if image is None or self.candidates.layer is None:
            return {}
        return {"candidates": layers.annotations_of(self.candidates.layer, image).points}

    def explain(self) -> None:
        def keep(window: QDialog) -> None:
            if self.explanation:
                self.explanation.deleteLater()
            self.explanation = window

        if view := self.view:
            self.runner.start_or_do(lambda: explanation_task(view, self), keep)


class IhcPanel(AnalysisPanel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        advice = (
            "Choose the marker to get its scores. Use the original image, and draw round the invasive tumour first."
        )
        super().__init__(napari_viewer, IHC, "Score", advice)

    def _extra_options(self, image: Image | None) -> dict[str, object]:
        analysing.refuse_normalised(image)
        return {}
