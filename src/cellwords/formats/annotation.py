"""What every annotation reader returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely.geometry.base import BaseGeometry

from cellwords.arrays import Array
from cellwords.slide.regions import Region

LARGEST_CELL_UM2 = 2500.0
_ELLIPSE_CORNERS = 128


class Frame(Enum):
    """What a file's coordinates are measured in, and from where."""

    PIXELS = auto()  # from the image's corner
    QUPATH_PIXELS = auto()  # from the corner of the scanned area
    QUPATH_MICROMETRES = auto()
    IMAGESCOPE_PIXELS = auto()
    STAGE_NANOMETRES = auto()  # from the centre of the glass


class Shape(NamedTuple):
    """One object in a file, in (x, y). `is_detection` says that a program found it, so that it is no region."""

    geometry: BaseGeometry
    label: str = ""
    name: str = ""
    is_detection: bool = False


@dataclass(frozen=True)
class Annotations:
    """The objects in an annotation file.

    Attributes
    ----------
    points : ndarray
        Each object's (row, column) centre.
    labels : ndarray
        Its class, or "".
    areas : ndarray
        Its shapely area in (x, y), or None for a point.
    columns : dict of ndarray
        What else the file says of each object.
    names : ndarray
        Its own name, or "".
    is_detection : ndarray
        Whether the file calls it a detected cell or tile.
    """

    points: Array
    labels: Array
    areas: Array
    columns: dict[str, Array] = field(default_factory=dict)
    names: Array = field(default_factory=lambda: np.array(""))
    is_detection: Array = field(default_factory=lambda: np.array(False))

    def __post_init__(self) -> None:
        for name in ("names", "is_detection"):  # one value stands for all
            object.__setattr__(self, name, np.broadcast_to(getattr(self, name), len(self.points)))

    @classmethod
    def of_points(
        cls, points: ArrayLike, labels: ArrayLike = "", columns: dict[str, Array] | None = None
    ) -> Annotations:
        """From (row, column) points, with one class for all or one for each."""
        points = np.asarray(points, float).reshape(-1, 2)
        labels = np.broadcast_to(np.asarray(labels, str), len(points))
        return cls(points, labels, np.full(len(points), None), columns or {})

    @classmethod
    def of_shapes(cls, shapes: Iterable[Shape | tuple[BaseGeometry, str]]) -> Annotations:
        """From (x, y) geometries, each with its class."""
        objects = [Shape(*shape) for shape in shapes]
        geometries = np.array([each.geometry for each in objects], object)
        if not np.isfinite(shapely.get_coordinates(geometries)).all():
            raise ValueError("An object has no position.")
        crossed = ~shapely.is_valid(geometries)
        geometries[crossed] = shapely.make_valid(geometries[crossed], method="structure")
        points = shapely.get_coordinates(shapely.centroid(geometries))[:, ::-1]
        if len(points) != len(objects) or not np.isfinite(points).all():
            raise ValueError("An object has no position.")
        geometries[~(shapely.area(geometries) > 0)] = None
        return cls(
            points,
            labels=np.array([each.label for each in objects], str),
            areas=geometries,
            names=np.array([each.name for each in objects], str),
            is_detection=np.array([each.is_detection for each in objects], bool),
        )

    @classmethod
    def joined(cls, parts: Sequence[Annotations]) -> Annotations:
        """The objects of several files, with the columns that all of them have."""
        shared = [name for name in parts[0].columns if all(name in part.columns for part in parts)]
        return cls(
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.areas for part in parts]),
            {name: np.concatenate([part.columns[name] for part in parts]) for name in shared},
            np.concatenate([part.names for part in parts]),
            np.concatenate([part.is_detection for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.points)

    def select(self, rows: Array) -> Annotations:
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Annotations(
            self.points[rows], self.labels[rows], self.areas[rows], columns, self.names[rows], self.is_detection[rows]
        )

    def transformed(self, scale: ArrayLike, shift: ArrayLike) -> Annotations:
        """Every (x, y) multiplied by `scale`, and then moved by `shift`."""

        def move(xy: Array) -> Array:
            return xy * np.asarray(scale) + np.asarray(shift)

        return replace(self, points=move(self.points[:, ::-1])[:, ::-1], areas=shapely.transform(self.areas, move))

    def regions(self) -> list[Region]:
        """Every area that was drawn, however small. `Regions.choose` says which are scored."""
        drawn = self.select(shapely.is_geometry(self.areas) & ~self.is_detection)
        return list(map(Region, drawn.areas, drawn.names.tolist(), drawn.labels.tolist(), strict=True))

    def split(self, pixel_size: float) -> tuple[Annotations, list[Region]]:
        """The objects that are cells, and the drawn areas that are too large to be."""
        large = np.nan_to_num(shapely.area(self.areas)) * pixel_size**2 > LARGEST_CELL_UM2
        return self.select(~large), self.select(large).regions()


def ellipse(centre: ArrayLike, first_radius: ArrayLike, second_radius: ArrayLike) -> BaseGeometry:
    """An ellipse from its (x, y) centre and the vectors to the ends of its two axes."""
    angle = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)[:, None]
    offsets = np.cos(angle) * np.asarray(first_radius) + np.sin(angle) * np.asarray(second_radius)
    return shapely.Polygon(np.asarray(centre) + offsets)


def napari_shape(shape_type: str, vertices: Array) -> BaseGeometry:
    """The (x, y) geometry of a napari shape. An ellipse is given by the corners of its box."""
    xy = np.asarray(vertices, float)[:, ::-1]
    if shape_type == "ellipse":
        return ellipse(xy.mean(axis=0), (xy[1] - xy[0]) / 2, (xy[3] - xy[0]) / 2)
    return shapely.LineString(xy) if shape_type in ("line", "path") else shapely.Polygon(xy)
