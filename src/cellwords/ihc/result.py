"""The result of IHC scoring."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from cellwords.analysis.cells import REJECTED, Cells
from cellwords.analysis.classes import CellClass, Classes
from cellwords.analysis.histogram import Histogram
from cellwords.analysis.pieces import scored_pieces
from cellwords.analysis.result import Headlines, Result, Summary
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.ihc import checks, grading, outlines, pooling
from cellwords.ihc.classes import POSITIVE
from cellwords.ihc.description import IHC
from cellwords.ihc.grading import GRADES
from cellwords.ihc.headlines import headlines
from cellwords.ihc.model import NucleusModel
from cellwords.ihc.nuclei import rows_of
from cellwords.ihc.scores import scores
from cellwords.ihc.settings import IhcSettings
from cellwords.slide.base import LazyLevel
from cellwords.slide.hotspot import Hotspot, disc_at, find_hotspot
from cellwords.slide.regions import Regions
from cellwords.slide.window import Window

POSITIVE_GRADES = GRADES[1:]
_WEAK = GRADES.index("weak")
_SIGNAL_COLUMNS = "dab", "haze", "centre"
_ADDED_RADIUS_UM = 3.5
_HOTSPOT_LEAST_RADIUS_UM = 100.0
_DRAWN_TO_UM = 4.0  # on coarser levels a nucleus is smaller than a pixel
_SUBPIXEL_BITS = 2


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class IhcResult(Result[IhcSettings]):
    """The nuclei of an image, as `score_ihc` gives them.

    A counted nucleus has a grade as its class, and any other has its type. The user may decide on a
    grade, on a type, on "positive" (graded by its DAB) or on "tumour" (graded by the cut-offs).

    Attributes
    ----------
    points : ndarray of shape (n, 2)
        The (row, column) of each nucleus, in full-resolution pixels.
    table : pandas.DataFrame
        Each nucleus's x, y, class, grade and measurements.
    summary : dict
        The counts, and the scores that fit the marker.

    See Also
    --------
    Result : What the results of all analyses share.
    """

    analysis = IHC
    SAME_CELL_UM = 2.5

    @cached_property
    def classes(self) -> Classes:
        """A type that a model has learnt is not tumour, unless the user declared that it counts."""
        learnt_types = [CellClass(name, counts=False) for name in self.model_classes]
        return self.analysis.classes.including([*self.own_classes, *learnt_types])

    @cached_property
    def signals(self) -> Array:
        """The DAB density by which each candidate is graded."""
        return grading.signal(*(self.found.columns[name] for name in _SIGNAL_COLUMNS))

    @property
    def cut_offs(self) -> tuple[float, float, float]:
        """The densities from which a nucleus is weak, moderate and strong."""
        return self.settings.cut_offs

    @property
    def named_cut_offs(self) -> dict[str, float]:
        return dict(zip(POSITIVE_GRADES, self.cut_offs, strict=True))

    def strengths(self, rows: Array) -> Array:
        return grading.signal(*(self.values(name, rows) for name in _SIGNAL_COLUMNS))

    def histogram(self) -> Histogram:
        counted = self.cells.among(*GRADES)[: len(self.found)]
        darkest = max(float(self.signals.max(initial=0)), 1)
        end = math.ceil(2 * darkest) / 2  # the next half
        return Histogram.of(self.signals[counted], end, "DAB density of counted nuclei", self.named_cut_offs)

    def rescored(self, model: NucleusModel) -> Self:
        """The stored nuclei, sorted into types by another model with the same network."""
        if model.identity.encoder != self.model.encoder:
            raise CellwordsError("This model has another network than the result was made with. Run the scoring again.")
        types = model.sort(self.found.columns, self.found.vectors["features"])
        found = replace(self.found, columns=self.found.columns | types)
        return replace(self, model=model.identity, model_classes=model.kinds, found=found, signed_off=False)

    def _cut_to(self, regions: Regions, *, may_be_empty: bool) -> Self:
        """A part is checked by its own nuclei too, so that a sound control cannot hide what is wrong with it."""
        part = super()._cut_to(regions, may_be_empty=may_be_empty)
        causes = checks.staining_causes(rows_of(self.found.columns, np.flatnonzero(~part._outside)))
        return replace(part, tissue=part.tissue.with_causes(*causes))

    @property
    def grade_codes(self) -> Array:
        """The code in `classes` of each of `GRADES`."""
        return np.array([self.classes.code(grade) for grade in GRADES], np.int16)

    def _is_graded(self, type_name: str) -> bool:
        """Whether nuclei of a type are counted, and so have a grade as their class."""
        return self.classes.named(type_name).counts or self.settings.cells == "all"

    def _calls(self) -> Array:
        types = self.found.columns["kind"]
        type_codes = np.array([self.classes.code(name) for name in self.model_classes], np.int16)
        is_graded = np.array([self._is_graded(name) for name in self.model_classes])
        grades = grading.grade(self.signals, self.cut_offs)
        return np.where(is_graded[types], self.grade_codes[grades], type_codes[types])

    def _settled(self, cells: Cells) -> Cells:
        """Grade the nuclei that the user called positive, or gave a type that is counted."""
        rows, _, labels, _ = self.labelled
        grades_and_rejection = (*GRADES, self.classes.rejected.name)
        to_grade = [name for name in cells.names if name not in grades_and_rejection and self._is_graded(name)]
        chosen = np.isin(labels, to_grade)

        signals = np.nan_to_num(self.strengths(rows[chosen]))  # an added nucleus was not measured
        grades = grading.grade(signals, self.cut_offs)
        grades = np.where(labels[chosen] == POSITIVE, np.maximum(grades, _WEAK), grades)
        cells.classes[rows[chosen]] = self.grade_codes[grades]
        return cells

    def _columns(self, rows: Array) -> dict[str, Array]:
        names, codes = self.cells.names, self.cells.classes[rows]
        class_column = np.array([POSITIVE if name in POSITIVE_GRADES else name for name in names])
        grade_column = np.array([name if name in GRADES else "" for name in names])
        return {
            "class": class_column[codes],
            "grade": grade_column[codes],
            "signal": self.strengths(rows),
            **{name: self.values(name, rows) for name in ("dab", "haze", "haematoxylin")},
            "area_um2": self.values("area", rows),
            **self.provenance(rows),
        }

    def outlines(self, rows: Array) -> Array:
        """The (row, column) corners of these rows of `cells`; a circle for a nucleus that the user added."""
        lengths = np.full((len(rows), outlines.RAYS), _ADDED_RADIUS_UM / outlines.UNIT_UM)
        traced = ~self.is_added(rows)
        lengths[traced] = self.found.vectors["outline"][rows[traced]]
        return outlines.polygons(self.cells.points[rows], lengths, self.source.pixel_size)

    def labels(self, step: float = 1, *, by_class: bool = False) -> LazyLevel:
        """An image of each nucleus's row in `cells` plus 1, or of its class's code, drawn as it is read.

        Each of its pixels spans `step` full-resolution pixels.
        """
        reach = outlines.LONGEST / self.source.pixel_size

        def draw(window: Window) -> Array:
            image = np.zeros(window.shape, np.int32)
            if step * self.source.pixel_size > _DRAWN_TO_UM:
                return image
            on_slide = Window(*(edge * step for edge in window)).grown(reach)  # type: ignore[arg-type]
            rows = np.flatnonzero(on_slide.contains(self.cells.points) & (self.cells.classes != REJECTED))
            corners = (self.outlines(rows) + 0.5) / step - 0.5 - window.origin
            polygons = np.rint(corners[..., ::-1] * 2**_SUBPIXEL_BITS).astype(np.int32, order="C")
            values = self.cells.classes[rows] if by_class else rows + 1
            for polygon, value in zip(polygons, values.tolist(), strict=True):
                cv2.fillPoly(image, [polygon], value, shift=_SUBPIXEL_BITS)
            return image

        return LazyLevel(tuple(math.ceil(side / step) for side in self.source.shape), draw, np.int32)

    @cached_property
    def hotspot(self) -> Hotspot | None:
        """For Ki-67: the disc of `fewest_ki67` counted nuclei with most positives."""
        if self.settings.marker != "ki67" or self.withheld:
            return None
        needed = self.settings.fewest_ki67
        counted = np.compress(self.cells.among(*GRADES), self.cells.points, axis=0)
        if len(counted) < needed:
            return None
        positive = np.compress(self.cells.among(*POSITIVE_GRADES), self.cells.points, axis=0)
        weights = np.broadcast_to(np.float32(1), len(counted))
        if self.hotspot_centre is not None:
            return disc_at(self.hotspot_centre, positive, counted, weights, needed)
        return find_hotspot(positive, counted, weights, needed, _HOTSPOT_LEAST_RADIUS_UM / self.source.pixel_size)

    @cached_property
    def grade_counts(self) -> list[int]:
        """The counted nuclei of each of `GRADES`."""
        return [int(np.count_nonzero(self.cells.classes == code)) for code in self.grade_codes]

    @cached_property
    def waiting_for(self) -> str:
        """Why the pooled category waits for the user to say which tissue counts. It is empty if it does not."""
        if self.settings.pool_pieces:
            return ""
        if self.pools_cores:
            return "The cores may be of different patients, so only each core and each case has a category."
        if not scored_pieces(self.tissue):
            return ""
        counted = self.cells.among(*GRADES)
        is_positive = self.cells.among(*POSITIVE_GRADES)[counted]
        return pooling.disagreement(self.pieces_at(counted), is_positive, self.settings)

    def _figures(self) -> Summary:
        counts = self.grade_counts
        figures = scores(
            counts, self.settings, reviewed=self.signed_off, withheld=self.withheld, waiting=self.waiting_for
        )
        if self.settings.marker == "ki67":
            spot = self.hotspot
            figures["ki67_hotspot"] = round(100 * spot.count / spot.amount, 2) if spot else None
            figures["hotspot_x"] = round(spot.centre[1]) if spot else None
            figures["hotspot_y"] = round(spot.centre[0]) if spot else None
        return {
            "marker": self.settings.marker,
            "counted_cells": f"{self.settings.cells} nuclei",
            "nuclei": sum(counts),
            "positive": sum(counts[_WEAK:]),
            **dict(zip(GRADES, counts, strict=True)),
            "not_counted": len(self.listed) - sum(counts),
            **figures,
            "positive_nuclei": self.settings.positive_rule,
            **{f"{grade}_from": round(value, 3) for grade, value in self.named_cut_offs.items()},
            "reviewed": self.signed_off,
        }

    def headlines(self) -> Headlines:
        return headlines(self.summary, self.settings)
