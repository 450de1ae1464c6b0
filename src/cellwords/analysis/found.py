"""What a pass over a slide found, before any threshold or decision."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from cellwords.arrays import Array
from cellwords.formats.spool import Spool

_ROWS_AT_ONCE = 50_000

TileCallback = Callable[[Array, Array], None]
"""Called as each tile is finished, with the (row, column) of its cells and the names of their classes."""


class TileFinds(NamedTuple):
    """A row for each candidate: its position, single values by name, and vectors by name."""

    points: Array
    columns: dict[str, Array]
    vectors: dict[str, Array]


@dataclass(frozen=True)
class Found:
    """Candidates as (row, column) at full resolution. Their `vectors`, such as features, stay on disk.

    `fit` holds what was estimated once for the whole slide.
    """

    points: Array
    columns: dict[str, Array]
    vectors: dict[str, Spool]
    fit: dict[str, Array]

    @classmethod
    def collect(cls, empty: TileFinds, tiles: Iterable[TileFinds], fit: dict[str, Array]) -> Found:
        """Join the tiles' finds. `empty`, which has no rows, gives the names and types."""
        points = Spool(2, np.float32)
        columns = {name: Spool(1, values.dtype) for name, values in empty.columns.items()}
        vectors = {name: Spool(rows.shape[1], rows.dtype) for name, rows in empty.vectors.items()}
        for tile in tiles:
            points.append(tile.points)
            for name, spool in columns.items():
                spool.append(tile.columns[name])
            for name, spool in vectors.items():
                spool.append(tile.vectors[name])
        return cls(points[:], {name: spool[:].ravel() for name, spool in columns.items()}, vectors, fit)

    def select(self, rows: Array) -> Found:
        """The candidates with these row numbers."""
        vectors = {name: Spool(spool.shape[1], spool.dtype) for name, spool in self.vectors.items()}
        for some in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
            for name, spool in vectors.items():
                spool.append(self.vectors[name][some])
        columns = {name: values[rows] for name, values in self.columns.items()}
        return Found(self.points[rows], columns, vectors, self.fit)

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False, compact_nodes=False)
