"""The Mitoses and IHC panels: image, region, run, review, result and export, in that order."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import napari
from napari.layers import Points, Shapes
from qtpy.QtWidgets import QFrame, QScrollArea, QTabWidget, QWidget

from cellwords import suffixes
from cellwords.ihc.grading import GRADES
from cellwords.ihc.result import IhcResult
from cellwords.mitosis.classes import MITOSIS
from cellwords.mitosis.result import MitosisResult
from cellwords.plugin import analysing, layers
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.choosers import ImageHeader, LayerChooser
from cellwords.plugin.panels.export_tab import ExportTab
from cellwords.plugin.panels.review_tab import ReviewTab
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.task import Task
from cellwords.plugin.views import VIEWS, ReviewView, view_on
from cellwords.report.wording import headlines


def scrolling(content: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True, frameShape=QFrame.Shape.NoFrame)
    area.setWidget(content)
    return area


class GuidedPanel(QWidget):
    RESULT: ClassVar[Any]
    ACTION: ClassVar[Callable[..., Task]]
    RUN: ClassVar[str]
    ADVICE: ClassVar[str]
    CLASSES: ClassVar[tuple[str, ...]]
    IN_VIEW: ClassVar[tuple[str, ...]] = ()  # settings that are not folded away

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer = viewer = layers.viewer_of(None, napari_viewer)
        self.view: ReviewView | None = None
        self._seen: list[ReviewView] = []
        self._file_of_last_run: Path | None = None
        self.header, self.runner, self.form = (
            ImageHeader(viewer),
            Runner(viewer),
            forms.SettingsForm(self.RESULT.SETTINGS),
        )
        self.include = LayerChooser(
            viewer, Shapes, "A shapes layer of the areas to analyse, such as the tumour.", "all tissue", _is_users
        )
        self.exclude = LayerChooser(viewer, Shapes, "A shapes layer of the areas to leave out.", "nothing", _is_users)
        self.model = forms.file_chooser(
            "A model that you saved. Leave it empty for the shipped one.", f"*{suffixes.MODEL}"
        )
        self.run_button = forms.button(
            self.RUN, "Analyse the image. Your decisions from earlier runs are kept.", self.run
        )
        self.preview_button = forms.button(
            "Preview", "Try the settings on the visible area only.", lambda: self.run(preview=True)
        )
        self.review_tab = ReviewTab(self.runner, list(self.CLASSES), self.RESULT is MitosisResult)
        self.export_tab, self.figures, self.notes = ExportTab(self.runner), forms.text_label(), forms.text_label()
        self.figures.setStyleSheet("font-weight: bold")
        self.tabs = QTabWidget()
        for name, tab in (
            ("1  Run", scrolling(self._run_tab())),
            ("2  Review", self.review_tab),
            ("3  Export", self.export_tab),
        ):
            tab.setContentsMargins(4, 4, 4, 4)
            self.tabs.addTab(tab, name)
        forms.column(self.header, self.tabs, self.figures, self.notes, self.runner, into=self)
        self.layout().setStretchFactor(self.tabs, 1)
        self.setMinimumWidth(340)
        self.setContentsMargins(2, 0, 6, 0)
        self.header.chooser.changed.connect(self._follow)
        self.runner.busy_changed.connect(self._set_busy)
        VIEWS.changed.connect(self._views_changed, on_ref_error="raise")
        self.destroyed.connect(lambda _=None, slot=self._views_changed: VIEWS.changed.disconnect(slot))
        for name, control in self.form.controls.items():
            control.changed.connect(lambda _, name=name: self._setting_changed(name))
        self._views_changed()

    def _run_tab(self) -> QWidget:
        regions = {
            name: forms.row(
                chooser,
                forms.button(
                    "Draw",
                    f"Draw areas to {name.lower()} on a new layer.",
                    partial(self.draw, chooser, name.lower()),
                ),
            )
            for name, chooser in (("Include", self.include), ("Exclude", self.exclude))
        }
        for chooser in (self.include, self.exclude):
            chooser.parent().layout().setStretchFactor(chooser, 1)
        in_view = self.form.rows(*self.IN_VIEW) if self.IN_VIEW else {}
        expert = forms.labelled({"Model": self.model, **self._extra_rows(), **self.form.rows(without=self.IN_VIEW)})
        return forms.column(
            forms.labelled(regions | in_view),
            forms.row(self.preview_button, self.run_button),
            forms.text_label(self.ADVICE),
            forms.folded("Expert settings", expert),
            None,
        )

    def _extra_rows(self) -> dict[str, Any]:
        return {}

    def _extra_options(self) -> dict[str, Any]:
        return {}

    def draw(self, chooser: LayerChooser, name: str) -> None:
        if (image := self.header.layer) is None:
            self.runner.say("Open an image first.", error=True)
            return
        colour, width = "#009E73" if name == "include" else "#D55E00", max(image.level_shapes[0][-2:]) / 300
        layer = self.viewer.add_shapes(
            name=name, ndim=2, face_color="transparent", edge_color=colour, edge_width=width, **layers.placement(image)
        )
        layer.mode = "add_polygon_lasso"
        chooser.choose(layer)
        self.runner.say(f"Draw round the area to {name}, then run.")

    def run(self, preview: bool = False) -> None:
        file = forms.chosen(self.model)
        keep_learnt = self.view and self.view.review.has_learnt and file == self._file_of_last_run

        def prepare() -> Task:
            where = {
                "include": self.include.layer,
                "exclude": self.exclude.layer,
                "preview": preview,
                "viewer": self.viewer,
            }
            model = self.view.review.model if self.view and keep_learnt else file
            return type(self).ACTION(
                self.header.layer, model=model, **where, **self._extra_options(), **self.form.values()
            )

        def finished(points: Any) -> str:
            if preview or not self.view:
                return f"In view. {points.metadata.get(analysing.PREVIEW, '')}"
            self._file_of_last_run = file
            if file and not self.view.review.has_learnt:
                self.export_tab.model_files[self.view.review.result.model.hash] = file
            self.tabs.setCurrentWidget(self.review_tab)
            self.review_tab.setFocus()
            self.viewer.layers.selection.active = points
            kept = len(self.view.review.result.decisions)
            return (
                f"Your {kept} earlier decisions are kept. " if kept else ""
            ) + "Click a cell in the gallery to review it."

        self.runner.start(prepare, finished)

    def _set_busy(self, busy: bool) -> None:
        for control in (self.run_button, self.preview_button, self.review_tab.learn, *self.export_tab.buttons.values()):
            control.setEnabled(not busy)

    def _views_changed(self) -> None:
        own = [view for view in VIEWS if view.viewer is self.viewer and isinstance(view.review.result, self.RESULT)]
        if own and VIEWS[-1] is own[-1] and own[-1] not in self._seen:
            self.header.chooser.choose(own[-1].image)
            self.tabs.setCurrentWidget(self.review_tab)
        self._seen = own
        self._follow()

    def _follow(self) -> None:
        """Show the review of the chosen image."""
        view = view_on(self.header.chooser.layer, self.RESULT.KIND)
        if view is not self.view:
            if self.view:
                self.view.review.listeners.remove(self._refresh)
            self.view = self.export_tab.view = view
            self.review_tab.reviewer.attach(view)
            if view:
                view.review.listeners.append(self._refresh)
            else:
                self.tabs.setCurrentIndex(0)
                self.form.show(self.RESULT.SETTINGS(**{name: self.form.values()[name] for name in self.IN_VIEW}))
        self._refresh()

    def _refresh(self) -> None:
        self.review_tab.refresh()
        self.export_tab.refresh()
        result = self.view and self.view.review.result
        self.figures.setText("\n".join(f"{name}: {value}" for name, value in headlines(result)) if result else "")
        self.notes.setText(result.summary["notes"] if result else "")
        self.notes.setVisible(bool(self.notes.text()))
        if self.view and result:
            self.form.show(result.settings)
            if error := self.view.review.autosave.error:
                self.runner.say(f"Autosave failed ({error}). Save the review somewhere else.", error=True)

    def _setting_changed(self, name: str) -> None:
        if self.view:
            with self.runner.plain_errors():
                self.view.review.change_settings(**{name: self.form.values()[name]})


def _is_users(layer: Any) -> bool:
    return not any(layer is own for view in VIEWS for own in view.layers) and layer.name not in (
        "hotspot",
        "cells to change",
    )


class MitosisPanel(GuidedPanel):
    RESULT, ACTION, RUN, CLASSES = (
        MitosisResult,
        analysing.detect_mitoses,
        "Find mitoses",
        (MITOSIS, "atypical mitosis", "apoptosis"),
    )

    ADVICE = "Draw round the invasive tumour first. The Nottingham score appears once you have reviewed the hotspot."

    def _extra_rows(self) -> dict[str, Any]:
        self.candidates = LayerChooser(
            self.viewer,
            Points,
            "A points layer of cells to classify, in place of the model's candidates.",
            "the model's",
        )
        return {"Candidates": self.candidates}

    def _extra_options(self) -> dict[str, Any]:
        return {"candidates": self.candidates.layer}


class IhcPanel(GuidedPanel):
    RESULT, ACTION, RUN, CLASSES = IhcResult, analysing.score_ihc, "Score", (*GRADES, "tumour", "stromal", "immune")
    IN_VIEW = ("marker", "cells")
    ADVICE = "Choose the marker to get its scores. Use the original image, and draw round the invasive tumour first."
