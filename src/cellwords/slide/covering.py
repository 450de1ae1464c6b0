"""Covering scattered squares with a few rectangles, so that little else is read."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.slide.window import Window

_FULL_ENOUGH = 0.5  # a rectangle with this share of wanted squares is not worth cutting


def trimmed_to(wanted: Array, window: Window) -> Window:
    """The smallest part of a window that holds all of its `wanted` squares. With none, it has no size."""
    left, top, width, height = cv2.boundingRect(wanted[window.slices].astype(np.uint8))
    return Window(top, left, top + height, left + width).moved(*window.origin)


def cover(wanted: Array, margin: float) -> list[Window]:
    """Rectangles that do not overlap and hold every `wanted` square.

    Each will be read with a `margin` of so many squares, so a cut is made only where it saves area.
    """

    def cost(windows: list[Window]) -> float:
        return sum((window.shape[0] + 2 * margin) * (window.shape[1] + 2 * margin) for window in windows)

    def cheapest(window: Window) -> list[Window]:
        box = trimmed_to(wanted, window)
        if not min(box.shape):
            return []
        if wanted[box.slices].mean() >= _FULL_ENOUGH:
            return [box]
        parts = [part for half in _halves(box) for part in cheapest(half)]
        return min([box], parts, key=cost)

    return cheapest(Window.of(wanted.shape))


def _halves(window: Window) -> tuple[Window, Window]:
    """A window cut across its longer side."""
    height, width = window.shape
    if height > width:
        middle = window.top + height // 2
        return window._replace(bottom=middle), window._replace(top=middle)
    middle = window.left + width // 2
    return window._replace(right=middle), window._replace(left=middle)
