"""Learning from the decisions of a review, and telling the user what came of it."""

import numpy as np

from cellwords.analysis.description import Learnt
from cellwords.mitosis.examples import from_decisions
from cellwords.mitosis.learning import learn
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.result import MitosisResult
from cellwords.mitosis.settings import TrainingSettings
from cellwords.progress import Progress
from cellwords.slide.base import Slide


def learn_from_review(result: MitosisResult, model: MitosisModel, slide: Slide | None, progress: Progress) -> Learnt:
    """A retrained model, or `model` itself where the decisions show no gain."""
    examples = from_decisions(result, slide, model.extractor, progress)
    learnt = learn(examples, model.extractor, TrainingSettings(), model, progress)
    decisions = len(examples.labels)
    if "unchanged" in learnt.history:
        return Learnt(
            model,
            f"Your {decisions} decisions show no gain from retraining, so the model is kept as it was. "
            "Decide more cells, in the order offered, and try again.",
        )
    rescored = result.rescored(learnt)
    gone = len(np.setdiff1d(result.listed, rescored.listed))
    new = len(np.setdiff1d(rescored.listed, result.listed))
    accepted = int(examples.is_mitosis.sum())
    return Learnt(
        learnt,
        f"Among the cells that you have not decided: {gone} fewer detections, {new} new. That rests on your "
        f"{decisions} decisions, {accepted} of them mitoses. {learnt.accuracy}",
    )
