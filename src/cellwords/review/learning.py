"""Retraining in the middle of a review, in a slow half that changes nothing and a quick half that does."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellwords.analysis.model import StoredModel
from cellwords.analysis.result import AnyResult
from cellwords.errors import CellwordsError
from cellwords.progress import Progress
from cellwords.review.history import State
from cellwords.slide.base import Slide


class Learning(NamedTuple):
    """A model after learning, the result as it scores it, and what changed in words."""

    model: StoredModel
    rescored: AnyResult
    account: str

    @classmethod
    def of(cls, state: State, slide: Slide | None, progress: Progress) -> Learning:
        """Retrain on the decisions of a state. Where that changes nothing, `rescored` is its own result."""
        result = state.result
        if state.base_model is None:
            raise CellwordsError(
                f"The model behind this result ({result.model.name}) is not at hand. Run again with it first."
            )
        model, account = result.analysis.learn(result, state.base_model, slide, progress)
        return cls(model, result if model.identity == result.model else result.rescored(model), account)

    def applied_to(self, state: State) -> State:
        """A state with the new scores and its own decisions, or the very same state if it has them already."""
        result, rescored = state.result, self.rescored
        if not np.array_equal(rescored.found.points, result.found.points):
            raise CellwordsError("The slide was analysed again while the model learnt. Learn once more.")
        if rescored.model == result.model:
            return state
        result = replace(
            result,
            found=rescored.found,
            model=rescored.model,
            model_classes=rescored.model_classes,
            own_classes=tuple(dict.fromkeys([*result.own_classes, *rescored.own_classes])),
            signed_off=False,
        )
        return state._replace(result=result, model=self.model)
