"""Writing a slide as a pyramidal OME-TIFF."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile

from cellwords.progress import Progress, silent
from cellwords.slide.base import Slide
from cellwords.slide.window import Window, tiles
from cellwords.slide.workers import Workers

_TILE = 1024


def write_ome_tiff(path: Path, slide: Slide, workers: Workers = Workers(), progress: Progress = silent) -> None:
    """Write each level in lossless tiles, which the workers compute and compress."""
    metadata: dict[str, Any] = {"axes": "YXS"}
    if slide.pixel_size:
        metadata |= {"PhysicalSizeX": slide.pixel_size, "PhysicalSizeY": slide.pixel_size}
    with tifffile.TiffWriter(path, bigtiff=True, ome=True) as file:
        for number, level in enumerate(slide.levels):
            place = {"subifds": len(slide.levels) - 1, "metadata": metadata} if number == 0 else {"subfiletype": 1}
            file.write(
                _encoded_tiles(slide, number, workers, progress),
                shape=level.shape,
                dtype=np.uint8,
                tile=(_TILE, _TILE),
                photometric="rgb",
                compression="zlib",
                predictor=True,
                **place,
            )


def _encoded_tiles(slide: Slide, level: int, workers: Workers, progress: Progress) -> Iterator[bytes]:
    def encode(window: Window) -> bytes:
        tile = np.zeros((_TILE, _TILE, 3), np.uint8)
        tile[: window.shape[0], : window.shape[1]] = slide.levels[level][window.slices]
        return bytes(imagecodecs.deflate_encode(imagecodecs.delta_encode(tile, axis=1), level=1))

    windows = tiles(slide.levels[level].shape, _TILE)
    return workers.map(encode, windows, f"Writing level {level + 1} of {len(slide.levels)}", progress)
