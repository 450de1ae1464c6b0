"""A mitosis model: a describer, a Cell Words dictionary on its features, and a calibration."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cellwords.analysis.model import StoredModel
from cellwords.arrays import Array
from cellwords.dictionary.words import Words
from cellwords.formats.container import Contents
from cellwords.mitosis.calibration import probability
from cellwords.mitosis.classes import is_counted
from cellwords.mitosis.describer import Describer
from cellwords.mitosis.network_features import NETWORKS, FirstNetworkFeatures, NetworkFeatures
from cellwords.mitosis.paper_features import PaperFeatures


@dataclass(frozen=True, repr=False, eq=False)
class MitosisModel(StoredModel):
    """Train one with `train_model`, store it with `save`, and open it with `load_model`.

    Attributes
    ----------
    classes
        "not mitosis" first.
    calibration
        Slope and intercept from the residuals' margin to the logit of a probability.
    threshold
        The default probability from which a candidate is a mitosis.
    memory
        Features and class indices of training examples, which later training rehearses.
    history
        The training's settings, curves and cross-validated accuracy.
    """

    KIND, SHIPPED = "mitosis model", "mitosis.cellwords"

    name: str
    describer: Describer
    words: Words
    classes: tuple[str, ...]
    calibration: tuple[float, float]
    threshold: float
    memory: tuple[Array, Array]
    history: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"MitosisModel({self.name!r}, classes={self.classes}, threshold={self.threshold:.2f})"

    @property
    def accuracy(self) -> str:
        """The cross-validated accuracy on the training labels, in words."""
        before, after = self.history.get("f1_before"), self.history.get("f1_after")
        rare = "".join(f" Too few labels to tell {name!r} apart." for name in self.history.get("too_rare", ()))
        if after is None:
            return f"Accuracy is not measured: that needs 3 labels each for mitoses and for other cells.{rare}"
        earlier = "" if before is None else f"{before:.2f} before, "
        return f"Cross-validated F1 on the labels: {earlier}{after:.2f} after training.{rare}"

    def _encoder(self) -> str:
        return self.describer.identity()

    def margins(self, features: Any, rows: Array | None = None) -> tuple[Array, Array, Array]:
        """The log ratio of other words' residual to mitosis words'; and the best class on each of the two sides."""
        rows = np.arange(len(features)) if rows is None else rows
        counted = np.array([is_counted(name) for name in self.classes])
        residuals = np.empty((len(rows), len(counted)))
        for start in range(0, len(rows), 1024):
            residuals[start : start + 1024] = self.words.residuals(
                features[rows[start : start + 1024]].astype(np.float32)
            )
        mitotic, other = np.where(counted, residuals, np.inf), np.where(counted, np.inf, residuals)
        margins = np.log((other.min(axis=1) + 1e-3) / (mitotic.min(axis=1) + 1e-3))
        return margins, mitotic.argmin(axis=1), other.argmin(axis=1)

    def score(self, features: Any) -> dict[str, Array]:
        """Each candidate's probability of being a mitosis, and its class if it is one and if it is not."""
        margins, above, below = self.margins(features)
        scores = probability(margins, self.calibration).round(4)
        return {
            "score": scores.astype(np.float32),
            "class_above": above.astype(np.int16),
            "class_below": below.astype(np.int16),
        }

    def contents(self) -> Contents:
        describer = self.describer.contents()
        record = {name: getattr(self, name) for name in ("name", "classes", "calibration", "threshold", "history")}
        record |= {"describer": describer.kind, "describer_settings": describer.record, "gamma": self.words.gamma}
        arrays = {
            "atoms": self.words.atoms,
            "owner": self.words.owner,
            "memory": self.memory[0],
            "memory_classes": self.memory[1],
        }
        return Contents(self.KIND, record, {**arrays, **describer.arrays})

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        _, record, arrays = contents
        describer: Describer
        if record["describer"] == PaperFeatures.NAME:
            describer = PaperFeatures(**record["describer_settings"])
        else:
            kind = {known.NAME: known for known in (NetworkFeatures, FirstNetworkFeatures)}[record["describer"]]
            networks = {name: arrays[name].tobytes() for name in NETWORKS if name in arrays}
            describer = kind(**networks, **record["describer_settings"])
        words = Words(arrays["atoms"], arrays["owner"], record["gamma"])
        words.check(describer.width, len(record["classes"]))
        slope, intercept = map(float, record["calibration"])
        memory = arrays["memory"], arrays["memory_classes"]
        return cls(
            record["name"],
            describer,
            words,
            tuple(record["classes"]),
            (slope, intercept),
            record["threshold"],
            memory,
            record["history"],
        )
