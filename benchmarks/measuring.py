"""Timing, memory and printing."""

import time
import tracemalloc
from collections.abc import Callable, Sequence
from typing import Any


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best_of_turns(
    works: Sequence[Callable[[], Any]], turns: int, patience: float = 8.0
) -> tuple[list[float], list[Any]]:
    """Each work's best time and its result. They take turns; a slow one sits out once it has had `patience` seconds."""
    times: list[list[float]] = [[] for _ in works]
    results: list[Any] = [None] * len(works)
    for _ in range(turns + 1):
        for n, work in enumerate(works):
            if len(times[n]) < 2 or sum(times[n]) < patience:
                seconds, results[n] = timed(work)
                times[n].append(seconds)
    return [min(each) for each in times], results


def processor_seconds(work: Callable[[], object]) -> str:
    start = time.process_time()
    work()
    return f"{time.process_time() - start:.2f}"


def peak_megabytes(work: Callable[[], Any]) -> float:
    """The most that Python, NumPy and numba hold at once. Memory inside torch and onnxruntime is not seen."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def print_row(*cells: Any, header: bool = False) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    if header:
        print("|---" * len(cells) + "|")
