"""The disc in which one kind of point is commonest."""

from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.arrays import Array

_LATTICE, _REFINED = 320, 12


@dataclass(frozen=True)
class Hotspot:
    """A disc in full-resolution pixels, with its `count` of hits and the `amount` of base that it holds."""

    centre: tuple[float, float]
    radius: float
    count: int
    amount: float

    def contains(self, points: Array) -> Array:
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
    extent = [max(float(points[:, axis].max()) for points in (base, hits)) for axis in (0, 1)]
    pitch = max(least_radius / 12, max(extent) / _LATTICE)
    shape = int(extent[0] / pitch) + 1, int(extent[1] / pitch) + 1
    hit_cells, base_cells = _cells(hits, pitch, shape), _cells(base, pitch, shape)
    hit_map, base_map = (
        np.bincount(cells, values, shape[0] * shape[1]).reshape(shape).astype(np.float32)
        for cells, values in ((hit_cells, None), (base_cells, weights))
    )
    best, radius = _rank(hit_map, base_map, needed, least_radius / pitch)
    near = np.zeros(shape, np.uint8)
    for row, column in best.tolist():
        cv2.circle(near, (column, row), int(1.3 * radius) + 3, 1, -1)
    nearby = np.flatnonzero(near.ravel()[base_cells])
    few = np.compress(near.ravel()[hit_cells] > 0, hits, axis=0), base[nearby], weights[nearby]
    winner = max(
        (disc_at(tuple(centre), *few, needed) for centre in ((best + 0.5) * pitch).tolist()), key=lambda d: d.count
    )
    return disc_at(winner.centre, hits, base, weights, needed)


def _rank(hit_map: Array, base_map: Array, needed: float, least_radius: float) -> tuple[Array, float]:
    """The lattice cells whose discs have the highest rates, and the largest of their radii."""
    rate, radii, radius = np.full(base_map.shape, -1, np.float32), np.zeros(base_map.shape), least_radius
    while (open_cells := (rate < 0) & (base_map > 0)).any() and (radius < 4 * least_radius or rate.max() < 0):
        amount = _disc_sums(base_map, radius)
        if (full := open_cells & (amount >= 0.97 * needed)).any():
            rate[full], radii[full] = np.maximum(_disc_sums(hit_map, radius)[full], 0) / amount[full], radius
        radius *= 1.15
    # Smoothing breaks ties towards the middle of a plateau, away from hits on the rim.
    rank = (rate + 0.05 * cv2.GaussianBlur(np.maximum(rate, 0), (0, 0), 2)).ravel()
    ranked = np.flatnonzero(rate >= 0)
    best = ranked[np.argsort(-rank[ranked])[:_REFINED]]
    return np.column_stack(np.unravel_index(best, rate.shape)), float(radii.ravel()[best].max())


def _squared_distance(points: Array, centre: tuple[float, float] | Array) -> Array:
    return (points[:, 0] - float(centre[0])) ** 2 + (points[:, 1] - float(centre[1])) ** 2


def _cells(points: Array, pitch: float, shape: tuple[int, int]) -> Array:
    rows, columns = (np.clip((points[:, axis] / pitch).astype(np.int32), 0, shape[axis] - 1) for axis in (0, 1))
    return rows * shape[1] + columns


def _disc_sums(values: Array, radius: float) -> Array:
    axis = np.arange(-int(radius) - 1, int(radius) + 2)
    disc = np.clip(radius + 0.5 - np.hypot(axis[:, None], axis), 0, 1)
    return cv2.filter2D(values, -1, disc, borderType=cv2.BORDER_CONSTANT)
