"""The Review tab: cut-offs, the gallery, and the buttons that mirror the keys."""

import html
from typing import Any

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QComboBox, QDialog, QInputDialog, QLabel, QMenu, QWidget

from cellwords.errors import CellwordsError
from cellwords.mitosis.explanation import explain
from cellwords.plugin.panels.forms import button, column, row, text_label
from cellwords.plugin.panels.gallery import PAGE, Gallery, pixmap
from cellwords.plugin.panels.histogram import Histogram
from cellwords.plugin.panels.reviewer import ACCEPT, REJECT, Reviewer
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.task import Task
from cellwords.progress import Progress
from cellwords.report.pages import histogram
from cellwords.report.palette import NEAR_MISS, colour_of
from cellwords.report.pictures import cell_picture, montage


def _swatch(name: str) -> str:
    return f'<span style="color: {colour_of(name)}">●</span>&nbsp;{html.escape(name).replace(" ", "&nbsp;")}'


class ReviewTab(QWidget):
    def __init__(self, runner: Runner, classes: list[str], is_mitosis: bool) -> None:
        super().__init__()
        self._runner, self._is_mitosis = runner, is_mitosis
        self.reviewer = reviewer = Reviewer(runner, classes)
        self.histogram, self.gallery = Histogram(), Gallery(lambda text: runner.say(text, error=True))
        self.order = QComboBox(toolTip="The gallery's order: strongest first, or nearest to the cut-off first.")
        self.order.addItems(["by score" if is_mitosis else "by DAB", "by doubt"])
        self.hotspot_only = QCheckBox("Hotspot", toolTip="Show only the hotspot's cells.", checked=is_mitosis)
        self.place = QLabel(alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.accept = button(
            f"Accept ({ACCEPT})", "It is a mitosis." if is_mitosis else "Its class is right.", reviewer.accept
        )
        self.reject = button(
            f"Reject ({REJECT})", "It is not a mitosis." if is_mitosis else "It is not a nucleus.", reviewer.reject
        )
        self.relabel = button("Class (1-9)", "Give the cell, or the drawn area, another class.", lambda: None)
        self.add = button("Add", "While on, a click adds a missed cell. Shift-click always does.", self._toggle_adding)
        self.add.setCheckable(True)
        self.area = button("Area", "Draw round many cells, to give them all one class.", reviewer.select_area)
        self.undo, self.redo = button("Undo", "Ctrl+Z", reviewer.undo), button("Redo", "Ctrl+Shift+Z", reviewer.redo)
        self.learn = button(
            "Learn from my corrections",
            "Retrain the dictionary on your decisions and rescore. Undo goes back.",
            self._learn,
        )
        self.more = button("More", "The hotspot, explanations, and clearing your decisions.", lambda: None)
        self.signed_off = QCheckBox(
            "I have checked the hotspot" if is_mitosis else "I have checked these nuclei",
            toolTip="Needed only where the hotspot has no cell to decide."
            if is_mitosis
            else "Turns an indeterminate category into that of the counts.",
        )
        self.legend = QLabel(wordWrap=True, textFormat=Qt.TextFormat.RichText, styleSheet="font-size: 11px")
        self._build_menus()
        column(
            self.histogram,
            row(self.order, self.hotspot_only, self.place),
            self.gallery,
            self.legend,
            row(self.accept, self.reject, self.relabel),
            row(self.add, self.area, self.undo, self.redo),
            row(self.learn, self.more),
            self.signed_off,
            into=self,
        )
        self.layout().setStretchFactor(self.gallery, 1)
        for control in (self.order, *self.findChildren(QCheckBox), *self.findChildren(type(self.accept))):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.gallery.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # so that keys pass through the dock to the viewer
        self.histogram.dragged.connect(self._move_cut_offs)
        self.gallery.picked.connect(reviewer.go_to)
        self.order.currentIndexChanged.connect(self.refresh)
        self.hotspot_only.toggled.connect(self.refresh)
        self.signed_off.clicked.connect(lambda checked: self._review.sign_off(checked))
        reviewer.moved.connect(self._refresh_gallery)

    @property
    def _review(self) -> Any:
        assert self.reviewer.view
        return self.reviewer.view.review

    def refresh(self) -> None:
        self.setEnabled(self.reviewer.view is not None)
        if self.reviewer.view is None:
            self.gallery.empty()
            self.histogram.show_plot(None)
            self.legend.clear()
            self.place.setText("Run first")
            return
        review, result = self._review, self._review.result
        self.reviewer.by_doubt, self.reviewer.hotspot_only = (
            self.order.currentIndex() == 1,
            self.hotspot_only.isChecked(),
        )
        self.reviewer.classes[:] = dict.fromkeys(
            [*self.reviewer.classes, *(name for name in result.kinds if name != result.REJECTED)]
        )
        self.hotspot_only.setVisible(len(self.reviewer.view.hotspot.data) > 0)
        shown = [name for code, name in enumerate(result.cells.names) if code and (result.cells.classes == code).any()]
        self.legend.setText(" ".join(_swatch(name) for name in [*shown, *[NEAR_MISS] * self._is_mitosis]))
        self.histogram.show_plot(histogram(result))
        self.undo.setEnabled(review.can_undo)
        self.redo.setEnabled(review.can_redo)
        self.signed_off.setChecked(result.signed_off)
        self.signed_off.setVisible(not self._is_mitosis or not len(result.listed))
        self._refresh_gallery()

    def _refresh_gallery(self) -> None:
        queue, current = self.reviewer.queue, self.reviewer.current
        place = np.flatnonzero(queue == current)
        start = max(int(place[0]) // (PAGE // 2) * (PAGE // 2) - 4, 0) if len(place) else 0
        self.gallery.show_cells(self._review, queue[start : start + PAGE], current)
        self.place.setText(f"{self._review.result.cells.decided[queue].sum()} of {len(queue)} decided")

    def _build_menus(self) -> None:
        classes, more = QMenu(self), QMenu(self)

        def list_classes() -> None:
            classes.clear()
            for number, name in enumerate(self.reviewer.classes, 1):
                classes.addAction(
                    f"{name.replace('&', '&&')}\t{number if number < 10 else ''}",
                    lambda name=name: self.reviewer.decide(name),
                )
            classes.addAction("New class…", self._new_class)

        classes.aboutToShow.connect(list_classes)
        if self._is_mitosis:
            more.addAction("Why this cell?", self.explain)
        more.addAction("Drag the hotspot", self.drag_hotspot)
        more.addAction("Rank hotspots again", lambda: self._review.move_hotspot(None))
        more.addAction("Clear my decisions", lambda: self._review.clear_decisions())
        self.relabel.setMenu(classes)
        self.more.setMenu(more)

    def _new_class(self) -> None:
        hint = (
            "Its name. One with “mitosis” in it is counted."
            if self._is_mitosis
            else "Its name. It is not counted as tumour."
        )
        name = QInputDialog.getText(self, "New class", hint)[0].strip().lower()
        if name:
            self.reviewer.classes[:] = dict.fromkeys([*self.reviewer.classes, name])
            self.reviewer.decide(name)

    def _toggle_adding(self) -> None:
        self.reviewer.adding = self.add.isChecked()
        self.reviewer.go_to(self.reviewer.current, centre=False)
        self._runner.say("Click each missed cell." if self.reviewer.adding else "")

    def _move_cut_offs(self, marks: dict[str, float]) -> None:
        with self._runner.plain_errors():
            self._review.change_settings(**({"threshold": marks["mitosis"]} if self._is_mitosis else marks))

    def drag_hotspot(self) -> None:
        view = self.reviewer.view
        if view and view.hotspot in view.viewer.layers and len(view.hotspot.data):
            view.viewer.layers.selection.active, view.hotspot.mode = view.hotspot, "select"
            view.viewer.reset_view()
            self._runner.say("Drag the green disc. It keeps its amount of tissue.")
        else:
            self._runner.say("There is no hotspot to move: the region is too small for one.", error=True)

    def _learn(self) -> None:
        review = self._review
        found = review.result.found

        def show(made: tuple[Any, Any]) -> str:
            if review.result.found is not found:
                raise CellwordsError("The result changed while learning. Learn again.")
            review.apply_model(*made)
            return made[0].accuracy if self._is_mitosis else "The other nuclei are sorted into your types."

        self._runner.start(lambda: Task(review.retrained, show, (self.reviewer.view.image,)), lambda text: text)  # type: ignore[union-attr]

    def explain(self) -> None:
        review, cursor = self._review, self.reviewer.view.cursor  # type: ignore[union-attr]
        result, model = review.result, review.model

        def work(progress: Progress) -> list[tuple[str, Any]]:
            if cursor is None or model is None:
                raise CellwordsError(
                    "Click a cell first." if cursor is None else "Run again first: this result's model is not at hand."
                )
            lines: list[tuple[str, Any]] = [("This cell", [cursor])]
            lines += [
                (f"Word {use.word + 1} ({use.label}), weight {use.weight:.2f}", use.examples)
                for use in explain(result, model, cursor)
            ]
            return [
                (text, montage([cell_picture(review.slide, at, 80) for at in cells], len(cells)))
                for text, cells in lines
                if len(cells)
            ]

        def show(lines: list[tuple[str, Any]]) -> None:
            self.explanation = QDialog(self, windowTitle="Why this cell?")
            parts = [
                text_label("The words that rebuild this cell, each shown by the cells of this image that use it most.")
            ]
            for text, picture in lines:
                parts += [text_label(text), QLabel(pixmap=pixmap(picture))]
            column(*parts, into=self.explanation).layout().setContentsMargins(10, 10, 10, 10)
            self.explanation.show()

        self._runner.start(lambda: Task(work, show))
