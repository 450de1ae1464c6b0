"""The table of normalisers, and how one is fitted to a slide."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellwords.arrays import Array
from cellwords.clustering.fuzzy import fit_clusters
from cellwords.clustering.segmentation import segment
from cellwords.colour.plan import ColourMapping, Plan
from cellwords.colour.sampling import (
    SOURCE_PIXELS,
    ColourSurvey,
    clean_pixels,
    lattice_step,
    sample_pixels,
    survey_colours,
)
from cellwords.colour.settings import ColourSettings, Method
from cellwords.colour.stretching import Stretching
from cellwords.colour.target import Target
from cellwords.errors import CellwordsError
from cellwords.progress import Progress
from cellwords.slide.base import Slide
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain import recolour
from cellwords.stain.density import estimate_white
from cellwords.stain.matching import match_histograms, rebalance
from cellwords.stain.model import STAIN_NAMES, Estimator, StainModel, Stains, fit_stains, reference_model
from cellwords.stain.reinhard import match_moments

Matcher = Callable[[Array, Array, tuple[Array, Array] | None], ColourMapping]


@dataclass(frozen=True)
class Recipe:
    """The steps of one normaliser.

    Attributes
    ----------
    stretches
        Whether STRESS comes first.
    recolours
        Whether the stains are then separated, and recomposed with the target's.
    estimator
        How the stain vectors are found.
    curved
        Whether each stain's amounts go through Khan's curve, and are not simply scaled.
    matcher
        A match of colour statistics that takes the place of the recomposing.
    clusters
        Whether RSSFCA keeps the background out of the recolouring.
    """

    stretches: bool = False
    recolours: bool = True
    estimator: Estimator = "nmf"
    curved: bool = False
    matcher: Matcher | None = None
    clusters: bool = False


RECIPES: dict[Method, Recipe] = {
    "ihc": Recipe(stretches=True, clusters=True),
    "spcn": Recipe(),
    "macenko": Recipe(estimator="macenko"),
    "khan": Recipe(estimator="khan", curved=True),
    "reinhard": Recipe(matcher=match_moments),
    "histogram": Recipe(matcher=match_histograms),
    "stress": Recipe(stretches=True, recolours=False),
}

_WHITE = np.full(3, 255.0)
_HEADROOM = 1.03  # in linear light: the grain of bare glass is clipped to white
_DIMMEST_GLASS = 0.98  # STRESS's envelope is no darker than this share of the slide's glass
_MATCHED_PIXELS = 4000  # few are needed, since each is matched to its own recoloured self
_SPECIMEN = 128  # the side of the patch in which the size of specks is found


def make_plan(
    slide: Slide, target: Target | None, settings: ColourSettings, workers: Workers, progress: Progress
) -> Plan:
    """Fit the normaliser that `settings` name to a slide."""
    recipe = RECIPES[settings.method]
    wanted = target.stains if target and recipe.recolours else None
    likely = settings.stains if settings.stains != "auto" else wanted or "hdab"
    count = _MATCHED_PIXELS if recipe.matcher and settings.guarded else SOURCE_PIXELS
    survey = survey_colours(slide, count, settings.guarded, likely, workers, progress)
    stains = settings.stains if settings.stains != "auto" else _agreed_stains(survey.stains, wanted)
    stretching = stretching_for(settings, survey.white) if recipe.stretches else None

    pixels, white = survey.pixels, survey.white
    if stretching and recipe.recolours:
        pixels, white = stretched_sample(slide, stretching, survey, SOURCE_PIXELS), _WHITE
    source = _fit(pixels, white, stains, settings)
    mapping = _fit_mapping(source, pixels, target, settings) if recipe.recolours else None

    clusters, speck_limit = None, 0
    if stretching and recipe.clusters:
        clusters = fit_clusters(pixels, settings.clusters, settings.gamma, as_printed=not settings.guarded)
        specimen = stretching.level(slide.levels[0])[_specimen(survey.windows[0]).slices]
        speck_limit = segment(specimen, clusters).speck_limit
    return Plan(source, survey.protection, mapping, stretching, clusters, speck_limit)


def stretching_for(settings: ColourSettings, white: Array) -> Stretching:
    if settings.guarded:
        return Stretching(settings, least_white=_DIMMEST_GLASS * white, gain=_HEADROOM)
    return Stretching(settings, both_envelopes=True)


def stretched_sample(slide: Slide, stretching: Stretching, survey: ColourSurvey, count: int) -> Array:
    """About `count` colours after STRESS. Of a field, only a lattice of pixels is stretched, which costs less."""
    if len(survey.windows) > 1:
        return sample_pixels(stretching.level(slide.levels[0]), survey.windows, count, survey.protection)
    step = lattice_step(survey.windows, count)
    lattice = slide.levels[0][survey.windows[0].slices][::step, ::step]
    return clean_pixels([stretching.level(lattice, step)[:]], survey.windows, step, survey.protection)


def _specimen(window: Window) -> Window:
    """A small patch in the middle of a window."""
    down, across = (max((side - _SPECIMEN) // 2, 0) for side in window.shape)
    return Window(0, 0, _SPECIMEN, _SPECIMEN).moved(window.top + down, window.left + across).overlap(window)


def _agreed_stains(seen: Stains | None, wanted: Stains | None) -> Stains:
    if seen and wanted and seen != wanted:
        raise CellwordsError(
            f"The image looks like {STAIN_NAMES[seen]}, but the target like {STAIN_NAMES[wanted]}. "
            "Choose a target with the same stains, or set stains (--stains)."
        )
    return seen or wanted or "hdab"


def _fit(pixels: Array, white: Array, stains: Stains, settings: ColourSettings) -> StainModel:
    return fit_stains(
        pixels,
        stains,
        RECIPES[settings.method].estimator,
        white=white if settings.guarded else _WHITE,
        sparsity=settings.sparsity,
        guarded=settings.guarded,
    )


def _fit_mapping(source: StainModel, pixels: Array, target: Target | None, settings: ColourSettings) -> ColourMapping:
    """The mapping that takes `pixels`, whose stains are `source`, to the target's colours."""
    recipe, guarded = RECIPES[settings.method], settings.guarded
    if guarded and not source.present.any():
        return rebalance(source.white, source.white.max())
    model, colours = _target_model(target, source.stains, settings)
    if recipe.matcher and not guarded:
        return recipe.matcher(pixels, colours, None)
    if recipe.curved:
        curves = recolour.khan_curves(source, pixels, model, colours, guarded)
    else:
        curves = recolour.scaled_curves(source, model, guarded)
    glass = np.full(3, model.white.mean())  # as bright as the target's, but with no tint
    recolouring = recolour.Recolouring(source, curves, model.vectors, glass, guarded and source.stains == "hdab")
    if guarded and source.stains == "hdab":
        recolouring = recolour.without_new_brown(recolouring, pixels)
    if recipe.matcher:
        # The target's own statistics would impose its shares of brown and of glass on any image.
        return recipe.matcher(pixels, recolouring(pixels), (source.white, glass))
    return recolouring


def _target_model(target: Target | None, stains: Stains, settings: ColourSettings) -> tuple[StainModel, Array]:
    """The target's stains, and a sample of its colours."""
    if target is None:
        return reference_model(stains), recolour.typical_pixels(reference_model(stains))
    is_stretched = RECIPES[settings.method].stretches
    colours = target.stretched if is_stretched else target.colours
    if (stains, settings) not in target.models:
        white = _WHITE if is_stretched else estimate_white(colours)
        if stains == "he":  # a pink tint is eosin, not the lamp, so it stays in the target's colours
            white = np.full(3, white.mean())
        target.models[stains, settings] = _fit(colours, white, stains, settings)
    return target.models[stains, settings], colours[:: len(colours) // SOURCE_PIXELS + 1]
