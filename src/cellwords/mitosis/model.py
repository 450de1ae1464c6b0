"""A mitosis model: a feature extractor, a Cell Words dictionary on its features, and a calibration."""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from cellwords.analysis.classes import CellClass, Classes
from cellwords.analysis.model import StoredModel
from cellwords.analysis.source import ModelIdentity
from cellwords.arrays import Array
from cellwords.dictionary.words import Words
from cellwords.formats.contents import Contents
from cellwords.formats.spool import Spool
from cellwords.mitosis.blob_features import BlobFeatures
from cellwords.mitosis.calibration import Calibration, Opinion
from cellwords.mitosis.classes import CLASSES
from cellwords.mitosis.context import Context
from cellwords.mitosis.extractor import FeatureExtractor
from cellwords.mitosis.network_features import NetworkFeatures
from cellwords.mitosis.paper_features import PaperFeatures

Features = Array | Spool

_EXTRACTORS = {extractor.NAME: extractor for extractor in (NetworkFeatures, BlobFeatures, PaperFeatures)}
_BLOCK_ROWS = 1024
_SMALLEST_RESIDUAL = 1e-3


class Memory(NamedTuple):
    """Training examples that later training rehearses: their features, and their places in the model's classes."""

    features: Array
    classes: Array


@dataclass(frozen=True, repr=False, eq=False)
class MitosisModel(StoredModel):
    """What finds mitoses. Train one with `train_model`, store it with `save`, and open it with `load_model`.

    Attributes
    ----------
    name : str
    extractor : FeatureExtractor
        Proposes candidates, and gives each a vector of features.
    words : Words
        The dictionary.
    classes : tuple of str
        The classes that the words tell apart, "not mitosis" first.
    calibration : Calibration
        Turns the words' margin and the networks' verdict into a probability.
    threshold : float
        The default probability from which a candidate is a mitosis.
    memory : Memory
        Features of training examples, which later training rehearses.
    history : dict
        The training's settings, curves and cross-validated accuracy.
    own_classes : tuple of CellClass
        Those of `classes` that a user declared.
    """

    FORMAT, SHIPPED = "mitosis model", "mitosis.cellwords"

    name: str
    extractor: FeatureExtractor
    words: Words
    classes: tuple[str, ...]
    calibration: Calibration
    threshold: float
    memory: Memory
    history: dict[str, Any] = field(default_factory=dict)
    own_classes: tuple[CellClass, ...] = ()
    # Results know their model by its hash, so an upgraded file keeps the one that it had. A changed copy does not.
    kept_hash: str = field(default="", init=False)

    def __repr__(self) -> str:
        return f"MitosisModel({self.name!r}, classes={self.classes}, threshold={self.threshold:.2f})"

    @property
    def accuracy(self) -> str:
        """What training gained, and what that figure rests on, in sentences."""
        before, after = self.history.get("f1_before"), self.history.get("f1_after")
        sentences = [self.history["unchanged"]] if "unchanged" in self.history else []
        if after is not None:
            earlier = "" if before is None else f"{before:.2f} before, "
            sentences.append(f"Cross-validated F1 on the labels: {earlier}{after:.2f} after training.")
        elif not sentences:
            sentences.append("Accuracy is not measured: that needs 3 labels each for mitoses and for other cells.")
        sentences += [f"Too few labels to tell {name!r} apart." for name in self.history.get("too_rare", ())]
        return " ".join(sentences)

    @cached_property
    def identity(self) -> ModelIdentity:
        return ModelIdentity(self.name, self.kept_hash or self.contents().digest(), self._encoder(), self._method())

    @cached_property
    def known_classes(self) -> Classes:
        return CLASSES.including(self.own_classes)

    def _method(self) -> str:
        return self.extractor.NAME

    def _encoder(self) -> str:
        return self.extractor.identity()

    def opinion(self, features: Features, rows: Array | None = None) -> Opinion:
        """What the networks and the words make of stored features, or of some of their rows."""
        rows = np.arange(len(features)) if rows is None else rows
        counts = np.array([self.known_classes.named(name).counts for name in self.classes])
        verdicts, residuals = np.empty(len(rows)), np.empty((len(rows), len(counts)))
        for start in range(0, len(rows), _BLOCK_ROWS):
            part = slice(start, start + _BLOCK_ROWS)
            block = features[rows[part]].astype(np.float32)
            verdicts[part] = self.extractor.verdicts(block)
            residuals[part] = self.words.residuals(self.extractor.samples(block))
        mitotic, other = np.where(counts, residuals, np.inf), np.where(counts, np.inf, residuals)
        margins = np.log((other.min(axis=1) + _SMALLEST_RESIDUAL) / (mitotic.min(axis=1) + _SMALLEST_RESIDUAL))
        return Opinion(verdicts, margins, mitotic.argmin(axis=1), other.argmin(axis=1))

    def logits(self, features: Features) -> Array:
        return self.calibration.logits(self.opinion(features))

    def score(self, features: Features) -> dict[str, Array]:
        """Each candidate's probability of being a mitosis, its class if it is one and if it is not, and its atypia."""
        opinion = self.opinion(features)
        probabilities = {"score": expit(self.calibration.logits(opinion))}
        probabilities |= self.extractor.attributes(features)
        return {
            **{name: values.round(4).astype(np.float32) for name, values in probabilities.items()},
            "class_above": opinion.class_above.astype(np.int16),
            "class_below": opinion.class_below.astype(np.int16),
        }

    def with_screen_from(self, logit: float) -> Self:
        return replace(self, extractor=replace(self.extractor, screen_from=logit))  # type: ignore[type-var]

    def contents(self) -> Contents:
        extractor = self.extractor.contents()
        record = {
            "name": self.name,
            "classes": self.classes,
            "own_classes": [asdict(own) for own in self.own_classes],
            "calibration": self.calibration._asdict(),
            "threshold": self.threshold,
            "history": self.history,
            "extractor": extractor.format_name,
            "extractor_settings": extractor.record,
            "context": self.extractor.context and self.extractor.context._asdict(),
            "gamma": self.words.gamma,
            "kept_hash": self.kept_hash,
        }
        arrays = {
            "atoms": self.words.atoms,
            "owner": self.words.owner,
            "memory": self.memory.features,
            "memory_classes": self.memory.classes,
            **{f"network.{name}": network for name, network in extractor.arrays.items()},
        }
        return Contents(self.FORMAT, record, arrays)

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        _, record, arrays = contents
        parts = {name.removeprefix("network."): data.tobytes() for name, data in arrays.items() if "network." in name}
        fields = record["extractor_settings"] | parts
        if record["context"]:
            fields["context"] = Context(**record["context"])
        extractor = _EXTRACTORS[record["extractor"]](**fields)
        words = Words(arrays["atoms"], arrays["owner"], record["gamma"])
        words.check(extractor.samples(extractor.no_stored_features()).shape[1], len(record["classes"]))
        model = cls(
            name=record["name"],
            extractor=extractor,
            words=words,
            classes=tuple(record["classes"]),
            calibration=Calibration(**{name: float(value) for name, value in record["calibration"].items()}),
            threshold=record["threshold"],
            memory=Memory(arrays["memory"], arrays["memory_classes"]),
            history=record["history"],
            own_classes=tuple(CellClass(own["name"], own["counts"], own["colour"]) for own in record["own_classes"]),
        )
        object.__setattr__(model, "kept_hash", record["kept_hash"])
        return model
