"""How well found points agree with labelled ones."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from cellwords.arrays import Array

type Counts = Array | np.integer


def pair_points(truth: Array, found: Array, radius: float) -> tuple[Array, Array]:
    """The rows of as many one-to-one pairs closer than `radius` as there can be, with the least distance."""
    near = KDTree(truth).sparse_distance_matrix(KDTree(found), radius, output_type="ndarray")
    near = near[near["v"] < radius]
    if not len(near):
        return np.empty(0, int), np.empty(0, int)
    # Each labelled point also has a costly partner of its own, which stands for being missed.
    own = np.arange(len(truth))
    costs = np.r_[1 + near["v"] / radius, np.full(len(truth), 1e6)]
    graph = coo_array(
        (costs, (np.r_[near["i"], own].astype(np.int32), np.r_[near["j"], len(found) + own].astype(np.int32)))
    )
    rows, columns = min_weight_full_bipartite_matching(graph.tocsr())
    return rows[columns < len(found)], columns[columns < len(found)]


def rates(hits: Counts, found: Counts, labelled: Counts) -> dict[str, Array]:
    return {
        "precision": hits / np.maximum(found, 1),
        "recall": hits / np.maximum(labelled, 1),
        "f1": 2 * hits / np.maximum(found + labelled, 1),
    }


def rates_with_intervals(counts: Array) -> dict[str, float]:
    """Pooled rates from each image's (hits, found, labelled), with 95% intervals by resampling images."""
    draws = np.random.default_rng(0).multinomial(len(counts), np.full(len(counts), 1 / len(counts)), 2000)
    resampled = rates(*(draws @ counts).T)
    figures: dict[str, float] = {}
    for name, value in rates(*counts.sum(axis=0)).items():
        low, high = np.quantile(resampled[name], (0.025, 0.975))
        figures |= {name: float(value), f"{name}_low": float(low), f"{name}_high": float(high)}
    return figures


class Curve(NamedTuple):
    """For each distinct score, falling, what is found at or above it."""

    thresholds: Array
    hits: Array
    found: Array
    labelled: int

    @classmethod
    def of(cls, scores: Array, is_hit: Array, labelled: int) -> Curve:
        order = np.argsort(-scores, kind="stable")
        last = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        return cls(scores[order][last], is_hit[order].cumsum()[last], last + 1, labelled)

    def rates(self) -> dict[str, Array]:
        return rates(self.hits, self.found, np.array(self.labelled))

    def best_threshold(self) -> float:
        """The middle of the thresholds whose F1 is within 2% of the best: steadier than the best alone."""
        f1 = self.rates()["f1"]
        good = np.flatnonzero(f1 >= 0.98 * f1.max())
        below = np.r_[self.thresholds[1:], 0]
        return float((self.thresholds[good[0]] + below[good[-1]]) / 2)


def hits_by_score(truth: Array, points: Array, scores: Array, radius: float) -> Array:
    """Which points are hits when each, strongest first, takes the nearest label that is still free."""
    hit, free = np.zeros(len(points), bool), np.ones(len(truth), bool)
    nearby = KDTree(truth).query_ball_point(points, radius)
    for row in np.argsort(-scores, kind="stable"):
        if options := [n for n in nearby[row] if free[n]]:
            hit[row], free[options[np.linalg.norm(truth[options] - points[row], axis=1).argmin()]] = True, False
    return hit
