"""What is done to each input of a cohort."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import cellwords
from cellwords import suffixes
from cellwords.analysis.description import Analysis
from cellwords.analysis.model import StoredModel
from cellwords.batch.ledger import stamp
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import replacing
from cellwords.formats.folders import files_for
from cellwords.formats.reading import read_areas
from cellwords.formats.writing import write_png
from cellwords.progress import Progress
from cellwords.settings import Settings
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_slide
from cellwords.slide.regions import Regions
from cellwords.slide.workers import Workers

Outputs = dict[str, Callable[[Path], None]]  # by suffix, what writes each file

_LARGEST_FIELD = 8192**2


class Job(Protocol):
    @property
    def name(self) -> str: ...

    def key(self, path: Path) -> str:
        """Changes with anything but the input that would change its outputs."""

    def run(self, path: Path, progress: Progress) -> tuple[dict[str, Any], Outputs]:
        """The input's summary row, and the files to write."""


@dataclass(frozen=True)
class AnalysisJob:
    """`include` and `exclude` are annotation files, or folders with one named after each slide."""

    analysis: Analysis
    model: StoredModel
    settings: Settings
    pixel_size: float | None = None
    include: Path | None = None
    exclude: Path | None = None
    geojson: bool = False
    workers: int | None = None
    scheduler: str | None = None

    @property
    def name(self) -> str:
        return self.analysis.name

    def key(self, path: Path) -> str:
        regions = [[stamp(file) for file in files] for files in self._region_files(path)]
        return json.dumps(
            [
                cellwords.__version__,
                self.model.identity.hash,
                self.settings.model_dump(),
                self.pixel_size,
                regions,
                self.geojson,
            ]
        )

    def run(self, path: Path, progress: Progress) -> tuple[dict[str, Any], Outputs]:
        from cellwords.report.exports import export_geojson, export_table
        from cellwords.report.pages import write_report

        slide = open_slide(path, self.pixel_size)
        where = {"workers": self.workers, "scheduler": self.scheduler, "progress": progress}
        result = self.analysis.run(
            slide, model=self.model, regions=self._regions(path), **where, **self.settings.model_dump()
        )
        outputs: Outputs = {
            suffixes.RESULT: result.save,
            ".csv": lambda file: export_table(result, file),
            ".html": lambda file: write_report(result, slide, file),
        }
        if self.geojson:
            outputs[".geojson"] = lambda file: export_geojson(result, file)
        return result.summary, {f".{self.analysis.table}{suffix}": write for suffix, write in outputs.items()}

    def files_read(self) -> list[Path]:
        places = [place for place in (self.include, self.exclude) if place]
        if missing := [place for place in places if not place.exists()]:
            raise CellwordsError(f"{missing[0]} does not exist.")
        return [place for place in places if place.is_file()]

    def _region_files(self, path: Path) -> tuple[list[Path], list[Path]]:
        include, exclude = (
            [] if not place else files_for(path, place) if place.is_dir() else [place]
            for place in (self.include, self.exclude)
        )
        if self.include and not include:
            raise CellwordsError(f"{self.include} has no region file named after {path.name}.")
        return include, exclude

    def _regions(self, path: Path) -> Regions:
        include, exclude = ([read_areas(file, path.name) for file in files] for files in self._region_files(path))
        left_out = [area for _, areas in include for area in areas] + [
            area for both in exclude for areas in both for area in areas
        ]
        return Regions.of([area for areas, _ in include for area in areas], left_out)


@dataclass(frozen=True)
class NormalisingJob:
    normalizer: Any
    pixel_size: float | None = None
    workers: int | None = None
    scheduler: str | None = None
    name: str = "normalize"

    def key(self, path: Path) -> str:
        return json.dumps([cellwords.__version__, self.normalizer.contents().digest(), self.pixel_size])

    def run(self, path: Path, progress: Progress) -> tuple[dict[str, Any], Outputs]:
        slide, row = open_slide(path, self.pixel_size), {"method": self.normalizer.settings.method}
        if is_whole_slide(slide, path):
            normalised = self.normalizer.transform(slide)
            return row, {
                ".ome.tif": lambda file: save_slide(normalised, file, Workers(self.workers, self.scheduler), progress)
            }
        image = self.normalizer.transform(slide.levels[0][:], workers=self.workers, progress=progress)
        return row, {".png": lambda file: write_png(file, image)}


def is_whole_slide(slide: Slide, path: Path) -> bool:
    by_name = path.suffix.lower() in suffixes.VENDOR + suffixes.ZARR or path.stem.lower().endswith(".ome")
    large = len(slide.levels) > 1 or math.prod(slide.shape) > _LARGEST_FIELD
    return by_name or (large and path.suffix.lower() not in suffixes.PLAIN)


def save_slide(slide: Slide, path: Path, workers: Workers, progress: Progress) -> None:
    from cellwords.slide.export import write_ome_tiff

    with replacing(path) as scratch:
        write_ome_tiff(scratch, slide, workers, progress)
