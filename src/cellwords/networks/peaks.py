"""Local maxima of a response map."""

import numpy as np

from cellwords.arrays import Array, kernel


def find_peaks(response: Array, floor: float, radius: int, inside: tuple[slice, slice]) -> Array:
    """The (row, column) of pixels above `floor` that top a disc. Of equal ones, the first wins.

    Only the part `inside` competes, so that a cell at an image's edge does not lose to its mirror image.
    """
    masked = np.full(response.shape, -np.inf, np.float32)
    masked[inside] = response[inside]
    return _find_peaks(masked, float(floor), radius)


@kernel
def _find_peaks(response: Array, floor: float, radius: int) -> Array:
    rows, columns = response.shape
    found = np.empty((rows * columns // max(radius * radius // 2, 1) + 1, 2), np.int64)
    count = 0
    for row in range(radius, rows - radius):
        for column in range(radius, columns - radius):
            value = response[row, column]
            if value <= floor or value <= response[row, column - 1] or value < response[row, column + 1]:
                continue
            if value <= response[row - 1, column] or value < response[row + 1, column]:
                continue
            if _tops_disc(response, row, column, radius):
                found[count, 0], found[count, 1] = row, column
                count += 1
    return found[:count]


@kernel
def _tops_disc(response: Array, row: int, column: int, radius: int) -> bool:
    value = response[row, column]
    for down in range(-radius, radius + 1):
        for across in range(-radius, radius + 1):
            if down * down + across * across <= radius * radius:
                other = response[row + down, column + across]
                if other > value or (other == value and (down < 0 or (down == 0 and across < 0))):
                    return False
    return True
