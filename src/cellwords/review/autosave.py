"""Saving a review behind the user's back, so that a crash loses nothing."""

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import platformdirs

from cellwords import suffixes
from cellwords.analysis.result import Result


def recovery_path(result: Result[Any]) -> Path:
    """Where a review is kept until the user saves it somewhere."""
    folder = platformdirs.user_data_path("napari-cellwords", appauthor=False) / "reviews"
    return folder / f"{result.source.fingerprint}.{result.analysis.table}{suffixes.REVIEW}"


class Autosave:
    """Writes on a thread of its own. Of states that pile up, only the newest is written."""

    def __init__(self) -> None:
        self._writer = ThreadPoolExecutor(1, "autosave")
        self._newest: Future[None] | None = None
        self.error: BaseException | None = None

    @property
    def has_started(self) -> bool:
        return self._newest is not None

    def request(self, result: Result[Any], path: Path) -> None:
        if self._newest:
            self._newest.cancel()
        self._newest = self._writer.submit(self._write, result, path)

    def _write(self, result: Result[Any], path: Path) -> None:
        try:
            result.save(path)
            self.error = None
        except OSError as error:
            self.error = error

    def wait(self) -> None:
        self._writer.submit(lambda: None).result()
