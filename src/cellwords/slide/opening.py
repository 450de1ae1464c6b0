"""Turning a path or an array into a slide."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.slide import readers
from cellwords.slide.base import PIXEL_SIZES, LazyLevel, Slide, rgb_levels

_READERS = {
    **dict.fromkeys(suffixes.TIFF, readers.read_tiff),
    **dict.fromkeys(suffixes.VENDOR, readers.read_vendor_slide),
    **dict.fromkeys(suffixes.ZARR, readers.read_ome_zarr),
}


class FileSlide(Slide):
    """A slide that travels to another process as its path, so that workers read their own tiles."""

    def __reduce__(self) -> tuple[Any, ...]:
        return open_slide, (self.path, self.pixel_size)


def open_slide(path: str | os.PathLike[str], pixel_size: float | None = None) -> Slide:
    """Open a whole slide or a plain image, reading no more pixels than are asked for.

    Parameters
    ----------
    path
        SVS, NDPI, MRXS, DICOM, TIFF, OME-TIFF, OME-Zarr, PNG or JPEG.
    pixel_size
        In µm, in place of the one that the file states.
    """
    path = Path(path).absolute()
    if not path.exists():
        raise CellwordsError(f"{path.name} does not exist in {path.parent}.")
    with _naming(path):
        levels, pixel = _READERS.get(path.suffix.lower(), readers.read_plain)(path)
        stated = None
        # A size of exactly 1 is what many writers put when they do not know.
        if pixel and PIXEL_SIZES[0] <= pixel[1] <= PIXEL_SIZES[1] and pixel[1] != 1:
            if abs(pixel[0] / pixel[1] - 1) > 0.02:
                raise CellwordsError(f"Its pixels are not square: {pixel[1]:g} by {pixel[0]:g} µm.")
            stated = pixel[1]
        levels = [
            _FileLevel(level, path, n) if isinstance(level, LazyLevel) else level for n, level in enumerate(levels)
        ]
        slide = FileSlide(levels, stated, "file" if stated else "unknown", path)
    return slide.with_pixel_size(pixel_size)


def as_slide(image: Any, pixel_size: float | None = None) -> Slide:
    """A slide, a path, an array or a list of levels, as a slide."""
    if isinstance(image, str | os.PathLike):
        return open_slide(image, pixel_size)
    if not isinstance(image, Slide):
        is_pyramid = isinstance(image, list | tuple) and len(image) and getattr(image[0], "ndim", 0) >= 3
        image = Slide(rgb_levels(image if is_pyramid else [image if hasattr(image, "shape") else np.asarray(image)]))
    return image.with_pixel_size(pixel_size)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # decoders raise every kind of error on a damaged file
        raise CellwordsError(f"{path.name} cannot be read. {error}") from error


class _FileLevel(LazyLevel):
    """A level whose errors name its file, and which is opened anew in another process."""

    def __init__(self, level: LazyLevel, path: Path, index: int) -> None:
        super().__init__(level.shape, _naming(path)(level.read))
        self._place = path, index

    def __reduce__(self) -> tuple[Any, ...]:
        return _open_level, self._place


def _open_level(path: Path, index: int) -> Any:
    return open_slide(path).levels[index]
