"""The panels' actions, run at once on the calling thread."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec

from cellwords.plugin import analysing, colouring, teaching
from cellwords.plugin.task import Task

P = ParamSpec("P")


def _at_once(action: Callable[P, Task]) -> Callable[P, Any]:
    @wraps(action)
    def run(*args: P.args, **kwargs: P.kwargs) -> Any:
        return action(*args, **kwargs).run()

    return run


extract_candidates = _at_once(analysing.extract_candidates)
detect_mitoses = _at_once(analysing.detect_mitoses)
score_ihc = _at_once(analysing.score_ihc)
train_model = _at_once(teaching.train_model)
normalize = _at_once(colouring.normalize)
compare_normalizers = _at_once(colouring.compare_normalizers)
