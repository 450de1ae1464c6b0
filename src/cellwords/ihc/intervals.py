"""How far a share of positive nuclei may lie from the truth."""

import math

from scipy.stats import binomtest

from cellwords.ihc.settings import IhcSettings


def wilson(positive: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share, for sampling alone."""
    low, high = binomtest(positive, total).proportion_ci(method="wilson")
    return float(low), float(high)


def plausible_shares(positive: int, total: int, settings: IhcSettings) -> tuple[float, float]:
    """The sampling interval, widened by the model's errors. Each end is the farther of two.

    One is from counting the wrong nuclei, which matters most at a half and adds to sampling as variances do.
    The other is from grading them wrongly, all one way, which matters most near none and near all.
    """
    share, (low, high) = positive / total, wilson(positive, total)
    counting_error = settings.model_error / 100 * 4 * share * (1 - share)
    miscounted_low = share - math.hypot(share - low, counting_error)
    miscounted_high = share + math.hypot(high - share, counting_error)
    misgraded_low = (low - settings.false_positive_rate) / (1 - settings.false_positive_rate)
    misgraded_high = high / (1 - settings.false_negative_rate)
    return max(min(miscounted_low, misgraded_low), 0.0), min(max(miscounted_high, misgraded_high), 1.0)
