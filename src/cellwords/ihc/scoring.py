"""Scoring a field or a slide."""

from dataclasses import replace
from typing import Any

import numpy as np

from cellwords.analysis.found import Found
from cellwords.analysis.source import Source
from cellwords.analysis.survey import survey
from cellwords.formats.atomic import PathLike
from cellwords.ihc import grading, nuclei
from cellwords.ihc.model import NucleusModel
from cellwords.ihc.result import IhcResult
from cellwords.ihc.settings import IhcSettings
from cellwords.progress import Progress, silent
from cellwords.slide.opening import as_slide
from cellwords.slide.regions import Regions
from cellwords.slide.workers import Workers
from cellwords.stain.model import fit_stains

COARSEST = 1.05  # µm per pixel
TILE = 768


def score_ihc(
    image: Any,
    pixel_size: float | None = None,
    marker: str | None = None,
    model: NucleusModel | PathLike | None = None,
    *,
    regions: Regions | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
    **settings: Any,
) -> IhcResult:
    """Find, grade and score the nuclei in H-DAB. Give it the original image, not a normalised one.

    `marker` is "er", "pr" or "ki67"; with None there are only counts and percent positive.
    `settings` are fields of `IhcSettings`. The other parameters are those of `detect_mitoses`.

    Examples
    --------
    >>> from cellwords.samples import synthetic_ihc
    >>> score_ihc(synthetic_ihc().image, pixel_size=0.5, marker="er").summary["allred_total"]
    6
    """
    checked, model, pool = (
        IhcSettings().updated(marker=marker, **settings),
        NucleusModel.of(model),
        Workers(workers, scheduler),
    )
    looked = survey(as_slide(image, pixel_size), "hdab", nuclei.SPACING, COARSEST, regions, pool, progress)
    haematoxylin = fit_stains(looked.pixels, "hdab", white=looked.white).vectors[0]
    tiles = pool.map(
        nuclei.NucleusFinder(model, looked, haematoxylin), looked.windows(TILE), "Finding nuclei", progress
    )
    fit = {"white": looked.white, "haematoxylin": haematoxylin, "highest_weak": np.array([grading.HIGHEST_WEAK])}
    found = Found.collect(nuclei.nothing(), tiles, fit)
    return IhcResult(
        source=Source.of(looked.slide),
        model=model.identity,
        settings=checked,
        tissue=looked.tissue,
        found=replace(found, columns=found.columns | {"kind": model.sort(found.columns, found.vectors["features"])}),
        model_classes=model.kinds,
    )
