"""Finding mitoses in a field or a slide."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cellwords.analysis.found import Found, TileCallback, TileFinds
from cellwords.analysis.source import Source
from cellwords.arrays import Array
from cellwords.formats.atomic import PathLike
from cellwords.mitosis.early import EarlyFinds
from cellwords.mitosis.glimpse import take_glimpse
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.result import MitosisResult, score_columns
from cellwords.mitosis.scan import Scan
from cellwords.mitosis.settings import MitosisSettings
from cellwords.progress import Progress, silent
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import Tissue
from cellwords.slide.workers import Workers


def extract_candidates(
    image: ImageLike,
    pixel_size: float | None = None,
    model: MitosisModel | PathLike | None = None,
    *,
    regions: Regions | None = None,
    workers: int | None = None,
    progress: Progress = silent,
) -> Array:
    """List every cell that a model would look at.

    Parameters
    ----------
    image, pixel_size, model, regions, workers, progress
        As for `detect_mitoses`.

    Returns
    -------
    ndarray of shape (n, 2)
        The (row, column) of each candidate, in full-resolution pixels.
    """
    extractor = MitosisModel.of(model).extractor
    return Scan.of(as_slide(image, pixel_size), extractor, regions, Workers(workers), progress).candidates(progress)


def detect_mitoses(
    image: ImageLike,
    pixel_size: float | None = None,
    model: MitosisModel | PathLike | None = None,
    *,
    regions: Regions | None = None,
    candidates: ArrayLike | None = None,
    quality_map: Array | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    on_tile: TileCallback | None = None,
    on_partial: Callable[[Callable[[], MitosisResult]], None] | None = None,
    checkpoint: Path | None = None,
    **settings: object,
) -> MitosisResult:
    """Find the mitoses in H&E.

    Parameters
    ----------
    image : ndarray, Slide or path
        An RGB field or a whole slide.
    pixel_size : float, optional
        In µm. Required unless the image is a slide that states one.
    model : MitosisModel or path, optional
        The default is the shipped one.
    regions : Regions, optional
        Where to count. The default is all of the tissue.
    candidates : array_like of shape (n, 2), optional
        (row, column) points to classify, in place of those that the model would propose.
    quality_map : ndarray, optional
        An edited copy of an earlier result's ``tissue.flaws``, in place of the map that would be made.
    workers : int, optional
        The number of threads. The default is one for each core.
    scheduler : str, optional
        The address of a dask scheduler, whose workers then take the tiles.
    progress : callable, optional
        Called with (stage, done, total). It cancels the work by raising `Cancelled`.
    on_tile : callable, optional
        Called with the points and classes of each finished tile's detections. They are provisional,
        since the tissue around a cell bears on its score.
    on_partial : callable, optional
        Called after each tile with a function that gives the result so far, which has no scores.
        On a large slide the first call comes sooner, with the cells of its most cellular part.
    checkpoint : Path, optional
        A folder that keeps finished tiles, so that a run on the same slide and model goes on from them.
    **settings
        Fields of `MitosisSettings`, such as `threshold`.

    Returns
    -------
    MitosisResult
        The mitoses, each with its probability and that of being atypical, and the counts.

    Examples
    --------
    >>> from cellwords.samples import synthetic_he
    >>> field = synthetic_he((512, 512), mitoses=2)
    >>> list(detect_mitoses(field.image, pixel_size=0.25).table.columns)[:3]
    ['x', 'y', 'score']
    """
    checked, model = MitosisSettings().updated(**settings), MitosisModel.of(model)
    slide, regions = as_slide(image, pixel_size), regions or Regions()
    searched = regions.searched() if regions.others else regions
    source = Source.of(slide)

    def result_of(found: Found, tissue: Tissue) -> MitosisResult:
        scores = score_columns(model, found.points, found.vectors["features"], source.pixel_size)
        result = MitosisResult(
            source=source,
            model=model.identity,
            settings=checked,
            tissue=tissue,
            found=replace(
                found, columns=found.columns | scores, fit=found.fit | {"threshold": np.array([model.threshold])}
            ),
            model_classes=model.classes,
            own_classes=model.own_classes,
        )
        return result.with_regions(regions) if regions.others else result

    early = EarlyFinds(model, checked.threshold or model.threshold, source.pixel_size, regions, result_of)
    if on_partial and candidates is None and quality_map is None:
        glimpse = take_glimpse(slide, model.extractor, searched, Workers(workers), progress)
        if glimpse is not None:
            on_partial(early.begin_with(glimpse))
    scan = Scan.of(
        slide, model.extractor, searched, Workers(workers, scheduler), progress, keep=checked.keep, flaws=quality_map
    )
    tissue = scan.survey.tissue

    def announce(tile: TileFinds) -> None:
        scores = early.scores(tile)
        if on_tile:
            on_tile(*early.detections(tile, scores))
        if on_partial:
            on_partial(early.add(tile, scores, tissue, scan.fit))

    if candidates is None:
        return result_of(scan.everywhere(progress, announce if on_tile or on_partial else None, checkpoint), tissue)
    points = np.asarray(candidates, float).reshape(-1, 2)
    return result_of(scan.at(points[searched.contains(points)], progress)[0], tissue)
