"""The command of each analysis, such as `cellwords detect`, made from its description."""

from typing import Any

from cellwords.analysis.description import Analysis
from cellwords.cli import options as opt
from cellwords.cli.terminal import conclude, reporting


def command_for(analysis: Analysis) -> opt.Command:
    @opt.with_settings(analysis.settings)
    def analyse(
        inputs: opt.Inputs,
        out: opt.Out,
        pixel_size: opt.CohortPixelSize = None,
        model: opt.Model = None,
        regions: opt.Include = None,
        exclude: opt.Exclude = None,
        region_class: opt.RegionClasses = None,
        tissue_model: opt.TissueModel = None,
        microarray: opt.Microarray = False,
        core_map: opt.CoreMap = None,
        geojson: opt.GeoJson = False,
        workers: opt.WorkerCount = None,
        scheduler: opt.Scheduler = None,
        **settings: Any,
    ) -> None:
        with reporting() as progress:
            from cellwords.batch.analysing import AnalysisJob
            from cellwords.batch.areas import Areas
            from cellwords.batch.cohort import Task, run_cohort
            from cellwords.formats.listing import list_slides
            from cellwords.slide.workers import Workers

            job = AnalysisJob(
                analysis=analysis,
                model=analysis.model.of(model),
                settings=analysis.settings(**settings),
                pixel_size=pixel_size,
                overrides_pixel_size=opt.is_one_slide(inputs),
                areas=Areas(regions, exclude, tuple(region_class or ()), tissue_model, microarray, core_map),
                geojson=geojson,
                workers=Workers(workers, scheduler),
            )
            protected = job.areas.files_read()
            tasks = [Task(file, job) for file in list_slides(inputs)]
            rows = run_cohort(tasks, out, protected=protected, progress=progress)
        conclude(rows, out, pixel_size)

    analyse.__doc__ = (
        f"{analysis.help}\n\nWrites NAME.{analysis.table}.csv, a report and a result to review for each input, "
        f"and adds to {analysis.name}-summary.csv. A rerun skips what is finished."
    )
    return analyse
