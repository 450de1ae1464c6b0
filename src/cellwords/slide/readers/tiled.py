"""Images that are stored in tiles, and the cache that lets neighbouring windows share the decoded ones."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from itertools import product

import numpy as np

from cellwords.arrays import Array
from cellwords.slide.window import Window

CACHE_BYTES = 96 << 20  # for all open slides together


class TileCache:
    """Keeps the tiles that were used last, up to a number of bytes. Threads may share it."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._size = 0
        self._tiles: OrderedDict[Hashable, Array] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable, decode: Callable[[], Array]) -> Array:
        with self._lock:
            if key in self._tiles:
                self._tiles.move_to_end(key)
                return self._tiles[key]
        tile = decode()  # outside the lock, so that threads decode side by side
        with self._lock:
            if key not in self._tiles:
                self._tiles[key] = tile
                self._size += tile.nbytes
            while self._size > self._capacity and len(self._tiles) > 1:  # one strip may be a whole image
                self._size -= self._tiles.popitem(last=False)[1].nbytes
        return tile


_cache = TileCache(CACHE_BYTES)


class TiledImage:
    """Assembles windows from the 8-bit RGB tiles that `decode(tile_row, tile_column)` gives."""

    def __init__(self, tile_shape: tuple[int, int], decode: Callable[[int, int], Array]) -> None:
        self._tile_shape = tile_shape
        self._decode = decode
        self._identity = object()  # names this image in the cache, without keeping its file open

    def read(self, window: Window) -> Array:
        height, width = self._tile_shape
        rows = range(window.top // height, (window.bottom - 1) // height + 1)
        columns = range(window.left // width, (window.right - 1) // width + 1)
        pixels = np.empty((*window.shape, 3), np.uint8)
        for row, column in product(rows, columns):
            place = Window(0, 0, height, width).moved(row * height, column * width)
            shared = window.overlap(place)
            pixels[shared.inside(window).slices] = self._tile(row, column)[shared.inside(place).slices]
        return pixels

    def _tile(self, row: int, column: int) -> Array:
        return _cache.get((self._identity, row, column), lambda: self._decode(row, column))
