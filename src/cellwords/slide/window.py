"""Rectangles of pixels, and tilings made of them."""

import math
from typing import NamedTuple

from cellwords.arrays import Array


class Window(NamedTuple):
    """Rows `top` to `bottom` and columns `left` to `right`, the ends excluded."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of(cls, shape: tuple[int, ...]) -> Window:
        return cls(0, 0, shape[0], shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def origin(self) -> tuple[int, int]:
        return self.top, self.left

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def grown(self, margin: int) -> Window:
        return Window(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def clipped(self, shape: tuple[int, ...]) -> Window:
        return Window(max(self.top, 0), max(self.left, 0), min(self.bottom, shape[0]), min(self.right, shape[1]))

    def moved(self, down: int, across: int) -> Window:
        return Window(self.top + down, self.left + across, self.bottom + down, self.right + across)

    def overlap(self, other: Window) -> Window:
        """The part that two overlapping windows share."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        return Window(top, left, min(self.bottom, other.bottom), min(self.right, other.right))

    def inside(self, outer: Window) -> Window:
        """This window, counted from the corner of another."""
        return self.moved(-outer.top, -outer.left)

    def contains(self, points: Array) -> Array:
        """Which (row, column) points lie inside."""
        rows, columns = points.T
        return (rows >= self.top) & (rows < self.bottom) & (columns >= self.left) & (columns < self.right)


def tiles(shape: tuple[int, ...], side: int) -> list[Window]:
    """Cover an image with squares, row by row."""
    return [
        Window(top, left, top + side, left + side).clipped(shape)
        for top in range(0, shape[0], side)
        for left in range(0, shape[1], side)
    ]


def even_side(shape: tuple[int, ...], most: int) -> int:
    """A tile side near `most`, in multiples of 16, that leaves no sliver along the longer axis."""
    longest = max(shape[:2])
    return 16 * math.ceil(longest / math.ceil(longest / most) / 16)
