"""What every annotation reader returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from cellwords.arrays import Array


@dataclass(frozen=True)
class Annotations:
    """Each object's (row, column) centre, its class ("" for none) and its shapely area (None for a point)."""

    points: Array
    labels: Array
    areas: Array
    columns: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of_points(cls, points: Any, labels: Any = "", columns: dict[str, Array] | None = None) -> "Annotations":
        points = np.asarray(points, float).reshape(-1, 2)
        labels = np.broadcast_to(np.asarray(labels, str), len(points))
        return cls(points, labels, np.full(len(points), None), columns or {})

    @classmethod
    def of_shapes(cls, shapes: Sequence[tuple[Any, str]]) -> "Annotations":
        """From (x, y) geometries, each with its class."""
        geometries = np.array([geometry for geometry, _ in shapes], object)
        valid = shapely.make_valid(geometries, method="structure")
        points = shapely.get_coordinates(shapely.centroid(valid))[:, ::-1]
        if len(points) != len(shapes) or not np.isfinite(shapely.get_coordinates(geometries)).all():
            raise ValueError("An object has no position.")
        valid[~(shapely.area(valid) > 0)] = None
        return cls(points, np.array([label for _, label in shapes], str), valid)

    def __len__(self) -> int:
        return len(self.points)

    def select(self, rows: Array) -> "Annotations":
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Annotations(self.points[rows], self.labels[rows], self.areas[rows], columns)


def napari_shape(kind: str, vertices: Array) -> Any:
    """The (x, y) geometry of a napari shape. An ellipse is given by the corners of its box."""
    xy = np.asarray(vertices, float)[:, ::-1]
    if kind == "ellipse":
        angle = np.linspace(0, 2 * np.pi, 128, endpoint=False)[:, None]
        xy = xy.mean(axis=0) + (np.cos(angle) * (xy[1] - xy[0]) + np.sin(angle) * (xy[3] - xy[0])) / 2
    return shapely.LineString(xy) if kind in ("line", "path") else shapely.Polygon(xy)
