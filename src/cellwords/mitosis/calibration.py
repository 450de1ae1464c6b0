"""From the dictionary's margin to a probability."""

import numpy as np
from scipy.special import expit

from cellwords.arrays import Array

Line = tuple[float, float]

_SLOPE_SPREAD, _INTERCEPT_SPREAD = 0.3, 0.7  # how far a user's labels may be expected to move a calibration


def fit_logistic(margins: Array, targets: Array, prior: Line | None = None) -> Line:
    """The rising line whose logistic best gives `targets`, which may be probabilities; held near a `prior`."""
    from scipy.optimize import minimize  # slow to import, and detection does not need it

    start = np.array([np.log(prior[0]), prior[1]] if prior else [-np.log(margins.std() + 1e-6), 0.0])
    spread = np.array([_SLOPE_SPREAD, _INTERCEPT_SPREAD] if prior else [2.0, 10.0])

    def cost(line: Array) -> tuple[float, Array]:
        scaled = np.exp(line[0]) * margins
        logits, offset = scaled + line[1], (line - start) / spread
        errors = expit(logits) - targets
        loss = (np.logaddexp(0, logits) - targets * logits).sum() + offset @ offset / 2
        return loss, np.array([errors @ scaled, errors.sum()]) + offset / spread

    log_slope, intercept = minimize(cost, start, jac=True, method="L-BFGS-B").x
    return float(np.exp(log_slope)), float(intercept)


def probability(margins: Array, line: Line) -> Array:
    return expit(line[0] * margins + line[1])
