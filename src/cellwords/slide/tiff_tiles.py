"""Decoding the tiles or strips of a TIFF image, each where it is needed."""

import threading
import weakref
from pathlib import Path

import numpy as np
import tifffile

from cellwords.arrays import Array
from cellwords.images import Layout, full_scale, to_bytes
from cellwords.slide.base import LazyLevel
from cellwords.slide.tiled import TiledImage


class SharedFile:
    """An open file that threads read parts of. It closes when the last reader is gone."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb", buffering=0)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)


class TiffLevel:
    """One resolution of an image. Its channels lie together, in planes of one page, or in a page each."""

    def __init__(self, file: SharedFile, level: tifffile.TiffPageSeries) -> None:
        page = level.keyframe
        self.shape = page.imagelength, page.imagewidth
        self.tile_shape = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        self._across = -(-self.shape[1] // self.tile_shape[1])
        self._file, self._page, self._decode = file, page, page.decode
        self._per_plane = self._across * -(-self.shape[0] // self.tile_shape[0])
        self._pages = [(each.dataoffsets, each.databytecounts, each.jpegtables) for each in level.pages]

    def tile(self, row: int, column: int) -> Array | None:
        """A tile's values as they are stored, with channels last; None where the scanner stored none."""
        planes = []
        for offsets, sizes, tables in self._pages:
            for index in range(row * self._across + column, len(offsets), self._per_plane):
                if not (offsets[index] and sizes[index]):
                    return None
                data = self._file.read(offsets[index], sizes[index])
                planes.append(self._decode(data, index, jpegtables=tables, jpegheader=self._page.jpegheader)[0][0])
        return planes[0] if len(planes) == 1 else np.concatenate(planes, axis=-1)


def tiff_levels(path: Path, series: tifffile.TiffPageSeries) -> list[LazyLevel]:
    Layout.of(series.shape)
    file = SharedFile(path)
    scale = 255.0 if series.dtype == np.uint8 else full_scale(TiffLevel(file, series.levels[-1]).tile(0, 0))

    def lazy(level: TiffLevel) -> LazyLevel:
        def decode(row: int, column: int) -> Array:
            tile = level.tile(row, column)
            return np.full((*level.tile_shape, 3), 255, np.uint8) if tile is None else to_bytes(tile, scale)

        return LazyLevel((*level.shape, 3), TiledImage(level.tile_shape, decode).read)

    return [lazy(TiffLevel(file, level)) for level in series.levels]
