"""The parts of a slide that the user wants analysed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from cellwords.arrays import Array
from cellwords.errors import CellwordsError


@dataclass(frozen=True)
class Regions:
    """Shapely areas in (x, y) full-resolution pixels. With nothing to `include`, all is included."""

    include: Any = None
    exclude: Any = None

    @classmethod
    def of(cls, include: Iterable[Any] = (), exclude: Iterable[Any] = ()) -> "Regions":
        """From shapely areas or (row, column) outlines, which may overlap or cross themselves."""
        return cls(_union(include), _union(exclude))

    @classmethod
    def near(cls, points: Array, distance: float) -> "Regions":
        """Everything within `distance` of some (row, column) points, and a little more."""
        squares = np.unique(points // (side := distance / 4), axis=0)[:, ::-1] * side
        return cls(shapely.union_all(shapely.box(*(squares - distance).T, *(squares + side + distance).T)))

    def grown(self, distance: float) -> "Regions":
        include, exclude = self.include, self.exclude
        return Regions(include and include.buffer(distance), exclude and exclude.buffer(-distance))

    def contains(self, points: Array) -> Array:
        """Which (row, column) points count."""
        inside = np.ones(len(points), bool)
        for area, wanted in ((self.include, True), (self.exclude, False)):
            if area is not None:
                # Prepared geometry builds its index lazily and must not be shared between threads.
                own = shapely.from_wkb(shapely.to_wkb(area))
                shapely.prepare(own)
                inside &= shapely.intersects_xy(own, points[:, 1], points[:, 0]) == wanted
        return inside

    def to_record(self) -> dict[str, str | None]:
        return {name: area and shapely.to_wkt(area, rounding_precision=-1) for name, area in vars(self).items()}

    @classmethod
    def from_record(cls, record: dict[str, str | None]) -> "Regions":
        return cls(shapely.from_wkt(record["include"]), shapely.from_wkt(record["exclude"]))


def _union(areas: Iterable[Any]) -> Any:
    shapes = [a if isinstance(a, shapely.Geometry) else shapely.Polygon(np.asarray(a)[:, ::-1]) for a in areas]
    if not shapes:
        return None
    union = shapely.union_all(shapely.make_valid(shapes, method="structure", keep_collapsed=False))
    if union.area == 0:
        raise CellwordsError("The regions enclose no area. Draw polygons, rectangles or ellipses.")
    return union
