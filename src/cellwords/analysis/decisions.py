"""A user's decisions. Each is tied to a position, so it outlives any threshold, rerun or model."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from cellwords.arrays import Array


@dataclass(frozen=True)
class Decisions:
    """The (row, column) of each decided cell, and the class that the user gave it."""

    points: Array = field(default_factory=lambda: np.empty((0, 2), np.float32))
    labels: Array = field(default_factory=lambda: np.empty(0, str))

    def __len__(self) -> int:
        return len(self.points)

    def adding(self, points: Array, label: str, stale: Array) -> "Decisions":
        """With `label` at each point, in place of the decisions marked `stale`."""
        labels = np.concatenate([self.labels[~stale], np.full(len(points), label)])
        return Decisions(np.concatenate([self.points[~stale], points]).astype(np.float32), labels)

    def match(self, candidates: KDTree, radius: float) -> Array:
        """The candidate that each decision is about, or -1. Of two near one candidate, the nearer has it."""
        distances, rows = candidates.query(self.points, distance_upper_bound=radius)
        nearest_first = np.argsort(distances, kind="stable")
        winners = nearest_first[np.unique(rows[nearest_first], return_index=True)[1]]
        matched = np.full(len(self), -1)
        matched[winners] = np.where(np.isfinite(distances[winners]), rows[winners], -1)
        return matched
