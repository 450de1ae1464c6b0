"""How likely undecided cells are to be accepted, and so how likely a disc is to reach a count."""

import numpy as np
from scipy.special import expit, logit

from cellwords.arrays import Array

_SUREST = 0.999
_PRIOR_SPREAD = np.array([0.3, 1.0])  # of the slope about 1 and of the intercept about 0, in logits
_NEWTON_STEPS = 20
_LONGEST_STEP = 1.0


def recalibrated(scores: Array, decided_scores: Array, accepted: Array) -> Array:
    """The model's probabilities, corrected by how often this reviewer has accepted such scores on this slide.

    It is a logistic regression on the logits, whose prior holds it near no correction while decisions are few.
    """
    no_correction, precision = np.array([1.0, 0.0]), np.diag(_PRIOR_SPREAD**-2)
    inputs, line = _with_intercept(decided_scores), no_correction.copy()
    for _ in range(_NEWTON_STEPS):
        chances = expit(inputs @ line)
        gradient = inputs.T @ (chances - accepted) + precision @ (line - no_correction)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + precision
        step = np.linalg.solve(curvature, gradient)
        line -= step / max(np.linalg.norm(step) / _LONGEST_STEP, 1)
    return expit(_with_intercept(scores) @ line)


def _with_intercept(scores: Array) -> Array:
    logits = logit(np.clip(scores.astype(float), 1 - _SUREST, _SUREST))
    return np.column_stack([logits, np.ones(len(scores))])


def chance_of_at_least(count: int, chances: Array) -> float:
    """The probability that `count` or more of some independent events happen."""
    if count <= 0:
        return 1.0
    fewer = np.ones(1)  # the probability of each number below `count`
    for chance in chances:
        fewer = np.convolve(fewer, [1 - chance, chance])[:count]
    return max(1 - float(fewer.sum()), 0.0)
