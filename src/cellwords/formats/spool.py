"""A table of equal rows that lives on disk, so that a slide's size does not set the memory used."""

import math
import tempfile
import threading
import weakref
from typing import Any

import numpy as np

from cellwords.arrays import Array


class Spool:
    """Append rows, then index them like an array: by a slice, a mask or row numbers."""

    def __init__(self, width: int, dtype: Any) -> None:
        self.shape, self.dtype = (0, width), np.dtype(dtype)
        self._file = tempfile.SpooledTemporaryFile(1 << 22)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.shape[0]

    def append(self, rows: Array) -> None:
        with self._lock:
            self._file.seek(0, 2)
            self._file.write(np.ascontiguousarray(rows, self.dtype).tobytes())
            self.shape = (self.shape[0] + len(rows), self.shape[1])

    def __getitem__(self, key: Any) -> Array:
        wanted = np.arange(*key.indices(len(self))) if isinstance(key, slice) else np.asarray(key)
        wanted = np.flatnonzero(wanted) if wanted.dtype == bool else wanted.astype(np.intp)
        out = np.empty((len(wanted), self.shape[1]), self.dtype)
        row_bytes = self.shape[1] * self.dtype.itemsize
        block = math.ceil((1 << 18) / max(row_bytes, 1))
        order = np.argsort(wanted, kind="stable")
        for group in np.split(order, np.flatnonzero(np.diff(wanted[order] // block)) + 1) if len(order) else ():
            first, count = wanted[group[0]], wanted[group[-1]] - wanted[group[0]] + 1
            with self._lock:
                self._file.seek(first * row_bytes)
                rows = np.frombuffer(self._file.read(count * row_bytes), self.dtype).reshape(count, self.shape[1])
            out[group] = rows[wanted[group] - first]
        return out

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)
