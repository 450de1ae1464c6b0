"""Where each slide of a cohort is scored: in drawn regions, in what a tissue model maps, and core by core."""

from pathlib import Path
from typing import NamedTuple

from cellwords.batch.ledger import stamp
from cellwords.errors import CellwordsError
from cellwords.formats.folders import region_files, regions_for
from cellwords.formats.listing import SlideFile
from cellwords.microarray.cases import read_core_map
from cellwords.microarray.finding import find_cores
from cellwords.microarray.grid import Microarray
from cellwords.painting.model import TissueModel
from cellwords.progress import Progress
from cellwords.slide.base import Slide
from cellwords.slide.regions import Regions

GRID_SUFFIX = ".cores.csv"


class Areas(NamedTuple):
    """`include` and `exclude` are annotation files, or folders with one named after each slide."""

    include: Path | None = None
    exclude: Path | None = None
    classes: tuple[str, ...] = ()
    tissue_model: Path | None = None
    microarray: bool = False
    core_map: Path | None = None

    def files_read(self) -> list[Path]:
        """The files that no output may replace. One that is missing is an error."""
        places = [place for place in (self.include, self.exclude, self.tissue_model, self.core_map) if place]
        if missing := [place for place in places if not place.exists()]:
            raise CellwordsError(f"{missing[0]} does not exist.")
        return [place for place in places if place.is_file()]

    def key(self, file: SlideFile) -> list[object]:
        """Changes with anything that would change a slide's regions."""
        files = [
            *region_files(file, self.include, self.exclude),
            self.tissue_model,
            self.core_map,
            self._grid_file(file),
        ]
        return [[stamp(path) if path else None for path in files], self.classes, self.microarray, bool(self.exclude)]

    def core_cases(self, file: SlideFile) -> dict[str, str]:
        return read_core_map(self.core_map, file.name) if self.core_map else {}

    def of(
        self, file: SlideFile, slide: Slide, workers: int | None, progress: Progress
    ) -> tuple[Regions, Microarray | None]:
        """A slide's regions, and its grid of cores if it is a microarray."""
        if self.tissue_model is None:
            regions = regions_for(slide, self.include, self.exclude, self.classes)
        else:
            drawn = regions_for(slide, self.include, self.exclude)
            model = TissueModel.of(self.tissue_model)
            regions = model.regions(slide, drawn, self.classes or None, workers=workers, progress=progress)
        if not (self.microarray or self.core_map):
            return regions, None
        corrected = self._grid_file(file)
        grid = Microarray.load(corrected) if corrected else find_cores(slide, progress=progress)
        if self.core_map:
            grid.check_names(self.core_cases(file))
        return grid.regions(regions), grid

    def _grid_file(self, file: SlideFile) -> Path | None:
        """The grid that the user has put beside the slide."""
        path = file.path.with_name(file.name + GRID_SUFFIX)
        return path if (self.microarray or self.core_map) and path.is_file() else None


WHOLE_SLIDES = Areas()
