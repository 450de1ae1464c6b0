"""The one place where arrays become 8-bit RGB, or are refused."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import ArrayLike

from cellwords.arrays import Array, channel_max, channel_min
from cellwords.errors import CellwordsError

NEEDED = "A bright-field RGB image is needed"

_OVERSHOOT = 0.05  # resampling may leave values this far outside 0 to 1
_DIMMEST_8_BIT = 16  # an image whose brightest value is lower is a mask or a map, not a picture
_DIMMEST_16_BIT = 2**14  # below this it may have 10, 12 or 14 bits
_HALF_OPAQUE = 128


class Indexable(Protocol):
    """An array that may be read only where it is indexed, such as one of dask or zarr."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def __getitem__(self, key: Any, /) -> Any: ...


@dataclass(frozen=True)
class Layout:
    """Which axes of an array are its rows, columns and channels. Every other axis has length 1."""

    ndim: int
    rows: int
    columns: int
    channels: int

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> Layout:
        """For an array that has only its shape to go by."""
        if 0 in shape:
            raise CellwordsError(f"{NEEDED}, but this one is empty: its shape is {shape}.")
        axes = list(range(len(shape)))
        for axis in reversed(range(len(shape) - 2)):
            if len(axes) > 3 and shape[axis] == 1:
                axes.remove(axis)
        if len(axes) == 3:
            first, second, third = axes
            if shape[third] in (3, 4):
                return cls(len(shape), first, second, third)
            if shape[first] in (3, 4):
                return cls(len(shape), second, third, first)
        found = "greyscale" if len(axes) < 3 or shape[-1] <= 2 else "a stack or multi-channel image"
        raise CellwordsError(f"{NEEDED}, but this is {found}: its shape is {shape}.")

    @classmethod
    def named(cls, axes: str, shape: tuple[int, ...]) -> Layout:
        """For a file that names its axes: Y, X, and C for channels or S for the samples of a pixel."""
        if "Y" not in axes or "X" not in axes or len(axes) != len(shape):
            raise CellwordsError(f"{NEEDED}, but this one has the axes {axes} and the shape {shape}.")
        others = [axis for axis, name in enumerate(axes) if name not in "YX" and shape[axis] > 1]
        if not others:
            raise CellwordsError(f"{NEEDED}, but this is greyscale: it has one channel.")
        if len(others) > 1 or axes[others[0]] not in "CS":
            raise CellwordsError(f"{NEEDED}, but this is a stack of planes, with axes {axes} and shape {shape}.")
        return cls(len(shape), axes.index("Y"), axes.index("X"), others[0])

    def cut(self, array: Indexable, rows: slice = slice(None), columns: slice = slice(None)) -> Array:
        """Read a part of the array, as (rows, columns, channels)."""
        kept = {self.rows: rows, self.columns: columns, self.channels: slice(None)}
        part = np.asarray(array[tuple(kept.get(axis, 0) for axis in range(self.ndim))])
        return part.transpose([sorted(kept).index(axis) for axis in kept])


def full_scale(dtype: np.dtype[Any], parts: Iterable[Array], bits: int | None = None) -> float:
    """The value that means white in an image, given all of its parts with their channels last.

    `bits` is the depth that its file states. The parts are read only as far as is needed.
    """
    if dtype == np.uint8:
        return 2.0 ** min(bits or 8, 8) - 1
    if dtype.kind not in "uif" or dtype == np.int8:
        raise CellwordsError(f"{NEEDED}, but these channels hold {dtype} values.")
    low, high = 0.0, 0.0
    for part in parts:
        colours = part[..., :3]
        _check_finite(colours)
        low, high = min(low, float(colours.min())), max(high, float(colours.max()))
        if dtype == np.uint16 and high >= 2**15:
            break
    is_float = dtype.kind == "f"
    if is_float and low > -_OVERSHOOT and high < 1 + _OVERSHOOT:
        return 1.0
    if low >= 0:
        # Writers state the full 16 bits whatever they were given, so only a smaller depth says anything.
        if bits and bits < 16 and high < 2**bits:
            return 2.0**bits - 1
        if high == 0 or _DIMMEST_8_BIT <= high <= 255.5:
            return 255.0
        if not is_float and _DIMMEST_16_BIT <= high < 2**16:
            return float(min(np.iinfo(dtype).max, 2**16 - 1))
    raise CellwordsError(
        f"The {dtype} values range from {low:g} to {high:g}, so white is unknown. Scale them to 0-1, 0-255 or 0-65535."
    )


def to_bytes(pixels: Array, scale: float) -> Array:
    """8-bit RGB from RGB or RGBA in which `scale` is white. What is transparent becomes white."""
    if pixels.dtype != np.uint8 or scale != 255:
        _check_finite(pixels)
        pixels = np.clip(np.rint(pixels * np.float32(255 / scale)), 0, 255).astype(np.uint8)
    if pixels.shape[-1] == 3:
        return pixels
    rgb = cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGBA2RGB)
    if pixels[..., 3].min() < _HALF_OPAQUE:
        rgb[pixels[..., 3] < _HALF_OPAQUE] = 255
    return rgb


def as_rgb(image: ArrayLike) -> Array:
    """Any RGB or RGBA array as 8-bit (rows, columns, 3). It may share memory with the input."""
    array = np.asarray(image)
    pixels = Layout.of(array.shape).cut(array)
    return np.ascontiguousarray(to_bytes(pixels, full_scale(pixels.dtype, [pixels])))


def _check_finite(pixels: Array) -> None:
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise CellwordsError(f"{NEEDED}, but this one holds NaN or infinite values.")


def check_bright_field(pixels: Array) -> None:
    """Refuse grey or fluorescence images that are stored as RGB, given pixels of shape (n, 3)."""
    if not len(pixels):
        return
    lightest, darkest = channel_max(pixels), channel_min(pixels)
    if _is_grey_picture(lightest, darkest):
        raise CellwordsError(f"{NEEDED}, but this is greyscale: its three channels are equal.")
    if _is_fluorescence(lightest, darkest):
        raise CellwordsError(f"{NEEDED}, but this has a dark background, as in fluorescence.")


def _is_grey_picture(lightest: Array, darkest: Array) -> bool:
    """Bare glass and black padding have no colour either, but they show nothing."""
    not_black = lightest[lightest > 8]
    if not len(not_black) or (lightest - darkest).max() > 1:
        return False
    return bool(np.mean(not_black < 0.8 * lightest.max()) > 0.05)


def _is_fluorescence(lightest: Array, darkest: Array) -> bool:
    """Most of it is dark, and what shines has pure colours."""
    dark_level = 40
    shining = lightest > dark_level
    has_dark_ground = np.mean(darkest < dark_level) > 0.7 and np.mean(lightest < 2 * dark_level) > 0.3
    if not has_dark_ground or shining.mean() <= 0.002:  # deep purple H&E has no green, but much red and blue
        return False
    return bool(np.mean(darkest[shining] < 0.3 * lightest[shining]) > 0.7)
