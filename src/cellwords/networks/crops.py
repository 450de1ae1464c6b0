"""Running a network on crops of cells."""

from functools import lru_cache

import numpy as np

from cellwords.arrays import Array
from cellwords.networks.runtime import run

ORIENTATIONS = 8
_BATCH = 16


def run_on_crops(network: bytes, crops: Array) -> Array:
    """A row for each crop, with the network's outputs side by side."""
    if not len(crops):
        return np.empty((0, _width(network, crops.shape[1])), np.float32)
    batches = (np.ascontiguousarray(crops[start : start + _BATCH]) for start in range(0, len(crops), _BATCH))
    return np.concatenate([np.column_stack(run(network, batch)) for batch in batches])


def oriented(crops: Array, orientation: int) -> Array:
    """The crops turned by so many quarters, and from the fifth orientation on flipped first."""
    flipped, turns = divmod(orientation, 4)
    return np.rot90(crops[:, ::-1] if flipped else crops, turns, (1, 2))


@lru_cache(maxsize=12)
def _width(network: bytes, side: int) -> int:
    return run_on_crops(network, np.zeros((1, side, side, 3), np.uint8)).shape[1]
