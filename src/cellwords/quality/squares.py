"""Neighbourhood operations on maps of squares."""

import cv2
import numpy as np
from scipy import ndimage

from cellwords.arrays import Array


def grown(mask: Array, squares: int = 1) -> Array:
    """A mask with a rim added."""
    side = 2 * squares + 1
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)


def shrunk(mask: Array, squares: int = 1) -> Array:
    """A mask without its rim. The image's edge is not a rim."""
    return ~grown(~mask, squares)


def local_mean(values: Array, weights: Array, side: int) -> Array:
    """The weighted mean of the values in `side` by `side` squares round each square; 0 where there is no weight."""
    total, weight = (
        cv2.blur(part.astype(np.float64), (side, side), borderType=cv2.BORDER_CONSTANT)
        for part in (values * weights, weights)
    )
    return np.divide(total, weight, out=np.zeros_like(total), where=weight > 1e-12).astype(np.float32)


def local_sum(values: Array, side: int) -> Array:
    """The sum of the values in `side` by `side` squares round each square."""
    return cv2.boxFilter(values.astype(np.float32), -1, (side, side), normalize=False, borderType=cv2.BORDER_CONSTANT)


def from_nearest(values: Array, known: Array) -> Array:
    """For each square, the value of the nearest `known` one. There must be one."""
    if known.all():
        return values
    nearest = ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True)
    return values[tuple(nearest)]


def component_means(values: Array, mask: Array) -> Array:
    """For each square of a mask, the mean of the values in its connected area; 0 outside the mask."""
    count, components = cv2.connectedComponents(mask.view(np.uint8))
    inside = components[mask]
    means = np.bincount(inside, values[mask], count) / np.maximum(np.bincount(inside, minlength=count), 1)
    return means.astype(np.float32)[components]


def component_areas(mask: Array) -> Array:
    """For each square of a mask, the number of squares in its connected area; 0 outside the mask."""
    _, components, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return stats[components, cv2.CC_STAT_AREA] * mask
