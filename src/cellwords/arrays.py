"""Array types and the decorator for compiled kernels."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
single = cast(Callable[[Any], float], np.float32)  # keeps a kernel's arithmetic in 32 bits


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile a hot loop. It releases the GIL, so that ordinary threads can run it side by side."""
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def fast_kernel[F: Callable[..., Any]](function: F) -> F:
    """Like `kernel`, but sums may be reordered: not for results that must agree between tiles."""
    return cast(F, numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=True)(function))


def channel_max(colours: Array) -> Array:
    """The largest of the three channels on the last axis. NumPy's own `max` is many times slower along it."""
    return np.maximum(np.maximum(colours[..., 0], colours[..., 1]), colours[..., 2])


def channel_min(colours: Array) -> Array:
    """The smallest of the three channels on the last axis."""
    return np.minimum(np.minimum(colours[..., 0], colours[..., 1]), colours[..., 2])
