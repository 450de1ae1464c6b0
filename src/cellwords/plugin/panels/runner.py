"""Running a task off the UI thread, with progress, time left, cancelling and plain errors."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from qtpy.QtCore import QTimer, Signal
from qtpy.QtWidgets import QProgressBar, QWidget

from cellwords.errors import Cancelled, CellwordsError, PixelSizeError
from cellwords.plugin.panels.forms import button, column, row, text_label
from cellwords.plugin.task import Task
from cellwords.progress import STARTING


class _Reports:
    """The progress callback. The worker writes to it and the UI reads it, so the worker never touches Qt."""

    def __init__(self) -> None:
        self.stop = threading.Event()
        self.latest, self.since = (STARTING, 0, 0), time.monotonic()

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self.stop.is_set() or not threading.main_thread().is_alive():
            raise Cancelled
        if stage:
            self.since = self.since if stage == self.latest[0] and done else time.monotonic()
            self.latest = stage, done, total

    def describe(self) -> str:
        stage, done, total = self.latest
        if not done or done == total:
            return stage
        left = (time.monotonic() - self.since) * (total - done) / done
        return f"{stage}: about {left / 60:.0f} min left" if left > 90 else f"{stage}: about {left:.0f} s left"


class Runner(QWidget):
    """The foot of a panel. It runs one task at a time."""

    busy_changed = Signal(bool)

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = viewer
        self._running: Iterator[bool] | None = None
        self._reports = _Reports()
        self.message, self._bar = text_label(), QProgressBar()
        self.cancel_button = button("Cancel", "Stop the work. Nothing is changed.", self.cancel)
        self._progress = row(self._bar, self.cancel_button)
        self._progress.hide()
        column(self._progress, self.message, into=self)
        self._timer = QTimer(self, timeout=self._poll)

    @property
    def busy(self) -> bool:
        return self._running is not None

    def say(self, text: str, *, error: bool = False) -> None:
        self.message.setText(f"⚠ {text}" if error else text)
        if (style := "color: #e07000; font-weight: bold" if error else "") != self.message.styleSheet():
            self.message.setStyleSheet(style)  # slow, so only when it changes

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Show what goes wrong in the block as a message in the panel."""
        try:
            yield
        except Cancelled:
            self.say("Cancelled.")
        except PixelSizeError as error:
            unknown = "does not state" in str(error)
            self.say(
                "Enter the pixel size in µm: this image does not state it. A 40× scan has about 0.25."
                if unknown
                else str(error),
                error=True,
            )
        except (CellwordsError, OSError) as error:
            self.say(str(error), error=True)
        except Exception as error:
            logging.getLogger("cellwords").exception("Unexpected error")
            self.say(
                f"Something unexpected went wrong ({type(error).__name__}: {error}). The log has the details.",
                error=True,
            )

    def start(self, prepare: Callable[[], Task], then: Callable[[Any], str | None] | None = None) -> None:
        """Run a task. `then` gets what it shows, and returns a message."""
        if not self.busy:
            self._reports = _Reports()
            self.destroyed.connect(self._reports.stop.set)
            self._running = self._steps(prepare, then)
            self._set_busy(True)
            self._poll()

    def cancel(self) -> None:
        self._reports.stop.set()

    def _steps(self, prepare: Callable[[], Task], then: Callable[[Any], str | None] | None) -> Iterator[bool]:
        """Advanced by the timer, for as long as it yields."""
        with self.plain_errors():
            task, reports, pool = prepare(), self._reports, ThreadPoolExecutor(1, "cellwords")
            future = pool.submit(task.work, reports)
            pool.shutdown(wait=False)

            def has_lost_a_layer() -> bool:
                return any(layer not in self._viewer.layers for layer in task.needs)

            while not future.done():
                if has_lost_a_layer():
                    self.cancel()
                self._timer.setInterval(min(self._timer.interval() + 2, 100))  # long work needs fewer redraws
                self._bar.setMaximum(reports.latest[2])
                self._bar.setValue(reports.latest[1])
                self.say("Cancelling…" if reports.stop.is_set() else reports.describe())
                yield True
            self._timer.setInterval(10)
            showing = task.showing(future.result())
            if reports.stop.is_set() and task.needs:
                raise Cancelled
            try:
                while not has_lost_a_layer():
                    next(showing)
                    yield True
            except StopIteration as end:
                self.say((then(end.value) if then else None) or "")
            else:
                showing.close()
                raise Cancelled

    def _poll(self) -> None:
        if self._running and not next(self._running, False):
            self._running = None
            self._set_busy(False)

    def _set_busy(self, busy: bool) -> None:
        self._timer.start(10) if busy else self._timer.stop()
        self._progress.setVisible(busy)
        self.busy_changed.emit(busy)
