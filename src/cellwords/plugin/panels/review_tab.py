"""The Review tab: cut-offs, the gallery, where the review stands, and the buttons that mirror the keys."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractButton, QCheckBox, QComboBox, QLabel, QMenu, QPushButton, QSizePolicy, QWidget

from cellwords.analysis.description import Analysis
from cellwords.analysis.result import AnyResult
from cellwords.errors import CellwordsError
from cellwords.plugin import camera
from cellwords.plugin.controller import Controller
from cellwords.plugin.drawing import colour_of, legend_names
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.bindings import ACCEPT, REJECT, SIGN_OFF, Action, Bindings, class_keys
from cellwords.plugin.panels.dialogs import ask_new_class
from cellwords.plugin.panels.gallery import PAGE, Gallery
from cellwords.plugin.panels.histogram import HistogramView
from cellwords.plugin.panels.reviewer import Order, Reviewer
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.task import Task
from cellwords.plugin.views import ReviewView

_ADVICE_HEIGHT = 48  # three lines
_BEHIND = 4  # cells before the current one that a new page of the gallery still shows
_MOST_IN_LEGEND = 20_000  # cells that are looked at to learn which classes occur


class ReviewTab(QWidget):
    """No control here appears, vanishes or moves during a review, so that the mouse can rest on a button."""

    def __init__(self, controller: Controller, runner: Runner, analysis: Analysis) -> None:
        super().__init__()
        self.reviewer: Reviewer | None = None
        self._controller, self._runner, self._analysis = controller, runner, analysis
        self.more_keys: dict[str, Action] = {}  # that the panel of one analysis adds
        self._bindings: Bindings | None = None
        self.histogram = HistogramView(analysis.classes)
        self.gallery = Gallery(lambda text: runner.say(text, error=True))
        self.order = QComboBox(toolTip="Which cells the gallery lists, and in what order.")
        self.order.addItems(list(Order))
        self.progress = QLabel(alignment=Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, styleSheet=forms.SMALL_STYLE)
        self.legend.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)  # never widens the panel
        self.advice = forms.text_label(style="font-size: 12px")
        self._make_buttons()
        self._make_menus()
        forms.column(
            self.histogram,
            forms.row(self.order, self.progress, grow=self.progress),
            self.gallery,
            self.legend,
            forms.scrolling(self.advice, _ADVICE_HEIGHT),
            forms.row(self.accept, self.reject, *([self.flag] if self.flag else [self.relabel])),
            forms.row(*([self.relabel] if self.flag else []), self.add, self.area, self.undo, self.redo),
            forms.row(self.go_on, self.learn, self.more, grow=self.go_on),
            self.signed_off,
            into=self,
            grow=self.gallery,
        )
        for control in (self.order, *self.findChildren(QAbstractButton)):
            control.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # so that keys pass through the dock to the viewer
        self.histogram.dragged.connect(lambda cut_offs: self.act(lambda at: at.review.change_cut_offs(cut_offs)))
        self.gallery.picked.connect(lambda row: self.act(lambda at: at.go_to(row)))
        self.order.currentIndexChanged.connect(self.refresh)
        self.signed_off.clicked.connect(lambda: self.act(Reviewer.toggle_sign_off))

    def _make_buttons(self) -> None:
        rejected, flag = self._analysis.classes.rejected.name, self._analysis.flag
        self.accept = self._button(f"Accept ({ACCEPT})", "The cell counts as it is shown.", Reviewer.accept)
        self.reject = self._button(f"Reject ({REJECT})", f"It is {rejected}.", Reviewer.reject)
        self.flag = flag and self._button(
            f"{flag.name.capitalize()} ({flag.key.upper()})", f"Switch whether it is {flag.name}.", Reviewer.toggle_flag
        )
        self.relabel = forms.button("Class", "Give the cell, or the drawn area, another class.")
        self.add = self._button("Add", "While on, a click adds a missed cell. Shift-click always does.", self._adding)
        self.add.setCheckable(True)
        self.area = self._button("Area", "Draw round many cells, to give them all one class.", self._select_area)
        self.undo = self._button("Undo", "Ctrl+Z", Reviewer.undo)
        self.redo = self._button("Redo", "Ctrl+Shift+Z", lambda at: at.review.redo())
        self.go_on = self._button("", "Go to the cell that should be decided next (Enter).", self._go_on)
        self.learn = self._button("Learn", "Learn from my corrections, and rescore. Undo goes back.", self._learn)
        self.more = forms.button("More", "Explanations, the hotspot, and clearing your decisions.")
        self.signed_off = QCheckBox(
            f"Sign off ({SIGN_OFF}): I have checked this slide",
            toolTip="Your word that the cells have been checked, where deciding them does not settle the result.",
        )

    def _make_menus(self) -> None:
        self._class_menu, self.more_menu = QMenu(self), QMenu(self)
        self._class_menu.aboutToShow.connect(self._list_classes)
        for text, action in (
            ("Check the rest", Reviewer.finish_counting),
            ("Show the whole slide", lambda at: camera.fit(at.view.viewer, at.view.image)),
            ("Drag the hotspot", self._drag_hotspot),
            ("Rank hotspots again", lambda at: at.review.move_hotspot(None)),
            ("Clear my decisions", lambda at: at.review.clear_decisions()),
        ):
            self.more_menu.addAction(text, lambda action=action: self.act(action))
        self.relabel.setMenu(self._class_menu)
        self.more.setMenu(self.more_menu)

    def _button(self, text: str, tooltip: str, action: Callable[[Reviewer], object]) -> QPushButton:
        return forms.button(text, tooltip, lambda: self.act(action))

    def act(self, action: Callable[[Reviewer], object]) -> None:
        """Do something to the open review. Its error, if any, takes the place of the last message."""
        if self.reviewer:
            with self._runner.plain_errors():
                if not self._runner.busy:
                    self._runner.say("")
                action(self.reviewer)

    def attach(self, view: ReviewView | None) -> None:
        """Work on another review, or on none."""
        if self._bindings:
            self._bindings.release()
        self.add.setChecked(False)
        self.reviewer = self._bindings = None
        if view:
            self.reviewer = Reviewer(self._controller, view)
            self.reviewer.moved.connect(self._refresh_gallery)
            self.reviewer.said.connect(self._runner.say)
            self._bindings = Bindings(self.reviewer, lambda action: self.act(lambda _: action()), self.more_keys)

    def refresh(self) -> None:
        self.setEnabled(self.reviewer is not None)
        if self.reviewer is None:
            self.gallery.empty()
            self.histogram.show_histogram(None)
            for label in (self.legend, self.progress):
                label.clear()
            self.advice.setText("Run the analysis first.")
            self.go_on.setText("Next cell")
            return
        review = self.reviewer.review
        self.reviewer.order = Order(self.order.currentText())
        self.histogram.show_histogram(review.result.histogram())
        self.legend.setText(_legend(review.result))
        self.advice.setText(review.guidance.message)
        text, action = self._next_step(self.reviewer)
        self.go_on.setText(text)
        self.go_on.setEnabled(action is not None)
        self.undo.setEnabled(review.can_undo)
        self.redo.setEnabled(review.can_redo)
        self.signed_off.setEnabled(not review.result.is_partial)
        self.signed_off.setChecked(review.result.signed_off)
        self._refresh_gallery()

    def _refresh_gallery(self) -> None:
        if self.reviewer is None:
            return
        review, queue = self.reviewer.review, self.reviewer.queue
        half_page = PAGE // 2
        start = max((self.reviewer.place or 0) // half_page * half_page - _BEHIND, 0)
        self.gallery.show_cells(review, queue[start : start + PAGE], self.reviewer.current)
        decided, is_needed = review.result.cells.decided[queue].sum(), not review.guidance.finished
        self.progress.setText(f"{decided} of {len(queue)} decided" if is_needed else f"{decided} decided")

    @staticmethod
    def _next_step(reviewer: Reviewer) -> tuple[str, Callable[[], None] | None]:
        guidance = reviewer.review.guidance
        if not guidance.finished:
            return "Next cell (Enter)", reviewer.go_to_next
        if reviewer.review.result.is_partial:
            return "Wait for more cells", None
        if reviewer.review.is_finished and len(guidance.optional):
            return "Check the rest", reviewer.finish_counting
        if not reviewer.review.result.signed_off:
            return f"Sign off ({SIGN_OFF})", reviewer.toggle_sign_off
        return "The review is finished", None

    def _go_on(self, reviewer: Reviewer) -> None:
        if action := self._next_step(reviewer)[1]:
            self.order.setCurrentText(Order.GUIDED)
            action()

    def _list_classes(self) -> None:
        self._class_menu.clear()
        if self.reviewer:
            for key, name in class_keys(self._analysis.classes, self.reviewer.review.result.classes).items():
                text = f"{name.replace('&', '&&')}\t{key}"  # Qt takes one & for a shortcut
                self._class_menu.addAction(text, lambda name=name: self.act(lambda at: at.decide(name)))
            self._class_menu.addAction("New class…", lambda: self.act(self._new_class))

    def _new_class(self, reviewer: Reviewer) -> None:
        if answer := ask_new_class(self):
            name, counts = answer
            reviewer.review.declare_class(name, counts=counts)
            reviewer.decide(name)

    def _adding(self, reviewer: Reviewer) -> None:
        if self._bindings:
            self._bindings.is_adding = self.add.isChecked()
        reviewer.view.viewer.layers.selection.active = reviewer.view.points
        self._runner.say("Click each missed cell." if self.add.isChecked() else "")

    def _select_area(self, reviewer: Reviewer) -> None:
        reviewer.select_area()
        if self._bindings:
            self._bindings.bind_keys(reviewer.area)

    def drag_hotspot(self) -> None:
        self.act(self._drag_hotspot)

    def _drag_hotspot(self, reviewer: Reviewer) -> None:
        view = reviewer.view
        if not view.has_hotspot:
            raise CellwordsError("There is no hotspot to move: the region is too small for one.")
        view.viewer.layers.selection.active = view.hotspot
        view.hotspot.mode = "select"
        camera.fit(view.viewer, view.image)
        self._runner.say("Drag the green disc. It keeps its amount of tissue.")

    def _learn(self, reviewer: Reviewer) -> None:
        review = reviewer.review
        task = Task(review.retrained, review.apply_learning, (reviewer.view.image,))
        self._runner.start(lambda: task, lambda _: review.account)


def _legend(result: AnyResult) -> str:
    rows = np.concatenate([result.listed[:: len(result.listed) // _MOST_IN_LEGEND + 1], result.near_misses[:1]])
    names = set(legend_names(result, rows).categories)
    in_order = [name for name in result.classes.names if name in names] + sorted(names - set(result.classes.names))
    return " ".join(forms.legend_entry(colour_of(result, name), name) for name in in_order)
