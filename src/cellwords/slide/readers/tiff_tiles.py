"""Decoding the tiles or strips of a TIFF image into RGB, each where it is needed."""

import math
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage, TiffPageSeries

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.images import NEEDED, Layout, full_scale, to_bytes
from cellwords.slide.base import LazyLevel, check_size
from cellwords.slide.readers.channels import Channel, rgb_order
from cellwords.slide.readers.plain import check_block_size
from cellwords.slide.readers.tiled import TiledImage

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_APERIO_YCBCR = COMPRESSION.APERIO_JP2000_YCBC


class SharedFile:
    """A file that threads read parts of. It closes when the last reader is gone."""

    def __init__(self, path: str) -> None:
        self._file = Path(path).open("rb", buffering=0)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)


class StoredTiles:
    """One resolution of an image. Its channels lie together, in planes of one page, or in a page each."""

    def __init__(self, level: TiffPageSeries, files: dict[str, SharedFile]) -> None:
        page = level.keyframe
        self.shape = page.imagelength, page.imagewidth
        self.tile_shape = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, page.imagewidth)
        check_size(self.shape)
        check_block_size(math.prod(self.tile_shape))
        self._down, self._across = (math.ceil(self.shape[axis] / self.tile_shape[axis]) for axis in (0, 1))
        self._decode, self._jpeg_header = page.decode, page.jpegheader
        self._pages = []
        for each in level:
            if each is None:
                raise CellwordsError("One of its channels is missing.")
            handle = each.parent.filehandle
            if np.add(each.dataoffsets, each.databytecounts).max() > handle.size:
                raise CellwordsError("The file is cut short.")
            if len(each.dataoffsets) != math.prod(page.chunked):
                raise CellwordsError("Its list of tiles does not fit its size.")
            if handle.path not in files:
                files[handle.path] = SharedFile(handle.path)
            self._pages.append((files[handle.path], each.dataoffsets, each.databytecounts, each.jpegtables))

    def tile(self, row: int, column: int) -> Array | None:
        """A tile's values as they are stored, with channels last; None where the scanner stored none."""
        planes = []
        for file, offsets, sizes, tables in self._pages:
            for index in range(row * self._across + column, len(offsets), self._down * self._across):
                if not (offsets[index] and sizes[index]):
                    return None
                data = file.read(offsets[index], sizes[index])
                decoded, _, _ = self._decode(data, index, jpegtables=tables, jpegheader=self._jpeg_header)
                planes.append(np.asarray(decoded)[0])
        tile = planes[0] if len(planes) == 1 else np.concatenate(planes, axis=-1)
        return tile[: self.shape[0] - row * self.tile_shape[0], : self.shape[1] - column * self.tile_shape[1]]

    def __iter__(self) -> Iterator[Array]:
        tiles = (self.tile(row, column) for row, column in product(range(self._down), range(self._across)))
        return (tile for tile in tiles if tile is not None)


def tiff_levels(
    levels: Sequence[TiffPageSeries], channels: Sequence[Channel] = (), bits: int | None = None
) -> list[LazyLevel]:
    """The levels of an image. `channels` and `bits` are what the file's metadata says of it."""
    files: dict[str, SharedFile] = {}
    stored = [StoredTiles(level, files) for level in levels]
    page = levels[0].keyframe
    scale = 255.0
    if page.photometric != PHOTOMETRIC.PALETTE and _has_colours(levels[0]):
        scale = full_scale(levels[0].dtype, stored[-1], _stated_bits(page, bits))
    return [_lazy(tiles, _converter(level, channels, scale)) for tiles, level in zip(stored, levels, strict=True)]


def _has_colours(level: TiffPageSeries) -> bool:
    return math.prod(level.shape) > level.keyframe.imagelength * level.keyframe.imagewidth


def _stated_bits(page: TiffPage, from_metadata: int | None) -> int | None:
    if page.dtype == np.uint8:
        return page.bitspersample if isinstance(page.bitspersample, int) else None
    largest = int(np.max(page.tags.valueof("MaxSampleValue", 0)))
    from_tag = largest.bit_length() if largest == 2 ** largest.bit_length() - 1 else None
    return min(filter(None, (from_metadata, from_tag, page.bitspersample)))


def _lazy(stored: StoredTiles, to_rgb: Callable[[Array], Array]) -> LazyLevel:
    def decode(row: int, column: int) -> Array:
        tile = stored.tile(row, column)
        return np.broadcast_to(np.uint8(255), (*stored.tile_shape, 3)) if tile is None else to_rgb(tile)

    return LazyLevel((*stored.shape, 3), TiledImage(stored.tile_shape, decode).read)


def _converter(level: TiffPageSeries, channels: Sequence[Channel], scale: float) -> Callable[[Array], Array]:
    """What turns a tile into 8-bit RGB, by the colour model that the file states."""
    page = level.keyframe
    model = page.photometric
    if model == PHOTOMETRIC.PALETTE and not _has_colours(level):
        colours = np.asarray(page.colormap).T
        palette = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        return lambda tile: palette[tile[..., 0]]
    count = level.shape[Layout.named(level.axes, level.shape).channels]
    if model == PHOTOMETRIC.MINISBLACK and count > 2:
        order = rgb_order(count, channels)
        return lambda tile: to_bytes(tile[..., order], scale)
    is_ycbcr = page.compression == _APERIO_YCBCR or (model == PHOTOMETRIC.YCBCR and page.compression not in _JPEG)
    if is_ycbcr:
        return lambda tile: cv2.cvtColor(to_bytes(tile[..., [0, 2, 1]], scale), cv2.COLOR_YCrCb2RGB)
    if model in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):  # the JPEG decoder turns YCbCr into RGB
        has_alpha = any(extra != EXTRASAMPLE.UNSPECIFIED for extra in page.extrasamples[:1])
        return lambda tile: to_bytes(tile[..., : 3 + has_alpha], scale)
    if model == PHOTOMETRIC.SEPARATED and count >= 4:
        return lambda tile: to_bytes((1 - tile[..., :3] / scale) * (1 - tile[..., 3:4] / scale), 1)
    found = "greyscale" if count <= 2 else f"in the colour model {getattr(model, 'name', model)}. Save it as RGB"
    raise CellwordsError(f"{NEEDED}, but this is {found}.")
