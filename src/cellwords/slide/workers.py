"""Running one function over many tiles: on this machine's cores, or on a dask cluster."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import TYPE_CHECKING

import cv2
import numba
from threadpoolctl import ThreadpoolController

from cellwords.errors import CellwordsError
from cellwords.progress import Progress, silent

if TYPE_CHECKING:
    from distributed import Client


_AHEAD = 2  # items under way for each thread


@dataclass(frozen=True)
class Workers:
    """Who does the work: `count` threads (default: one a core), or the dask scheduler at an address."""

    count: int | None = None
    scheduler: str | None = None

    def map[T, R](
        self, job: Callable[[T], R], items: Sequence[T], stage: str, progress: Progress = silent
    ) -> Iterator[R]:
        """Yield `job(item)` in order. Only a few are under way at once, so memory stays level."""
        progress(stage, 0, len(items))
        with self._submitter(job) as (submit, threads):
            waiting = iter(items)
            under_way = deque(map(submit, islice(waiting, _AHEAD * threads)))
            try:
                for done in range(1, len(items) + 1):
                    result = under_way.popleft().result()
                    under_way.extend(map(submit, islice(waiting, 1)))
                    progress(stage, done, len(items))
                    yield result
            finally:
                for future in under_way:
                    future.cancel()

    @contextmanager
    def _submitter[T, R](self, job: Callable[[T], R]) -> Iterator[tuple[Callable[[T], Future[R]], int]]:
        """What starts the job on one item, and how many it can work on at once."""
        if self.scheduler is None:
            count = self.count or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
            with single_threaded(), ThreadPoolExecutor(count) as pool:
                yield (lambda item: pool.submit(job, item)), count
            return
        with self._connect() as client:
            # A task, not scattered data, so that the scheduler can rebuild it when a worker dies.
            shared = client.submit(_Parcel(job).open, pure=False)
            threads = max(sum(client.nthreads().values()), 1)
            yield partial(client.submit, _run, shared, pure=False), 2 * threads  # twice, to cover the network's delay

    def _connect(self) -> Client:
        try:
            from distributed import Client

            return Client(self.scheduler, set_as_default=False, timeout=10)
        except ImportError as error:
            raise CellwordsError("A scheduler needs the `distributed` package: install the `cluster` extra.") from error
        except OSError as error:
            raise CellwordsError(f"No dask scheduler answers at {self.scheduler}.") from error


class _Parcel:
    """Carries a job to the workers. The scheduler passes it on as bytes, and never opens the slide."""

    def __init__(self, job: object) -> None:
        from distributed.protocol import pickle

        self._packed = pickle.dumps(job)

    def open(self) -> object:
        from distributed.protocol import pickle

        return pickle.loads(self._packed)


def _run[T, R](job: Callable[[T], R], item: T) -> R:
    with single_threaded():
        return job(item)


class _ThreadLimit:
    """Holds BLAS and OpenCV to one thread, so that theirs do not multiply ours. The last user out restores them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._restore = ExitStack()

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._restore.enter_context(self._libraries.limit(limits=1, user_api="blas"))
                self._restore.callback(cv2.setNumThreads, cv2.getNumThreads())
            self._users += 1
            cv2.setNumThreads(1)
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._restore.close()


single_threaded = _ThreadLimit().held
