"""The disc in which one kind of point is commonest."""

from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.arrays import Array

_REFINED = 12


@dataclass(frozen=True)
class Hotspot:
    """A disc in full-resolution pixels, with its `count` of hits and the `amount` of base that it holds."""

    centre: tuple[float, float]
    radius: float
    count: int
    amount: float

    def holds(self, points: Array) -> Array:
        return _squared_distance(points, self.centre) <= self.radius**2


def disc_at(centre: tuple[float, float], hits: Array, base: Array, weights: Array, needed: float) -> Hotspot:
    """The smallest disc about `centre` whose `base` points weigh `needed`, or one that holds everything."""
    distances = _squared_distance(base, centre)
    few = min(int(2 * needed / weights.mean()) + 1, len(base) - 1)
    nearest = np.argpartition(distances, few)[: few + 1]
    nearest = nearest[np.argsort(distances[nearest])]
    held = weights[nearest].cumsum(dtype=float)
    last = min(int(np.searchsorted(held, needed)), len(held) - 1)
    to_hits = _squared_distance(hits, centre)
    reach = distances[nearest[last]] if held[last] >= needed else max(distances.max(), to_hits.max(initial=0))
    radius = float(np.sqrt(reach)) + 1e-3
    return Hotspot(
        centre,
        radius,
        int(np.count_nonzero(to_hits <= radius**2)),
        float(weights[distances <= radius**2].sum(dtype=float)),
    )


def find_hotspot(hits: Array, base: Array, weights: Array, needed: float, least_radius: float) -> Hotspot:
    """Of the discs that hold `needed` of the base, the one with most hits.

    A disc grows from `least_radius` until it holds enough, so one on a narrow core is not half glass.
    Discs are ranked on a lattice, and the best are then counted exactly.
    """
    if weights.sum(dtype=float) <= needed or not len(hits):
        middle = base[_squared_distance(base, base.mean(axis=0)).argmin()]
        return disc_at((float(middle[0]), float(middle[1])), hits, base, weights, needed)
    extent = np.maximum(base.max(axis=0), hits.max(axis=0))
    pitch = max(least_radius / 12, float(extent.max()) / 600)
    shape = tuple((extent // pitch).astype(int) + 1)
    hit_map, base_map = _binned(hits, None, pitch, shape), _binned(base, weights, pitch, shape)
    rate, radius = np.full(shape, -1.0), least_radius / pitch
    while (open_cells := (rate < 0) & (base_map > 0)).any() and (radius < 4 * least_radius / pitch or rate.max() < 0):
        amount, count = (_disc_sums(values, radius) for values in (base_map, hit_map))
        full = open_cells & (amount >= 0.97 * needed)
        rate[full], radius = np.maximum(count[full], 0) / amount[full], radius * 1.15
    # Smoothing breaks ties towards the middle of a plateau, away from hits on the rim.
    rank = np.where(rate < 0, -1, rate + 0.05 * cv2.GaussianBlur(np.maximum(rate, 0), (0, 0), 2))
    best = np.argsort(-rank, axis=None, kind="stable")[:_REFINED]
    centres = (np.column_stack(np.unravel_index(best, shape)) + 0.5) * pitch
    return max(
        (disc_at(tuple(centre), hits, base, weights, needed) for centre in centres.tolist()), key=lambda d: d.count
    )


def _squared_distance(points: Array, centre: tuple[float, float] | Array) -> Array:
    return (points[:, 0] - float(centre[0])) ** 2 + (points[:, 1] - float(centre[1])) ** 2


def _binned(points: Array, weights: Array | None, pitch: float, shape: tuple[int, ...]) -> Array:
    cells = np.ravel_multi_index(tuple((points / pitch).astype(np.intp).T), shape, mode="clip")
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape).astype(np.float64)


def _disc_sums(values: Array, radius: float) -> Array:
    axis = np.arange(-int(radius) - 1, int(radius) + 2)
    disc = np.clip(radius + 0.5 - np.hypot(axis[:, None], axis), 0, 1)
    return cv2.filter2D(values, -1, disc, borderType=cv2.BORDER_CONSTANT)
