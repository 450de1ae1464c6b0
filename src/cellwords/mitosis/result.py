"""The result of mitosis detection, and the counts that follow from it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from scipy.spatial import KDTree

from cellwords.analysis.result import Cells, Result
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.mitosis.classes import MITOSIS, NOT_MITOSIS, canonical, is_counted
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.settings import MitosisSettings
from cellwords.slide.hotspot import Hotspot, disc_at, find_hotspot

ONE_MITOSIS_UM = 10.0  # two halves of one dividing cell are closer than this
DENSITY_CELL_UM = 64.0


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
    """`points`, `scores` and `table` list the mitoses; `summary` has the counts; `found` has all candidates."""

    KIND, TABLE, SETTINGS, REJECTED, SAME_CELL_UM = "mitosis result", "mitoses", MitosisSettings, NOT_MITOSIS, 5.0

    @property
    def threshold(self) -> float:
        return self.settings.threshold or float(self.found.fit["threshold"][0])

    @property
    def scores(self) -> Array:
        """The probability of each listed mitosis; NaN for one that the user added."""
        return self.values("score", self.listed)

    @cached_property
    def listed(self) -> Array:
        return np.flatnonzero(self.cells.among(*filter(is_counted, self.cells.names)))

    def decide(self, points: Any, label: str) -> Self:
        return super().decide(points, label.strip() and canonical(label))

    def rescored(self, model: MitosisModel) -> Self:
        """The stored features, scored by another model with the same encoder."""
        if model.identity.encoder != self.model.encoder:
            raise CellwordsError("This model uses other features than the result holds. Run the detection again.")
        scored = score_columns(model, self.found.points, self.found.vectors["features"], self.source.pixel_size)
        fit = self.found.fit | {"threshold": np.array([model.threshold])}
        found = replace(self.found, columns=self.found.columns | scored, fit=fit)
        return replace(self, model=model.identity, kinds=model.classes, found=found)

    def _calls(self) -> tuple[tuple[str, ...], Array]:
        columns = self.found.columns
        calls = np.where(columns["score"] >= np.float32(self.threshold), columns["class_above"], columns["class_below"])
        return tuple(dict.fromkeys([*self.kinds, MITOSIS])), calls * columns["distinct"]

    def _settled(self, cells: Cells) -> Cells:
        """A detection beside a mitosis that the user accepted is the same mitosis."""
        counted = cells.among(*filter(is_counted, cells.names))
        open_rows = np.flatnonzero(counted & ~cells.decided)
        distances = KDTree(cells.points[counted & cells.decided]).query(cells.points[open_rows])[0]
        cells.classes[open_rows[distances < ONE_MITOSIS_UM / self.source.pixel_size]] = 0
        return cells

    def _columns(self, rows: Array) -> dict[str, Array]:
        columns = {"score": self.values("score", rows)}
        if len(self.decisions) or len(self.kinds) > 2:
            columns["class"] = np.array(self.cells.names)[self.cells.classes[rows]]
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

    def density(self) -> Array:
        """Mitoses per mm², smoothed over 250 µm, in cells of `DENSITY_CELL_UM`."""
        step = DENSITY_CELL_UM / self.source.pixel_size
        counts = np.zeros(np.ceil(np.divide(self.source.shape, step)).astype(int), np.float32)
        np.add.at(counts, tuple(np.clip(self.points // step, 0, np.subtract(counts.shape, 1)).astype(int).T), 1)
        return (
            cv2.GaussianBlur(counts, (0, 0), 250 / DENSITY_CELL_UM, borderType=cv2.BORDER_REFLECT)
            / (DENSITY_CELL_UM / 1000) ** 2
        )

    def _figures(self) -> dict[str, Any]:
        spot, area, settings = self.hotspot, self.tissue.area, self.settings
        waiting = int(np.count_nonzero(spot.contains(self.points) & ~self.cells.decided[self.listed])) if spot else 0
        reviewed = waiting == 0 and (self.signed_off or bool(self.cells.decided.any()))
        notes = [self.stain_warning] if self.stain_warning else []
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
            "per_mm2": round(len(self.listed) / area, 2) if area and not self.stain_warning else None,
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
