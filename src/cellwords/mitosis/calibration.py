"""From the dictionary's margin and the networks' verdict to a probability."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cellwords.arrays import Array

# How far a user's labels may be expected to move the logits, as standard deviations.
_SHIFT_SPREAD = 0.8  # all alike
_SCALE_SPREAD = 0.15  # in proportion to themselves
_WORDS_SPREAD = 0.5  # by what the words know that the networks do not
_FREE = 10.0


class Opinion(NamedTuple):
    """What a model makes of each cell.

    `verdicts` are the networks' logits. `margins` are the log ratios of the other words' residual to the
    mitosis words'. The two others are the best class among those that count, and among those that do not.
    """

    verdicts: Array
    margins: Array
    class_above: Array
    class_below: Array

    def of_rows(self, rows: Array) -> Opinion:
        return Opinion(*(values[rows] for values in self))


class Calibration(NamedTuple):
    """The logit of mitosis is `slope` × margin + `intercept` + `verdict_weight` × verdict."""

    slope: float
    intercept: float
    verdict_weight: float

    def logits(self, opinion: Opinion) -> Array:
        return _terms(opinion) @ np.array(self)


class Prior(NamedTuple):
    """A calibration to start from, and as rows the changes to it that are one standard deviation large."""

    calibration: Calibration
    changes: Array


def inherited(opinion: Opinion, logits: Array) -> Prior:
    """The prior with which new words give an earlier model's `logits` as nearly as they can."""
    terms = _terms(opinion)
    weights = np.linalg.lstsq(terms, logits)[0]
    changes = [np.array([0, _SHIFT_SPREAD, 0]), _SCALE_SPREAD * weights]
    if opinion.verdicts.any():
        # The part of the margin that does not follow from the verdict.
        novelty = np.r_[1, -np.linalg.lstsq(terms[:, 1:], opinion.margins)[0]]
        changes.append(_WORDS_SPREAD * novelty / max((terms @ novelty).std(), 1e-6))
    return Prior(Calibration(*weights.tolist()), np.array(changes))


def updated(prior: Prior | None, opinion: Opinion, truth: Array, representative: Array) -> tuple[Calibration, float]:
    """The calibration after some labels, and by how many nats it explains them better than the prior's.

    Cells that were picked for their class say nothing of how common mitoses are. So they get an
    intercept of their own, which is then dropped. With no prior there is nothing better to go by.
    """
    if prior is None:
        scale = _FREE / max(opinion.margins.std(), 1e-6)
        prior = Prior(Calibration(0, 0, 0), np.array([[scale, 0, 0], [0, _FREE, 0]]))
        representative = np.ones(len(truth), bool)
    offsets = prior.calibration.logits(opinion)
    own_intercept = _FREE * ~representative[:, None]
    weights, gain = fit_logistic(np.hstack([_terms(opinion) @ prior.changes.T, own_intercept]), truth, offsets)
    _, gain_of_own_intercept = fit_logistic(own_intercept, truth, offsets)
    calibration = np.array(prior.calibration) + weights[:-1] @ prior.changes
    return Calibration(*calibration.tolist()), gain - gain_of_own_intercept


def fit_logistic(design: Array, targets: Array, offsets: Array | float = 0.0) -> tuple[Array, float]:
    """Logistic regression from known `offsets`, with a standard normal prior on each column's weight.

    So a column's scale says how far it is expected to move the logits. The `targets` may be probabilities.
    Returns the weights, and by how many nats they explain the targets better than the offsets alone.
    """
    from scipy.optimize import minimize  # slow to import, and detection does not need it

    def cost(weights: Array) -> tuple[float, Array]:
        logits = offsets + design @ weights
        loss = (np.logaddexp(0, logits) - targets * logits).sum() + weights @ weights / 2
        return loss, (expit(logits) - targets) @ design + weights

    start = np.zeros(design.shape[1])
    best = minimize(cost, start, jac=True, method="L-BFGS-B")
    return best.x, float(cost(start)[0] - best.fun)


def _terms(opinion: Opinion) -> Array:
    return np.column_stack([opinion.margins, np.ones(len(opinion.margins)), opinion.verdicts])
