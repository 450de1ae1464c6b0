"""Running the nucleus network on a tile, and reading its maps."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import map_coordinates

from cellwords.arrays import Array
from cellwords.ihc.model import STRIDE, NucleusModel
from cellwords.networks.peaks import find_peaks
from cellwords.networks.runtime import run
from cellwords.slide.window import Window

FEATURES = 48
_HEAT_STEP, _TYPE_STEP = 2, 4  # pixels of the tile to one of each map


@dataclass(frozen=True)
class Maps:
    """What the network drew. `seen` is the part of the tile that the maps cover, and `inside` the part on the slide."""

    heat: Array
    types: Array
    features: Array
    seen: Window
    inside: Window

    @classmethod
    def of(cls, model: NucleusModel, tile: Array, inside: Window) -> Maps:
        """Run a model on a tile whose glass is white."""
        top, left, bottom, right = inside.grown(model.border)
        seen = Window(top, left, bottom + -bottom % STRIDE, right + -right % STRIDE).clipped(tile.shape)
        if model.outside is None:
            image = np.ascontiguousarray(tile[seen.slices])
        else:
            widths = (
                inside.top - seen.top,
                seen.bottom - inside.bottom,
                inside.left - seen.left,
                seen.right - inside.right,
            )
            image = cv2.copyMakeBorder(tile[inside.slices], *widths, cv2.BORDER_CONSTANT, value=model.outside)
        heat, types, features = (batch[0] for batch in run(model.network, image[None]))
        return cls(heat[0], types, features, seen, inside)

    def nuclei(self, model: NucleusModel) -> tuple[Array, Array]:
        """The (row, column) in the tile of each peak of the heat, and its height."""
        on_slide = self.inside.inside(self.seen)
        on_map = Window(*((edge + 1) // _HEAT_STEP for edge in on_slide))
        peaks = find_peaks(self.heat, model.found_from, model.peak_radius, on_map.slices)
        centres = (peaks + self._between_pixels(peaks) + 0.5) * _HEAT_STEP - 0.5 + self.seen.origin
        last = self.inside.bottom - 1, self.inside.right - 1
        return np.clip(centres, self.inside.origin, last), self.heat[tuple(peaks.T)]

    def _between_pixels(self, peaks: Array) -> Array:
        """How far from its pixel's centre each peak lies, by a parabola along each axis."""
        offsets = []
        for step in np.eye(2, dtype=int):
            before, at, after = (self.heat[tuple(pixels.T)] for pixels in (peaks - step, peaks, peaks + step))
            curvature = np.maximum(2 * at - before - after, 5e-7)
            offsets.append((after - before) / (2 * curvature))
        return np.clip(np.column_stack(offsets), -0.5, 0.5).astype(float).round(2)

    def types_at(self, centres: Array) -> Array:
        """The probability of each type, shape (n, types)."""
        return self._interpolated(self.types, centres)

    def features_at(self, centres: Array) -> Array:
        return self._interpolated(self.features, centres)

    def _interpolated(self, maps: Array, centres: Array) -> Array:
        positions = ((centres - self.seen.origin + 0.5) / _TYPE_STEP - 0.5).astype(np.float32)
        return np.column_stack([map_coordinates(plane, positions.T, order=1) for plane in maps])
