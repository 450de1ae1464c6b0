"""From labelled feature vectors to a calibrated model, which replaces the old one only if the labels show a gain."""

from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.special import expit

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.metrics.detection import Curve, rates
from cellwords.mitosis.calibration import Calibration, Opinion, inherited, updated
from cellwords.mitosis.classes import MITOSIS, NOT_MITOSIS
from cellwords.mitosis.examples import Examples, screen_cut_off
from cellwords.mitosis.extractor import FeatureExtractor
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.settings import TrainingSettings
from cellwords.mitosis.word_fitting import WordFitter
from cellwords.progress import Progress, quietly, silent, track

FEWEST_LABELS, FEWEST_IN_CLASS = 5, 3
LEAST_GAIN = 2.0  # nats: the labels must be about seven times as likely under the new model
_FOLDS = 3
NO_GAIN = "These labels show no gain from retraining, so the scores stay as they were."


def learn(
    examples: Examples,
    extractor: FeatureExtractor,
    settings: TrainingSettings,
    base: MitosisModel | None = None,
    progress: Progress = silent,
) -> MitosisModel:
    """Fit words, and calibrate them on margins that were cross-validated.

    Where that shows no gain, the model gives the scores of `base`, and its history has "unchanged".
    """
    examples, too_rare = _without_rare_classes(examples, base)
    _check_enough(examples, base)
    fitter = WordFitter(examples, extractor, settings, base)
    model = fitter.fit(np.arange(len(examples.labels)), progress)
    folds = _folds(examples, settings.seed)
    opinion = _cross_validated(fitter, model, folds, progress)
    truth = examples.is_mitosis

    def calibrated(rows: Array) -> tuple[Calibration, float, float]:
        """The calibration, its gain, and the threshold."""
        calibration, gain = updated(prior, opinion.of_rows(rows), truth[rows], examples.representative[rows])
        if base:
            return calibration, gain, base.threshold
        curve = Curve.of(expit(calibration.logits(opinion)[rows]), truth[rows], int(truth[rows].sum()))
        return calibration, gain, float(np.clip(curve.best_threshold(), 0.001, 0.999))

    prior = None
    if base:
        known = model.memory.features if len(model.memory.features) else examples.features
        prior = inherited(model.opinion(known), base.logits(known))
    calibration, gain, threshold = calibrated(np.arange(len(truth)))
    history: dict[str, object] = {"labels": dict(Counter(examples.labels.tolist()))}
    if too_rare:
        history["too_rare"] = too_rare

    if base and gain < LEAST_GAIN and model.classes == base.classes and not _reshapes_words(settings):
        history |= {"lam": base.history["lam"], "unchanged": NO_GAIN}
        return replace(base, memory=model.memory, history=model.history | history)

    if min(truth.sum(), (~truth).sum()) >= FEWEST_IN_CLASS:
        called = np.zeros(len(truth), bool)
        for fold in range(_FOLDS):
            fold_calibration, _, fold_threshold = calibrated(np.flatnonzero(folds != fold))
            scores = expit(fold_calibration.logits(opinion))
            called[folds == fold] = scores[folds == fold] >= fold_threshold
        history |= _f1_before_and_after(examples, called, base)
    model = replace(model, calibration=calibration, threshold=threshold, history=model.history | history)
    opened = screen_cut_off(extractor, examples.screen[truth])
    return model.with_screen_from(opened) if opened < extractor.screen_from else model


def _cross_validated(fitter: WordFitter, model: MitosisModel, folds: Array, progress: Progress) -> Opinion:
    """The opinion of each example, with the margin of words that were fitted without it."""
    features = fitter.examples.features
    opinion = model.opinion(features)
    for fold in track(range(_FOLDS), "Cross-validating", progress):
        held = np.flatnonzero(folds == fold)
        opinion.margins[held] = (
            fitter.fit(np.flatnonzero(folds != fold), quietly(progress)).opinion(features, held).margins
        )
    return opinion


def _folds(examples: Examples, seed: int) -> Array:
    """Whole images are left out where each fold then still trains on every class; otherwise single examples."""
    labels, folds = examples.labels, examples.image % _FOLDS
    is_spread = all(len(np.unique(folds[labels == name])) > 1 for name in np.unique(labels))
    if is_spread and len(np.unique(folds)) == _FOLDS:
        return folds
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    folds[by_class] = np.arange(len(labels)) % _FOLDS
    return folds


def _reshapes_words(settings: TrainingSettings) -> bool:
    """Whether the user asked for another dictionary, and so should get it."""
    return bool({"atoms", "background_atoms", "sparseness"} & set(settings.non_default()))


def _f1_before_and_after(examples: Examples, called: Array, base: MitosisModel | None) -> dict[str, float]:
    truth = examples.is_mitosis

    def f1(calls: Array) -> float:
        calls = calls & examples.proposed
        return float(rates((calls & truth).sum(), calls.sum(), truth.sum())["f1"])

    if base is None:
        return {"f1_after": f1(called)}
    passed_screen = examples.screen >= base.extractor.screen_from
    called_before = passed_screen & (expit(base.logits(examples.features)) >= base.threshold)
    return {"f1_before": f1(called_before), "f1_after": f1(called)}


def _without_rare_classes(examples: Examples, base: MitosisModel | None) -> tuple[Examples, list[str]]:
    """New classes with too few labels for words of their own still tell mitosis from not."""
    known = {MITOSIS, NOT_MITOSIS, *(base.classes if base else ())}
    counts = Counter(examples.labels.tolist())
    rare = [name for name, count in counts.items() if count < FEWEST_IN_CLASS and name not in known]
    plain = np.where(examples.is_mitosis, MITOSIS, NOT_MITOSIS)
    return replace(examples, labels=np.where(np.isin(examples.labels, rare), plain, examples.labels)), rare


def _check_enough(examples: Examples, base: MitosisModel | None) -> None:
    counts = Counter(examples.labels.tolist())
    rehearsed = base.classes if base and len(base.memory.classes) else ()
    classes = dict.fromkeys([*(base.classes if base else [NOT_MITOSIS]), *counts])
    lacking = [
        f"{FEWEST_IN_CLASS} of {name!r}" for name in classes if name not in rehearsed and counts[name] < FEWEST_IN_CLASS
    ]
    if base is None and not examples.is_mitosis.any():
        lacking.append(f"{FEWEST_IN_CLASS} mitoses")
    if counts.total() < FEWEST_LABELS or lacking:
        have = ", ".join(f"{count} {name!r}" for name, count in counts.items()) or "none"
        needed = " and ".join(lacking) or FEWEST_LABELS
        raise CellwordsError(f"Too few labels to learn from: at least {needed} are needed, and there are {have}.")
