"""A result: what the model found, the settings that read it, and the user's decisions, kept apart."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

import cellwords
from cellwords.analysis.decisions import Decisions
from cellwords.analysis.found import Found
from cellwords.analysis.source import ModelIdentity, Source
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.container import Contents, write_container
from cellwords.formats.reading import check_inside
from cellwords.settings import Settings
from cellwords.slide.hotspot import Hotspot
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import Tissue

if TYPE_CHECKING:
    import pandas as pd

S = TypeVar("S", bound=Settings)
SPOOLED = ("vector.features", "vector.outline")


class Cells(NamedTuple):
    """The candidates, then the cells that the user added. Classes index `names`; a call of -1 is none."""

    points: Array
    names: tuple[str, ...]
    calls: Array
    classes: Array
    decided: Array

    def among(self, *names: str) -> Array:
        return np.isin(self.names, names)[self.classes]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Result(ABC, Generic[S]):
    """Immutable: each change gives a new result that shares the arrays."""

    KIND: ClassVar[str]
    TABLE: ClassVar[str]
    SETTINGS: ClassVar[type[Any]]
    REJECTED: ClassVar[str]
    SAME_CELL_UM: ClassVar[float]

    source: Source
    model: ModelIdentity
    settings: S
    tissue: Tissue
    found: Found
    kinds: tuple[str, ...]  # the classes that the model tells apart
    stain_warning: str = ""
    decisions: Decisions = field(default_factory=Decisions)
    hotspot_centre: tuple[float, float] | None = None
    signed_off: bool = False

    @abstractmethod
    def _calls(self) -> tuple[tuple[str, ...], Array]:
        """Class names, `REJECTED` first, and the model's class for each candidate."""

    @abstractmethod
    def _settled(self, cells: Cells) -> Cells:
        """Apply what follows from the decisions."""

    @abstractmethod
    def _columns(self, rows: Array) -> dict[str, Array]:
        """The table's columns after x and y."""

    @property
    @abstractmethod
    def listed(self) -> Array:
        """The rows of `cells` that the table lists."""

    @property
    @abstractmethod
    def hotspot(self) -> Hotspot | None:
        """The busiest disc, or the one at `hotspot_centre`."""

    @abstractmethod
    def _figures(self) -> dict[str, Any]:
        """The analysis's own part of the summary."""

    @cached_property
    def decision_rows(self) -> Array:
        """Each decision's row in `cells`; -1 if it lies outside the regions."""
        rows = np.full(len(self.decisions), -1)
        if len(rows):
            rows = self.decisions.match(self.found.tree, self.SAME_CELL_UM / self.source.pixel_size)
            added = (rows < 0) & self.tissue.regions.contains(self.decisions.points)
            rows[added] = len(self.found) + np.arange(added.sum())
        return rows

    @cached_property
    def cells(self) -> Cells:
        names, calls = self._calls()
        rows, points = self.decision_rows, self.found.points
        if (added := rows >= len(points)).any():
            points = np.concatenate([points, self.decisions.points[added]])
            calls = np.concatenate([calls, np.full(added.sum(), -1, calls.dtype)])
        labels, codes = np.unique(self.decisions.labels, return_inverse=True)
        names = tuple(dict.fromkeys([*names, *labels.tolist()]))
        classes, decided = calls.copy(), np.zeros(len(calls), bool)
        classes[rows[rows >= 0]] = np.array([names.index(label) for label in labels], int)[codes[rows >= 0]]
        decided[rows[rows >= 0]] = True
        return self._settled(Cells(points, names, calls, classes, decided))

    def values(self, name: str, rows: Array) -> Array:
        """A column of `found` for rows of `cells`; NaN for cells that the user added."""
        out = np.full(len(rows), np.nan, np.float32)
        known = rows < len(self.found)
        out[known] = self.found.columns[name][rows[known]]
        return out

    @property
    def points(self) -> Array:
        """The (row, column) of each listed cell, in full-resolution pixels."""
        return self.cells.points[self.listed]

    def blocks(self, rows: Array | None = None, size: int = 20_000) -> Iterator[dict[str, Array]]:
        """The table, some rows at a time."""
        rows = self.listed if rows is None else rows
        for start in range(0, max(len(rows), 1), size):
            part = rows[start : start + size]
            y, x = self.cells.points[part].astype(float).round(2).T
            yield {"x": x, "y": y, **self._columns(part)}

    def provenance(self, rows: Array) -> dict[str, Array]:
        """Columns that say who decided each class, and what the model had said."""
        names = np.array([*self.cells.names, ""])
        return {
            "decided_by": np.where(self.cells.decided[rows], "user", "model"),
            "model_class": names[self.cells.calls[rows]],
        }

    @property
    def table(self) -> "pd.DataFrame":
        """One row for each listed cell, with x and y in full-resolution pixels."""
        import pandas as pd

        return pd.DataFrame(next(self.blocks(size=max(len(self.listed), 1))))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The counts and scores. One that cannot be given is None, and `notes` says why."""
        return {
            **self._figures(),
            "tissue_mm2": round(self.tissue.area, 4),
            "user_decisions": int(self.cells.decided.sum()),
            "pixel_size": self.source.pixel_size,
            "model": self.model.name,
            "model_hash": self.model.hash,
        }

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value!r}" for name, value in self.summary.items() if value not in (None, ""))
        return f"{type(self).__name__}({shown})"

    def with_settings(self, **changes: Any) -> Self:
        """The same finds under other settings, such as a threshold. Nothing is recomputed from pixels."""
        return replace(self, settings=self.settings.updated(**changes), signed_off=False)

    def decide(self, points: Any, label: str) -> Self:
        """Give a class to the cells at (row, column) points. Where there is none, a cell is added."""
        points = np.asarray(points, np.float32).reshape(-1, 2)
        check_inside(points, self.source.shape, "the decision")
        if not label.strip():
            raise CellwordsError("A class needs a name.")
        radius = self.SAME_CELL_UM / self.source.pixel_size
        distances, rows = self.found.tree.query(points, distance_upper_bound=radius)
        near = np.isfinite(distances)
        stale, added = np.isin(self.decision_rows, rows[near]), self.decision_rows >= len(self.found)
        loose = points[~near]
        for point in points if added.any() else ():
            stale |= added & (np.hypot(*(self.decisions.points - point).T) < radius / 2)
        places = np.concatenate([self.found.points[np.unique(rows[near])], loose])
        return replace(self, decisions=self.decisions.adding(places, label.strip(), stale))

    def save(self, path: PathLike) -> None:
        """Store everything in one file, which `load_result` and napari open."""
        write_container(path, self.contents())

    def contents(self) -> Contents:
        record = {
            "written_by": cellwords.__version__,
            "source": asdict(self.source),
            "model": asdict(self.model),
            "settings": self.settings.model_dump(),
            "regions": self.tissue.regions.to_record(),
            **{name: getattr(self, name) for name in ("kinds", "stain_warning", "hotspot_centre", "signed_off")},
        }
        groups: dict[str, dict[str, Any]] = {
            "column": self.found.columns,
            "vector": self.found.vectors,
            "fit": self.found.fit,
            "decision": vars(self.decisions),
        }
        arrays = {f"{group}.{name}": array for group, members in groups.items() for name, array in members.items()}
        return Contents(self.KIND, record, {"points": self.found.points, "tissue": self.tissue.cells, **arrays})

    @classmethod
    def from_contents(cls, contents: Contents) -> Self:
        _, record, arrays = contents

        def group(prefix: str) -> dict[str, Any]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        source = Source(**{**record["source"], "shape": tuple(record["source"]["shape"])})
        result = cls(
            source=source,
            model=ModelIdentity(**record["model"]),
            settings=cls.SETTINGS(**record["settings"]),
            tissue=Tissue(arrays["tissue"], source.pixel_size, source.shape, Regions.from_record(record["regions"])),
            found=Found(arrays["points"], group("column."), group("vector."), group("fit.")),
            kinds=tuple(record["kinds"]),
            stain_warning=record["stain_warning"],
            decisions=Decisions(**group("decision.")),
            hotspot_centre=record["hotspot_centre"] and tuple(record["hotspot_centre"]),
            signed_off=record["signed_off"],
        )
        if any(len(rows) != len(result.found) for rows in (result.found.columns | result.found.vectors).values()):
            raise ValueError("its tables differ in length")
        _ = result.cells  # so that missing parts are found now
        return result
