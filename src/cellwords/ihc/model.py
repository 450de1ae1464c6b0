"""A nucleus model: the network, its cut-offs, and optionally words that sort nuclei into the user's types."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cellwords.analysis.model import StoredModel
from cellwords.arrays import Array
from cellwords.dictionary.words import Words
from cellwords.formats.container import Contents
from cellwords.stain.density import unit

TUMOUR, NON_TUMOUR = "tumour", "non-tumour"
_BLOCK = 1 << 15


@dataclass(frozen=True, repr=False, eq=False)
class NucleusModel(StoredModel):
    """A peak over `found_from` is a nucleus. Without `words`, it is tumour from `tumour_from`.

    Past an image's edge the network sees the colour `outside`; in format 1, which has none, a mirror image.
    """

    KIND, SHIPPED = "nucleus model", "nuclei.cellwords"

    name: str
    network: bytes
    found_from: float
    tumour_from: float
    kinds: tuple[str, ...] = (TUMOUR, NON_TUMOUR)
    words: Words | None = None
    peak_radius: int = 3
    outside: tuple[int, ...] | None = None

    def __repr__(self) -> str:
        return f"NucleusModel({self.name!r}, kinds={self.kinds})"

    def _encoder(self) -> str:
        return hashlib.sha256(self.network).hexdigest()[:16]

    def sort(self, columns: dict[str, Array], features: Any) -> Array:
        """The index in `kinds` of each nucleus."""
        kinds = (columns["tumour"] < self.tumour_from).astype(np.int8)
        if self.words is not None:
            for start in range(0, len(kinds), _BLOCK):
                rows = slice(start, start + _BLOCK)
                kinds[rows] = self.words.residuals(type_features(columns, features, rows)).argmin(axis=1)
        return kinds

    def contents(self) -> Contents:
        record = {name: getattr(self, name) for name in ("name", "found_from", "tumour_from", "kinds")}
        arrays = {"network": np.frombuffer(self.network, np.uint8)}
        if self.outside is not None:
            record |= {"peak_radius": self.peak_radius, "outside": self.outside}
        if self.words is not None:
            record["gamma"] = self.words.gamma
            arrays |= {"atoms": self.words.atoms, "owner": self.words.owner}
        return Contents(self.KIND, record, arrays)

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        _, record, arrays = contents
        words = Words(arrays["atoms"], arrays["owner"], record["gamma"]) if "atoms" in arrays else None
        if words is not None:
            words.check(arrays["atoms"].shape[1], len(record["kinds"]))
        cut_offs = float(record["found_from"]), float(record["tumour_from"])
        model = cls(record["name"], arrays["network"].tobytes(), *cut_offs, tuple(record["kinds"]), words)
        if "outside" not in record:
            return model
        red, green, blue = bytes(record["outside"])
        return replace(model, peak_radius=max(int(record["peak_radius"]), 1), outside=(red, green, blue))


def type_features(columns: dict[str, Array], features: Any, rows: Any) -> Array:
    """The network's features, with size and counterstain as bumps so that unit length does not hide them."""
    size = np.log2(columns["area"][rows].astype(np.float32))[:, None] - np.arange(3, 8, 0.5, dtype=np.float32)
    depth = columns["haematoxylin"][rows].astype(np.float32)[:, None] - np.arange(0, 1, 0.15, dtype=np.float32)
    parts = (
        unit(features[rows].astype(np.float32)),
        0.6 * unit(np.exp(-2 * size**2)),
        0.3 * unit(np.exp(-20 * depth**2)),
    )
    return unit(np.hstack(parts))
