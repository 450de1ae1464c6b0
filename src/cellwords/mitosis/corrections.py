"""Learning from the decisions of a review, and telling the user what came of it."""

import numpy as np

from cellwords.analysis.description import Learnt
from cellwords.arrays import Array
from cellwords.mitosis.examples import from_decisions
from cellwords.mitosis.learning import learn
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.result import MitosisResult
from cellwords.mitosis.settings import TrainingSettings
from cellwords.progress import Progress
from cellwords.slide.base import Slide

_OVERRATED_BY = 0.15  # decided cells are the high scorers, so what they teach overrates the cells left below them
_SURE = 1.645  # standard deviations: one chance in twenty


def learn_from_review(result: MitosisResult, model: MitosisModel, slide: Slide | None, progress: Progress) -> Learnt:
    """A retrained model, or `model` itself where the decisions show no gain."""
    examples = from_decisions(result, slide, model.extractor, progress)
    learnt = learn(examples, model.extractor, TrainingSettings(), model, progress)
    decisions = len(examples.labels)
    kept = Learnt(
        model,
        f"Your {decisions} decisions show no gain from retraining, so the model is kept as it was. "
        "Decide more cells, in the order offered, and try again.",
    )
    if "unchanged" in learnt.history:
        return kept
    rescored = result.rescored(learnt)
    gone, new = np.setdiff1d(result.listed, rescored.listed), np.setdiff1d(rescored.listed, result.listed)
    if may_harm(rescored.values("score", gone), rescored.values("score", new)) and learnt.classes == model.classes:
        return kept
    accepted = int(examples.is_mitosis.sum())
    return Learnt(
        learnt,
        f"Among the cells that you have not decided: {len(gone)} fewer detections, {len(new)} new. "
        f"That rests on your {decisions} decisions, {accepted} of them mitoses. {learnt.accuracy}",
    )


def may_harm(dropped: Array, added: Array) -> bool:
    """Whether chance could well turn the expected gain into a loss, as where a few borderline cells change."""
    changed = np.concatenate([dropped, added])
    spread = 2 * np.sqrt((changed * (1 - changed)).sum())
    return bool(errors_spared(dropped, added) < _SURE * spread)


def errors_spared(dropped: Array, added: Array) -> float:
    """How many fewer errors to expect, given the probabilities of the detections that are dropped and added."""
    return float((1 - 2 * dropped).sum() + (2 * (added - _OVERRATED_BY) - 1).sum())
