"""Progress reports. A callback cancels the work by raising `Cancelled`."""

from collections.abc import Callable, Iterator, Sequence

Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the steps done and the steps in all. An empty name is only a chance to cancel."""

STARTING = "Starting (the first run compiles, for some seconds)"
COHORT_STAGE = "Inputs"


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


def track[T](items: Sequence[T], stage: str, progress: Progress) -> Iterator[T]:
    """Yield the items, reporting before the first and after each."""
    progress(stage, 0, len(items))
    for done, item in enumerate(items, 1):
        yield item
        progress(stage, done, len(items))


def quietly(progress: Progress) -> Progress:
    """For work inside a step: it can still be cancelled, but reports with no stage and no total."""
    return lambda stage, done, total: progress("", 0, 0)
