"""Each nucleus's outline, as the lengths of rays from its centre, and the densities in and round it."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cellwords.arrays import Array, kernel

RAYS = 16
UNIT_UM = 0.05  # outlines are stored as bytes of this length
_ANGLES = 2 * np.pi * np.arange(RAYS) / RAYS
DIRECTIONS = np.column_stack([np.sin(_ANGLES), np.cos(_ANGLES)])

# In pixels of 0.5 µm.
LONGEST, _SHORTEST = 20, 2.5
_CORE = 3  # so far from its centre, a pixel is surely the nucleus's
_CLEARANCE = 3.5  # from an outline to the points round it
_NEIGHBOURS = 6
_LONGEST_RAY = 1.5  # times the median one
_RINGS, _RINGS_TO_RIM = 5, 6.5  # rings of samples, which stop short of the blurred rim
_CENTRE_RINGS = 2


class Densities(NamedTuple):
    """RGB densities of each nucleus: its mean, that of its middle, and that just past the end of each ray.

    `is_clear` marks the rays whose point outside is nearer to this nucleus than to any other.
    """

    inside: Array
    centre: Array
    around: Array
    is_clear: Array


def limits_of(centres: Array, neighbours: Array) -> Array:
    """How far each ray runs before it is halfway to one of `neighbours`, which include the centres themselves."""
    limits = np.full((len(centres), RAYS), float(LONGEST))
    if len(centres) and len(neighbours) > 1:
        ranks = range(2, 2 + _NEIGHBOURS)
        distances, nearest = KDTree(neighbours).query(centres, ranks, distance_upper_bound=1.5 * LONGEST)
        _limit(centres, neighbours, nearest, np.isfinite(distances).sum(axis=1), limits)
    return limits


@kernel
def _limit(centres: Array, neighbours: Array, nearest: Array, counts: Array, limits: Array) -> None:
    for n in range(len(centres)):
        for other in nearest[n, : counts[n]]:
            down, across = neighbours[other, 0] - centres[n, 0], neighbours[other, 1] - centres[n, 1]
            for ray in range(RAYS):
                towards = down * DIRECTIONS[ray, 0] + across * DIRECTIONS[ray, 1]
                if towards > 0:
                    to_bisector = (down * down + across * across) / (2 * towards)
                    limits[n, ray] = min(limits[n, ray], to_bisector)


@kernel
def trace(darkness: Array, centres: Array, limits: Array) -> Array:
    """Ray lengths in pixels. A ray ends where the nucleus has faded halfway to its surroundings, or at its limit."""
    lengths, profiles, rough = np.empty((len(centres), RAYS)), np.empty((RAYS, LONGEST + 1)), np.empty(RAYS)
    for n in range(len(centres)):
        # Read the darkness along each ray, and from those the levels in and round the nucleus.
        core = surroundings = 0.0
        for ray in range(RAYS):
            palest = np.inf
            for step in range(LONGEST + 1):
                row, column = _pixel_on_ray(centres[n, 0], centres[n, 1], ray, step)
                profiles[ray, step] = darkness[row, column]
                palest = min(palest, profiles[ray, step])
            core += (profiles[ray, 1] + profiles[ray, 2] + profiles[ray, _CORE]) / (_CORE * RAYS)
            surroundings += palest / RAYS
        edge = (core + surroundings) / 2

        # Walk out to where each ray crosses the edge's level, and back to the crossing between two pixels.
        for ray in range(RAYS):
            step = _CORE
            while step < min(limits[n, ray], LONGEST) and profiles[ray, step] > edge:
                step += 1
            fall = profiles[ray, step - 1] - profiles[ray, step]
            back = min(max((edge - profiles[ray, step]) / fall, 0.0), 1.0) if fall > 0 else 0.0
            rough[ray] = step - back

        # Smooth each ray with its two neighbours, so that none runs off along a fibre.
        longest = _LONGEST_RAY * _median(rough)
        for ray in range(RAYS):
            before, own, after = rough[ray - 1], rough[ray], rough[(ray + 1) % RAYS]
            middle = max(min(before, own), min(max(before, own), after))
            smooth = (2 * middle + min(before, longest) + min(after, longest)) / 4
            lengths[n, ray] = max(min(smooth, longest, limits[n, ray]), _SHORTEST)
    return lengths


@kernel
def _pixel_on_ray(row: float, column: float, ray: int, distance: float) -> tuple[int, int]:
    return int(row + distance * DIRECTIONS[ray, 0] + 0.5), int(column + distance * DIRECTIONS[ray, 1] + 0.5)


@kernel
def _median(values: Array) -> float:
    """The first value with no more than half of the others on either side. Unlike NumPy's, it copies nothing."""
    for value in values:
        below = above = 0
        for other in values:
            below += other < value
            above += other > value
        if 2 * max(below, above) <= len(values):
            break
    return value


def measure(image: Array, table: Array, centres: Array, lengths: Array, limits: Array) -> Densities:
    """The densities of traced nuclei. `table` gives the density of each 8-bit level in each channel."""
    distances = lengths[..., None] * (np.arange(_RINGS) + 0.5) / _RINGS_TO_RIM
    inside = _mean_density(image, table, centres, lengths, distances)
    centre = _mean_density(image, table, centres, lengths, distances[..., :_CENTRE_RINGS].copy())

    past_outline = lengths + _CLEARANCE
    pixels = (centres[:, None] + past_outline[..., None] * DIRECTIONS + 0.5).astype(int)
    around = table[image[pixels[..., 0], pixels[..., 1]], np.arange(3)]
    return Densities(inside, centre, around, past_outline <= limits)


@kernel
def _mean_density(image: Array, table: Array, centres: Array, lengths: Array, distances: Array) -> Array:
    """Over points at these distances along each ray, each weighted by the area that it stands for."""
    means = np.zeros((len(centres), 3), np.float32)
    for n in range(len(centres)):
        total = 0.0
        for ray in range(RAYS):
            for distance in distances[n, ray]:
                row, column = _pixel_on_ray(centres[n, 0], centres[n, 1], ray, distance)
                area = distance * lengths[n, ray]
                total += area
                for channel in range(3):
                    means[n, channel] += area * table[image[row, column, channel], channel]
        for channel in range(3):
            means[n, channel] /= total
    return means


def polygons(points: Array, outlines: Array, pixel_size: float) -> Array:
    """Stored outlines as (row, column) corners at full resolution, shape (n, RAYS, 2)."""
    return points[:, None] + outlines[..., None] * (UNIT_UM / pixel_size) * DIRECTIONS


def areas(lengths: Array) -> Array:
    """The sum of the triangles between neighbouring rays."""
    return 0.5 * np.sin(2 * np.pi / RAYS) * (lengths * np.roll(lengths, 1, axis=1)).sum(axis=1)
