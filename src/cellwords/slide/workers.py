"""Running one function over many tiles: on this machine's cores, or on a dask cluster."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import cv2
import numba
from threadpoolctl import ThreadpoolController

from cellwords.errors import CellwordsError
from cellwords.progress import Progress, silent

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    """Who does the work: `count` threads (default: one a core), or the dask scheduler at an address."""

    count: int | None = None
    scheduler: str | None = None

    def map(self, job: Callable[[T], R], items: Sequence[T], stage: str, progress: Progress = silent) -> Iterator[R]:
        """Yield `job(item)` in order. Only a few are under way at once, so memory stays level."""
        progress(stage, 0, len(items))
        with self._submitter(job) as (submit, width):
            waiting = deque(submit(item) for item in items[: 2 * width])
            try:
                for done in range(1, len(items) + 1):
                    result = waiting.popleft().result()
                    waiting.extend(submit(item) for item in items[done + 2 * width - 1 : done + 2 * width])
                    progress(stage, done, len(items))
                    yield result
            finally:
                for future in waiting:
                    future.cancel()

    @contextmanager
    def _submitter(self, job: Callable[[T], R]) -> Iterator[tuple[Callable[[T], Any], int]]:
        if self.scheduler is None:
            count = self.count or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
            with single_threaded(), ThreadPoolExecutor(count) as pool:
                yield (lambda item: pool.submit(job, item)), count
            return
        with self._connect() as client:
            # A task, not scattered data, so that the scheduler can rebuild it when a worker dies.
            shared = client.submit(_Parcel(job).open, pure=False)
            yield partial(client.submit, _run, shared, pure=False), 2 * max(sum(client.nthreads().values()), 1)

    def _connect(self) -> Any:
        try:
            from distributed import Client

            return Client(self.scheduler, set_as_default=False, timeout=10)
        except ImportError as error:
            raise CellwordsError("A scheduler needs the `distributed` package: install the `cluster` extra.") from error
        except OSError as error:
            raise CellwordsError(f"No dask scheduler answers at {self.scheduler}.") from error


class _Parcel:
    """Carries a job to the workers. The scheduler passes it on as bytes, and never opens the slide."""

    def __init__(self, job: Any) -> None:
        from distributed.protocol import pickle

        self._packed = pickle.dumps(job)

    def open(self) -> Any:
        from distributed.protocol import pickle

        return pickle.loads(self._packed)


def _run(job: Callable[[T], R], item: T) -> R:
    with single_threaded():
        return job(item)


_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_users: list[Any] = []


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold BLAS and OpenCV to one thread, so that theirs do not multiply ours. The last out restores them."""
    with _lock:
        _users.append(None if _users else (_controller().limit(limits=1, user_api="blas"), cv2.getNumThreads()))
        cv2.setNumThreads(1)
    try:
        yield
    finally:
        with _lock:
            if (first := _users.pop()) is not None:
                first[0].restore_original_limits()
                cv2.setNumThreads(first[1])
