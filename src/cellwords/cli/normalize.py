"""`cellwords normalize`."""

from typing import Any

import cellwords
from cellwords.cli import options as opt
from cellwords.cli.terminal import conclude, reporting
from cellwords.colour.settings import ColourSettings


@opt.with_settings(ColourSettings)
def normalize(
    inputs: opt.Inputs,
    out: opt.Out,
    target: opt.Target = None,
    pixel_size: opt.PixelSize = None,
    workers: opt.WorkerCount = None,
    scheduler: opt.Scheduler = None,
    **settings: Any,
) -> None:
    """Give H&E or IHC images the colours of a target.

    Writes NAME.png for a field and NAME.ome.tif for a slide.
    """
    with reporting() as progress:
        from cellwords.batch.cohort import run_cohort
        from cellwords.batch.jobs import NormalisingJob

        job = NormalisingJob(cellwords.Normalizer(**settings).fit(target), pixel_size, workers, scheduler)
        rows = run_cohort(job, inputs, out, protected=[target] if target else [], progress=progress)
    conclude(rows, out)
