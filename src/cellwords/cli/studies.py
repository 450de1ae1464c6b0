"""`cellwords run` and `cellwords collect`."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

import cellwords
from cellwords.analyses import all_analyses
from cellwords.cli import options as opt
from cellwords.cli.terminal import conclude, print_table, reporting


def run_command() -> opt.Command:
    """`cellwords run`, with the settings of every analysis but for those that a row's stain decides."""
    decided = {name for analysis in all_analyses() for implied in analysis.stains.values() for name in implied}

    @opt.with_settings([analysis.settings for analysis in all_analyses()], *decided)
    def run(
        manifest: Annotated[Path, typer.Argument(help="A CSV file that lists the slides.")],
        out: opt.Out,
        pixel_size: Annotated[
            float | None, typer.Option(help="µm per pixel, where neither a row nor its file gives it.", metavar="UM")
        ] = None,
        model: Annotated[
            list[Path] | None, typer.Option(help="A .cellwords model in place of a shipped one. It can be repeated.")
        ] = None,
        region_class: opt.RegionClasses = None,
        tissue_model: opt.TissueModel = None,
        microarray: opt.Microarray = False,
        core_map: opt.CoreMap = None,
        geojson: opt.GeoJson = False,
        workers: opt.WorkerCount = None,
        scheduler: opt.Scheduler = None,
        **settings: Any,
    ) -> None:
        """Analyse every slide of a study.

        The manifest has the columns slide, case and stain (he, er, pr or ki67), and optionally pixel_size, regions
        and scene. Paths are relative to it. Writes what detect and score write. A rerun skips what is finished.
        """
        with reporting() as progress:
            from cellwords.batch.areas import Areas
            from cellwords.batch.cohort import run_cohort
            from cellwords.slide.workers import Workers
            from cellwords.study.manifest import read_manifest, tasks_for

            listed = read_manifest(manifest)
            areas = Areas(None, None, tuple(region_class or ()), tissue_model, microarray, core_map)
            protected = [manifest, *areas.files_read(), *(row.regions for row in listed if row.regions)]
            tasks = tasks_for(
                listed,
                models=map(cellwords.load_model, model or ()),
                settings=settings,
                areas=areas,
                pixel_size=pixel_size,
                geojson=geojson,
                workers=Workers(workers, scheduler),
            )
            rows = run_cohort(tasks, out, protected=protected, progress=progress)
        conclude(rows, out)

    return run


def collect(
    folder: Annotated[Path, typer.Argument(help="A folder of results.", metavar="DIR")],
    reports: Annotated[bool, typer.Option("--reports", help="Also write a one-page report of each case.")] = False,
) -> None:
    """Write a study's final tables from its results and reviews.

    Writes slides.csv, regions.csv and cases.csv. With named observers, also observers.csv and agreement.csv.
    """
    with reporting() as progress:
        from cellwords.formats.sheets import read_sheet, records_of

        paths = cellwords.Study(folder).collect(reports=reports, progress=progress)
        slides = records_of(read_sheet(paths["slides"]))
        agreement = records_of(read_sheet(paths["agreement"])) if "agreement" in paths else []
    if agreement:
        print_table(agreement)
    for slide in slides:
        if slide["error"]:
            typer.echo(f"{slide['slide']} has no figures: {slide['error']}", err=True)
    statuses = ", ".join(f"{count} {status}" for status, count in Counter(row["status"] for row in slides).items())
    typer.echo(f"Slides: {statuses}. Wrote {', '.join(path.name for path in paths.values())} in {folder}")
