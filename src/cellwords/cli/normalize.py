"""`cellwords normalize`."""

from typing import Annotated, Any, Literal

import typer

import cellwords
from cellwords.cli import options as opt
from cellwords.cli.terminal import conclude, reporting
from cellwords.colour.settings import ColourSettings


@opt.with_settings(ColourSettings)
def normalize(
    inputs: opt.Inputs,
    out: opt.Out,
    target: opt.Target = None,
    pixel_size: opt.CohortPixelSize = None,
    compression: Annotated[
        Literal["lossless", "jpeg"], typer.Option(help="Of a slide's tiles. JPEG is smaller and quicker.")
    ] = "lossless",
    workers: opt.WorkerCount = None,
    scheduler: opt.Scheduler = None,
    **settings: Any,
) -> None:
    """Give H&E or IHC images the colours of a target.

    Writes NAME.ome.tif for a slide, NAME.tif for a field that has a pixel size, and otherwise NAME.png.
    """
    with reporting() as progress:
        from cellwords.batch.cohort import Task, run_cohort
        from cellwords.batch.jobs import NormalisingJob
        from cellwords.formats.listing import list_slides
        from cellwords.slide.workers import Workers

        job = NormalisingJob(
            normalizer=cellwords.Normalizer(**settings).fit(target),
            compression=compression,
            pixel_size=pixel_size,
            overrides_pixel_size=opt.is_one_slide(inputs),
            workers=Workers(workers, scheduler),
        )
        tasks = [Task(file, job) for file in list_slides(inputs)]
        rows = run_cohort(tasks, out, protected=[target] if target else [], progress=progress)
    conclude(rows, out)
