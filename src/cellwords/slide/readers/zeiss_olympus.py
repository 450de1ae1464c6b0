"""Zeiss CZI and Olympus VSI, which the optional slideio library decodes."""

import threading
from pathlib import Path
from typing import Any

import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.images import NEEDED, full_scale, to_bytes
from cellwords.slide.base import LazyLevel, check_size
from cellwords.slide.readers.channels import Channel, rgb_order
from cellwords.slide.readers.refusals import CONVERT_WITH_QUPATH
from cellwords.slide.readers.scenes import Scene, stated_pixel
from cellwords.slide.readers.tiled import TiledImage
from cellwords.slide.window import Window, tiles

SlideioScene = Any  # slideio has no type annotations

_TILE = 1024
_SMALLEST_LEVEL = 1024


def read_czi(path: Path) -> list[Scene]:
    return _read(path, "CZI", "Zeiss CZI")


def read_vsi(path: Path) -> list[Scene]:
    """The file itself holds only previews, one of which shows the label. The scan is in a folder beside it."""
    folder = path.with_name(f"_{path.stem}_")
    if not any(folder.glob("*/*.ets")):
        raise CellwordsError(
            f"An Olympus VSI file holds only a preview. Its scan is in the folder {folder.name}, "
            "which is missing or empty: copy that beside it."
        )
    scans = [scene for scene in _read(path, "VSI", "Olympus VSI") if scene.pixel]
    if not scans:
        raise CellwordsError(f"No scan with a pixel size was found in {folder.name}. {CONVERT_WITH_QUPATH}")
    return scans


def _read(path: Path, driver: str, format_name: str) -> list[Scene]:
    try:
        import slideio
    except ImportError as error:
        raise CellwordsError(
            f"{format_name} needs the `slides` extra, which installs the slideio library. {CONVERT_WITH_QUPATH}"
        ) from error
    file = slideio.open_slide(str(path), driver)
    lock = threading.Lock()  # the scenes share one open file
    return [_scene(file, file.get_scene(number), lock) for number in range(file.num_scenes)]


def _scene(file: object, scene: SlideioScene, lock: threading.Lock) -> Scene:
    width, height = scene.resolution
    return Scene(_Pyramid(file, scene, lock).open_levels, stated_pixel(height, width, "m"), scene.name)


class _Pyramid:
    """A scene at every fourth scale. slideio reads each from the stored level that serves."""

    def __init__(self, file: object, scene: SlideioScene, lock: threading.Lock) -> None:
        self._file = file  # a scene must not outlive it
        self._scene, self._lock = scene, lock
        self._shape: tuple[int, int] = scene.size[1], scene.size[0]

    def open_levels(self) -> list[LazyLevel]:
        scene = self._scene
        check_size(self._shape)
        if scene.num_z_slices > 1 or scene.num_t_frames > 1:
            raise CellwordsError(f"{NEEDED}, but this is a stack of planes.")
        if scene.num_channels == 1:
            raise CellwordsError(f"{NEEDED}, but this is greyscale: it has one channel.")
        channels = [Channel(scene.get_channel_name(number)) for number in range(scene.num_channels)]
        order = rgb_order(scene.num_channels, channels)
        steps = [1]
        while max(self._shape) / steps[-1] > _SMALLEST_LEVEL and min(self._shape) >= 4 * steps[-1]:
            steps.append(4 * steps[-1])
        smallest = (self._values(window, steps[-1]) for window in tiles(self._shape_at(steps[-1]), _TILE))
        dtype = np.dtype(scene.get_channel_data_type(0))
        bits = None if dtype == np.uint8 else scene.get_channel_significant_bits(0)
        scale = full_scale(dtype, smallest, bits)
        return [self._level(step, order, scale) for step in steps]

    def _shape_at(self, step: int) -> tuple[int, int]:
        return self._shape[0] // step, self._shape[1] // step

    def _values(self, window: Window, step: int) -> Array:
        height, width = window.shape
        with self._lock:
            box = window.left * step, window.top * step, width * step, height * step
            return self._scene.read_block(box, (width, height))

    def _level(self, step: int, order: list[int], scale: float) -> LazyLevel:
        shape = self._shape_at(step)

        def decode(row: int, column: int) -> Array:
            window = Window(0, 0, _TILE, _TILE).moved(row * _TILE, column * _TILE).clipped(shape)
            return to_bytes(self._values(window, step)[..., order], scale)

        return LazyLevel((*shape, 3), TiledImage((_TILE, _TILE), decode).read)
