"""From labelled feature vectors to words, starting from another model's or from nothing."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellwords.arrays import Array
from cellwords.dictionary.classifier import CellWordsClassifier
from cellwords.mitosis.calibration import Calibration
from cellwords.mitosis.classes import CLASSES, NOT_MITOSIS
from cellwords.mitosis.examples import Examples
from cellwords.mitosis.extractor import FeatureExtractor
from cellwords.mitosis.model import Memory, MitosisModel
from cellwords.mitosis.settings import TrainingSettings
from cellwords.progress import Progress, silent

MOST_NEGATIVES = 1500  # in one fit: half are drawn at random, and half are mined from the rest
_MINED_FROM = 12_000
_PAPER_ATOMS = 40
_MOST_NEW_CLASS_ATOMS, _EXAMPLES_PER_ATOM = 8, 3
_USER_SHARE, _MOST_REPEATS = 1.0, 6  # the user's examples are repeated towards this share of the rehearsed ones
_ROUNDS_FROM_BASE = 8
_LEAST_RESIDUAL_WINS = Calibration(slope=1.0, intercept=0.0, verdict_weight=0.0)


@dataclass(frozen=True)
class WordFitter:
    examples: Examples
    extractor: FeatureExtractor
    settings: TrainingSettings
    base: MitosisModel | None = None
    penalty: float | None = None  # for both lam and gamma, in place of a search for the sparseness

    @cached_property
    def classes(self) -> tuple[str, ...]:
        known = self.base.classes if self.base else (NOT_MITOSIS,)
        return tuple(dict.fromkeys([*known, *np.unique(self.examples.labels).tolist()]))

    def fit(self, rows: Array, progress: Progress = silent) -> MitosisModel:
        """An uncalibrated model from some of the examples. Negatives that the words get wrong are mined."""
        is_negative = self.examples.labels[rows] == NOT_MITOSIS
        if is_negative.sum() <= MOST_NEGATIVES:
            return self._fit_all(rows, progress)
        half = MOST_NEGATIVES // 2
        negatives = np.random.default_rng(self.settings.seed).permutation(rows[is_negative])
        first_rows, rest = np.r_[rows[~is_negative], negatives[:half]], negatives[half:_MINED_FROM]
        margins = self._fit_all(first_rows, progress).opinion(self.examples.features, rest).margins
        return self._fit_all(np.r_[first_rows, rest[np.argsort(-margins)[:half]]], progress)

    def _fit_all(self, rows: Array, progress: Progress) -> MitosisModel:
        features = self.examples.features[rows]
        codes = np.array([self.classes.index(label) for label in self.examples.labels[rows]], np.int16)
        rehearsed = self.base.memory if self.base else Memory(features[:0], codes[:0])
        new_counts = np.bincount(codes, minlength=len(self.classes))
        old_counts = np.bincount(rehearsed.classes, minlength=len(self.classes))
        repeats = np.clip(_USER_SHARE * old_counts / np.maximum(new_counts, 1), 1, _MOST_REPEATS).astype(int)[codes]

        classifier, first_atoms = self._classifier(new_counts)
        classifier.fit(
            self.extractor.samples(np.concatenate([rehearsed.features, features.repeat(repeats, axis=0)], dtype="f4")),
            np.r_[rehearsed.classes, codes.repeat(repeats)],
            initial_atoms=first_atoms,
            progress=progress,
        )

        remembered = Memory(np.concatenate([rehearsed.features, features]), np.r_[rehearsed.classes, codes])
        known = (self.base.known_classes if self.base else CLASSES).including(self.examples.own_classes)
        return MitosisModel(
            name=f"{self.base.name.removesuffix(', retrained')}, retrained"
            if self.base
            else f"{self.extractor.NAME} features",
            extractor=self.extractor,
            words=classifier.words_,
            classes=self.classes,
            calibration=_LEAST_RESIDUAL_WINS,
            threshold=0.5,
            memory=rehearsed if self.extractor.FEATURES_ARE_PIXELS else remembered,
            history={
                "settings": self.settings.model_dump(),
                "lam": classifier.lam_,
                "costs": classifier.costs_.tolist(),
                "validation_scores": classifier.validation_scores_.tolist(),
            },
            own_classes=tuple(known.named(name) for name in self.classes if name not in CLASSES.names),
        )

    def _classifier(self, counts: Array) -> tuple[CellWordsClassifier, dict[Hashable, Array]]:
        """The classifier to fit, and by class the words that it starts from."""
        settings, base = self.settings, self.base
        asked = [settings.background_atoms or settings.atoms, *[settings.atoms] * (len(counts) - 1)]
        classifier = CellWordsClassifier(
            [atoms or _PAPER_ATOMS for atoms in asked], sparseness=settings.sparseness, random_state=settings.seed
        )
        if self.penalty:
            classifier.set_params(lam=self.penalty, gamma=self.penalty, validation_fraction=0)
        if base is None:
            return classifier, {}

        inherited = {code: base.words.atoms[base.words.owner == code] for code in range(len(base.classes))}
        first_atoms: dict[Hashable, Array] = {
            code: atoms for code, atoms in inherited.items() if asked[code] in (None, len(atoms))
        }
        supported = np.clip(counts // _EXAMPLES_PER_ATOM, 1, _MOST_NEW_CLASS_ATOMS).tolist()
        classifier.set_params(
            n_atoms=[atoms or most for atoms, most in zip(asked, supported, strict=True)], max_iter=_ROUNDS_FROM_BASE
        )
        if not any(asked):
            classifier.set_params(validation_fraction=0)
        if "sparseness" not in settings.non_default():
            classifier.set_params(lam=base.history["lam"], gamma=base.words.gamma)
        return classifier, first_atoms
