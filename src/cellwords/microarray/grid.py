"""The grid of a tissue microarray, and the ways to put it right."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import shapely
from numpy.typing import ArrayLike

from cellwords.analysis.pieces import CORE_CLASS
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.sheets import read_sheet, records_of
from cellwords.formats.writing import write_rows
from cellwords.microarray.names import name_of, place_of
from cellwords.slide.region_classes import Role
from cellwords.slide.regions import Region, Regions

_PRESENT = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Core:
    """One place in the grid. Its (row, column) `centre` and its `radius` are in full-resolution pixels."""

    name: str
    centre: tuple[float, float]
    radius: float
    present: bool = True

    def __post_init__(self) -> None:
        if not (np.isfinite([*self.centre, self.radius]).all() and self.radius > 0):
            raise CellwordsError(f"Core {self.name} needs a centre, and a radius above 0.")

    @property
    def place(self) -> tuple[int, int]:
        """Its row and column in the grid."""
        return place_of(self.name)


@dataclass(frozen=True)
class Microarray:
    """The cores of a tissue microarray, as `find_cores` gives them. Each change gives a new grid.

    Attributes
    ----------
    cores : tuple of Core
        Row by row from A1. Each has a `name`, a (row, column) `centre`, a `radius`, and is `present` or not.

    Examples
    --------
    >>> grid = Microarray.from_corners((100, 100), (100, 500), (300, 500), shape=(2, 3), radius=80)
    >>> list(grid.with_core("A2", present=False).regions().by_name())
    ['A1', 'A3', 'B1', 'B2', 'B3']
    """

    cores: tuple[Core, ...]

    def __post_init__(self) -> None:
        if not self.cores:
            raise CellwordsError("The grid has no cores.")
        place, count = Counter(core.place for core in self.cores).most_common(1)[0]
        if count > 1:
            raise CellwordsError(f"The grid has {count} cores named {name_of(*place)}.")
        object.__setattr__(self, "cores", tuple(sorted(self.cores, key=lambda core: core.place)))

    @classmethod
    def from_corners(
        cls, first: ArrayLike, end_of_first_row: ArrayLike, last: ArrayLike, shape: tuple[int, int], radius: float
    ) -> Self:
        """An even grid of `shape` rows and columns, from the (row, column) centres of three of its corners."""
        start, turn, end = (np.asarray(corner, float) for corner in (first, end_of_first_row, last))
        down = (end - turn) / max(shape[0] - 1, 1)
        across = (turn - start) / max(shape[1] - 1, 1)
        centres = {(row, column): start + row * down + column * across for row, column in np.ndindex(shape)}
        return cls(tuple(Core(name_of(*place), as_point(centre), radius) for place, centre in centres.items()))

    @property
    def shape(self) -> tuple[int, int]:
        """The number of rows and of columns."""
        rows, columns = self._places.max(axis=0) + 1
        return int(rows), int(columns)

    @property
    def _places(self) -> Array:
        return np.array([core.place for core in self.cores])

    # Putting it right.

    def with_core(
        self, name: str, *, centre: ArrayLike | None = None, radius: float | None = None, present: bool | None = None
    ) -> Self:
        """With one core moved, resized, or marked as present or missing."""
        cores = {core.place: core for core in self.cores}
        if (old := cores.get(place_of(name))) is None:
            raise CellwordsError(f"The grid has no core {name}. Its last is {self.cores[-1].name}.")
        cores[old.place] = Core(
            old.name,
            old.centre if centre is None else as_point(centre),
            old.radius if radius is None else radius,
            old.present if present is None else present,
        )
        return replace(self, cores=tuple(cores.values()))

    def with_centres(self, centres: ArrayLike) -> Self:
        """With a new (row, column) centre for each of `cores`."""
        points = np.asarray(centres, float).reshape(-1, 2)
        if len(points) != len(self.cores):
            raise CellwordsError(f"The grid has {len(self.cores)} cores, but {len(points)} centres were given.")
        moved = (replace(core, centre=as_point(point)) for core, point in zip(self.cores, points, strict=True))
        return replace(self, cores=tuple(moved))

    def with_margins(self, *, top: int = 0, left: int = 0, bottom: int = 0, right: int = 0) -> Self:
        """With rows or columns of missing cores added at its edges, or with a negative number dropped."""
        rows, columns = self.shape
        cores = {core.place: core for core in self.cores}
        radius = float(np.median([core.radius for core in self.cores]))
        lattice = fit_lattice(self._places, np.array([core.centre for core in self.cores]))
        renamed = []
        for row in range(-top, rows + bottom):
            for column in range(-left, columns + right):
                missing = Core("A1", as_point(np.array([row, column, 1]) @ lattice), radius, present=False)
                renamed.append(replace(cores.get((row, column), missing), name=name_of(row + top, column + left)))
        return replace(self, cores=tuple(renamed))

    def turned(self, *, flip_rows: bool = False, flip_columns: bool = False, transpose: bool = False) -> Self:
        """Named from another corner, or with rows for columns, for a section that lies otherwise than its map."""
        places = np.where([flip_rows, flip_columns], np.subtract(self.shape, 1) - self._places, self._places)
        names = (name_of(*place) for place in (places[:, ::-1] if transpose else places).tolist())
        return replace(self, cores=tuple(replace(core, name=n) for core, n in zip(self.cores, names, strict=True)))

    # Using it.

    def regions(self, within: Regions | None = None) -> Regions:
        """A named region for each core that is present. Two that overlap are parted halfway.

        Each is cut to the scored area of `within`, such as a painted tumour. A core that lies in a control, or
        has none of that area, gets no region.
        """
        present = [core for core in self.cores if core.present]
        centres = shapely.points([core.centre[::-1] for core in present] or np.empty((0, 2)))
        if len({core.centre for core in present}) < len(present):
            raise CellwordsError("Two cores have the same centre. Move one, or mark it as missing.")
        areas = shapely.buffer(centres, [core.radius for core in present])
        if len(present) > 1:
            extent = shapely.box(*shapely.total_bounds(areas))
            nearest = shapely.voronoi_polygons(shapely.multipoints(centres), extend_to=extent, ordered=True)
            areas = shapely.intersection(areas, shapely.get_parts(nearest))
        within = within or Regions()
        if within.include is not None:
            areas = shapely.buffer(shapely.intersection(areas, within.include), 0)
        cores = [Region(area, core.name, CORE_CLASS) for core, area in zip(present, areas, strict=True) if area.area]
        if not cores:
            raise CellwordsError("No core is left to score.")
        others = tuple(region for region in within.others if region.role is Role.OTHER)
        return Regions(shapely.union_all([core.area for core in cores]), within.exclude, tuple(cores), others)

    def check_names(self, names: Collection[str]) -> None:
        """Raise unless a map with these cores has the grid's rows and columns.

        If a whole row is lost or gained at an edge, every name shifts, and each case would get another's figures.
        """
        rows, columns = np.max([place_of(name) for name in names], axis=0) + 1
        if (rows, columns) != self.shape:
            raise CellwordsError(
                f"The map has {rows} rows of {columns} cores, but the grid has {self.shape[0]} rows of "
                f"{self.shape[1]}. Put the grid right, or list the last core in the map, with no case if it has none."
            )

    # Storing.

    def save(self, path: PathLike) -> None:
        """Write a table of core, x, y, radius and present, which can be edited in a spreadsheet."""
        rows = [
            {
                "core": core.name,
                "x": core.centre[1],
                "y": core.centre[0],
                "radius": core.radius,
                "present": core.present,
            }
            for core in self.cores
        ]
        write_rows(path, rows)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """The grid in a table that `save` wrote."""
        cores = []
        for number, record in enumerate(records_of(read_sheet(path)), start=2):
            try:
                x, y, radius = (float(record[name].replace(",", ".")) for name in ("x", "y", "radius"))
                present = _PRESENT[record.get("present", "yes").lower()]
                cores.append(Core(name_of(*place_of(record["core"])), (y, x), radius, present))
            except (KeyError, ValueError) as error:
                raise CellwordsError(
                    f"Row {number} of {Path(path).name} needs a core's name, numbers for x, y and radius, "
                    "and yes or no for present."
                ) from error
        return cls(tuple(cores))


def as_point(centre: ArrayLike) -> tuple[float, float]:
    row, column = np.asarray(centre, float).round(1).tolist()
    return row, column


def fit_lattice(places: Array, centres: Array) -> Array:
    """The matrix from (row, column, 1) in the grid to a centre on the slide. A lone row is taken as square."""
    middle = places.mean(axis=0)
    down, across = np.linalg.lstsq(places - middle, centres - centres.mean(axis=0))[0]
    if not np.ptp(places[:, 0]):
        down = across[::-1] * (1, -1)
    if not np.ptp(places[:, 1]):
        across = down[::-1] * (-1, 1)
    return np.stack([down, across, centres.mean(axis=0) - middle @ np.stack([down, across])])
