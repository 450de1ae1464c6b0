"""The component filter: specks of one cluster join the cluster that surrounds them."""

import numpy as np

from cellwords.arrays import Array, kernel

LARGEST_SPECK = 12  # pixels: less than a lymphocyte's nucleus, down to 1 µm per pixel
_SMALL, _LARGE = 1, 2


def speck_limit(labels: Array) -> int:
    """The area up to which components are specks.

    It is where the density of component areas, which falls steeply from 1 pixel, first drops
    under 1% of the components, and never more than `LARGEST_SPECK`.
    """
    areas = _small_components(labels, LARGEST_SPECK)[1]
    counts = np.bincount(areas, minlength=LARGEST_SPECK + 1)[1:]
    common = np.flatnonzero(counts >= max(0.01 * len(areas), 1))
    return int(common[-1] + 1) if len(common) else 0


def merge_specks(labels: Array, limit: int) -> Array:
    """Give each 8-connected component of at most `limit` pixels its commonest neighbouring label."""
    return _merge(labels, *_small_components(labels, limit))


@kernel
def _small_components(labels: Array, limit: int) -> tuple[Array, Array, Array]:
    """Find the components of at most `limit` pixels.

    Returns a map of _SMALL and _LARGE, each one's area, and the (row, column) of their pixels, one after another.
    """
    rows, columns = labels.shape
    size_of = np.zeros((rows, columns), np.uint8)
    areas, count = np.empty(rows * columns, np.uint8), 0
    places, start = np.empty((rows * columns + 9, 2), np.int32), 0
    for row in range(rows):
        if row:
            _inherit(labels[row - 1], size_of[row - 1], labels[row], size_of[row])
        for column in range(columns):
            if size_of[row, column]:
                continue
            # Flood from this pixel, until the component is complete, passes the limit or meets a large one.
            label = labels[row, column]
            places[start, 0], places[start, 1], size_of[row, column] = row, column, _SMALL
            end, seen, is_large = start + 1, start, limit < 1
            while seen < end and not is_large:
                for r in range(max(places[seen, 0] - 1, 0), min(places[seen, 0] + 2, rows)):
                    for c in range(max(places[seen, 1] - 1, 0), min(places[seen, 1] + 2, columns)):
                        if labels[r, c] == label:
                            is_large |= size_of[r, c] == _LARGE
                            if not size_of[r, c]:
                                places[end, 0], places[end, 1], size_of[r, c] = r, c, _SMALL
                                end += 1
                seen, is_large = seen + 1, is_large or end - start > limit
            if is_large:
                for n in range(start, end):
                    size_of[places[n, 0], places[n, 1]] = _LARGE
            else:
                areas[count], count, start = end - start, count + 1, end
    return size_of, areas[:count], places[:start]


@kernel
def _inherit(labels_above: Array, sizes_above: Array, labels: Array, sizes: Array) -> None:
    """A pixel that touches a large component of its own label in the row above is part of it. Most pixels do."""
    for n in range(len(labels) - 2):
        label = labels[n + 1]
        left = (labels_above[n] == label) & (sizes_above[n] == _LARGE)
        middle = (labels_above[n + 1] == label) & (sizes_above[n + 1] == _LARGE)
        right = (labels_above[n + 2] == label) & (sizes_above[n + 2] == _LARGE)
        sizes[n + 1] = _LARGE if left | middle | right else sizes[n + 1]


@kernel
def _merge(labels: Array, size_of: Array, areas: Array, places: Array) -> Array:
    rows, columns = labels.shape
    out, votes, start = labels.copy(), np.zeros(labels.max() + 1, np.int32), 0
    for area in areas:
        votes[:] = 0
        for n in range(start, start + area):
            for r in range(max(places[n, 0] - 1, 0), min(places[n, 0] + 2, rows)):
                for c in range(max(places[n, 1] - 1, 0), min(places[n, 1] + 2, columns)):
                    votes[labels[r, c]] += size_of[r, c] == _LARGE
        winner = votes.argmax()
        for n in range(start, start + area if votes[winner] else start):
            out[places[n, 0], places[n, 1]] = winner
        start += area
    return out
