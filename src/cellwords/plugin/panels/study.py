"""The Study panel: a worklist, one key to the next slide, the case's entries and the final tables."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import napari
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QAbstractButton, QComboBox, QDockWidget, QLineEdit, QMainWindow, QTabWidget, QWidget

from cellwords.analyses import all_stains
from cellwords.analysis.result import Summary
from cellwords.errors import CellwordsError
from cellwords.plugin.docking import dock
from cellwords.plugin.opening import LoadedReview, load, show_loaded
from cellwords.plugin.panels import forms
from cellwords.plugin.panels.case_form import CaseForm
from cellwords.plugin.panels.choosers import pixel_size_box
from cellwords.plugin.panels.dialogs import confirm
from cellwords.plugin.panels.docked import DockedPanel
from cellwords.plugin.panels.runner import Runner, when_done
from cellwords.plugin.panels.settings_form import CHOICE_NAMES
from cellwords.plugin.panels.worklist import Worklist, is_same
from cellwords.plugin.task import Steps, Task, in_background
from cellwords.plugin.views import Markers, ReviewView
from cellwords.progress import Progress
from cellwords.study.study import Study
from cellwords.study.worklist import Entry

NEXT, PREVIOUS = "N", "Shift-N"

_MANIFEST = "manifest.csv"
_HEIGHT = 270
_FOOT_HEIGHT = 30
_RELIST_MS = 1000  # after a decision
_RELIST_IN_RUN_MS = 3000


class StudyPanel(DockedPanel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.study: Study | None = None
        self.entries: list[Entry] = []
        self.current: Entry | None = None
        self._view: ReviewView | None = None
        self._reader = ThreadPoolExecutor(1, "worklist")  # lists the study, and loads the next slide
        self._preloaded: tuple[Entry, Future[LoadedReview]] | None = None
        self.runner, self.background = (Runner(self.viewer, _FOOT_HEIGHT, side_by_side=True) for _ in range(2))
        self.worklist, self.case_form = Worklist(), CaseForm(self.runner, self._finish_saving)
        self.tabs = QTabWidget(focusPolicy=Qt.FocusPolicy.NoFocus)
        self.tabs.addTab(self.worklist, "Slides")
        self.tabs.addTab(self.case_form, "Case")
        self.tally = forms.text_label(style="padding-right: 8px")
        self.tally.setWordWrap(False)
        self.tabs.setCornerWidget(self.tally)
        forms.column(self._toolbar(), self.tabs, forms.row(self.runner, self.background), into=self, grow=self.tabs)
        self.background.hide()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self._relist_soon = QTimer(self, singleShot=True, interval=_RELIST_MS, timeout=self.relist)
        self._relist_in_run = QTimer(self, interval=_RELIST_IN_RUN_MS, timeout=self.relist)
        self.worklist.picked.connect(self.open_entry)
        forms.follow(self.controller.slide_changed, self._show_case, self)
        self.tabs.currentChanged.connect(lambda _: self.case_form.refresh())
        self.runner.busy_changed.connect(lambda _: self._show_observer())
        self.background.busy_changed.connect(self._background_changed)
        self.runner.say("Open a folder of results, or of new slides.")
        self._bind_keys()

    def _toolbar(self) -> QWidget:
        self.folder_button = forms.button("Folder…", "Open a folder of results, or of new slides.", self._ask_folder)
        self.observer = QComboBox(
            editable=True, toolTip="Your name, if several people review this study. Each sees only their own review."
        )
        self.observer.lineEdit().setPlaceholderText("observer")
        self.observer.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.observer.setMinimumWidth(110)
        self.observer.lineEdit().editingFinished.connect(self._observer_changed)
        self.observer.activated.connect(self._observer_changed)
        self.search = QLineEdit(placeholderText="find", toolTip="List only the slides with this text in any column.")
        self.search.textChanged.connect(self._show_entries)
        self.search.returnPressed.connect(self.setFocus)  # keys go to the review again
        self.analyse_button = forms.button("Analyse…", "Add slides, in the background.", self._ask_analysis)
        self.collect_button = forms.button("Final tables", "Write cases.csv, slides.csv and regions.csv.", self.collect)
        self.next_button = forms.button(f"Next slide ({NEXT})", "Shift-N goes back.", self.next_slide)
        bar = forms.row(
            self.folder_button, self.observer, self.search, self.analyse_button, self.collect_button, self.next_button
        )
        for button in bar.findChildren(QAbstractButton):
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        return bar

    def _bind_keys(self) -> None:
        viewer = self.viewer
        viewer.bind_key(NEXT, lambda _: self.next_slide(), overwrite=True)
        viewer.bind_key(PREVIOUS, lambda _: self.next_slide(-1), overwrite=True)
        self.destroyed.connect(lambda *_: [viewer.bind_key(key, None, overwrite=True) for key in (NEXT, PREVIOUS)])

    def arrange(self, window: QMainWindow, docked: QDockWidget) -> None:
        """Stay under the canvas, so that the side panels keep their full height, which they need on a laptop."""
        window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
        window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
        window.resizeDocks([docked], [_HEIGHT], Qt.Orientation.Vertical)

    # The study.

    def open_folder(self, folder: Path, observer: str | None = None) -> None:
        def work(progress: Progress) -> tuple[Study, list[Entry], int]:
            progress("Reading the folder", 0, 0)
            study = Study(folder, observer=observer)
            return study, study.worklist(), len(study.new_slides())

        def show(made: tuple[Study, list[Entry], int]) -> Steps[str]:
            yield from self._leave_slide()
            self.study, self.entries, new_slides = made
            self.current = self._preloaded = None
            self.observer.clear()
            self.observer.addItems(self.study.observers())
            self._show_case()
            self._show_entries()
            self._preload()
            self.setFocus()
            start = (
                f"Press {NEXT} for the first slide to review." if self.entries else "This folder has no results yet."
            )
            return start + (f" Use Analyse for its {new_slides} new slides." if new_slides else "")

        task: Task[tuple[Study, list[Entry], int], str] = Task(work, show)
        self.runner.start(lambda: task, lambda message: message)

    def _show_observer(self) -> None:
        """The box names whoever is reviewing, also after a change of name that was refused."""
        if self.study and not self.runner.busy:
            self.observer.setEditText(self.study.observer or "")

    def _ask_folder(self) -> None:
        if folder := forms.ask_folder(self, "A folder of results, or of new slides"):
            self.open_folder(folder, self.observer.currentText().strip() or None)

    def _observer_changed(self) -> None:
        name = self.observer.currentText().strip() or None
        if self.study and name != self.study.observer:
            self.open_folder(self.study.folder, name)
        self.observer.clearFocus()
        self.setFocus()

    def _opened_study(self) -> Study:
        if self.study is None:
            raise CellwordsError("Choose a folder first.")
        return self.study

    def relist(self) -> None:
        """Read the slides' status again, off the UI thread."""
        study = self.study

        def listed(reading: Future[list[Entry]]) -> None:
            with self.runner.plain_errors():
                if study is self.study:
                    self.entries = reading.result()
                    self._show_entries()

        if study:
            when_done(self._reader.submit(study.worklist), listed, self)

    def _finish_saving(self) -> None:
        for view in self.controller.views:
            view.review.autosave.wait()

    def _show_entries(self) -> None:
        self.worklist.show_entries(self.entries, self.current, self.search.text())
        self.tally.setText(_tally(self.entries))
        if self.case_form.isVisible():
            self.case_form.refresh()

    # Going from slide to slide.

    def next_slide(self, step: int = 1) -> None:
        if entry := self._neighbour(step):
            self.open_entry(entry)
        elif step > 0 and self.entries:
            self.runner.say("That was the last slide. Final tables writes cases.csv.")

    def _neighbour(self, step: int) -> Entry | None:
        """The listed slide after or before the current one. With none open, the first that is not yet reviewed."""
        listed = self.worklist.slides.entries[::step]
        places = [place for place, entry in enumerate(listed) if self.current and is_same(entry, self.current)]
        onward = listed[places[0] + 1 :] if places else sorted(listed, key=lambda entry: entry.status == "reviewed")
        return next((entry for entry in onward if entry.status != "failed"), None)

    def open_entry(self, entry: Entry) -> None:
        def prepare() -> Task[LoadedReview, None]:
            if entry.status == "failed":
                raise CellwordsError(f"{entry.name} could not be analysed. {entry.error}")
            study, leaving = self._opened_study(), self._view
            preloaded, self._preloaded = self._preloaded, None

            def work(progress: Progress) -> LoadedReview:
                progress(f"Opening {entry.name}", 0, 0)
                if leaving in self.controller.views:
                    leaving.save()  # the slide stays if its decisions cannot be saved
                if preloaded and is_same(preloaded[0], entry):
                    return preloaded[1].result()
                return load(study.open(entry))

            return Task(work, lambda loaded: self._show(entry, loaded))

        if self._view in self.controller.views and self.current and is_same(entry, self.current):
            self.controller.show(self._view.image)
        else:
            self.runner.start(prepare)
        self.worklist.mark(self.current)

    def _show(self, entry: Entry, loaded: LoadedReview) -> Steps[None]:
        spare = yield from self._leave_slide(keep_markers=True)
        self.current = entry
        self.worklist.mark(entry)
        yield
        yield from show_loaded(loaded, self.controller, spare)
        self._view = self.controller.views[-1]
        self._show_case()
        forms.follow(self._view.redrawn, self._review_changed, self)
        yield
        dock(self.viewer, self._view.analysis.title).take_keys()
        self._preload()
        self.relist()

    def _leave_slide(self, *, keep_markers: bool = False) -> Steps[Markers | None]:
        """Close the slide that the worklist opened."""
        if self._view is None:
            return None
        spare = yield from self.controller.close_slide(self._view.image, keep_markers=keep_markers)
        self._view = None
        return spare

    def _show_case(self) -> None:
        """The form takes entries only while a slide of its case is on the canvas."""
        is_on_canvas = self._view is not None and self.controller.slide is self._view.image
        case = self.current.case if self.current and is_on_canvas else ""
        self.case_form.show_case(self.study, case)

    def _preload(self) -> None:
        if (study := self.study) and (entry := self._neighbour(1)):
            self._preloaded = entry, self._reader.submit(lambda: load(study.open(entry)))

    def _review_changed(self) -> None:
        self._relist_soon.start()

    # New slides, and the final tables.

    def _ask_analysis(self) -> None:
        with self.runner.plain_errors():
            study = self._opened_study()
            manifest = forms.file_chooser("A table with the columns slide, case and stain.", "*.csv")
            slides = forms.file_chooser("A folder of slides with one stain. Each is a case by itself.", mode="d")
            if (study.folder / _MANIFEST).exists():
                manifest.value = study.folder / _MANIFEST
            elif study.new_slides():
                slides.value = study.folder
            stain, size = QComboBox(toolTip="Decides the analysis."), pixel_size_box()
            for name in all_stains():
                stain.addItem(CHOICE_NAMES.get(name, name), name)
            rows = {"A manifest": manifest, "Or a folder": slides, "Its stain": stain, "Pixel size, if unstated": size}
            if not confirm(self, "Analyse new slides", forms.labelled(rows)):
                return
            listed, folder = forms.chosen(manifest), forms.chosen(slides)
            if listed and not folder:
                self._in_background(lambda progress: study.run(listed, progress=progress))
            elif folder and not listed:
                self.analyse([folder], stain.currentData(), size.value() or None)
            else:
                raise CellwordsError("Choose either a manifest or a folder of slides.")

    def analyse(self, inputs: Sequence[Path], stain: str, pixel_size: float | None = None) -> None:
        """Analyse slides while the user reviews. Each appears in the worklist as it is done."""
        study = self._opened_study()
        self._in_background(lambda progress: study.analyse(inputs, stain, progress=progress, pixel_size=pixel_size))

    def _in_background(self, run: Callable[[Progress], list[Summary]]) -> None:
        def outcome(slides: list[Summary]) -> str:
            failed = sum(bool(slide.get("error")) for slide in slides)
            return f"Slides analysed: {len(slides) - failed}." + (f" Failed: {failed}." if failed else "")

        self.runner.say("")
        self.background.show()
        self.background.start(lambda: in_background(run), outcome)

    def _background_changed(self, busy: bool) -> None:
        self.analyse_button.setEnabled(not busy)
        if busy:
            self._relist_in_run.start()
        else:
            self._relist_in_run.stop()
            self._preloaded = None  # its result may have been replaced
            self.relist()

    def collect(self) -> None:
        def prepare() -> Task[str, str]:
            study, view = self._opened_study(), self._view

            def work(progress: Progress) -> str:
                if view in self.controller.views:
                    view.save()
                names = ", ".join(path.name for path in study.collect(progress=progress).values())
                return f"{_tally(study.worklist())}. Wrote {names} in {study.folder}."

            return in_background(work)

        self.runner.start(prepare, lambda message: message)


def _tally(entries: Sequence[Entry]) -> str:
    reviewed = sum(entry.status == "reviewed" for entry in entries)
    return f"{reviewed:,} of {len(entries):,} slides reviewed"
