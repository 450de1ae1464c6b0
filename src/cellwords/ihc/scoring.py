"""Scoring a field or a slide."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cellwords.analysis.checkpoint import resumable
from cellwords.analysis.found import Found, TileCallback, TileFinds
from cellwords.analysis.source import Source
from cellwords.analysis.survey import Survey, survey
from cellwords.arrays import Array
from cellwords.formats.atomic import PathLike
from cellwords.ihc import checks, nuclei
from cellwords.ihc.model import NucleusModel
from cellwords.ihc.pigment import strewn_with_pigment
from cellwords.ihc.result import IhcResult
from cellwords.ihc.settings import WEAK_FROM, IhcSettings
from cellwords.progress import Progress, silent
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.slide.quality import Flaw, flaws_named
from cellwords.slide.regions import Regions
from cellwords.slide.workers import Workers
from cellwords.stain.model import fit_stains

COARSEST = 1.05  # µm per pixel
TILE = 1024


def score_ihc(
    image: ImageLike,
    pixel_size: float | None = None,
    marker: str | None = None,
    model: NucleusModel | PathLike | None = None,
    *,
    regions: Regions | None = None,
    quality_map: Array | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    on_tile: TileCallback | None = None,
    checkpoint: Path | None = None,
    **settings: Any,
) -> IhcResult:
    """Find, grade and score the nuclei in a section stained with haematoxylin and DAB.

    Parameters
    ----------
    image : Slide, path-like or array_like
        The original field or slide, not a normalised one.
    pixel_size : float, optional
        In µm, if the image does not state it. It may be up to 1.05.
    marker : {"er", "pr", "ki67"}, optional
        Decides which scores are given. Without it there are only counts and percent positive.
    model : NucleusModel or path-like, optional
        By default, the shipped one.
    regions : Regions, optional
        Where to score. By default, all of the tissue.
    quality_map : ndarray, optional
        An edited copy of an earlier result's `tissue.flaws`, to use in place of the automatic one.
    workers : int, optional
        The number of threads. By default, one for each core.
    scheduler : str, optional
        The address of a dask scheduler to run on.
    progress : callable, optional
        Called with a stage's name, the steps done and their total.
    on_tile : callable, optional
        Called with the (row, column) points and the classes of each tile's nuclei, as they are found.
    checkpoint : Path, optional
        A folder for the finished tiles, from which a run that was stopped goes on.
    **settings
        Fields of `IhcSettings`, such as ``cells="all"`` or ``positive_nuclei="dark only"``.

    Returns
    -------
    IhcResult
        Its `summary` has the scores, and its `table` the nuclei.

    References
    ----------
    .. [1] Allred and others (1998). Modern Pathology 11, 155.
    .. [2] Allison and others (2020). Journal of Clinical Oncology 38, 1346.
    .. [3] Nielsen and others (2021). Journal of the National Cancer Institute 113, 808.

    Examples
    --------
    >>> from cellwords.samples import synthetic_ihc
    >>> score_ihc(synthetic_ihc().image, pixel_size=0.5, marker="er").summary["allred_total"]
    6
    """
    settings["marker"] = marker
    chosen = IhcSettings(**settings)
    model, pool, regions = NucleusModel.of(model), Workers(workers, scheduler), regions or Regions()
    slide = as_slide(image, pixel_size)
    searched = regions.searched() if regions.others else regions
    surveyed = survey(
        slide, "hdab", nuclei.SPACING, COARSEST, searched, pool, progress, keep=chosen.keep, flaws=quality_map
    )
    fit = _fit_colours(surveyed, model)
    source = Source.of(slide)

    def result_of(tiles: Iterable[TileFinds]) -> IhcResult:
        found = Found.collect(nuclei.no_nuclei(), tiles, fit)
        found = replace(found, columns=found.columns | model.sort(found.columns, found.vectors["features"]))
        return IhcResult(
            source=source,
            model=model.identity,
            settings=chosen,
            tissue=surveyed.tissue,
            found=found,
            model_classes=model.kinds,
        )

    def reported(tiles: Iterable[TileFinds]) -> Iterator[TileFinds]:
        for tile in tiles:
            if on_tile is not None:
                part = result_of([tile])
                on_tile(part.points, part.cells.names_of(part.listed))
            yield tile

    finder = nuclei.NucleusFinder(model, surveyed, fit["haematoxylin"])
    result = result_of(
        reported(resumable(pool, finder, surveyed.windows_by_cellularity(TILE), "Finding nuclei", progress, checkpoint))
    )
    result = replace(result, tissue=result.tissue.with_causes(*checks.causes(result.found.columns)))
    if quality_map is None and Flaw.PIGMENT not in flaws_named(chosen.keep) and not result.tissue.slide_causes:
        result = _without_pigment(result, surveyed)
    return result.with_regions(regions) if regions.others else result


def _without_pigment(result: IhcResult, surveyed: Survey) -> IhcResult:
    """The result with the tissue that is strewn with brown pigment marked, and without the nuclei there."""
    found = result.found
    is_brown = found.columns["dab"] >= WEAK_FROM["any brown"]
    strewn = strewn_with_pigment(result.tissue, surveyed.has_brown_spot, found.points, is_brown)
    if not strewn.any():
        return result
    kept = np.flatnonzero(~strewn[result.tissue.square_of(found.points)])
    return replace(result, tissue=result.tissue.with_marks(strewn, Flaw.PIGMENT), found=found.select(kept))


def _fit_colours(surveyed: Survey, model: NucleusModel) -> dict[str, Array]:
    """The colour of the glass and the vector of haematoxylin, with a row for each piece of tissue."""
    pieces = surveyed.pieces
    if model.fit_by_piece:
        fits = [fit_stains(pieces.pixels(n), "hdab", white=pieces.whites[n]) for n in range(pieces.count)]
    else:
        fits = [fit_stains(surveyed.pixels, "hdab", white=surveyed.white)] * pieces.count
    return {"white": np.array([fit.white for fit in fits]), "haematoxylin": np.array([fit.vectors[0] for fit in fits])}
