"""Each nucleus's outline, as the lengths of rays from its centre, and the densities in and round it."""

import numpy as np
from scipy.spatial import KDTree

from cellwords.arrays import Array, kernel

RAYS = 16
UNIT_UM = 0.05  # outlines are stored as bytes of this length
LONGEST = 20  # pixels of 0.5 µm
DIRECTIONS = np.column_stack([f(2 * np.pi * np.arange(RAYS) / RAYS) for f in (np.sin, np.cos)])
_SHORTEST = 2.5


def trace(darkness: Array, centres: Array, neighbours: Array) -> Array:
    """Ray lengths in pixels. A ray ends where the nucleus fades, or halfway to a neighbour."""
    limits = np.full((len(centres), RAYS), float(LONGEST))
    if len(centres) and len(neighbours) > 1:
        distances, rows = KDTree(neighbours).query(centres, range(2, 8), distance_upper_bound=1.5 * LONGEST)
        _limit_by_neighbours(centres, neighbours, np.where(np.isfinite(distances), rows, -1), DIRECTIONS, limits)
    return _trace(darkness, centres, DIRECTIONS, limits)


@kernel
def _limit_by_neighbours(centres: Array, neighbours: Array, rows: Array, directions: Array, limits: Array) -> None:
    for n in range(len(centres)):
        for other in rows[n]:
            if other >= 0:
                down, across = neighbours[other, 0] - centres[n, 0], neighbours[other, 1] - centres[n, 1]
                for ray in range(RAYS):
                    towards = down * directions[ray, 0] + across * directions[ray, 1]
                    if towards > 0:
                        limits[n, ray] = min(limits[n, ray], (down * down + across * across) / (2 * towards))


@kernel
def _trace(darkness: Array, centres: Array, directions: Array, limits: Array) -> Array:
    lengths, profile, raw = np.empty((len(centres), RAYS)), np.empty((RAYS, LONGEST + 1)), np.empty(RAYS)
    for n in range(len(centres)):
        core = outside = 0.0
        for ray in range(RAYS):
            palest = np.inf
            for step in range(LONGEST + 1):
                row, column = centres[n, 0] + step * directions[ray, 0], centres[n, 1] + step * directions[ray, 1]
                profile[ray, step] = darkness[int(row + 0.5), int(column + 0.5)]
                palest = min(palest, profile[ray, step])
            core += (profile[ray, 1] + profile[ray, 2] + profile[ray, 3]) / (3 * RAYS)
            outside += palest / RAYS
        edge = (core + outside) / 2
        for ray in range(RAYS):
            step = 3
            while step < min(limits[n, ray], LONGEST) and profile[ray, step] > edge:
                step += 1
            fall = profile[ray, step - 1] - profile[ray, step]
            back = min(max((edge - profile[ray, step]) / fall, 0.0), 1.0) if fall > 0 else 0.0
            raw[ray] = step - back
        cap = 1.5 * _median(raw)
        for ray in range(RAYS):
            a, b, c = raw[ray - 1], raw[ray], raw[(ray + 1) % RAYS]
            smooth = (max(min(a, b), min(max(a, b), c)) * 2 + min(a, cap) + min(c, cap)) / 4
            lengths[n, ray] = max(min(smooth, cap, limits[n, ray]), _SHORTEST)
    return lengths


@kernel
def _median(values: Array) -> float:
    for value in values:
        below = above = 0
        for other in values:
            below += other < value
            above += other > value
        if 2 * max(below, above) <= len(values):
            break
    return value


@kernel
def measure(image: Array, table: Array, centres: Array, lengths: Array, directions: Array) -> tuple[Array, Array]:
    """Mean RGB density inside each outline, clear of its blurred rim; and at each ray's point just outside it."""
    inside, around = np.zeros((len(centres), 3), np.float32), np.empty((len(centres), RAYS, 3), np.float32)
    for n in range(len(centres)):
        total = 0.0
        for ray in range(RAYS):
            for step in range(6):
                reach = lengths[n, ray] * (step + 0.5) / 6.5 if step < 5 else lengths[n, ray] + 3.5
                row, column = (
                    int(centres[n, 0] + reach * directions[ray, 0] + 0.5),
                    int(centres[n, 1] + reach * directions[ray, 1] + 0.5),
                )
                weight = reach * lengths[n, ray] if step < 5 else 0.0  # the area that the point stands for
                total += weight
                for channel in range(3):
                    around[n, ray, channel] = table[image[row, column, channel], channel]
                    inside[n, channel] += weight * around[n, ray, channel]
        for channel in range(3):
            inside[n, channel] /= total
    return inside, around


def polygons(points: Array, outlines: Array, pixel_size: float) -> Array:
    """Stored outlines as (row, column) corners at full resolution, shape (n, RAYS, 2)."""
    return points[:, None] + outlines[..., None] * (UNIT_UM / pixel_size) * DIRECTIONS


def areas(lengths: Array) -> Array:
    return 0.5 * np.sin(2 * np.pi / RAYS) * (lengths * np.roll(lengths, 1, axis=1)).sum(axis=1)
