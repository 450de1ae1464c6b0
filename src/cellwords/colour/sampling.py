"""The pixels from which a slide's colours are estimated."""

import math
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cellwords.arrays import Array
from cellwords.colour.protection import Protection, find_protection
from cellwords.images import check_bright_field
from cellwords.progress import Progress
from cellwords.slide.base import Level, Slide
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.artefacts import BLACK, padding_mask
from cellwords.stain.density import estimate_white
from cellwords.stain.model import Stains, recognise_stains

PADDING_RUN = 224  # pixels; no pixel size is needed to normalise
SOURCE_PIXELS, TARGET_PIXELS = 12_000, 100_000
_FIELD = 4096**2
_SIDE, _WINDOWS = 256, 24
_MOST_TRIES = 4 * _WINDOWS


@dataclass(frozen=True)
class ColourSurvey:
    """What a normaliser knows of an image before it fits anything.

    `pixels` are colours from the `windows`, clear of all that `protection` covers.
    `stains` is None where they show no second stain.
    """

    windows: list[Window]
    protection: Protection
    pixels: Array
    white: Array
    stains: Stains | None


def survey_colours(
    slide: Slide, count: int, guarded: bool, likely: Stains, workers: Workers, progress: Progress
) -> ColourSurvey:
    """Sample about `count` colours. If `guarded`, map the artefacts first, for the stains seen or else `likely`."""

    def sampled(protection: Protection) -> ColourSurvey:
        windows = sample_windows(slide, protection)
        pixels = sample_pixels(slide.levels[0], windows, count, protection)
        white = estimate_white(pixels)
        return ColourSurvey(windows, protection, pixels, white, recognise_stains(pixels, white, likely))

    rough = sampled(Protection())
    check_bright_field(rough.pixels)
    if not guarded:
        return rough
    assumed = rough.stains or likely
    protection = find_protection(slide, rough.white, assumed, workers, progress)
    if not any(map(protection.has_marks, rough.windows)):
        return ColourSurvey(rough.windows, protection, rough.pixels, rough.white, rough.stains)
    clean = sampled(protection)
    if clean.stains == rough.stains or (clean.stains or likely) == assumed:
        return clean
    return sampled(find_protection(slide, clean.white, clean.stains or likely, workers, progress))  # ink had misled us


def sample_windows(slide: Slide, protection: Protection) -> list[Window]:
    """All of a field; on a slide, squares spread over the unmarked tissue, and some of glass."""
    if math.prod(slide.shape) <= _FIELD:
        return [Window.of(slide.shape)]
    side = max(_SIDE, max(slide.shape) // 256)
    overview = slide.reduced(side)[:]
    darkness = 1 - (overview / estimate_white(overview.reshape(-1, 3))).min(axis=2)
    usable = overview.max(axis=2) > 8 * BLACK
    rng = np.random.default_rng(0)

    def unmarked(squares: Array, count: int) -> list[Window]:
        corners = side * rng.permutation(np.argwhere(squares))[:_MOST_TRIES]
        windows = (Window(0, 0, _SIDE, _SIDE).moved(*corner).clipped(slide.shape) for corner in corners.tolist())
        return list(islice((window for window in windows if not _is_mostly_marked(window, protection)), count))

    tissue = unmarked(usable & (darkness > 0.06), _WINDOWS)
    glass = unmarked(usable & (darkness <= 0.06), 1 + len(tissue) // 8)
    return tissue + glass or [Window(0, 0, _SIDE, _SIDE).clipped(slide.shape)]


def _is_mostly_marked(window: Window, protection: Protection) -> bool:
    marked = protection.near_marks(window, step=16)
    return marked is not None and float(marked.mean()) > 0.5


def lattice_step(windows: list[Window], count: int) -> int:
    """The distance between the pixels of a lattice that has about `count` in the windows."""
    return max(1, int((sum(math.prod(window.shape) for window in windows) / count) ** 0.5))


def sample_pixels(level: Level, windows: list[Window], count: int, protection: Protection) -> Array:
    """About `count` colours, of shape (n, 3), from the windows, without padding or anything marked."""
    step = lattice_step(windows, count)
    lattices = [_lattice(level[window.slices], step) for window in windows]
    return clean_pixels(lattices, windows, step, protection)


def clean_pixels(lattices: list[Array], windows: list[Window], step: int, protection: Protection) -> Array:
    """The colours in each window's lattice, without padding or anything marked. With none left, it is white."""
    samples = []
    for lattice, window in zip(lattices, windows, strict=True):
        masks = padding_mask(lattice, max(round(PADDING_RUN / step), 2), rim=1), protection.near_marks(window, step)
        unwanted = [mask for mask in masks if mask is not None]
        samples.append(lattice[~np.any(unwanted, axis=0)] if unwanted else lattice.reshape(-1, 3))
    pixels = np.concatenate(samples)
    return pixels if len(pixels) else np.full((1, 3), 255, np.uint8)


def _lattice(block: Array, step: int) -> Array:
    return block[::step].take(np.arange(0, block.shape[1], step), axis=1)
