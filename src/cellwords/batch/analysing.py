"""An analysis as a cohort's job."""

from dataclasses import dataclass
from functools import partial

from cellwords import suffixes
from cellwords.analysis.description import Analysis
from cellwords.analysis.model import StoredModel
from cellwords.batch.areas import GRID_SUFFIX, WHOLE_SLIDES, Areas
from cellwords.batch.jobs import Job, Outputs, Place
from cellwords.batch.ledger import PRIVATE_FOLDER
from cellwords.formats.listing import SlideFile
from cellwords.formats.writing import write_png, write_rows
from cellwords.microarray.cases import case_summaries
from cellwords.progress import Progress
from cellwords.records import Record
from cellwords.report.exports import export_geojson, export_table
from cellwords.report.pages import write_report
from cellwords.review.places import review_path
from cellwords.review.resuming import painted_quality_map
from cellwords.settings import Settings

THUMBNAIL_SIDE = 192


def thumbnail_path(stem: str) -> str:
    """Where the small picture of the slide behind STEM.cwresult is, from the output folder."""
    return f"{PRIVATE_FOLDER}/thumbnails/{stem}.png"


@dataclass(frozen=True, kw_only=True)
class AnalysisJob(Job):
    analysis: Analysis
    model: StoredModel
    settings: Settings
    areas: Areas = WHOLE_SLIDES
    geojson: bool = False

    @property
    def name(self) -> str:
        return self.analysis.name

    @property
    def index_columns(self) -> tuple[str, ...]:
        return self.analysis.index_columns

    def core_cases(self, file: SlideFile) -> dict[str, str]:
        return self.areas.core_cases(file)

    def run(self, file: SlideFile, place: Place, progress: Progress) -> tuple[Record, Outputs]:
        slide = self._open(file)
        regions, grid = self.areas.of(file, slide, self.workers.count, progress)
        stem = f"{place.name}.{self.analysis.table}"
        review = review_path(place.folder / (stem + suffixes.RESULT), observer=None)
        result = self.analysis.run(
            slide,
            model=self.model,
            regions=regions,
            workers=self.workers.count,
            scheduler=self.workers.scheduler,
            progress=progress,
            checkpoint=place.checkpoint,
            quality_map=painted_quality_map(review, slide),
            **self.settings.model_dump(),
        )
        outputs: Outputs = {
            stem + suffixes.RESULT: result.save,
            f"{stem}.csv": partial(export_table, result),
            f"{stem}.html": partial(write_report, result, slide),
            thumbnail_path(stem): lambda path: write_png(path, slide.thumbnail(THUMBNAIL_SIDE)),
        }
        if self.geojson:
            outputs[f"{stem}.geojson"] = partial(export_geojson, result)
        cases = self.core_cases(file)
        if region_rows := result.region_summaries():
            if cases:
                region_rows = [{"case": cases.get(row["region"]), **row} for row in region_rows]
            outputs[f"{stem}.regions.csv"] = partial(write_rows, rows=region_rows)
        if grid is not None:
            outputs[place.name + GRID_SUFFIX] = grid.save
        if cases:
            outputs[f"{stem}.cases.csv"] = partial(write_rows, rows=case_summaries(result, cases))
        return result.summary | {"report": f"{stem}.html"}, outputs

    def _depends_on(self, file: SlideFile) -> list[object]:
        return [self.model.identity.hash, self.settings.model_dump(), self.areas.key(file), self.geojson]
