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
        pixel_size: opt.PixelSize = None,
        model: opt.Model = None,
        regions: opt.Include = None,
        exclude: opt.Exclude = None,
        geojson: opt.GeoJson = False,
        workers: opt.WorkerCount = None,
        scheduler: opt.Scheduler = None,
        **settings: Any,
    ) -> None:
        with reporting() as progress:
            from cellwords.batch.cohort import run_cohort
            from cellwords.batch.jobs import AnalysisJob

            job = AnalysisJob(
                analysis,
                analysis.model.of(model),
                analysis.settings(**settings),
                pixel_size=pixel_size,
                include=regions,
                exclude=exclude,
                geojson=geojson,
                workers=workers,
                scheduler=scheduler,
            )
            rows = run_cohort(job, inputs, out, protected=job.files_read(), progress=progress)
        conclude(rows, out)

    analyse.__doc__ = (
        f"{analysis.help}\n\nWrites NAME.{analysis.table}.csv, a report and a result to review for each input, "
        f"and {analysis.name}-summary.csv. A rerun skips what is finished."
    )
    return analyse
