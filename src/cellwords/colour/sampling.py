"""The pixels from which a slide's colours are estimated."""

import math
from typing import Any

import numpy as np

from cellwords.arrays import Array
from cellwords.slide.base import Slide
from cellwords.slide.window import Window, tiles
from cellwords.stain.artefacts import BLACK, clean_sample
from cellwords.stain.density import estimate_white

PADDING_RUN = 224  # pixels; no pixel size is needed to normalise
SOURCE_PIXELS, TARGET_PIXELS = 12_000, 100_000
_FIELD = 4096**2
_SIDE, _WINDOWS = 256, 32


def sample_windows(slide: Slide) -> list[Window]:
    """All of a field; on a slide, squares spread over the tissue, and some of glass."""
    if math.prod(slide.shape) <= _FIELD:
        return [Window.of(slide.shape)]
    side = max(_SIDE, max(slide.shape) // 256)
    overview = slide.reduced(side)[:]
    darkness = 1 - (overview / estimate_white(overview.reshape(-1, 3))).min(axis=2).ravel()
    usable = overview.max(axis=2).ravel() > 8 * BLACK
    rng = np.random.default_rng(0)
    tissue, glass = (rng.permutation(np.flatnonzero(usable & kind)) for kind in (darkness > 0.06, darkness <= 0.06))
    cells = tiles(slide.shape, side)
    chosen = [cells[n] for n in (*tissue[:_WINDOWS], *glass[: 1 + min(len(tissue), _WINDOWS) // 8])] or cells[:1]
    return [Window(0, 0, _SIDE, _SIDE).moved(*cell.origin).clipped(slide.shape) for cell in chosen]


def sample_pixels(level: Any, windows: list[Window], count: int = SOURCE_PIXELS) -> Array:
    """About `count` colours, of shape (n, 3), from the windows, without padding or ink."""
    step = max(1, int((sum(math.prod(window.shape) for window in windows) / count) ** 0.5))
    pixels = clean_sample((level[window.slices] for window in windows), step, PADDING_RUN)
    return pixels if len(pixels) else np.full((1, 3), 255, np.uint8)
