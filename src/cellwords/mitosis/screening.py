"""The screen: a small network that looks at every place in a tile, and proposes the few that may be mitoses."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.networks.runtime import run
from cellwords.slide.window import Window

SPACING = 0.5  # µm per pixel of its input
STRIDE = 8  # pixels from one of its outputs to the next
VIEW = 48  # pixels along the square that one output sees
MARGIN = 40  # round a tile, so that the tile's own peaks have their neighbours
FARTHEST_SHIFT = 6.0  # pixels from an output to the cell that it points at


def screen_tile(network: bytes, tile: Array, inside: Window, floor: float) -> tuple[Array, Array]:
    """The (row, column) centres and the logits of the peaks over `floor`.

    Only outputs `inside` the image compete, so that a cell at its edge does not lose to its mirror image.
    """
    outputs = run(network, tile[None])[0][0]
    shifts = outputs[1:]
    lattice = np.moveaxis(np.indices(outputs.shape[1:]), 0, -1) * STRIDE + (VIEW - 1) / 2
    competes = inside.grown(1).contains(lattice.reshape(-1, 2)).reshape(outputs.shape[1:])
    logits = np.where(competes, outputs[0], np.float32(-np.inf))
    is_peak = (logits >= floor) & (logits == cv2.dilate(logits, np.ones((3, 3), np.uint8)))
    centres = np.rint(lattice[is_peak] + np.clip(shifts[:, is_peak].T, -FARTHEST_SHIFT, FARTHEST_SHIFT))
    return np.clip(centres, inside.origin, (inside.bottom - 1, inside.right - 1)), logits[is_peak]


def screen_crops(network: bytes, crops: Array) -> Array:
    """The highest logit near the middle of each crop."""
    return np.array([run(network, crop[None])[0][0, 0].max() for crop in crops], np.float32)


def whole_strides(window: Window) -> Window:
    """A window, made longer and wider until its last pixels have outputs too."""
    down, across = (-side % STRIDE for side in window.shape)
    return window._replace(bottom=window.bottom + down, right=window.right + across)
