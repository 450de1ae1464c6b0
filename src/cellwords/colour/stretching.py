"""STRESS on fields and slides."""

from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.colour.settings import ColourSettings
from cellwords.images import as_rgb
from cellwords.progress import Progress, silent
from cellwords.slide.base import LazyLevel, Level
from cellwords.slide.window import Window, even_side, tiles
from cellwords.slide.workers import Workers
from cellwords.stain.stress import SNAP, stretch


def stress(
    image: Array,
    radius: int = 300,
    samples: int = 5,
    iterations: int = 5,
    *,
    both_envelopes: bool = False,
    seed: int = 0,
) -> Array:
    """Stretch an RGB image's contrast and colour by STRESS, as GIMP does.

    Parameters
    ----------
    image
        An RGB image.
    radius
        Of the sprays, in pixels.
    samples, iterations
        Pixels in a spray, and sprays averaged for each pixel.
    both_envelopes
        False divides by the upper envelope. True also subtracts the lower one (GIMP's "enhance
        shadows"), which amplifies noise in pale tissue.
    seed
        Of the sprays.

    Returns
    -------
    ndarray
        An 8-bit RGB image of the same size.

    References
    ----------
    Kolås, Farup and Rizzi, "Spatio-temporal Retinex-inspired envelope with stochastic sampling", 2011.

    Examples
    --------
    >>> stress(np.full((8, 8, 3), (230, 225, 200), np.uint8))[0, 0].tolist()
    [255, 255, 255]
    """
    settings = ColourSettings(radius=radius, samples=samples, iterations=iterations, seed=seed)
    return compute(Stretching(settings, both_envelopes).level(as_rgb(image)))


@dataclass(frozen=True)
class Stretching:
    """STRESS with fixed settings, which `stain.stress.stretch` describes."""

    settings: ColourSettings
    both_envelopes: bool = False
    least_white: Array | None = None
    gain: float = 1.0

    def level(self, pixels: Level, downsampling: float = 1) -> LazyLevel:
        """A level of a slide, stretched as it is read."""
        radius = max(1, round(self.settings.radius / downsampling))

        def read(window: Window) -> Array:
            padded = read_mirrored(pixels, window.grown(radius + SNAP))
            return stretch(
                padded,
                window.origin,
                radius,
                self.settings.samples,
                self.settings.iterations,
                both_envelopes=self.both_envelopes,
                least_white=self.least_white,
                gain=self.gain,
                seed=self.settings.seed,
            )

        return LazyLevel(pixels.shape, read)


def read_mirrored(pixels: Level, window: Window) -> Array:
    inside = window.clipped(pixels.shape)
    if inside == window:
        return np.require(pixels[window.slices], requirements=["C", "W"])
    borders = (
        inside.top - window.top,
        window.bottom - inside.bottom,
        inside.left - window.left,
        window.right - inside.right,
    )
    return cv2.copyMakeBorder(pixels[inside.slices], *borders, cv2.BORDER_REFLECT)


def compute(level: Level, workers: Workers = Workers(), progress: Progress = silent) -> Array:
    """All of a lazy level, tile by tile."""
    windows = tiles(level.shape, even_side(level.shape, 1100))
    if len(windows) == 1:
        return level[:]
    out = np.empty(level.shape, level.dtype)
    blocks = workers.map(lambda window: level[window.slices], windows, "Normalising", progress)
    for window, block in zip(windows, blocks, strict=True):
        out[window.slices] = block
    return out
