"""What a result remembers of the image and the model that it came from."""

import hashlib
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from cellwords.slide.base import Slide
from cellwords.slide.window import Window
from cellwords.suffixes import image_name


@dataclass(frozen=True)
class Source:
    """`fingerprint` is of the pixels, so it recognises a slide that has been moved or renamed."""

    name: str
    path: str | None
    shape: tuple[int, int]
    pixel_size: float
    pixel_size_source: str
    fingerprint: str

    @classmethod
    def of(cls, slide: Slide) -> "Source":
        name, path = (image_name(slide.path.name), str(slide.path)) if slide.path else ("image", None)
        return cls(name, path, slide.shape, slide.known_pixel_size, slide.pixel_size_source, fingerprint(slide))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Source":
        return cls(**{**record, "shape": tuple(record["shape"])})

    @property
    def file_name(self) -> str | None:
        """The last part of the path, whichever system wrote it."""
        return self.path and Path(self.path.replace("\\", "/")).name


@dataclass(frozen=True)
class ModelIdentity:
    """`encoder` identifies the features: models that share it can rescore each other's results."""

    name: str
    hash: str
    encoder: str


def fingerprint(slide: Slide) -> str:
    digest = hashlib.sha256(repr(slide.shape).encode())
    for down, across in product(range(1, 9), repeat=2):  # enough to meet tissue among a scanner's blank filler
        corner = slide.shape[0] * down // 9, slide.shape[1] * across // 9
        digest.update(slide.levels[0][Window(0, 0, 48, 48).moved(*corner).clipped(slide.shape).slices].tobytes())
    return digest.hexdigest()[:16]
