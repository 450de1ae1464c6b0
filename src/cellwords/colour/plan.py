"""A normalisation that has been fitted to one slide, and is applied tile by tile."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.clustering import segmentation
from cellwords.clustering.fuzzy import ColourClusters
from cellwords.colour.protection import Protection
from cellwords.colour.sampling import PADDING_RUN
from cellwords.colour.stretching import Stretching
from cellwords.slide.base import LazyLevel, Level
from cellwords.slide.window import Window
from cellwords.stain.artefacts import BLACK, padding_mask
from cellwords.stain.matching import rebalance
from cellwords.stain.model import StainModel

ColourMapping = Callable[[Array], Array]

_WHITENED_FROM = 0.98  # the share of the glass's light from which bare glass is clipped to white


@dataclass(frozen=True)
class Plan:
    """An optional stretch, then an optional mapping of colours that is kept off the lightest of the `clusters`.

    Each view takes a level of the slide, and how many full-resolution pixels one of its own spans.
    """

    source: StainModel
    protection: Protection
    mapping: ColourMapping | None = None
    stretching: Stretching | None = None
    clusters: ColourClusters | None = None
    speck_limit: int = 0

    def stretched(self, pixels: Level, downsampling: float = 1) -> Level:
        """The level after STRESS, for the methods that use it."""
        return self.stretching.level(pixels, downsampling) if self.stretching else pixels

    def normalised(self, pixels: Level, downsampling: float = 1) -> LazyLevel:
        """The normalised level."""
        stretched = self.stretched(pixels, downsampling)

        def read(window: Window) -> Array:
            original = pixels[window.slices]
            part = self.protection.occupied_part(window, downsampling) if self.stretching else window
            if part is None:
                return self._whitened(original)
            out = self._recoloured(stretched, part)
            if self.stretching and (glass := self.protection.glass(window, downsampling)) is not None:
                tissue, out, inside = out, self._whitened(original), part.inside(window).slices
                cv2.copyTo(tissue, (~glass[inside]).view(np.uint8), out[inside])
            self.protection.restore(out, original, window, downsampling)
            if original.min() <= BLACK:
                _restore_padding(out, pixels, window, downsampling)
            return out

        return LazyLevel(pixels.shape, read)

    def labels(self, pixels: Level, downsampling: float = 1) -> LazyLevel:
        """RSSFCA's clusters, darkest first from 1, with the background as 0."""
        stretched, clusters = self.stretched(pixels, downsampling), self.clusters
        if clusters is None:
            raise ValueError("This method makes no clusters.")

        def read(window: Window) -> Array:
            return (self._segmented(stretched, window, clusters)[1] + 1) % len(clusters.centres)

        return LazyLevel(pixels.shape[:2], read)

    def _whitened(self, glass: Array) -> Array:
        """STRESS turns bare glass white, and a slide is mostly glass. This does the same at far less cost."""
        return rebalance(self.protection.white * _WHITENED_FROM, 255.0)(glass)

    def _recoloured(self, stretched: Level, window: Window) -> Array:
        if self.mapping is None:
            return stretched[window.slices]
        if self.clusters is None:
            return self.mapping(stretched[window.slices])
        block, labels = self._segmented(stretched, window, self.clusters)
        is_background = labels == len(self.clusters.centres) - 1
        return cv2.copyTo(block, is_background.view(np.uint8), self.mapping(block))

    def _segmented(self, stretched: Level, window: Window, clusters: ColourClusters) -> tuple[Array, Array]:
        """A window's pixels, and the cluster of each."""
        outer = window.grown(segmentation.MARGIN).clipped(stretched.shape)
        block, inner = stretched[outer.slices], window.inside(outer).slices
        return block[inner], segmentation.segment(block, clusters, self.speck_limit).labels[inner]


def _restore_padding(out: Array, pixels: Level, window: Window, downsampling: float) -> None:
    """Black padding stays black, and is not taken for a stain."""
    run = max(round(PADDING_RUN / downsampling), 3)
    outer = window.grown(run).clipped(pixels.shape)
    padding = padding_mask(np.ascontiguousarray(pixels[outer.slices]), run, rim=0)
    if padding is not None:
        out[padding[window.inside(outer).slices]] = 0
