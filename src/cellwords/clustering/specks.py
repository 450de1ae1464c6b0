"""The component filter: specks of one cluster join the cluster that surrounds them."""

import numpy as np

from cellwords.arrays import Array, kernel

LARGEST_SPECK = 12  # pixels: less than a lymphocyte's nucleus, down to 1 µm per pixel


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
    specks, _ = _small_components(labels, limit)
    return _merge(labels, specks, int(labels.max()) + 1)


@kernel
def _small_components(labels: Array, limit: int) -> tuple[Array, Array]:
    """Number the components of at most `limit` pixels from 1, with -1 elsewhere; and their areas."""
    rows, columns = labels.shape
    number = np.zeros((rows, columns), np.int32)
    areas, count = np.empty(rows * columns, np.uint8), 0
    members = np.empty((limit + 9, 2), np.int64)
    for row in range(rows):
        for column in range(columns):
            if number[row, column]:
                continue
            label = labels[row, column]
            if column and number[row, column - 1] < 0 and labels[row, column - 1] == label:
                number[row, column] = -1
                continue
            members[0, 0], members[0, 1], number[row, column] = row, column, count + 1
            size, seen, large = 1, 0, limit < 1
            while seen < size and not large:
                for r in range(max(members[seen, 0] - 1, 0), min(members[seen, 0] + 2, rows)):
                    for c in range(max(members[seen, 1] - 1, 0), min(members[seen, 1] + 2, columns)):
                        if labels[r, c] == label:
                            large |= number[r, c] < 0
                            if number[r, c] == 0:
                                members[size, 0], members[size, 1], number[r, c] = r, c, count + 1
                                size += 1
                seen, large = seen + 1, large or size > limit
            if large:
                for n in range(size):
                    number[members[n, 0], members[n, 1]] = -1
            else:
                areas[count] = size
                count += 1
    return number, areas[:count]


@kernel
def _merge(labels: Array, specks: Array, n_labels: int) -> Array:
    rows, columns = labels.shape
    votes = np.zeros((max(specks.max(), 0) + 1, n_labels), np.uint8)
    where = np.argwhere(specks > 0)
    for row, column in where:
        for r in range(max(row - 1, 0), min(row + 2, rows)):
            for c in range(max(column - 1, 0), min(column + 2, columns)):
                votes[specks[row, column], labels[r, c]] += specks[r, c] < 0
    out = labels.copy()
    for row, column in where:
        tally = votes[specks[row, column]]
        if tally.max():
            out[row, column] = tally.argmax()
    return out
