"""What a result remembers of the image and the model that it came from."""

from dataclasses import dataclass, field
from pathlib import Path

from cellwords.analysis.fingerprint import fingerprint, grid_sample
from cellwords.records import Record
from cellwords.slide.base import Slide


@dataclass(frozen=True)
class Source:
    """The image behind a result.

    Attributes
    ----------
    fingerprint
        Of the tissue's pixels, so it recognises a slide that has been moved or renamed.
    grid_fingerprint, grid_is_blank
        Of a few fixed places, and whether they are all blank. A stored review may know its slide by this alone,
        and then it is that review's `fingerprint` too.
    scene
        Which of the file's scenes it is, from 1, if there are several.
    origin
        The (row, column) from which QuPath counts this slide's pixels.
    """

    name: str
    path: str | None
    shape: tuple[int, int]
    pixel_size: float
    pixel_size_source: str
    fingerprint: str
    grid_fingerprint: str = ""
    grid_is_blank: bool = False
    scene: int | None = None
    origin: tuple[int, int] = (0, 0)

    @classmethod
    def of(cls, slide: Slide) -> Source:
        grid = grid_sample(slide)
        return cls(
            name=slide.name if slide.path else "image",
            path=str(slide.path) if slide.path else None,
            shape=slide.shape,
            pixel_size=slide.known_pixel_size,
            pixel_size_source=slide.pixel_size_source,
            fingerprint=fingerprint(slide),
            grid_fingerprint=grid.fingerprint,
            grid_is_blank=grid.is_blank,
            scene=slide.scene,
            origin=slide.origin,
        )

    @classmethod
    def from_record(cls, record: Record) -> Source:
        pairs: Record = {name: tuple(record[name]) for name in ("shape", "origin") if name in record}
        return cls(**record | pairs)

    @property
    def is_known_by_tissue(self) -> bool:
        return self.fingerprint != self.grid_fingerprint

    @property
    def file_name(self) -> str | None:
        """The last part of the path, whichever system wrote it."""
        return self.path and Path(self.path.replace("\\", "/")).name


@dataclass(frozen=True)
class ModelIdentity:
    """`encoder` identifies the features: models that share it can rescore each other's results.

    `method` names the way in which the model works, where its analysis has several.
    """

    name: str
    hash: str
    encoder: str
    method: str = field(default="", compare=False)
