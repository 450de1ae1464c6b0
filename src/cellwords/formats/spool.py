"""A table of equal rows that lives on disk, so that a slide's size does not set the memory used."""

import math
import os
import tempfile
import threading
import weakref

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from cellwords.arrays import Array

_BYTES_IN_MEMORY = 1 << 22  # a smaller table never reaches the disk
_BYTES_PER_READ = 1 << 18


class Spool:
    """Append rows, then index them like an array: by a slice, a mask or row numbers."""

    def __init__(self, width: int, dtype: DTypeLike) -> None:
        self.shape, self.dtype = (0, width), np.dtype(dtype)
        self._row_bytes = width * self.dtype.itemsize
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self.shape[0]

    def append(self, rows: Array) -> None:
        with self._lock:
            self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(rows, self.dtype).tobytes())
            self.shape = (self.shape[0] + len(rows), self.shape[1])

    def __getitem__(self, key: slice | ArrayLike) -> Array:
        wanted = np.arange(*key.indices(len(self))) if isinstance(key, slice) else np.asarray(key)
        wanted = np.flatnonzero(wanted) if wanted.dtype == bool else wanted.astype(np.intp)
        rows = np.empty((len(wanted), self.shape[1]), self.dtype)
        if not len(wanted):
            return rows
        # Rows that lie in one block of the file are fetched by one read.
        in_file_order = np.argsort(wanted, kind="stable")
        blocks = wanted[in_file_order] // math.ceil(_BYTES_PER_READ / max(self._row_bytes, 1))
        for group in np.split(in_file_order, np.flatnonzero(np.diff(blocks)) + 1):
            first, last = wanted[group[0]], wanted[group[-1]]
            rows[group] = self._read(first, last - first + 1)[wanted[group] - first]
        return rows

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.asarray(self[:], dtype)

    def _read(self, first: int, count: int) -> Array:
        with self._lock:
            self._file.seek(first * self._row_bytes)
            return np.frombuffer(self._file.read(count * self._row_bytes), self.dtype).reshape(count, self.shape[1])
