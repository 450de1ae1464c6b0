"""How likely undecided cells are to be accepted, and so how likely a disc is to reach a count."""

import numpy as np
from scipy.special import expit, logit

from cellwords.arrays import Array

_SUREST = 0.999
_PRIOR_SPREAD = np.array([0.3, 1.0])  # of the slope about 1 and of the intercept about its prior, in logits
# The share of mitoses among the cells of at least this score, where the shipped model was calibrated.
_USUAL_SHARE, _LOWEST_SCORE = 0.48, 0.075
_RAREST, _RARITY_STEPS, _FEWEST_FOR_RARITY = -2.0, 20, 100
_NEWTON_STEPS = 20
_LONGEST_STEP = 1.0


def rarity(scores: Array) -> float:
    """The logit to add to a slide's scores where few of them are high, since its mitoses are then rarer than usual.

    This is the adjustment of Saerens and others (2002).
    """
    usual_odds, odds = logit(_USUAL_SHARE), _logits(scores[scores >= _LOWEST_SCORE])
    if len(odds) < _FEWEST_FOR_RARITY:
        return 0.0
    shift = 0.0
    for _ in range(_RARITY_STEPS):
        shift = float(np.clip(logit(expit(odds + shift).mean()) - usual_odds, _RAREST, 0))
    return shift


def recalibrated(scores: Array, decided_scores: Array, accepted: Array, shift: float = 0.0) -> Array:
    """The model's probabilities, corrected by how often this reviewer has accepted such scores on this slide.

    It is a logistic regression on the logits, whose prior holds it near a mere `shift` while decisions are few.
    """
    prior, precision = np.array([1.0, shift]), np.diag(_PRIOR_SPREAD**-2)
    inputs, line = _with_intercept(decided_scores), prior.copy()
    for _ in range(_NEWTON_STEPS):
        chances = expit(inputs @ line)
        gradient = inputs.T @ (chances - accepted) + precision @ (line - prior)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + precision
        step = np.linalg.solve(curvature, gradient)
        line -= step / max(np.linalg.norm(step) / _LONGEST_STEP, 1)
    return expit(_with_intercept(scores) @ line)


def _with_intercept(scores: Array) -> Array:
    return np.column_stack([_logits(scores), np.ones(len(scores))])


def _logits(scores: Array) -> Array:
    return logit(np.clip(scores.astype(float), 1 - _SUREST, _SUREST))


def chance_of_at_least(count: int, chances: Array) -> float:
    """The probability that `count` or more of some independent events happen."""
    if count <= 0:
        return 1.0
    fewer = np.ones(1)  # the probability of each number below `count`
    for chance in chances:
        fewer = np.convolve(fewer, [1 - chance, chance])[:count]
    return max(1 - float(fewer.sum()), 0.0)
