"""Tissue with typed nuclei, and strokes such as a user would paint on it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from cellwords.arrays import Array

PIXEL_SIZE, TILE = 0.5, 200
CLASSES = "epithelium", "stroma"
BRUSH_WIDTH, NUCLEI_IN_A_STROKE, LONGEST_STEP = 16, 10, 40  # in pixels, so a stroke is 8 µm by about 80


class Mosaic(NamedTuple):
    image: Array
    points: Array
    classes: Array


def mosaics(folder: Path, part: str, down: int = 3, across: int = 3) -> Iterator[Mosaic]:
    """EndoNuke's tiles of `part`, "train" or "test", side by side in their order, which keeps a slide's together."""
    types = pd.read_csv(folder / "types.csv").query("type in @CLASSES")
    tiles = [(name, marks) for name, marks in types.groupby("image") if name.startswith(part)]
    for start in range(0, len(tiles) - down * across + 1, down * across):
        image, points, classes = np.empty((down * TILE, across * TILE, 3), np.uint8), [], []
        for place, (name, marks) in zip(np.ndindex(down, across), tiles[start:], strict=False):
            top, left = np.multiply(place, TILE)
            image[top : top + TILE, left : left + TILE] = cv2.imread(str(folder / name))[..., ::-1]
            points.append(np.minimum(marks[["y", "x"]].to_numpy(int), TILE - 1) + np.array([top, left]))
            classes.append(marks["type"].to_numpy(str))
        mosaic = Mosaic(image, np.concatenate(points), np.concatenate(classes))
        if min(np.count_nonzero(mosaic.classes == name) for name in CLASSES) >= 100:
            yield mosaic


def paint(mosaic: Mosaic, strokes: int, rng: np.random.Generator) -> Array:
    """An image of strokes, with the classes in turn, numbered from 1.

    Each starts at a random unpainted nucleus, and runs on to the nearest of its class.
    """
    painted = np.zeros(mosaic.image.shape[:2], np.uint8)
    for stroke in range(strokes):
        number = stroke % len(CLASSES)
        is_free = (mosaic.classes == CLASSES[number]) & (painted[tuple(mosaic.points.T)] == 0)
        free = mosaic.points[is_free]
        path = [int(rng.integers(len(free)))]
        while len(path) < NUCLEI_IN_A_STROKE:
            distances, rows = KDTree(free).query(free[path[-1]], len(path) + 1, distance_upper_bound=LONGEST_STEP)
            onward = [row for row in rows[np.isfinite(distances)] if row not in path]
            if not onward:
                break
            path.append(onward[0])
        corners = free[[*path, path[-1]], ::-1].astype(np.int32)
        cv2.polylines(painted, [corners], False, number + 1, BRUSH_WIDTH)
    return painted
