"""The result of mitosis detection, and the counts that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from cellwords.analysis.cells import REJECTED, Cells
from cellwords.analysis.histogram import Histogram
from cellwords.analysis.result import Headlines, Result, Summary
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.mitosis.classes import MITOSIS
from cellwords.mitosis.description import MITOSES
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.settings import MitosisSettings
from cellwords.slide.hotspot import Hotspot, disc_at, find_hotspot

ONE_MITOSIS_UM = 10.0  # two halves of one dividing cell are closer than this
DENSITY_CELL_UM = 64.0
DENSITY_SMOOTHING_UM = 250.0
NEAR_MISS_SHARE = 0.25  # of the threshold: down to this, a candidate is still worth a look


def strongest(points: Array, scores: Array, radius: float) -> Array:
    """Which points have no stronger one within `radius`. Of equals, the one higher up wins."""
    rank = np.empty(len(points), int)
    rank[np.lexsort((points[:, 1], points[:, 0], -scores))] = np.arange(len(points))
    first, second = KDTree(points).query_pairs(radius, output_type="ndarray").T
    kept = np.ones(len(points), bool)
    kept[np.where(rank[first] < rank[second], second, first)] = False
    return kept


def score_columns(model: MitosisModel, points: Array, features: Any, pixel_size: float) -> dict[str, Array]:
    columns = model.score(features)
    return columns | {"distinct": strongest(points, columns["score"], ONE_MITOSIS_UM / pixel_size)}


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class MitosisResult(Result[MitosisSettings]):
    """The mitoses of an image, as `detect_mitoses` gives them.

    Attributes
    ----------
    points : ndarray of shape (n, 2)
        The (row, column) of each mitosis, in full-resolution pixels.
    scores : ndarray of shape (n,)
        The probability of each.
    table : pandas.DataFrame
        The same with x and y.
    summary : dict
        The counts, the hotspot and the Nottingham mitotic score.

    See Also
    --------
    Result : What the results of all analyses share.
    """

    analysis = MITOSES
    SAME_CELL_UM = 5.0

    @property
    def threshold(self) -> float:
        return self.settings.threshold or float(self.found.fit["threshold"][0])

    @property
    def scores(self) -> Array:
        """The probability of each listed mitosis; NaN for one that the user added."""
        return self.values("score", self.listed)

    @cached_property
    def listed(self) -> Array:
        return np.flatnonzero(self.cells.among(*self.classes.counted))

    @cached_property
    def near_misses(self) -> Array:
        scores = self.found.columns["score"]
        close = (scores >= NEAR_MISS_SHARE * self.threshold) & (scores < np.float32(self.threshold))
        return np.flatnonzero(close & self.scored_candidates)

    @cached_property
    def scored_candidates(self) -> Array:
        """Which candidates lie in the regions, and have no stronger one beside them."""
        distinct = self.found.columns["distinct"]
        return distinct if self.outside_regions is None else distinct & ~self.outside_regions

    @property
    def named_cut_offs(self) -> dict[str, float]:
        return {MITOSIS: self.threshold}

    def with_cut_offs(self, cut_offs: Mapping[str, float]) -> Self:
        return self.with_settings(threshold=cut_offs[MITOSIS])

    def histogram(self) -> Histogram:
        scores = self.found.columns["score"][self.scored_candidates]
        return Histogram.of(scores, 1.0, "Probability of mitosis", self.named_cut_offs)

    def rescored(self, model: MitosisModel) -> Self:
        """The stored features, scored by another model with the same encoder."""
        if model.identity.encoder != self.model.encoder:
            raise CellwordsError("This model uses other features than the result holds. Run the detection again.")
        scored = score_columns(model, self.found.points, self.found.vectors["features"], self.source.pixel_size)
        fit = self.found.fit | {"threshold": np.array([model.threshold])}
        found = replace(self.found, columns=self.found.columns | scored, fit=fit)
        return replace(self, model=model.identity, model_classes=model.classes, found=found)

    def _calls(self) -> Array:
        columns = self.found.columns
        is_mitosis = columns["score"] >= np.float32(self.threshold)
        model_class = np.where(is_mitosis, columns["class_above"], columns["class_below"])
        codes = np.array([self.classes.code(name) for name in self.model_classes])
        return np.where(columns["distinct"], codes[model_class], REJECTED)

    def _settled(self, cells: Cells) -> Cells:
        """A detection beside a mitosis that the user accepted is the same mitosis."""
        counted = cells.among(*self.classes.counted)
        accepted = cells.points[counted & cells.decided]
        detections = np.flatnonzero(counted & ~cells.decided)
        distances, _ = KDTree(accepted).query(cells.points[detections])
        cells.classes[detections[distances < ONE_MITOSIS_UM / self.source.pixel_size]] = REJECTED
        return cells

    def _columns(self, rows: Array) -> dict[str, Array]:
        columns = {"score": self.values("score", rows)}
        if "atypical" in self.found.columns or len(self.flag_decisions):
            columns["atypical"] = self.flag_values(rows)
        if len(self.decisions) or len(self.model_classes) > 2:
            columns["class"] = self.cells.names_of(rows)
        return columns | (self.provenance(rows) if len(self.decisions) else {})

    @cached_property
    def hotspot(self) -> Hotspot | None:
        if self.tissue.area == 0:
            return None
        area = self.settings.hotspot_mm2
        if self.hotspot_centre is not None:
            return disc_at(self.hotspot_centre, self.points, *self.tissue.patches, area)
        return find_hotspot(
            self.points, *self.tissue.patches, area, 1000 * (area / np.pi) ** 0.5 / self.source.pixel_size
        )

    def density(self) -> tuple[Array, float]:
        step = DENSITY_CELL_UM / self.source.pixel_size
        shape = np.ceil(np.divide(self.source.shape, step)).astype(int)
        rows, columns = np.clip(self.points // step, 0, shape - 1).astype(int).T
        counts = np.zeros(shape, np.float32)
        np.add.at(counts, (rows, columns), 1)
        smooth = cv2.GaussianBlur(counts, (0, 0), DENSITY_SMOOTHING_UM / DENSITY_CELL_UM, borderType=cv2.BORDER_REFLECT)
        return smooth / (DENSITY_CELL_UM / 1000) ** 2, DENSITY_CELL_UM

    def headlines(self) -> Headlines:
        summary = self.summary
        rate = "" if summary["per_mm2"] is None else f" ({summary['per_mm2']:g} per mm²)"
        lines = [("Mitoses", f"{summary['mitoses']:,} in {summary['tissue_mm2']:.2f} mm²{rate}")]
        for state in ("unreviewed", "reviewed"):
            if (count := summary[f"hotspot_count_{state}"]) is not None:
                lines.append((f"Hotspot, {state}", f"{count} in {summary['hotspot_mm2']:.2f} mm²"))
        return [*lines, ("Nottingham mitotic score", str(summary["nottingham_score"] or "not given"))]

    def _figures(self) -> Summary:
        spot, area, settings = self.hotspot, self.tissue.area, self.settings
        waiting = int(np.count_nonzero(spot.contains(self.points) & ~self.cells.decided[self.listed])) if spot else 0
        reviewed = waiting == 0 and (self.signed_off or bool(self.cells.decided.any()))
        notes = [self.withheld] if self.withheld else []
        if spot is None:
            notes.append("No tissue was found.")
        elif area < settings.hotspot_mm2:
            notes.append(
                f"No Nottingham score: {area:.2f} mm² of tissue is less than the {settings.hotspot_mm2:g} mm² hotspot."
            )
        elif not reviewed:
            notes.append(
                f"No Nottingham score until the hotspot is reviewed: {waiting} detections in it are undecided."
            )
        score = None
        if spot and not notes:
            score = 1 + (spot.count >= settings.score_2_from) + (spot.count >= settings.score_3_from)
        return {
            "mitoses": len(self.listed),
            "per_mm2": round(len(self.listed) / area, 2) if area and not self.withheld else None,
            "hotspot_count_unreviewed": spot.count if spot and not reviewed else None,
            "hotspot_count_reviewed": spot.count if spot and reviewed else None,
            "hotspot_undecided": waiting,
            "hotspot_mm2": spot and round(spot.amount, 3),
            "hotspot_x": spot and round(spot.centre[1]),
            "hotspot_y": spot and round(spot.centre[0]),
            "nottingham_score": score,
            "threshold": round(self.threshold, 4),
            "notes": " ".join(notes),
        }
