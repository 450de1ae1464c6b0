"""From labelled feature vectors to a calibrated model, starting from another model or from nothing."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cellwords.arrays import Array
from cellwords.dictionary.classifier import CellWordsClassifier
from cellwords.errors import CellwordsError
from cellwords.metrics.detection import Curve, rates
from cellwords.mitosis.calibration import Line, fit_logistic, probability
from cellwords.mitosis.classes import MITOSIS, NOT_MITOSIS, is_counted
from cellwords.mitosis.describer import Describer
from cellwords.mitosis.examples import Examples, admitting
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.network_features import NetworkFeatures
from cellwords.mitosis.settings import TrainingSettings
from cellwords.progress import Progress, quietly, silent, track

FEWEST_LABELS, FEWEST_IN_CLASS = 5, 3
_FOLDS = 3
_LEAST_RECALL = 0.25
_NEGATIVES = 1500  # in one fit; more are mined from the rest
_MINED_FROM = 12_000
_PAPER_ATOMS, _NEW_CLASS_ATOMS = 40, 8
_USER_SHARE, _MOST_REPEATS = 0.25, 3  # the user's examples are repeated towards this share of the rehearsed ones


@dataclass(frozen=True)
class Learner:
    examples: Examples
    describer: Describer
    settings: TrainingSettings
    base: MitosisModel | None = None
    penalties: tuple[float, float] | None = None  # lam and gamma, in place of a search for the sparseness

    @property
    def classes(self) -> tuple[str, ...]:
        known = self.base.classes if self.base else (NOT_MITOSIS,)
        return tuple(dict.fromkeys([*known, *np.unique(self.examples.labels).tolist()]))

    def learn(self, progress: Progress = silent) -> MitosisModel:
        """Fit the words, and set the calibration and the threshold from margins that were cross-validated."""
        if rare := self._rare_classes():
            labels = [
                (MITOSIS if is_counted(name) else NOT_MITOSIS) if name in rare else name
                for name in self.examples.labels
            ]
            model = replace(self, examples=replace(self.examples, labels=np.array(labels))).learn(progress)
            return replace(model, history=model.history | {"too_rare": rare})
        self._check_enough()
        examples, everything = self.examples, np.arange(len(self.examples.labels))
        truth = np.isin(examples.labels, list(filter(is_counted, self.classes)))
        measurable = min(truth.sum(), (~truth).sum()) >= FEWEST_IN_CLASS
        folds, margins = self._folds(), np.zeros(len(truth))
        for fold in track(range(_FOLDS if measurable else 0), "Cross-validating", progress):
            held = np.flatnonzero(folds == fold)
            margins[held] = self.fit_words(np.flatnonzero(folds != fold), quietly(progress)).margins(
                examples.features, held
            )[0]
        model = self.fit_words(everything, progress)
        prior = self._inherited_calibration(model)
        history: dict[str, Any] = {"labels": dict(Counter(examples.labels.tolist()))}
        if measurable:
            called = np.zeros(len(truth), bool)
            for fold in range(_FOLDS):
                line, threshold = self._calibrate(margins[folds != fold], truth[folds != fold], prior)
                called[folds == fold] = probability(margins[folds == fold], line) >= threshold
            history |= self._accuracy(called, truth)
            line, threshold = self._calibrate(margins, truth, prior)
        elif prior and self.base:
            line, threshold = prior, self.base.threshold
        describer = admitting(self.describer, examples.screen[examples.labels != NOT_MITOSIS])
        return replace(
            model, describer=describer, calibration=line, threshold=threshold, history=model.history | history
        )

    def fit_words(self, rows: Array, progress: Progress = silent) -> MitosisModel:
        """An uncalibrated model from some of the examples. Negatives that the words get wrong are mined."""
        rng = np.random.default_rng(self.settings.seed)
        background = self.examples.labels[rows] == NOT_MITOSIS
        marked, pool = rows[~background], rng.permutation(rows[background])
        if len(pool) <= _NEGATIVES:
            return self._fit(rows, progress)
        random, pool = pool[: _NEGATIVES // 2], pool[_NEGATIVES // 2 : _MINED_FROM]
        first = self._fit(np.r_[marked, random], progress)
        hardest = pool[np.argsort(-first.margins(self.examples.features, pool)[0])[: _NEGATIVES // 2]]
        return self._fit(np.r_[marked, random, hardest], progress)

    def _fit(self, rows: Array, progress: Progress) -> MitosisModel:
        classes, base = self.classes, self.base
        features = self.examples.features[rows]
        codes = np.array([classes.index(label) for label in self.examples.labels[rows]], np.int16)
        memory = base.memory if base else (features[:0], codes[:0])
        have, known = (np.bincount(part, minlength=len(classes)) for part in (codes, memory[1]))
        repeats = np.clip(_USER_SHARE * known / np.maximum(have, 1), 1, _MOST_REPEATS).astype(int)[codes]
        classifier, start = self._classifier(have)
        X, y = np.concatenate([memory[0], features.repeat(repeats, axis=0)]), np.r_[memory[1], codes.repeat(repeats)]
        classifier.fit(X, y, initial_atoms=start, progress=progress)
        if isinstance(self.describer, NetworkFeatures):  # the paper's features are pixels, and are not kept
            memory = np.concatenate([memory[0], features]), np.r_[memory[1], codes]
        history = {
            "settings": self.settings.model_dump(),
            "lam": classifier.lam_,
            "costs": classifier.costs_.tolist(),
            "validation_scores": classifier.validation_scores_.tolist(),
        }
        name = f"{base.name.removesuffix(', retrained')}, retrained" if base else f"{self.describer.NAME} features"
        return MitosisModel(name, self.describer, classifier.words_, classes, (1.0, 0.0), 0.5, memory, history)

    def _classifier(self, counts: Array) -> tuple[CellWordsClassifier, dict[int, Array]]:
        """The classifier to fit, and the words that it starts from."""
        settings, base = self.settings, self.base
        asked = [settings.background_atoms or settings.atoms, *[settings.atoms] * (len(counts) - 1)]
        classifier = CellWordsClassifier(
            [n or _PAPER_ATOMS for n in asked], sparseness=settings.sparseness, random_state=settings.seed
        )
        if self.penalties:
            classifier.set_params(lam=self.penalties[0], gamma=self.penalties[1], validation_fraction=0, max_iter=20)
        if base is None:
            return classifier, {}
        own = {c: base.words.atoms[base.words.owner == c] for c in range(len(base.classes))}
        start = {c: atoms for c, atoms in own.items() if asked[c] in (None, len(atoms))}
        sizes = [n or int(np.clip(count // 3, 1, _NEW_CLASS_ATOMS)) for n, count in zip(asked, counts, strict=True)]
        classifier.set_params(n_atoms=sizes, max_iter=8, validation_fraction=0.3 if any(asked) else 0)
        if "sparseness" not in settings.non_default():
            classifier.set_params(lam=base.history["lam"], gamma=base.words.gamma)
        return classifier, start

    def _folds(self) -> Array:
        """Whole images are left out where each fold then still trains on every class; otherwise single examples."""
        labels, image = self.examples.labels, self.examples.image
        folds = image % _FOLDS
        if len(np.unique(folds)) == _FOLDS and all(
            len(np.unique(folds[labels == name])) > 1 for name in np.unique(labels)
        ):
            return folds
        shuffled = np.random.default_rng(self.settings.seed).permutation(len(labels))
        folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % _FOLDS
        return folds

    def _inherited_calibration(self, model: MitosisModel) -> Line | None:
        """The line with which the new words give the starting model's probabilities."""
        if self.base is None:
            return None
        features = model.memory[0] if len(model.memory[0]) else self.examples.features
        return fit_logistic(model.margins(features)[0], self.base.score(features)["score"])

    def _calibrate(self, margins: Array, truth: Array, prior: Line | None) -> tuple[Line, float]:
        line = fit_logistic(margins, truth, prior)
        scores = probability(margins, line)
        # The old threshold stays, unless look-alikes have made every probability so low that it finds little.
        if self.base and np.mean(scores[truth] >= self.base.threshold) >= _LEAST_RECALL:
            return line, self.base.threshold
        best = Curve.of(scores, truth, int(truth.sum())).best_threshold()
        return line, float(np.clip(best, 0.001, 0.999))

    def _accuracy(self, called: Array, truth: Array) -> dict[str, float]:
        def f1(calls: Array) -> float:
            calls = calls & self.examples.proposed
            return float(rates((calls & truth).sum(), calls.sum(), truth.sum())["f1"])

        if self.base is None:
            return {"f1_after": f1(called)}
        passed = self.examples.screen >= self.base.describer.screen_from
        before = passed & (self.base.score(self.examples.features)["score"] >= self.base.threshold)
        return {"f1_before": f1(before), "f1_after": f1(called)}

    def _rare_classes(self) -> list[str]:
        """New classes with too few labels for words of their own. They still tell mitosis from not."""
        known = self.base.classes if self.base else (MITOSIS, NOT_MITOSIS)
        return [
            name
            for name, count in Counter(self.examples.labels.tolist()).items()
            if count < FEWEST_IN_CLASS and name not in (*known, MITOSIS)
        ]

    def _check_enough(self) -> None:
        counts = Counter(self.examples.labels.tolist())
        rehearsed = self.base.classes if self.base and len(self.base.memory[1]) else ()
        short = [
            f"{FEWEST_IN_CLASS} of {name!r}"
            for name in self.classes
            if name not in rehearsed and counts[name] < FEWEST_IN_CLASS
        ]
        if not any(map(is_counted, self.classes)):
            short.append(f"{FEWEST_IN_CLASS} mitoses")
        if counts.total() < FEWEST_LABELS or short:
            have = ", ".join(f"{count} {name!r}" for name, count in counts.items()) or "none"
            needed = " and ".join(short) or FEWEST_LABELS
            raise CellwordsError(f"Too few labels to learn from: at least {needed} are needed, and there are {have}.")
