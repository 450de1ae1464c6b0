"""The one place where arrays become 8-bit RGB, or are refused."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError

_NEEDED = "A bright-field RGB image is needed"


@dataclass(frozen=True)
class Layout:
    """Where an array keeps its rows, columns and channels. Every other axis has length 1."""

    ndim: int
    rows: int
    columns: int
    channels: int

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> "Layout":
        axes = list(range(len(shape)))
        for axis in reversed(range(len(shape) - 2)):
            if len(axes) > 3 and shape[axis] == 1:
                axes.remove(axis)
        if 0 in shape:
            raise CellwordsError(f"{_NEEDED}, but this one is empty: its shape is {shape}.")
        if len(axes) == 3 and shape[axes[2]] in (3, 4):
            return cls(len(shape), *axes)
        if len(axes) == 3 and shape[axes[0]] in (3, 4):
            return cls(len(shape), axes[1], axes[2], axes[0])
        kind = "greyscale" if len(axes) < 3 or shape[-1] <= 2 else "a stack or multi-channel image"
        raise CellwordsError(f"{_NEEDED}, but this is {kind}: its shape is {shape}.")

    def cut(self, array: Any, rows: slice = slice(None), columns: slice = slice(None)) -> Array:
        """Read a part of the array, with channels last."""
        kept = {self.rows: rows, self.columns: columns, self.channels: slice(None)}
        part = np.asarray(array[tuple(kept.get(axis, 0) for axis in range(self.ndim))])
        return np.moveaxis(part, 0, -1) if self.channels < self.rows else part


def full_scale(pixels: Array) -> float:
    """The value that means white in these pixels, which have their channels last."""
    if pixels.dtype == np.uint8:
        return 255.0
    if pixels.dtype.kind not in "uif" or pixels.dtype == np.int8:
        raise CellwordsError(f"{_NEEDED}, but these channels hold {pixels.dtype} values.")
    low, high = float(pixels[..., :3].min()), float(pixels[..., :3].max())
    if not np.isfinite(low + high):
        raise CellwordsError(f"{_NEEDED}, but this one holds NaN or infinite values.")
    if pixels.dtype.kind == "f" and low > -0.05 and high < 1.05:
        return 1.0
    if low >= 0 and (high == 0 or 16 <= high <= 255.5):
        return 255.0
    if low >= 0 and pixels.dtype.kind != "f" and 2**14 <= high < 2**16:
        return 65535.0
    raise CellwordsError(
        f"The {pixels.dtype} values range from {low:g} to {high:g}, so white is unknown. "
        "Scale them to 0-1, 0-255 or 0-65535."
    )


def to_bytes(pixels: Array, scale: float) -> Array:
    """8-bit RGB. What is transparent becomes white."""
    if pixels.dtype != np.uint8:
        if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
            raise CellwordsError(f"{_NEEDED}, but this one holds NaN or infinite values.")
        pixels = np.clip(np.rint(pixels * np.float32(255 / scale)), 0, 255).astype(np.uint8)
    if pixels.shape[-1] == 4:
        return np.where(pixels[..., 3:] < 128, np.uint8(255), pixels[..., :3])
    return pixels


def as_rgb(image: Any) -> Array:
    """Any RGB or RGBA array as 8-bit (rows, columns, 3). It may share memory with the input."""
    image = np.asarray(image)
    pixels = Layout.of(image.shape).cut(image)
    return np.ascontiguousarray(to_bytes(pixels, full_scale(pixels)))


def check_bright_field(pixels: Array) -> None:
    """Refuse grey or fluorescence images that are stored as RGB, given pixels of shape (n, 3)."""
    red, green, blue = pixels.T
    lightest, darkest = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    lit = lightest > 8
    if not lit.any():
        return
    if (lightest - darkest).max() <= 1 and np.mean(lightest[lit] < 0.8 * lightest.max()) > 0.05:
        raise CellwordsError(f"{_NEEDED}, but this is greyscale: its three channels are equal.")
    bright = lightest > 40
    if (
        np.mean(darkest < 40) > 0.7
        and bright.mean() > 0.002
        and np.mean(darkest[bright] < 0.3 * lightest[bright]) > 0.7
    ):
        raise CellwordsError(f"{_NEEDED}, but this has a dark background, as in fluorescence.")
