"""Each method's fit to one slide. What it returns is applied tile by tile."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.clustering import segmentation
from cellwords.clustering.fuzzy import ColourClusters, fit_clusters
from cellwords.clustering.specks import LARGEST_SPECK
from cellwords.colour.sampling import PADDING_RUN, SOURCE_PIXELS, sample_pixels, sample_windows
from cellwords.colour.settings import ColourSettings
from cellwords.colour.stretching import Stretching
from cellwords.colour.target import Target
from cellwords.errors import CellwordsError
from cellwords.slide.base import LazyLevel, Slide
from cellwords.slide.window import Window
from cellwords.stain import matching, recolour, reinhard
from cellwords.stain.artefacts import BLACK, padding_mask
from cellwords.stain.density import estimate_white, spread_sample
from cellwords.stain.model import (
    STAIN_NAMES,
    Estimator,
    StainModel,
    Stains,
    fit_stains,
    recognise_stains,
    reference_model,
)

Mapping = Callable[[Array], Array]

_ESTIMATORS: dict[str, Estimator] = {"macenko": "macenko", "khan": "khan"}
_MATCHERS: dict[str, Callable[[Array, Array], Mapping]] = {
    "reinhard": reinhard.match_moments,
    "histogram": matching.match_histograms,
}
_WHITE = np.full(3, 255.0)
_HEADROOM = 1.03  # in linear light: the grain of bare glass is clipped to white
_DIMMEST_GLASS = 0.98  # STRESS's envelope is no darker than this share of the slide's glass


@dataclass(frozen=True)
class Plan:
    """One slide's normalisation: an optional stretch, then a mapping of colours, kept off the background cluster."""

    source: StainModel
    mapping: Mapping | None
    stretching: Stretching | None = None
    clusters: ColourClusters | None = None
    speck_limit: int = 0
    has_black: bool = False

    def stretched(self, pixels: Any, downsampling: float = 1) -> Any:
        return self.stretching.level(pixels, downsampling) if self.stretching else pixels

    def normalised(self, pixels: Any, downsampling: float = 1) -> LazyLevel:
        base = self.stretched(pixels, downsampling)

        def read(window: Window) -> Array:
            block, labels = self._read_clustered(base, window)
            out = self.mapping(block) if self.mapping else block
            if self.clusters and labels is not None:
                cv2.copyTo(block, (labels == len(self.clusters.centres) - 1).view(np.uint8), out)
            return _with_padding(out, pixels, window, downsampling) if self.has_black else out

        return LazyLevel(pixels.shape, read)

    def labels(self, pixels: Any, downsampling: float = 1) -> LazyLevel:
        """RSSFCA's clusters, darkest first from 1, with the background as 0."""
        base, count = self.stretched(pixels, downsampling), len(self.clusters.centres) if self.clusters else 1
        return LazyLevel(pixels.shape[:2], lambda window: (self._read_clustered(base, window)[1] + 1) % count)

    def _read_clustered(self, base: Any, window: Window) -> tuple[Array, Any]:
        if self.clusters is None:
            return base[window.slices], None
        outer = window.grown(segmentation.MARGIN).clipped(base.shape)
        block, inner = base[outer.slices], window.moved(-outer.top, -outer.left).slices
        return block[inner], segmentation.segment(block, self.clusters, self.speck_limit).labels[inner]


def _with_padding(out: Array, pixels: Any, window: Window, downsampling: float) -> Array:
    """Black padding stays black, and is not taken for a stain."""
    run = max(round(PADDING_RUN / downsampling), 3)
    outer = window.grown(run).clipped(pixels.shape)
    padding = padding_mask(np.ascontiguousarray(pixels[outer.slices]), run, rim=0)
    if padding is not None:
        out[padding[window.moved(-outer.top, -outer.left).slices]] = 0
    return out


def stretching_for(settings: ColourSettings, white: Array) -> Stretching:
    if settings.preset == "paper":
        return Stretching(settings, both_envelopes=True)
    return Stretching(settings, least_white=_DIMMEST_GLASS * white, gain=_HEADROOM)


def make_plan(slide: Slide, target: Target | None, settings: ColourSettings) -> Plan:
    windows = sample_windows(slide)
    pixels = sample_pixels(slide.levels[0], windows)
    white = estimate_white(pixels)
    stains = _agree_on_stains(
        recognise_stains(pixels, white), None if settings.method == "stress" else target, settings
    )
    has_black = min(spread_sample(slide.levels[0][w.slices], 2000).min() for w in windows) <= BLACK or len(windows) > 1
    if settings.method not in ("ihc", "stress"):
        return Plan(*_fit_mapping(pixels, white, stains, target, settings), has_black=has_black)
    stretching = stretching_for(settings, white)
    if settings.method == "stress":
        return Plan(_fit(pixels, white, stains, settings), None, stretching, has_black=has_black)
    pixels, specimen = stretched_sample(slide, stretching, windows)
    source, mapping = _fit_mapping(pixels, _WHITE, stains, target, settings)
    clusters = fit_clusters(pixels, settings.clusters, settings.gamma)
    limit = min(segmentation.segment(specimen, clusters).speck_limit, LARGEST_SPECK)
    return Plan(source, mapping, stretching, clusters, limit, has_black)


def stretched_sample(
    slide: Slide, stretching: Stretching, windows: list[Window], count: int = SOURCE_PIXELS
) -> tuple[Array, Array]:
    """Colours after STRESS, and one stretched patch. A field is sampled at every nth pixel, which costs less."""
    if len(windows) > 1:
        level = stretching.level(slide.levels[0])
        return sample_pixels(level, windows, count), level[windows[0].slices]
    step = max(1, int((math.prod(slide.shape) / count) ** 0.5))
    level = stretching.level(slide.levels[0][windows[0].slices][::step, ::step], step)
    middle = Window(0, 0, 128, 128).moved(*(max(side // 2 - 64, 0) for side in slide.shape)).clipped(slide.shape)
    return sample_pixels(level[:], [Window.of(level.shape)], count), stretching.level(slide.levels[0])[middle.slices]


def _agree_on_stains(seen: Stains | None, target: Target | None, settings: ColourSettings) -> Stains:
    if settings.stains != "auto":
        return settings.stains
    wanted = target.stains if target else None
    if seen and wanted and seen != wanted:
        raise CellwordsError(
            f"The image looks like {STAIN_NAMES[seen]}, but the target like {STAIN_NAMES[wanted]}. "
            "Choose a target with the same stains, or set stains (--stains)."
        )
    return seen or wanted or "hdab"


def _fit(pixels: Array, white: Array, stains: Stains, settings: ColourSettings) -> StainModel:
    guarded, estimator = settings.preset != "paper", _ESTIMATORS.get(settings.method, "nmf")
    return fit_stains(
        pixels, stains, estimator, white=white if guarded else _WHITE, sparsity=settings.sparsity, guarded=guarded
    )


def _fit_mapping(
    pixels: Array, white: Array, stains: Stains, wanted: Target | None, settings: ColourSettings
) -> tuple[StainModel, Mapping]:
    source, guarded = _fit(pixels, white, stains, settings), settings.preset != "paper"
    target, colours = _target_model(wanted, stains, settings)
    if guarded and not source.present.any():
        return source, matching.rebalance(source.white, source.white.max())
    if settings.method == "khan":
        curves = recolour.khan_curves(source, pixels, target, colours, guarded)
    else:
        curves = recolour.scaled_curves(source, target, guarded)
    glass = np.full(3, target.white.mean())  # as bright as the target's, but with no tint
    recolouring = recolour.Recolouring(source, curves, target.vectors, glass, guarded and stains == "hdab")
    if settings.method not in _MATCHERS:
        return source, recolouring
    # The target's own statistics would impose its shares of brown and of glass on any image.
    return source, _MATCHERS[settings.method](pixels, recolouring(pixels) if guarded else colours)


def _target_model(target: Target | None, stains: Stains, settings: ColourSettings) -> tuple[StainModel, Array]:
    if target is None:
        return reference_model(stains), recolour.typical_pixels(reference_model(stains))
    colours = target.stretched if settings.method == "ihc" else target.colours
    if (stains, settings) not in target.models:
        white = _WHITE if settings.method == "ihc" else estimate_white(colours)
        if stains == "he":  # a pink tint is eosin, not the lamp, so it stays in the target's colours
            white = np.full(3, white.mean())
        target.models[stains, settings] = _fit(colours, white, stains, settings)
    return target.models[stains, settings], colours[:: len(colours) // SOURCE_PIXELS + 1]
