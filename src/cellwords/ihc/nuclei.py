"""Finding and measuring the nuclei of one tile."""

from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.analysis.found import TileFinds
from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.ihc import outlines
from cellwords.ihc.model import NucleusModel
from cellwords.networks.peaks import find_peaks
from cellwords.networks.runtime import run
from cellwords.slide.tissue import TISSUE
from cellwords.slide.window import Window
from cellwords.stain.artefacts import is_ink
from cellwords.stain.density import DAB, HAEMATOXYLIN, density_table, look_up
from cellwords.stain.matching import rebalance
from cellwords.stain.separation import amounts_of

SPACING = 0.5  # µm per pixel of the network's input
MARGIN, _STRIDE = 96, 16  # margins and tiles are multiples of the network's stride
FEATURES = 48
_FAINTEST = 0.025  # a nucleus has at least this density in some channel
_DARKEST = 2.0
_DENSEST_HAZE = 0.7  # anything denser around a nucleus is its neighbours
_GREY = 0.8  # a speck on bare glass whose channels are this alike is dust


@dataclass(frozen=True)
class NucleusFinder:
    """`haematoxylin` is the slide's own vector. DAB's is the standard one, so that thresholds carry over."""

    model: NucleusModel
    survey: Survey
    haematoxylin: Array

    def __call__(self, window: Window) -> TileFinds:
        down, across = (-side % _STRIDE for side in window.shape)
        tile, inside = self.survey.read(
            window._replace(bottom=window.bottom + down, right=window.right + across), MARGIN
        )
        heat, tumour, features = self._maps(tile, inside)
        halved = Window(*((edge + 1) // 2 for edge in inside))
        peaks = find_peaks(heat[0], self.model.found_from, self.model.peak_radius, halved.slices)
        every = 2 * (peaks + _offsets(heat[0], peaks)) + 0.5
        every = np.clip(every, inside.origin, (inside.bottom - 1, inside.right - 1))
        points, own = self.survey.place(every, window, MARGIN)
        peaks, centres = peaks[own], every[own]

        table = np.minimum(density_table(self.survey.white), _DARKEST)
        levels = np.rint(np.clip(table, 0, 1) * 255).astype(np.uint8)
        darkness = cv2.GaussianBlur(cv2.cvtColor(look_up(tile, levels), cv2.COLOR_RGB2GRAY), (5, 5), 0.9)
        lengths = outlines.trace(darkness, centres, every)
        density, around = outlines.measure(tile, table, centres, lengths, outlines.DIRECTIONS)
        haematoxylin, dab = stain_amounts(density, self.haematoxylin).T
        dab_around = stain_amounts(around.reshape(-1, 3), self.haematoxylin)[:, 1].reshape(-1, outlines.RAYS)
        haze = np.minimum(np.sort(dab_around)[:, outlines.RAYS // 4], _DENSEST_HAZE)
        confidence = heat[0][tuple(peaks.T)]
        columns: dict[str, Array] = {
            "confidence": confidence,
            "tumour": confidence * _sample(tumour, centres)[:, 0],
            "haematoxylin": haematoxylin,
            "dab": dab,
            "haze": haze,
            "area": outlines.areas(lengths * SPACING),
        }
        rows: dict[str, Array] = {
            "outline": np.rint(lengths * SPACING / outlines.UNIT_UM).astype(np.uint8),
            "features": _sample(features, centres).astype(np.float16),
        }
        on_glass = (self.survey.whole_tissue.at(points[own]) != TISSUE) | (not self.survey.has_colour)
        is_dust = on_glass & (density.min(axis=1) > _GREY * density.max(axis=1))
        real = (density.max(axis=1) > _FAINTEST) & ~is_ink(density, "hdab") & ~is_dust
        return TileFinds(
            points[own][real],
            {name: values[real].astype(np.float16) for name, values in columns.items()},
            {name: values[real] for name, values in rows.items()},
        )

    def _maps(self, tile: Array, inside: Window) -> list[Array]:
        image = rebalance(self.survey.white, 255.0)(tile)
        if self.model.outside is not None:
            borders = inside.top, len(image) - inside.bottom, inside.left, image.shape[1] - inside.right
            image = cv2.copyMakeBorder(image[inside.slices], *borders, cv2.BORDER_CONSTANT, value=self.model.outside)
        return [maps[0] for maps in run(self.model.network, image[None])]


def stain_amounts(density: Array, haematoxylin: Array) -> Array:
    """Haematoxylin and DAB, shape (n, 2). Dense DAB is nearly grey, so a greyish counterstain may not claim it."""
    own, standard = (amounts_of(density, np.stack([vector, DAB])) for vector in (haematoxylin, HAEMATOXYLIN))
    red, _, blue = density.T
    dense_dab = np.interp(blue, (0.5, 0.8), (0, 1)) * np.interp(blue - red, (-0.15, 0), (0, 1))
    return own + (dense_dab * (standard[:, 1] > own[:, 1]))[:, None] * (standard - own)


def nothing() -> TileFinds:
    names = "confidence", "tumour", "haematoxylin", "dab", "haze", "area"
    rows: dict[str, Array] = {
        "outline": np.empty((0, outlines.RAYS), np.uint8),
        "features": np.empty((0, FEATURES), np.float16),
    }
    return TileFinds(np.empty((0, 2)), dict.fromkeys(names, np.empty(0, np.float16)), rows)


def _offsets(heat: Array, peaks: Array) -> Array:
    """Where between pixels each peak lies, by a parabola along each axis."""
    offsets = []
    for step in np.eye(2, dtype=int):
        before, at, after = (heat[tuple((peaks + k * step).T)] for k in (-1, 0, 1))
        offsets.append((after - before) / np.maximum(2 * (2 * at - before - after), 1e-6))
    return np.clip(np.column_stack(offsets), -0.5, 0.5).astype(float).round(2)


def _sample(maps: Array, centres: Array) -> Array:
    """Maps at a quarter of the tile's size, interpolated at the centres: shape (n, channels)."""
    at = (centres - 1.5) / 4
    (top, left), (down, across) = at.astype(int).T, (at % 1).T
    upper = maps[:, top, left] * (1 - across) + maps[:, top, left + 1] * across
    lower = maps[:, top + 1, left] * (1 - across) + maps[:, top + 1, left + 1] * across
    return (upper * (1 - down) + lower * down).T
