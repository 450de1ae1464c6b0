"""Finding mitoses in a field or a slide."""

from typing import Any

import numpy as np

from cellwords.analysis.found import Found
from cellwords.analysis.source import Source
from cellwords.arrays import Array
from cellwords.formats.atomic import PathLike
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.result import MitosisResult, score_columns
from cellwords.mitosis.scan import Scan
from cellwords.mitosis.settings import MitosisSettings
from cellwords.progress import Progress, silent
from cellwords.slide.regions import Regions
from cellwords.slide.workers import Workers


def extract_candidates(
    image: Any,
    pixel_size: float | None = None,
    model: MitosisModel | PathLike | None = None,
    *,
    regions: Regions | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Array:
    """The (row, column) of every cell that a model would look at, shape (n, 2). See `detect_mitoses`."""
    return Scan.of(image, pixel_size, MitosisModel.of(model).describer, regions, Workers(workers), progress).candidates(
        progress
    )


def detect_mitoses(
    image: Any,
    pixel_size: float | None = None,
    model: MitosisModel | PathLike | None = None,
    *,
    regions: Regions | None = None,
    candidates: Array | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> MitosisResult:
    """Find the mitoses in H&E.

    Parameters
    ----------
    image
        An RGB array, a `Slide` or a path.
    pixel_size
        In µm. Required unless the image is a slide that states one.
    model
        A model or its file. None is the shipped one.
    regions
        Areas to include and exclude.
    candidates
        (row, column) points to classify, in place of those that the model would propose.
    workers, scheduler
        The number of threads (default: one a core), or the address of a dask scheduler.
    progress
        Called with (stage, done, total). It cancels the work by raising `Cancelled`.
    **settings
        Fields of `MitosisSettings`, such as `threshold`.

    Examples
    --------
    >>> from cellwords.samples import synthetic_he
    >>> field = synthetic_he((512, 512), mitoses=2)
    >>> list(detect_mitoses(field.image, pixel_size=0.25).table.columns)
    ['x', 'y', 'score']
    """
    checked, model = MitosisSettings(**settings), MitosisModel.of(model)
    scan = Scan.of(image, pixel_size, model.describer, regions, Workers(workers, scheduler), progress)
    if candidates is None:
        found = scan.everywhere(progress)
    else:
        points = np.asarray(candidates, float).reshape(-1, 2)
        found = scan.at(points[scan.survey.tissue.regions.contains(points)], progress)[0]
    source = Source.of(scan.survey.slide)
    columns = found.columns | score_columns(model, found.points, found.vectors["features"], source.pixel_size)
    return MitosisResult(
        source=source,
        model=model.identity,
        settings=checked,
        tissue=scan.survey.tissue,
        found=Found(found.points, columns, found.vectors, found.fit | {"threshold": np.array([model.threshold])}),
        model_classes=model.classes,
    )
