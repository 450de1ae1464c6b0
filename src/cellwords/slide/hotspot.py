"""The discs in which one kind of point is commonest.

The *hits* are what is counted, such as mitoses. The *base* is what a disc must hold enough of, such as squares of
tissue weighted by their area.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cellwords.arrays import Array

_LONGEST_LATTICE = 320  # squares along the slide
_SQUARES_IN_A_RADIUS = 12
_COUNTED_EXACTLY = 12  # of the centres that rank best on the lattice
_GROWTH = 1.15  # of a disc's radius, from one try to the next
_WIDEST = 4  # times the least radius, unless no narrower disc holds enough
_NEARLY_FULL = 0.97  # the lattice blurs a disc's rim
_NEIGHBOURS_SHARE = 0.05
_RIM = 1e-3  # pixels, so that rounding leaves no point of the rim outside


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
    to_base, to_hits = _squared_distance(base, centre), _squared_distance(hits, centre)
    plenty = min(int(2 * needed / weights.mean()) + 1, len(base) - 1)  # only so many need sorting
    nearest = np.argpartition(to_base, plenty)[: plenty + 1]
    nearest = nearest[np.argsort(to_base[nearest])]
    last_needed = np.searchsorted(weights[nearest].cumsum(dtype=float), needed)
    has_enough = last_needed < len(nearest)
    reach = to_base[nearest[last_needed]] if has_enough else max(to_base.max(), to_hits.max(initial=0))
    radius = float(np.sqrt(reach)) + _RIM
    count = int(np.count_nonzero(to_hits <= radius**2))
    return Hotspot(centre, radius, count, float(weights[to_base <= radius**2].sum(dtype=float)))


def find_hotspot(hits: Array, base: Array, weights: Array, needed: float, least_radius: float) -> Hotspot:
    """Of the discs that hold `needed` of the base, the one with most hits."""
    (best,) = rank_discs(hits, None, base, weights, needed, least_radius, most=1)
    return best


def rank_discs(
    hits: Array, hit_weights: Array | None, base: Array, weights: Array, needed: float, least_radius: float, most: int
) -> list[Hotspot]:
    """Up to `most` discs that each hold `needed` of the base, those whose hits weigh most first.

    A disc grows from `least_radius` until it holds enough, so one on a narrow core is not half glass.
    Discs are ranked on a lattice, and the best of each neighbourhood are then counted exactly.
    """
    if weights.sum(dtype=float) <= needed or not len(hits):
        row, column = base[_squared_distance(base, base.mean(axis=0)).argmin()].tolist()
        return [disc_at((row, column), hits, base, weights, needed)]

    lattice = _Lattice.covering(hits, base, least_radius)
    hit_squares, base_squares = lattice.squares_of(hits), lattice.squares_of(base)
    hit_map, base_map = lattice.sums(hit_squares, hit_weights), lattice.sums(base_squares, weights)
    ranks, radii = _rank_centres(hit_map, base_map, needed, least_radius / lattice.pitch)

    def best_of(squares: Array) -> tuple[float, Hotspot]:
        """Count exactly at these centres, with only the points that can lie in their discs."""
        reach = int(_GROWTH**2 * radii[tuple(squares.T)].max()) + 3
        is_near = lattice.around(squares, reach).ravel()
        near_hits, near_base = np.flatnonzero(is_near[hit_squares]), np.flatnonzero(is_near[base_squares])
        few_hits, few_base, few_weights = hits[near_hits], base[near_base], weights[near_base]
        worth = np.ones(len(near_hits)) if hit_weights is None else hit_weights[near_hits]
        centres = ((squares + 0.5) * lattice.pitch).tolist()
        discs = [disc_at((row, column), few_hits, few_base, few_weights, needed) for row, column in centres]
        return max(((worth[disc.contains(few_hits)].sum(), disc) for disc in discs), key=lambda pair: pair[0])

    weighed: list[tuple[float, Hotspot]] = []
    while len(weighed) < most and (open_squares := np.flatnonzero(ranks >= 0)).size:
        leaders = open_squares[np.argsort(-ranks.ravel()[open_squares])[:_COUNTED_EXACTLY]]
        weight, disc = best_of(np.column_stack(np.unravel_index(leaders, lattice.shape)))
        weighed.append((weight, disc))
        square = (np.array([disc.centre]) / lattice.pitch).astype(int)
        ranks[lattice.around(square, int(disc.radius / lattice.pitch / 2))] = -1
    return [disc for _, disc in sorted(weighed, key=lambda pair: -pair[0])]


class _Lattice(NamedTuple):
    """Squares of `pitch` pixels over the slide."""

    pitch: float
    shape: tuple[int, int]

    @classmethod
    def covering(cls, hits: Array, base: Array, least_radius: float) -> _Lattice:
        height, width = (float(max(hits[:, axis].max(), base[:, axis].max())) for axis in (0, 1))
        pitch = max(least_radius / _SQUARES_IN_A_RADIUS, max(height, width) / _LONGEST_LATTICE)
        return cls(pitch, (int(height / pitch) + 1, int(width / pitch) + 1))

    def squares_of(self, points: Array) -> Array:
        """The flat index of each point's square."""
        rows, columns = (
            np.clip((points[:, axis] / self.pitch).astype(np.int32), 0, self.shape[axis] - 1) for axis in (0, 1)
        )
        return rows * self.shape[1] + columns

    def sums(self, squares: Array, weights: Array | None) -> Array:
        return np.bincount(squares, weights, self.shape[0] * self.shape[1]).reshape(self.shape).astype(np.float32)

    def around(self, squares: Array, reach: int) -> Array:
        """A mask of what lies within `reach` squares of some (row, column) ones."""
        mask = np.zeros(self.shape, np.uint8)
        for row, column in squares.tolist():
            cv2.circle(mask, (column, row), reach, 1, cv2.FILLED)
        return mask.view(bool)


def _rank_centres(hit_map: Array, base_map: Array, needed: float, least_radius: float) -> tuple[Array, Array]:
    """For each square, how rich in hits the disc about it is, or -1 where it has none; and that disc's radius."""
    rates, radii = np.zeros(base_map.shape, np.float32), np.zeros(base_map.shape)
    too_small, radius = base_map > 0, least_radius
    while too_small.any() and (radius < _WIDEST * least_radius or not radii.any()):
        held = _disc_sums(base_map, radius)
        now_full = too_small & (held >= _NEARLY_FULL * needed)
        if now_full.any():
            rates[now_full] = np.maximum(_disc_sums(hit_map, radius)[now_full], 0) / held[now_full]
            radii[now_full] = radius
        too_small &= ~now_full
        radius *= _GROWTH
    # Smoothing breaks ties towards the middle of a plateau, away from hits on the rim.
    ranks = rates + _NEIGHBOURS_SHARE * cv2.GaussianBlur(rates, (0, 0), 2)
    return np.where(radii > 0, ranks, -1), radii


def _disc_sums(values: Array, radius: float) -> Array:
    """The sum of the values within `radius` of each square, with a soft rim."""
    offsets = np.arange(-int(radius) - 1, int(radius) + 2)
    disc = np.clip(radius + 0.5 - np.hypot(offsets[:, None], offsets), 0, 1)
    return cv2.filter2D(values, -1, disc, borderType=cv2.BORDER_CONSTANT)


def _squared_distance(points: Array, centre: tuple[float, float] | Array) -> Array:
    return (points[:, 0] - float(centre[0])) ** 2 + (points[:, 1] - float(centre[1])) ** 2
