"""Running a task off the UI thread, with progress, time left, cancelling and plain errors."""

import inspect
import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from napari.components import ViewerModel
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtWidgets import QProgressBar, QWidget

from cellwords.errors import Cancelled, CellwordsError, PixelSizeError, UnknownClassError
from cellwords.plugin.panels import forms
from cellwords.plugin.task import Steps, Task
from cellwords.progress import COHORT_STAGE, STARTING
from cellwords.slide.region_classes import UnclearRegions

_QUICKEST_POLL_MS, _SLOWEST_POLL_MS = 4, 100
_WHEN_DONE_POLL_MS = 20
_MEANWHILE_SECONDS = 0.5
_ERROR_SECONDS = 5.0  # before progress takes the place of an error
_MINUTES_FROM = 90  # seconds


class _Reports:
    """The progress callback. The worker writes to it and the UI reads it, so the worker never touches Qt."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.latest = STARTING, 0, 0
        self._stage_began = time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self.stop.is_set() or not threading.main_thread().is_alive():
            raise Cancelled
        if not stage:
            return
        if stage != self.latest[0] or done == 0:
            self._stage_began = time.monotonic()
        self.latest = stage, done, total

    def describe(self) -> str:
        stage, done, total = self.latest
        if done in (0, total):
            return "Analysing the slides" if stage == COHORT_STAGE else stage
        seconds = (time.monotonic() - self._stage_began) * (total - done) / done
        left = f"{seconds / 60:.0f} min" if seconds > _MINUTES_FROM else f"{seconds:.0f} s"
        name = f"{done} of {total} slides done" if stage == COHORT_STAGE else stage
        return f"{name}: about {left} left"


class Runner(QWidget):
    """The foot of a panel. It runs one task at a time, and keeps its height whatever it shows."""

    busy_changed = Signal(bool)
    refused = Signal(object)  # with the error that is being shown

    def __init__(self, viewer: ViewerModel, height: int = 52, *, side_by_side: bool = False) -> None:
        super().__init__()
        self._viewer = viewer
        self._running: Steps[None] | None = None
        self._reports = _Reports()
        self._error_shown_until = 0.0
        self.message, self._bar = forms.text_label(), QProgressBar()
        self.cancel_button = forms.button("Cancel", "Stop the work.", self.cancel)
        self._progress = forms.row(self._bar, self.cancel_button)
        self._progress.hide()
        words = forms.scrolling(self.message)
        words.setMinimumHeight(1)
        (forms.row if side_by_side else forms.column)(self._progress, words, into=self, grow=words)
        self.setFixedHeight(height)
        self._timer = QTimer(self, timeout=self._poll)

    @property
    def busy(self) -> bool:
        return self._running is not None

    def say(self, text: str, *, error: bool = False) -> None:
        self.message.setText(f"⚠ {text}" if error else text)
        self._error_shown_until = time.monotonic() + _ERROR_SECONDS if error and self.busy else 0.0
        style = f"{forms.SMALL_STYLE}; padding: 0; {forms.WARNING_STYLE if error else ''}"
        if style != self.message.styleSheet():  # restyling is slow
            self.message.setStyleSheet(style)

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Show what goes wrong in the block as a message in the panel."""
        try:
            yield
        except Cancelled:
            self.say("Cancelled.")
        except (CellwordsError, OSError) as error:
            self.say(_for_a_panel(error), error=True)
            self.refused.emit(error)
        except Exception as error:
            logging.getLogger("cellwords").exception("Unexpected error")
            cause = f"{type(error).__name__}: {error}"
            self.say(f"Something unexpected went wrong ({cause}). The log has the details.", error=True)

    def start[Made, Shown](
        self, prepare: Callable[[], Task[Made, Shown]], then: Callable[[Shown], str | None] | None = None
    ) -> None:
        """Run a task, unless one is running. `then` gets what the task shows, and returns a message."""
        if not self.busy:
            self._reports, self._error_shown_until = _Reports(), 0.0
            self.destroyed.connect(self._reports.stop.set)
            self._running = self._steps(prepare, then)
            self._set_busy(True)
            self._poll()

    def start_or_do[Made, Shown](
        self, prepare: Callable[[], Task[Made, Shown]], then: Callable[[Shown], str | None] | None = None
    ) -> None:
        """Like `start`, for a short task. If a long one is running, this one is done at once on the UI thread."""
        if not self.busy:
            self.start(prepare, then)
            return
        with self.plain_errors():
            shown = prepare().run()
            if then:
                then(shown)

    def cancel(self) -> None:
        self._reports.stop.set()

    def _steps[Made, Shown](
        self, prepare: Callable[[], Task[Made, Shown]], then: Callable[[Shown], str | None] | None
    ) -> Steps[None]:
        """The whole life of a task. The timer advances it."""
        with self.plain_errors():
            task = prepare()
            try:
                made = yield from self._working(task)
            finally:
                task.tidy()
            shown = yield from self._while_layers_last(task, task.showing(made))
            self.say((then and then(shown)) or "")

    def _working[Made, Shown](self, task: Task[Made, Shown]) -> Steps[Made]:
        pool = ThreadPoolExecutor(1, "cellwords")
        future: Future[Made] = pool.submit(task.work, self._reports)
        pool.shutdown(wait=False)
        last_drawn = time.monotonic()
        while not future.done():
            if self._has_lost_a_layer(task):
                self.cancel()
            elif time.monotonic() - last_drawn > _MEANWHILE_SECONDS:
                try:
                    yield from self._while_layers_last(task, task.meanwhile())
                except Exception:
                    self.cancel()  # or the work would go on with nobody waiting for it
                    raise
                last_drawn = time.monotonic()
            self._show_progress()
            yield
        made = future.result()
        if self._reports.stop.is_set() and task.needs:  # a file that is already written is not called cancelled
            raise Cancelled
        return made

    def _while_layers_last[Made, Shown, T](self, task: Task[Made, Shown], steps: Steps[T]) -> Steps[T]:
        """Take these steps, unless a layer that the task needs is removed between two of them."""
        while not self._has_lost_a_layer(task):
            try:
                next(steps)
            except StopIteration as end:
                return end.value
            self._timer.setInterval(_QUICKEST_POLL_MS)
            yield
        steps.close()
        raise Cancelled

    def _has_lost_a_layer[Made, Shown](self, task: Task[Made, Shown]) -> bool:
        return any(layer not in self._viewer.layers for layer in task.needs)

    def _show_progress(self) -> None:
        _, done, total = self._reports.latest
        self._timer.setInterval(min(self._timer.interval() + 2, _SLOWEST_POLL_MS))  # long work needs fewer redraws
        self._bar.setMaximum(total)
        self._bar.setValue(done)
        if time.monotonic() > self._error_shown_until:
            self.say("Cancelling…" if self._reports.stop.is_set() else self._reports.describe())

    def _poll(self) -> None:
        # A step that lets Qt handle events, as a dialog does, must not be entered again.
        if self._running is None or inspect.getgeneratorstate(self._running) == inspect.GEN_RUNNING:
            return
        try:
            next(self._running)
        except StopIteration:
            self._running = None
            self._set_busy(False)

    def _set_busy(self, busy: bool) -> None:
        if busy:
            self._timer.start(_QUICKEST_POLL_MS)
        else:
            self._timer.stop()
        self._progress.setVisible(busy)
        self.busy_changed.emit(busy)


def when_done[Made](future: Future[Made], then: Callable[[Future[Made]], None], owner: QObject) -> None:
    """Call `then` on the UI thread once a future is done, unless `owner` is gone by then."""

    def poll() -> None:
        if future.done():
            timer.stop()
            timer.deleteLater()
            then(future)

    timer = QTimer(owner, timeout=poll)
    timer.start(_WHEN_DONE_POLL_MS)


def _for_a_panel(error: Exception) -> str:
    """An error's message, with the panel's remedy in place of a command's option."""
    if isinstance(error, PixelSizeError) and "does not state" in str(error):
        return "Enter the pixel size in µm: this image does not state it. A 40× scan has about 0.25."
    if isinstance(error, UnclearRegions):
        return f"Which regions are to be scored: {' or '.join(error.classes)}? Tick them on the Run tab."
    if isinstance(error, UnknownClassError):
        return f"The class {error.label!r} is not known."
    return str(error)
