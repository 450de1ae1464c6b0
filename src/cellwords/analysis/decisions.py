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

    def with_label(self, clicks: Array, label: str, candidates: KDTree, radius: float) -> Decisions:
        """With a decision at each click, or on its candidate if it has one, in place of earlier ones on those cells."""
        distances, nearest = candidates.query(clicks, distance_upper_bound=radius)
        on_candidate = np.isfinite(distances)
        chosen = np.unique(nearest[on_candidate])
        places = np.concatenate([candidates.data[chosen], np.unique(clicks[~on_candidate], axis=0)])

        # An earlier decision is on the same cell if it has the same candidate, or has none and lies close by.
        replaced = self.near(clicks, radius / 2)
        earlier, their_candidates = self.match(candidates, radius)
        replaced[earlier] = np.isin(their_candidates, chosen)

        points = np.concatenate([self.points[~replaced], places]).astype(np.float32)
        return Decisions(points, np.concatenate([self.labels[~replaced], np.full(len(places), label)]))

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
