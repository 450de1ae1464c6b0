"""A user's decisions. Each is tied to a position, so it outlives any threshold, rerun or model."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial import KDTree

from cellwords.arrays import Array


@dataclass(frozen=True)
class Decisions:
    """The (row, column) of each decided cell, and the label that the user gave it."""

    points: Array = field(default_factory=lambda: np.empty((0, 2), np.float32))
    labels: Array = field(default_factory=lambda: np.empty(0, str))

    def __len__(self) -> int:
        return len(self.points)

    def adding(self, points: Array, label: str, replaced: Array) -> "Decisions":
        """With `label` at each point, and without the decisions of the mask `replaced`."""
        all_points = np.concatenate([self.points[~replaced], points])
        all_labels = np.concatenate([self.labels[~replaced], np.full(len(points), label)])
        return Decisions(all_points.astype(np.float32), all_labels)

    def near(self, points: Array, radius: float) -> Array:
        """Which decisions lie within `radius` of any of the points."""
        distances, _ = KDTree(points).query(self.points, distance_upper_bound=radius)
        return np.isfinite(distances)

    def match(self, candidates: KDTree, radius: float) -> tuple[Array, Array]:
        """Pairs of a decision's index and its candidate's. Of two decisions near one candidate, the nearer has it."""
        distances, nearest = candidates.query(self.points, distance_upper_bound=radius)
        close = np.flatnonzero(np.isfinite(distances))
        closest_first = close[np.argsort(distances[close], kind="stable")]
        matched_candidates, first_claims = np.unique(nearest[closest_first], return_index=True)
        return closest_first[first_claims], matched_candidates
