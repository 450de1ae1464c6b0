"""The images that are timed: generated ones, or the user's own."""

from functools import cache
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

import cellwords as cw
from cellwords.arrays import Array

PIXEL_SIZE = 0.25
He = Annotated[Path | None, typer.Option(help="An H&E field at about 0.25 µm per pixel, in place of a generated one.")]
Ihc = Annotated[Path | None, typer.Option(help="An IHC field at about 0.25 µm per pixel, in place of a generated one.")]


@cache
def field(stains: str, path: Path | None) -> Array:
    if path:
        return cw.open_slide(path).levels[0][:]
    if stains == "he":
        return cw.samples.synthetic_he((1536, 1536), mitoses=4, seed=7).image
    return cv2.resize(cw.samples.synthetic_ihc((768, 768), seed=7).image, None, fx=2, fy=2)


def sized(image: Array, shape: tuple[int, int]) -> Array:
    """The image cut, or mirrored outwards, to a shape."""
    short = [(0, max(want - have, 0)) for want, have in zip(shape, image.shape, strict=False)]
    return np.ascontiguousarray(np.pad(image, [*short, (0, 0)], "symmetric")[: shape[0], : shape[1]])
