"""Finding and measuring the nuclei of one tile."""

from dataclasses import dataclass

import numpy as np

from cellwords.analysis.found import TileFinds
from cellwords.analysis.survey import Survey
from cellwords.arrays import Array, channel_max
from cellwords.ihc import outlines, staining
from cellwords.ihc.maps import FEATURES, Maps
from cellwords.ihc.model import STRIDE, NucleusModel
from cellwords.slide.tissue import TISSUE
from cellwords.slide.window import Window
from cellwords.stain.artefacts import is_ink
from cellwords.stain.matching import rebalance

SPACING = 0.5  # µm per pixel of the network's input
_STAINS = "haematoxylin", "dab", "haze", "stray", "centre"
_FAINTEST = 0.025  # a nucleus has at least this density in some channel
_LEAST_CONTRAST = 0.015  # and differs by this from most of what lies round it
_GREY = 0.8  # a speck on bare glass whose channels are this alike is dust
_SPECK_UM2 = 16.0  # and so is one that is smaller than a lymphocyte


@dataclass(frozen=True)
class NucleusFinder:
    """`haematoxylin` has the vector of each piece of tissue. DAB's is the standard one, so that cut-offs carry over."""

    model: NucleusModel
    survey: Survey
    haematoxylin: Array

    def __call__(self, window: Window) -> TileFinds:
        down, across = (-side % STRIDE for side in window.shape)
        rounded_up = window._replace(bottom=window.bottom + down, right=window.right + across)
        tile, inside = self._read(rounded_up)
        maps = Maps.of(self.model, tile, inside)

        # Nuclei in the margin are another tile's to report, but they bound the outlines of this one's.
        with_margin, heat = maps.nuclei(self.model)
        points, is_own = self.survey.place(with_margin, window, self.model.margin)
        points, centres, heat = points[is_own], with_margin[is_own], heat[is_own]
        limits = outlines.limits_of(centres, with_margin)
        lengths = outlines.trace(staining.darkness_of(tile), centres, limits)
        densities = outlines.measure(tile, staining.DENSITIES, centres, lengths, limits)

        columns = {
            **_type_columns(heat, maps.types_at(centres)),
            **self._stain_columns(densities, points),
            "area": outlines.areas(lengths * SPACING).astype(np.float16),
        }
        vectors: dict[str, Array] = {
            "outline": np.rint(lengths * SPACING / outlines.UNIT_UM).astype(np.uint8),
            "features": maps.features_at(centres).astype(np.float16),
        }
        kept = self._is_stained_tissue(densities, columns["area"], points)
        return TileFinds(points[kept], rows_of(columns, kept), rows_of(vectors, kept))

    def _read(self, window: Window) -> tuple[Array, Window]:
        """A tile with its margin and with white glass, and the part of it that is on the slide."""
        if self.model.fit_by_piece:
            return self.survey.read_whitened(window, self.model.margin)
        tile, inside = self.survey.read(window, self.model.margin)
        return rebalance(self.survey.white, 255.0)(tile), inside

    def _stain_columns(self, densities: outlines.Densities, points: Array) -> dict[str, Array]:
        columns = {name: np.empty(len(points), np.float16) for name in _STAINS}
        pieces = self.survey.piece_at(points)
        for piece in np.unique(pieces):
            on_piece = pieces == piece
            own = outlines.Densities(*(part[on_piece] for part in densities))
            for name, values in staining.stain_columns(own, self.haematoxylin[piece]).items():
                columns[name][on_piece] = values
        return columns

    def _is_stained_tissue(self, densities: outlines.Densities, areas: Array, points: Array) -> Array:
        """False for what the network took for a nucleus, but is blank, even haze, ink or dust."""
        density = densities.inside
        contrast = np.median(channel_max(abs(densities.around - density[:, None])), axis=1)
        is_on_glass = (self.survey.whole_tissue.at(points) != TISSUE) | (not self.survey.has_colour)
        is_grey = density.min(axis=1) > _GREY * density.max(axis=1)
        is_dust = is_on_glass & (is_grey | (areas < _SPECK_UM2))
        is_visible = (density.max(axis=1) > _FAINTEST) & (contrast > _LEAST_CONTRAST)
        return is_visible & ~is_ink(density, "hdab") & ~is_dust


def _type_columns(heat: Array, types: Array) -> dict[str, Array]:
    """`other_type` is the likeliest type but tumour. A network that tells only tumour has one other."""
    others = types[:, 1:] if types.shape[1] > 1 else 1 - types
    return {
        "confidence": heat.astype(np.float16),
        "tumour": (heat * types[:, 0]).astype(np.float16),
        "other_type": (1 + others.argmax(axis=1)).astype(np.int8),
    }


def no_nuclei() -> TileFinds:
    """The names and types of what `NucleusFinder` gives, with no rows."""
    columns = _type_columns(np.empty(0), np.empty((0, 1)))
    columns |= dict.fromkeys([*_STAINS, "area"], np.empty(0, np.float16))
    outline, features = np.empty((0, outlines.RAYS), np.uint8), np.empty((0, FEATURES), np.float16)
    return TileFinds(np.empty((0, 2)), columns, {"outline": outline, "features": features})


def rows_of(columns: dict[str, Array], rows: Array) -> dict[str, Array]:
    return {name: values[rows] for name, values in columns.items()}
