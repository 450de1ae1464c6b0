"""The result of IHC scoring."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np

from cellwords.analysis.result import Cells, Result
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.ihc import grading, outlines
from cellwords.ihc.grading import GRADES
from cellwords.ihc.model import TUMOUR, NucleusModel
from cellwords.ihc.scores import scores
from cellwords.ihc.settings import IhcSettings
from cellwords.slide.base import LazyLevel
from cellwords.slide.hotspot import Hotspot, disc_at, find_hotspot
from cellwords.slide.window import Window

NOT_A_NUCLEUS, POSITIVE = "not a nucleus", "positive"
_ADDED_RADIUS_UM = 3.5
_HOTSPOT_LEAST_RADIUS_UM = 100.0
_DRAWN_TO_UM = 4.0  # on coarser levels a nucleus is smaller than a pixel


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class IhcResult(Result[IhcSettings]):
    """`points` and `table` list the nuclei; `summary` has the scores; `labels` draws the outlines.

    A counted nucleus has a grade as its class, and any other has its type. The user may decide on a
    grade, on a type, on "positive" (graded by its DAB) or on "tumour" (graded by the cut-offs).
    """

    KIND, TABLE, SETTINGS, REJECTED, SAME_CELL_UM = "ihc result", "nuclei", IhcSettings, NOT_A_NUCLEUS, 2.5

    @cached_property
    def signals(self) -> Array:
        """The DAB density by which each candidate is graded."""
        return grading.signal(self.found.columns["dab"], self.found.columns["haze"])

    @cached_property
    def cut_offs(self) -> tuple[float, float, float]:
        (highest_weak,) = self.found.fit.get("highest_weak", [0.55])  # results of format 1 do not store theirs
        return grading.cut_offs(self.signals, self.settings, highest_weak)

    @cached_property
    def listed(self) -> Array:
        return np.flatnonzero(self.cells.classes).astype(np.int32)

    @cached_property
    def _grades(self) -> Array:
        return grading.grade(self.signals, self.cut_offs)

    def rescored(self, model: NucleusModel) -> Self:
        """The stored nuclei, sorted into types by another model with the same network."""
        if model.identity.encoder != self.model.encoder:
            raise CellwordsError("This model has another network than the result was made with. Run the scoring again.")
        kind = model.sort(self.found.columns, self.found.vectors["features"])
        found = replace(self.found, columns=self.found.columns | {"kind": kind})
        return replace(self, model=model.identity, kinds=model.kinds, found=found, signed_off=False)

    def _calls(self) -> tuple[tuple[str, ...], Array]:
        names = (NOT_A_NUCLEUS, *GRADES, *(kind for kind in self.kinds if kind != TUMOUR))
        uncounted = np.array([0 if kind == TUMOUR else names.index(kind) for kind in self.kinds], np.int16)
        types = uncounted[self.found.columns["kind"]] * (self.settings.cells == "tumour")
        return names, np.where(types, types, self._grades + np.int16(1))

    def _settled(self, cells: Cells) -> Cells:
        types = [name for name in cells.names[1 + len(GRADES) :] if name != POSITIVE]
        for names, least in (([POSITIVE], 1), (types if self.settings.cells == "all" else [TUMOUR], 0)):
            rows = self.decision_rows[np.isin(self.decisions.labels, names) & (self.decision_rows >= 0)]
            measured = rows[rows < len(self.found)]
            cells.classes[rows] = 1 + least
            cells.classes[measured] = 1 + np.maximum(self._grades[measured], least)
        return cells

    def _columns(self, rows: Array) -> dict[str, Array]:
        names, classes = self.cells.names, self.cells.classes[rows]
        measured = {name: self.values(name, rows) for name in ("dab", "haze", "haematoxylin")}
        return {
            "class": np.array([POSITIVE if name in GRADES[1:] else name for name in names])[classes],
            "grade": np.array([name if name in GRADES else "" for name in names])[classes],
            "signal": grading.signal(measured["dab"], measured["haze"]),
            **measured,
            "area_um2": self.values("area", rows),
            **self.provenance(rows),
        }

    def outlines(self, rows: Array) -> Array:
        """The (row, column) corners of these rows of `cells`; a circle for a nucleus that the user added."""
        lengths = np.full((len(rows), outlines.RAYS), _ADDED_RADIUS_UM / outlines.UNIT_UM)
        lengths[rows < len(self.found)] = self.found.vectors["outline"][rows[rows < len(self.found)]]
        return outlines.polygons(self.cells.points[rows], lengths, self.source.pixel_size)

    def labels(self, step: float = 1, *, by_class: bool = False) -> LazyLevel:
        """An image of each nucleus's row in `cells` plus 1, or of its class, drawn as it is read."""
        reach = outlines.LONGEST / self.source.pixel_size

        def draw(window: Window) -> Array:
            image = np.zeros(window.shape, np.int32)
            if step * self.source.pixel_size > _DRAWN_TO_UM:
                return image
            rows = np.flatnonzero(Window(*(edge * step for edge in window)).grown(reach).contains(self.cells.points))  # type: ignore[arg-type]
            rows = rows[self.cells.classes[rows] > 0]
            corners = np.rint(((self.outlines(rows) + 0.5) / step - 0.5 - window.origin) * 4).astype(np.int32)
            for polygon, value in zip(
                corners[..., ::-1].copy(), self.cells.classes[rows] if by_class else rows + 1, strict=True
            ):
                cv2.fillPoly(image, [polygon], int(value), shift=2)
            return image

        return LazyLevel(tuple(int(np.ceil(side / step)) for side in self.source.shape), draw, np.int32)

    @cached_property
    def hotspot(self) -> Hotspot | None:
        """For Ki-67: the disc of `fewest_ki67` counted nuclei with most positives."""
        needed = self.settings.fewest_ki67
        if self.settings.marker != "ki67" or self.stain_warning or (graded := self.cells.among(*GRADES)).sum() < needed:
            return None
        counted, positive = (
            np.compress(rows, self.cells.points, 0) for rows in (graded, self.cells.among(*GRADES[1:]))
        )
        weights = np.broadcast_to(np.float32(1), len(counted))
        if self.hotspot_centre is not None:
            return disc_at(self.hotspot_centre, positive, counted, weights, needed)
        return find_hotspot(positive, counted, weights, needed, _HOTSPOT_LEAST_RADIUS_UM / self.source.pixel_size)

    def _figures(self) -> dict[str, Any]:
        counts = [int(np.count_nonzero(self.cells.classes == code)) for code in range(1, 1 + len(GRADES))]
        figures = scores(counts, self.settings, reviewed=self.signed_off, doubt=self.stain_warning)
        if self.settings.marker == "ki67":
            spot = self.hotspot
            figures["ki67_hotspot"] = spot and round(100 * spot.count / spot.amount, 2)
            figures |= {"hotspot_x": spot and round(spot.centre[1]), "hotspot_y": spot and round(spot.centre[0])}
        return {
            "marker": self.settings.marker,
            "counted_cells": f"{self.settings.cells} nuclei",
            "nuclei": sum(counts),
            "positive": sum(counts[1:]),
            **dict(zip(GRADES, counts, strict=True)),
            "not_counted": len(self.listed) - sum(counts),
            **figures,
            **{f"{name}_from": round(value, 3) for name, value in zip(GRADES[1:], self.cut_offs, strict=True)},
            "reviewed": self.signed_off,
        }
