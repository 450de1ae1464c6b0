"""Saving a review while the user goes on, so that a crash loses nothing."""

import logging
import queue
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from cellwords.analysis.result import AnyResult
from cellwords.errors import SaveError
from cellwords.formats.atomic import check_writable
from cellwords.review.review_file import Merge, ReviewFile

_log = logging.getLogger("cellwords")


class Autosave:
    """Writes on a thread of its own. Of states that pile up, only the newest is written."""

    def __init__(self, on_failure: Callable[[SaveError], None]) -> None:
        self._on_failure = on_failure
        self._writer = ThreadPoolExecutor(1, "autosave")
        self._newest: Future[None] | None = None
        self._merges: queue.SimpleQueue[Merge] = queue.SimpleQueue()
        self.error: SaveError | None = None  # of the latest write

    @property
    def has_started(self) -> bool:
        return self._newest is not None

    def request(self, result: AnyResult, file: ReviewFile, *, keep_pending: bool = False) -> None:
        """Have a state written, and raise at once if its folder cannot be written to or the last write failed."""
        if self._newest and not keep_pending:
            self._newest.cancel()
        has_failed = self.error is not None
        try:
            check_writable(file.path.parent)
        except OSError:
            has_failed = True
        self._newest = self._writer.submit(self._write_unattended, result, file)
        if has_failed:
            self.wait()

    def write_now(self, result: AnyResult, file: ReviewFile) -> None:
        """Write a state after those that are waiting, and raise if that fails."""
        self._writer.submit(self._write, result, file).result()

    def wait(self) -> None:
        """Return once everything is written, or raise why it is not."""
        self._writer.submit(lambda: None).result()
        if self.error:
            raise self.error

    def take_merge(self) -> Merge | None:
        """The latest write that met another window's changes, once."""
        merge = None
        while not self._merges.empty():
            merge = self._merges.get()
        return merge

    def _write(self, result: AnyResult, file: ReviewFile) -> None:
        try:
            if merge := file.write(result):
                self._merges.put(merge)
        except Exception as cause:
            reason = str(getattr(cause, "strerror", None) or cause).rstrip(".")
            advice = "Save it somewhere else to keep it."
            raise SaveError(f"The review could not be saved to {file.path}: {reason}. {advice}") from cause
        self.error = None

    def _write_unattended(self, result: AnyResult, file: ReviewFile) -> None:
        try:
            self._write(result, file)
        except SaveError as error:
            self.error = error
            _log.error("%s", error)  # for a script that ends without another call
            self._on_failure(error)
