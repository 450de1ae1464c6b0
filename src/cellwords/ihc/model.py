"""A nucleus model: the network, how it is fed, its cut-offs, and optionally words for the user's own types."""

import hashlib
from dataclasses import MISSING, dataclass, fields
from typing import Self

import numpy as np

from cellwords.analysis.model import StoredModel
from cellwords.arrays import Array
from cellwords.dictionary.words import Words
from cellwords.formats.contents import Contents
from cellwords.formats.spool import Spool
from cellwords.ihc.classes import TUMOUR
from cellwords.stain.density import unit

STRIDE = 16  # the network's coarsest pixel; tiles and margins are multiples of it
_LEAST_MARGIN, _WIDEST_MARGIN = 32, 512
_BLOCK = 1 << 15
_SIZES = np.arange(3, 8, 0.5, dtype=np.float32)  # log2 of µm²
_DEPTHS = np.arange(0, 1, 0.15, dtype=np.float32)  # densities of haematoxylin


@dataclass(frozen=True, repr=False, eq=False)
class NucleusModel(StoredModel):
    """What finds nuclei in IHC and tells their types. Get one from `load_model` or `Review.learn`.

    Attributes
    ----------
    name : str
        What results call it.
    network : bytes
        In ONNX. It gives a heat map of nuclei, the probabilities of their types with tumour first, and features.
    found_from : float
        The heat from which a peak is a nucleus.
    tumour_from : float
        The heat times the probability of tumour, from which a nucleus is counted.
    kinds : tuple of str
        The names of the types.
    words : Words or None
        Learnt from the user's marks. They then decide the types, in place of the network.
    peak_radius : int
        A peak tops the heat within this many of the map's pixels.
    outside : tuple of int or None
        The colour that the network sees past an image's edge. With None it sees a mirror image.
    margin, border : int
        The pixels that the network sees round a tile, and how many of them may lie past the image's edge.
    fit_by_piece : bool
        Whether the colours of glass and counterstain are fitted to each piece of tissue, or once for the slide.
    """

    FORMAT, SHIPPED = "nucleus model", "nuclei.cellwords"

    name: str
    network: bytes
    found_from: float
    tumour_from: float
    kinds: tuple[str, ...]
    words: Words | None = None
    peak_radius: int = 3
    outside: tuple[int, ...] | None = None
    margin: int = 96
    border: int = 96
    fit_by_piece: bool = False

    def __post_init__(self) -> None:
        if self.margin % STRIDE or self.border % STRIDE:
            raise ValueError(f"its margin and border are not multiples of {STRIDE}")
        if not (_LEAST_MARGIN <= self.border <= self.margin <= _WIDEST_MARGIN and 1 <= self.peak_radius <= STRIDE):
            raise ValueError("its margin, border or peak radius is out of range")
        if TUMOUR not in self.kinds or (self.outside is not None and len(bytes(self.outside)) != 3):
            raise ValueError("it has no type for tumour, or no colour for the outside")
        if self.words is not None:
            self.words.check(self.words.atoms.shape[1], len(self.kinds))

    def __repr__(self) -> str:
        return f"NucleusModel({self.name!r}, kinds={self.kinds})"

    def _encoder(self) -> str:
        return hashlib.sha256(self.network).hexdigest()[:16]

    def sort(self, columns: dict[str, Array], features: Array | Spool) -> dict[str, Array]:
        """Two more columns: each nucleus's index in `kinds`, and the margin by which it is tumour or is not."""
        if self.words is None:
            lead = columns["tumour"] - np.float16(self.tumour_from)
            types = np.where(lead >= 0, 0, columns["other_type"])
        else:
            types, lead = self._sort_by_words(self.words, columns, features)
        return {"kind": types.astype(np.int8), "type_margin": np.abs(lead).astype(np.float16)}

    def _sort_by_words(self, words: Words, columns: dict[str, Array], features: Array | Spool) -> tuple[Array, Array]:
        count, tumour = len(columns["area"]), self.kinds.index(TUMOUR)
        types, lead = np.empty(count, np.int8), np.empty(count, np.float16)
        for start in range(0, count, _BLOCK):
            rows = slice(start, start + _BLOCK)
            residuals = words.residuals(type_features(columns, features, rows))
            types[rows] = residuals.argmin(axis=1)
            lead[rows] = np.delete(residuals, tumour, axis=1).min(axis=1) - residuals[:, tumour]
        return types, lead

    def contents(self) -> Contents:
        # A setting at its default is not written, so a model's hash outlasts the adding of settings.
        record = {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.name not in ("network", "words")
            and (field.default is MISSING or getattr(self, field.name) != field.default)
        }
        arrays = {"network": np.frombuffer(self.network, np.uint8)}
        if self.words is not None:
            record["gamma"] = self.words.gamma
            arrays |= {"atoms": self.words.atoms, "owner": self.words.owner}
        return Contents(self.FORMAT, record, arrays)

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        record, arrays = dict(contents.record), contents.arrays
        record |= {name: tuple(value) for name, value in record.items() if isinstance(value, list)}
        record |= {name: float(record[name]) for name in ("found_from", "tumour_from")}
        words = Words(arrays["atoms"], arrays["owner"], record.pop("gamma")) if "atoms" in arrays else None
        return cls(network=arrays["network"].tobytes(), words=words, **record)


def type_features(columns: dict[str, Array], features: Array | Spool, rows: Array | slice) -> Array:
    """The network's features, with size and counterstain as bumps so that unit length does not hide them."""
    from_size = np.log2(columns["area"][rows].astype(np.float32))[:, None] - _SIZES
    from_depth = columns["haematoxylin"][rows].astype(np.float32)[:, None] - _DEPTHS
    appearance = unit(features[rows].astype(np.float32))
    size = 0.6 * unit(np.exp(-2 * from_size**2))
    depth = 0.3 * unit(np.exp(-20 * from_depth**2))
    return unit(np.hstack([appearance, size, depth]))
