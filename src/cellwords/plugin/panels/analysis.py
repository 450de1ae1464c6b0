"""The panel of any analysis: image, regions, run, review, figures and export. It reads the analysis's description."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import napari
from napari.layers import Image, Layer, Points, Shapes
from qtpy.QtCore import Qt, QTimer, Signal
from qtpy.QtWidgets import QSizePolicy, QTabWidget, QWidget

from cellwords import suffixes
from cellwords.analysis.description import Analysis
from cellwords.analysis.result import AnyResult
from cellwords.errors import CellwordsError
from cellwords.plugin import analysing, regions
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.choosers import AnnotationChooser, ImageHeader
from cellwords.plugin.panels.docked import DockedPanel
from cellwords.plugin.panels.export_tab import ExportTab
from cellwords.plugin.panels.overview import dock_overview
from cellwords.plugin.panels.region_table import RegionTable
from cellwords.plugin.panels.regions_tab import RegionsTab
from cellwords.plugin.panels.review_tab import ReviewTab
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.panels.settings_form import SettingsForm
from cellwords.plugin.task import Task
from cellwords.plugin.views import ReviewView
from cellwords.review.session import Review
from cellwords.settings import Settings
from cellwords.slide.quality import FLAW_COLOURS
from cellwords.slide.regions import Regions

_FIGURES_HEIGHTS = 60, 136  # on the smallest screen, and on a large one
_TABS_TO_FIGURES = 4
_PIXEL_SIZE_SHOWN = 1e-4  # µm; the box rounds to this
_LEAST_SHARE_SHOWN = 0.0005
_OVERRULE = "score_anyway"
_NEED_A_RUN = ("keep",)  # settings that a finished result cannot follow


class AnalysisPanel(DockedPanel):
    _save_failed = Signal()  # carries the news from the thread that saves

    def __init__(self, viewer: napari.Viewer, analysis: Analysis, run_text: str = "Run", advice: str = "") -> None:
        super().__init__(viewer)
        self.analysis = analysis
        self.view: ReviewView | None = None
        self._model_of_last_run: Path | None = None
        self._settings_shown: Settings | None = None
        self.runner = Runner(self.viewer)
        self.header = ImageHeader(self.controller, self.runner)
        self.form = SettingsForm(analysis.settings)
        self.review_tab = ReviewTab(self.controller, self.runner, analysis)
        self.regions_tab = RegionsTab(self.runner, self.drawn_regions)
        self.export_tab = ExportTab(self.runner)
        self.tabs = QTabWidget()
        for name, tab in (
            ("1  Run", forms.scrolling(self._run_tab(run_text, advice))),
            ("2  Review", self.review_tab),
            ("3  Regions", self.regions_tab),
            ("4  Export", self.export_tab),
        ):
            tab.setContentsMargins(4, 4, 4, 4)
            self.tabs.addTab(tab, name)
        self.warning = forms.text_label(style=f"{forms.SMALL_STYLE}; {forms.WARNING_STYLE}")
        self.figures = forms.text_label(style="font-weight: bold; font-size: 12px")
        self.notes = forms.text_label(style=forms.SMALL_STYLE)
        self.left_out = forms.text_label(style=forms.SMALL_STYLE)
        self.left_out.setTextFormat(Qt.TextFormat.RichText)
        outcome = forms.scrolling(forms.column(self.warning, self.figures, self.notes, self.left_out, None))
        outcome.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)  # its text moves no button
        outcome.setMinimumHeight(_FIGURES_HEIGHTS[0])
        outcome.setMaximumHeight(_FIGURES_HEIGHTS[1])
        layout = forms.column(self.header, self.tabs, outcome, self.runner, into=self, grow=outcome).layout()
        layout.setStretchFactor(self.tabs, _TABS_TO_FIGURES)
        self.setMinimumWidth(forms.PANEL_WIDTH)
        self.setContentsMargins(2, 0, 6, 0)
        self._connect()
        self._follow_image()
        self._show_region_table()
        QTimer(self, singleShot=True, timeout=lambda: dock_overview(self.viewer, self.controller)).start(0)

    def _run_tab(self, run_text: str, advice: str) -> QWidget:
        self.include = AnnotationChooser(
            self.controller, Shapes, "A shapes layer of the regions, such as the tumour.", "all tissue", _has_regions
        )
        self.exclude = AnnotationChooser(self.controller, Shapes, "A shapes layer of areas to leave out.", "nothing")
        self.region_table = RegionTable()
        self.model = forms.file_chooser("A model that you saved, or empty for the shipped one.", f"*{suffixes.MODEL}")
        self.run_button = forms.button(run_text, "Analyse the image. Your earlier decisions are kept.", self.run)
        self.preview_button = forms.button(
            "Preview", "Try the settings on the visible area only.", partial(self.run, preview=True)
        )
        self.quality_button = forms.button(
            "Correct what is left out",
            "Ink, folds, blur and other flaws take no part. Erase a mark or paint one, then run again.",
            self._correct_quality,
        )
        self.draw_buttons, choosers = {}, {}
        for name, chooser in (("include", self.include), ("exclude", self.exclude)):
            self.draw_buttons[name] = forms.button(
                "Draw", f"Draw an area to {name}.", partial(self.draw, chooser, name)
            )
            choosers[name.capitalize()] = forms.row(chooser, self.draw_buttons[name], grow=chooser)
        main_settings = self.analysis.main_settings
        expert = {"Model": self.model, **self._extra_rows(), **self.form.rows_without((*main_settings, _OVERRULE))}
        return forms.column(
            forms.labelled(choosers | self.form.rows(*main_settings)),
            forms.row(self.preview_button, self.run_button),
            forms.text_label(advice),
            self.region_table,
            forms.row(self.quality_button, forms.labelled(self.form.rows(_OVERRULE)), grow=self.quality_button),
            forms.folded("Expert settings", forms.labelled(expert)),
            None,
        )

    def _connect(self) -> None:
        self.header.chooser.changed.connect(self._follow_image)
        self.include.changed.connect(self._show_region_table)
        self.runner.busy_changed.connect(self._set_busy)
        self.header.pixel_size.valueChanged.connect(self._show_warning)
        self.tabs.tabBarClicked.connect(self._tab_clicked)
        self._save_failed.connect(self._show_warning)
        forms.follow(self.controller.view_opened, self._view_opened, self)
        forms.follow(self.controller.view_closed, self._follow_image, self)
        for name, control in self.form.controls.items():
            if name not in _NEED_A_RUN:
                control.changed.connect(lambda _, name=name: self._setting_changed(name))

    # What the panel of one analysis may add.

    def _extra_rows(self) -> dict[str, forms.Control]:
        return {}

    def _extra_options(self, image: Image | None) -> dict[str, Any]:
        """More keywords for the run. It may refuse the image."""
        return {}

    # Running.

    def draw(self, chooser: AnnotationChooser, name: str) -> None:
        """Let the user draw on the chosen layer, or on a new one."""
        if (image := self.header.layer) is None:
            self.runner.say("Open an image first.", error=True)
            return
        if (layer := chooser.layer) is None:
            new_class = regions.TUMOUR if chooser is self.include else regions.IGNORED
            _, options, _ = regions.regions_layer([], name, image, new_class)
            layer = Shapes(**options)
            self.controller.add(layer, image)
            chooser.choose(layer)
        self.viewer.layers.selection.active = layer
        layer.mode = "add_polygon_lasso"
        self.runner.say(f"Hold the mouse button and draw round the area to {name}. Then run.")

    def drawn_regions(self) -> Regions:
        return regions.regions_of(self.include.layer, self.exclude.layer, self.header.layer)

    def run(self, preview: bool = False) -> None:
        model_file = forms.chosen(self.model)

        def prepare() -> Task[Review, Points]:
            image, review = self.header.layer, self.view.review if self.view else None
            keeps_learnt = review and review.has_learnt and model_file == self._model_of_last_run
            return analysing.analyse(
                self.analysis,
                image,
                model=review.model if review and keeps_learnt else model_file,
                include=self.include.layer,
                exclude=self.exclude.layer,
                preview=preview,
                viewer=self.viewer,
                **self._extra_options(image),
                **self.form.values(),
            )

        def finished(points: Points) -> str:
            if preview or not self.view:
                return f"In view. {points.metadata.get(analysing.PREVIEW, '')}"
            self._model_of_last_run = model_file
            if model_file and not self.view.review.has_learnt:
                self.export_tab.model_files[self.view.result.model.hash] = model_file
            if self.controller.is_on_canvas(points):
                self.take_keys()
            kept = "Your earlier decisions are kept. " if len(self.view.result.decisions) else ""
            return kept + ("" if self.view.review.guidance.finished else "Press Enter to go to the next cell.")

        self.runner.start(prepare, finished)

    def take_keys(self) -> None:
        """Show the Review tab, and have the keys go to its review."""
        if self.view:
            self.tabs.setCurrentWidget(self.review_tab)
            self.review_tab.setFocus()
            self.viewer.layers.selection.active = self.view.points

    def _tab_clicked(self, index: int) -> None:
        if self.tabs.widget(index) is self.review_tab:
            self.take_keys()

    def _set_busy(self, busy: bool) -> None:
        for control in (self.run_button, self.preview_button, self.review_tab.learn, *self.export_tab.buttons.values()):
            control.setEnabled(not busy)
        self._show_warning()

    def _correct_quality(self) -> None:
        with self.runner.plain_errors():
            if self.view is None:
                raise CellwordsError("Run first. The flaws that are found then appear on a layer.")
            layer = self.view.show_quality()
            self.viewer.layers.selection.active = layer
            layer.visible, layer.mode = True, "erase" if layer.data.any() else "paint"
            self.runner.say("Erase a mark to have that tissue analysed, or paint one to leave it out. Then run again.")

    def _show_region_table(self) -> None:
        self.region_table.show_layer(self.include.layer, self.controller.slide or self.header.chooser.layer)

    # Following the review.

    def _view_opened(self, view: ReviewView) -> None:
        if view.analysis is self.analysis:
            self.header.chooser.choose(view.image)
            self._follow_image()
            self.take_keys()

    def _follow_image(self) -> None:
        """Show the review of the chosen image, which is always the one on the canvas."""
        view = self.controller.view_on(self.header.chooser.layer, self.analysis.name)
        if view is not self.view:
            if self.view:
                self.view.redrawn.disconnect(self._refresh)
                self.view.review.save_failed.disconnect(self._relay_failed_save)
            self.view = self.regions_tab.view = self.export_tab.view = view
            self.review_tab.attach(view)
            if not self.runner.busy:
                self.runner.say("")
            if view:
                forms.follow(view.redrawn, self._refresh, self)
                forms.follow(view.review.save_failed, self._relay_failed_save, self)
                self.take_keys()
            else:
                self.tabs.setCurrentIndex(0)
                self._reset_expert_settings()
        self._refresh()

    def _reset_expert_settings(self) -> None:
        """A new slide must not inherit settings that are out of sight."""
        values = self.form.values()
        self.form.show(self.analysis.settings(**{name: values[name] for name in self.analysis.main_settings}))
        self._settings_shown = None

    def _refresh(self) -> None:
        for tab in (self.review_tab, self.regions_tab, self.export_tab):
            tab.refresh()
        result = self.view.result if self.view else None
        self.figures.setText(_figures(result) if result else "")
        self.notes.setText(_notes(result) if result else "")
        self.left_out.setText(_left_out(result) if result else "")
        self._show_warning()
        if result and result.settings is not self._settings_shown:
            self._settings_shown = result.settings
            self.form.show(result.settings)

    def _relay_failed_save(self) -> None:
        self._save_failed.emit()

    def _show_warning(self) -> None:
        warning = _warning(self.view.review, self.header.pixel_size.value()) if self.view else ""
        self.warning.setText(f"⚠ {warning}" if warning else "")
        self.warning.setVisible(bool(warning))

    def _setting_changed(self, name: str) -> None:
        if self.view:
            with self.runner.plain_errors():
                self.view.review.change_settings(**{name: self.form.values()[name]})


def _warning(review: Review, entered_pixel_size: float) -> str:
    """The most pressing reason not to take the figures as they stand."""
    result = review.result
    if review.save_error:
        return f"Your decisions are not saved. {review.save_error} Use Export > Save review."
    if result.is_partial:
        return "The run has not finished. You can already review these cells."
    if not math.isclose(entered_pixel_size, result.source.pixel_size, abs_tol=_PIXEL_SIZE_SHOWN):
        return f"These figures are for {result.source.pixel_size:g} µm pixels. Run again to use the new size."
    if result.withheld:
        return f"No score: {result.summary['quality']}. The Run tab can overrule this."
    return ""


def _figures(result: AnyResult) -> str:
    if result.is_partial:
        return f"Found so far: {len(result.listed):,}"
    return "\n".join(f"{name}: {value}" for name, value in result.headlines())


def _notes(result: AnyResult) -> str:
    """Why a figure is not given, and what was scored."""
    notes, scored = "" if result.is_partial else result.summary["notes"], result.summary["regions"]
    return f"{notes} Scored: {scored}.".strip() if scored else notes


def _left_out(result: AnyResult) -> str:
    """The key to the quality map's layer, with the share of the scored tissue that each flaw takes."""
    entries = [
        forms.legend_entry(FLAW_COLOURS[flaw], f"{flaw.label} {share:.1%}")
        for flaw, share in result.tissue.left_out.items()
        if share >= _LEAST_SHARE_SHOWN
    ]
    return f"Left out: {' '.join(entries)}" if entries else ""


def _has_regions(layer: Layer) -> bool:
    """Regions that were opened, painted or found for a slide are meant to be used."""
    return bool(layer.metadata.get(regions.EXACT_OUTLINES))
