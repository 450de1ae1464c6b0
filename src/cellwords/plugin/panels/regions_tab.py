"""The Regions tab: the figures of each region, piece of tissue or core."""

from collections.abc import Callable

import shapely
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QTableWidgetItem, QWidget

from cellwords.analysis.pieces import choose_pieces
from cellwords.analysis.result import AnyResult, Summary
from cellwords.errors import CellwordsError
from cellwords.plugin import camera
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.task import in_background
from cellwords.plugin.views import ReviewView
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window

_TITLES = {
    "tissue_mm2": "mm²",
    "per_mm2": "per mm²",
    "percent_positive": "% positive",
    "nottingham_score": "mitotic score",
    "hotspot_count_unreviewed": "hotspot, unreviewed",
    "hotspot_count_reviewed": "hotspot",
    "ki67_index": "Ki-67",
    "ki67_band": "band",
    "ki67_hotspot": "hotspot",
    "allred_total": "Allred",
    "h_score": "H-score",
    "asco_cap": "ASCO/CAP",
}


class RegionsTab(QWidget):
    """Many regions take a moment to sum up, so that is done off the UI thread, and only while the tab is shown."""

    def __init__(self, runner: Runner, drawn_regions: Callable[[], Regions]) -> None:
        super().__init__()
        self.view: ReviewView | None = None
        self._runner, self._drawn_regions = runner, drawn_regions
        self._shown: AnyResult | None = None
        self.table = forms.table(
            "A row for each region or piece. Ticked ones make up the slide's score. Click to go there."
        )
        self.table.itemClicked.connect(self._go_to)
        self.note = forms.text_label()
        self.score_ticked = forms.button(
            "Score the ticked ones",
            "Leave the others, such as a control, out of the slide's score.",
            self._score_ticked,
        )
        self.use_drawn = forms.button(
            "Use the drawn regions",
            "Score the regions chosen on the Run tab, from the cells that are already found.",
            self._use_drawn,
        )
        forms.column(self.table, self.note, forms.row(self.score_ticked, self.use_drawn), into=self, grow=self.table)
        runner.busy_changed.connect(lambda _: self.refresh())

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def refresh(self) -> None:
        self.setEnabled(self.view is not None)
        result = self.view.result if self.view else None
        if result is self._shown:
            return
        self.table.setRowCount(0)  # never the figures of an earlier state
        self._shown = None
        if result is not None and self.isVisible() and not self._runner.busy:
            self._shown, message = result, self._runner.message.text()
            task = in_background(lambda _: result.region_summaries())

            def show(summaries: list[Summary]) -> str:
                self._fill(result, summaries)
                return message

            self._runner.start(lambda: task, show)

    def _fill(self, result: AnyResult, summaries: list[Summary]) -> None:
        if result is not self._shown:
            return
        wanted = (*result.analysis.index_columns, "tissue_mm2", "quality")
        columns = [name for name in wanted if any(summary.get(name) is not None for summary in summaries)]
        rows = [
            [forms.cell(summary["region"], ticked=summary["in_slide_score"])]
            + [forms.cell(summary.get(name)) for name in columns]
            for summary in summaries
        ]
        forms.fill(self.table, rows, ["region", *(_TITLES.get(name, name.replace("_", " ")) for name in columns)])
        self.score_ticked.setEnabled(bool(rows))
        self.note.setText("" if rows else "This slide has no named regions, and one piece of tissue.")

    def _go_to(self, item: QTableWidgetItem) -> None:
        if self.view and self._shown:
            area = self._shown.named_regions()[self.table.item(item.row(), 0).text()].include
            left, top, right, bottom = map(round, shapely.bounds(area))
            camera.fit(self.view.viewer, self.view.image, Window(top, left, bottom, right))

    def _score_ticked(self) -> None:
        cells = [self.table.item(number, 0) for number in range(self.table.rowCount())]
        ticked = [name.text() for name in cells if forms.is_ticked(name)]
        with self._runner.plain_errors():
            if self.view is None or not ticked:
                raise CellwordsError("Tick at least one row.")
            result = self.view.result
            drawn = result.tissue.regions
            if pieces := [name for name in ticked if name in result.pieces]:
                chosen = choose_pieces(result.searched or result.tissue, drawn, pieces)
            else:
                chosen = Regions.choose(drawn.named, ticked).without([drawn.exclude] if drawn.exclude else [])
            self.view.review.change_regions(chosen)

    def _use_drawn(self) -> None:
        with self._runner.plain_errors():
            if self.view:
                self.view.review.change_regions(self._drawn_regions())
