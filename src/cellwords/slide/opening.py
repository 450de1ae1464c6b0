"""Turning a path or an array into a slide."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.images import Indexable
from cellwords.slide.base import LazyLevel, Level, Slide
from cellwords.slide.readers.arrays import rgb_levels
from cellwords.slide.readers.choosing import read_scenes
from cellwords.slide.readers.profiles import converted, srgb_converter
from cellwords.slide.readers.scenes import Scene

ImageLike = Slide | str | os.PathLike[str] | ArrayLike | Indexable | Sequence[Indexable]

_MOST_UNSQUARE = 0.02


class SeveralScenes(CellwordsError):
    """The user must say which of a file's `count` scenes is meant."""

    def __init__(self, message: str, count: int = 0) -> None:
        super().__init__(message)
        self.count = count


class FileSlide(Slide):
    """A slide that travels to another process as its path, so that workers read their own tiles."""

    def __reduce__(self) -> tuple[Callable[..., Slide], tuple[object, ...]]:
        return open_slide, (self.path, self.pixel_size, self.scene)


def open_slide(path: str | os.PathLike[str], pixel_size: float | None = None, scene: int | None = None) -> Slide:
    """Open a whole slide or a plain image, reading no more pixels than are asked for.

    Parameters
    ----------
    path : str or Path
        SVS, NDPI, MRXS, SCN, BIF, DICOM, QPTIFF, CZI, VSI, TIFF, OME-TIFF, OME-Zarr, PNG or JPEG.
    pixel_size : float, optional
        In µm, in place of the one that the file states.
    scene : int, optional
        Which scan to open, from 1, of a file that has several. Label and macro images are not scenes.

    Returns
    -------
    Slide

    Raises
    ------
    CellwordsError
        If the file cannot be read, is not bright-field RGB, or has several scenes and none was chosen.
    """
    path = Path(path).absolute()
    scenes = _scenes(path)
    if scene is None and len(scenes) > 1:
        message = f"{path.name} has {len(scenes)} scenes. Open one with open_slide(path, scene=1), or use a command."
        raise SeveralScenes(message, len(scenes))
    if scene is not None and not 1 <= scene <= len(scenes):
        raise CellwordsError(f"{path.name} has no scene {scene}: they are numbered from 1 to {len(scenes)}.")
    return _open(path, scenes, scene or 1).with_pixel_size(pixel_size)


def open_scenes(path: str | os.PathLike[str]) -> list[Slide]:
    """Open every scan in a file.

    Parameters
    ----------
    path : str or Path
        Any file that `open_slide` opens.

    Returns
    -------
    list of Slide
        One for each scene. Label and macro images are left out.
    """
    path = Path(path).absolute()
    scenes = _scenes(path)
    return [_open(path, scenes, number) for number in range(1, len(scenes) + 1)]


def count_scenes(path: Path) -> int:
    """From the header alone."""
    return len(_scenes(path))


def is_slide(path: str | os.PathLike[str]) -> bool:
    """Whether a file is a scanner's, or a tiled bright-field image that we can open."""
    path = Path(path)
    if path.suffix.lower() in suffixes.VENDOR:
        return True
    if path.suffix.lower() not in suffixes.TIFF + suffixes.ZARR:
        return False
    try:
        first = _scenes(path)[0]
        with _naming(path):
            return (first.is_tiled or first.is_pyramid or path.is_dir()) and bool(first.open_levels())
    except CellwordsError:
        return False


def as_slide(image: ImageLike, pixel_size: float | None = None) -> Slide:
    """A slide, a path, an array or a list of levels, as a slide."""
    if isinstance(image, str | os.PathLike):
        return open_slide(image, pixel_size)
    slide = image if isinstance(image, Slide) else Slide(rgb_levels(_as_arrays(image)))
    return slide.with_pixel_size(pixel_size)


def _as_arrays(image: Any) -> Sequence[Indexable]:
    is_pyramid = isinstance(image, list | tuple) and len(image) and getattr(image[0], "ndim", 0) >= 3
    if is_pyramid:
        return image
    return [image if hasattr(image, "shape") else np.asarray(image)]


def _scenes(path: Path) -> list[Scene]:
    if not path.exists():
        raise CellwordsError(f"{path.name} does not exist in {path.parent}.")
    with _naming(path):
        return read_scenes(path)


def _open(path: Path, scenes: list[Scene], number: int) -> Slide:
    scene = scenes[number - 1]
    scene_number = number if len(scenes) > 1 else None
    with _naming(path):
        if scene.pixel and abs(scene.pixel[0] / scene.pixel[1] - 1) > _MOST_UNSQUARE:
            raise CellwordsError(f"Its pixels are not square: {scene.pixel[1]:g} by {scene.pixel[0]:g} µm.")
        stored, to_srgb = scene.open_levels(), srgb_converter(scene.colour_profile)
        shown = [converted(level, to_srgb) for level in stored] if to_srgb else stored
        levels = [
            _FileLevel(level, path, scene_number, index) if isinstance(level, LazyLevel) else level
            for index, level in enumerate(shown)
        ]
        return FileSlide(
            levels,
            pixel_size=scene.pixel[1] if scene.pixel else None,
            pixel_size_source="file" if scene.pixel else "unknown",
            path=path,
            scene=scene_number,
            name=suffixes.scene_name(path.name, scene_number),
            origin=scene.origin,
            stage=scene.stage,
            unconverted=stored[0] if to_srgb else None,
        )


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # decoders raise every kind of error on a damaged file
        raise CellwordsError(f"{path.name} cannot be read. {error}") from error


class _FileLevel(LazyLevel):
    """A level whose errors name its file, and which is opened anew in another process."""

    def __init__(self, level: LazyLevel, path: Path, scene: int | None, index: int) -> None:
        super().__init__(level.shape, _naming(path)(level.read))
        self._place = path, scene, index

    def __reduce__(self) -> tuple[Callable[..., Level], tuple[object, ...]]:
        return _open_level, self._place


def _open_level(path: Path, scene: int | None, index: int) -> Level:
    return open_slide(path, scene=scene).levels[index]
