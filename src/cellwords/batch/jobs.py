"""What is done to each input of a cohort."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cellwords
from cellwords import suffixes
from cellwords.colour.normalizer import Normalizer
from cellwords.formats.listing import SlideFile
from cellwords.formats.slide_writing import Compression, save_image, suffix_for
from cellwords.progress import Progress
from cellwords.records import Record
from cellwords.slide.base import Slide
from cellwords.slide.workers import Workers

Outputs = dict[str, Callable[[Path], None]]  # for each file's path in the output folder, what writes it


class Place(NamedTuple):
    """An input's outputs go to `folder` under its `name`. Its finished tiles may be kept in `checkpoint`."""

    folder: Path
    name: str
    checkpoint: Path


@dataclass(frozen=True, kw_only=True)
class Job(ABC):
    """`pixel_size` is for slides that state none, unless it `overrides_pixel_size`."""

    pixel_size: float | None = None
    overrides_pixel_size: bool = False
    workers: Workers = Workers()

    @property
    @abstractmethod
    def name(self) -> str:
        """Names the summary."""

    @abstractmethod
    def run(self, file: SlideFile, place: Place, progress: Progress) -> tuple[Record, Outputs]:
        """The input's summary row, and the files to write."""

    @abstractmethod
    def _depends_on(self, file: SlideFile) -> list[object]:
        """Whatever else would change an input's outputs."""

    @property
    def index_columns(self) -> tuple[str, ...]:
        """The columns of the page that links to each input's report; none if there are no reports."""
        return ()

    def core_cases(self, file: SlideFile) -> dict[str, str]:
        """For a tissue microarray, the case of each core."""
        return {}

    def key(self, file: SlideFile) -> str:
        """Changes with anything but the input that would change its outputs."""
        return json.dumps([cellwords.__version__, self._pixel_size_for(file), *self._depends_on(file)])

    def _open(self, file: SlideFile) -> Slide:
        slide = file.open()
        is_wanted = self.overrides_pixel_size or slide.pixel_size is None
        return slide.with_pixel_size(self.pixel_size) if is_wanted else slide

    def _pixel_size_for(self, file: SlideFile) -> float | None:
        """The given pixel size, if this input takes it."""
        is_wanted = self.pixel_size is None or self.overrides_pixel_size or not _states_pixel_size(file)
        return self.pixel_size if is_wanted else None


def _states_pixel_size(file: SlideFile) -> bool:
    return file.path.suffix.lower() not in suffixes.PLAIN and file.open().pixel_size is not None


@dataclass(frozen=True, kw_only=True)
class NormalisingJob(Job):
    normalizer: Normalizer
    compression: Compression = "lossless"

    @property
    def name(self) -> str:
        return "normalize"

    def run(self, file: SlideFile, place: Place, progress: Progress) -> tuple[Record, Outputs]:
        slide = self._open(file)
        suffix = suffix_for(slide)

        def write(path: Path) -> None:
            save_image(self.normalizer.transform(slide), path, self.workers, progress, self.compression)

        return {"method": self.normalizer.settings.method}, {place.name + suffix: write}

    def _depends_on(self, file: SlideFile) -> list[object]:
        return [self.normalizer.contents().digest(), self.compression]
