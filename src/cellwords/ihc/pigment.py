"""Tissue that is strewn with brown pigment, such as melanin or haemosiderin.

Pigment has the colour of DAB, so it shows only once the nuclei are found: as brown that lies apart from them.
Where there is much of that, other clumps lie on nuclei or pass for them, and raise the percent positive.
"""

from itertools import product

import numpy as np

from cellwords.arrays import Array
from cellwords.quality.squares import component_means, local_sum
from cellwords.slide.tissue import Tissue, is_searched

_REACH_UM = 7.0  # from a brown nucleus's centre, of the brown that is its own
_SIDE = 31  # squares over which pigment is judged
_MOST_OF_SQUARES = 0.015  # the share that may hold a clump
_MOST_PER_NUCLEUS = 0.018  # clumps, which add nearly a point to the percent positive
_DOUBTFUL = 0.5  # with this share of those limits, tissue is marked if it adjoins some that passes them


def strewn_with_pigment(tissue: Tissue, has_brown_spot: Array, points: Array, is_brown: Array) -> Array:
    """A mask of the squares, given those that have a dark brown spot, and the (row, column) `points` of nuclei."""
    sound = is_searched(tissue.squares)
    apart = sound.copy()
    for corner in product((-_REACH_UM, _REACH_UM), repeat=2):
        apart[tissue.square_of(points[is_brown] + np.divide(corner, tissue.pixel_size))] = False
    if not (apart & has_brown_spot).any():
        return np.zeros_like(sound)

    # The low end of a count's 95% interval, so that chance among a few clumps marks nothing.
    clumps = np.maximum(np.sqrt(local_sum(apart & has_brown_spot, _SIDE)) - 1, 0) ** 2
    share_of_squares = clumps / np.maximum(local_sum(apart, _SIDE), 1)
    nuclei, blue_nuclei = (np.maximum(_nearby(some, tissue), 1) for some in (points, points[~is_brown]))
    per_nucleus = share_of_squares * local_sum(sound, _SIDE) / nuclei
    harm = per_nucleus * blue_nuclei / nuclei  # pigment cannot change a nucleus that is brown already
    excess = np.minimum(share_of_squares / _MOST_OF_SQUARES, harm / _MOST_PER_NUCLEUS)
    strewn = component_means(excess > 1, excess > _DOUBTFUL) > 0
    return strewn & _on_pieces_with_clumps(tissue, strewn & apart, has_brown_spot)


def _on_pieces_with_clumps(tissue: Tissue, judged: Array, has_brown_spot: Array) -> Array:
    """A clean core is not marked for its neighbour's pigment."""
    pieces, count = tissue.pieces[judged], int(tissue.pieces.max()) + 1
    clumps, squares = np.bincount(pieces, has_brown_spot[judged], count), np.bincount(pieces, minlength=count)
    return (clumps > _DOUBTFUL * _MOST_OF_SQUARES * squares)[tissue.pieces]


def _nearby(points: Array, tissue: Tissue) -> Array:
    counts = np.zeros(tissue.squares.shape, np.float32)
    np.add.at(counts, tissue.square_of(points), np.float32(1))
    return local_sum(counts, _SIDE)
