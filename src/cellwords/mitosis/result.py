"""The result of mitosis detection, and the counts that follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from cellwords.analysis.cells import REJECTED, Cells
from cellwords.analysis.guidance import cells_are
from cellwords.analysis.histogram import Histogram
from cellwords.analysis.result import FLAGGED_FROM, Headlines, Result, Summary
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.mitosis.classes import MITOSIS
from cellwords.mitosis.description import MITOSES
from cellwords.mitosis.hotspot_search import HotspotSearch
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.settings import MitosisSettings
from cellwords.slide.hotspot import Hotspot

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
        rows = np.flatnonzero(close & self.scored_candidates)
        return rows[self.cells.decided[rows] | ~self._beside_accepted(self.cells, rows)]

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
        own_classes = tuple(dict.fromkeys([*self.own_classes, *model.own_classes]))
        return replace(self, model=model.identity, model_classes=model.classes, own_classes=own_classes, found=found)

    def _calls(self) -> Array:
        columns = self.found.columns
        is_mitosis = columns["score"] >= np.float32(self.threshold)
        model_class = np.where(is_mitosis, columns["class_above"], columns["class_below"])
        codes = np.array([self.classes.code(name) for name in self.model_classes])
        return np.where(columns["distinct"], codes[model_class], REJECTED)

    def _settled(self, cells: Cells) -> Cells:
        """A detection beside a mitosis that the user accepted is the same mitosis."""
        counted = cells.among(*self.classes.counted)
        detections = np.flatnonzero(counted & ~cells.decided)
        cells.classes[detections[self._beside_accepted(cells, detections)]] = REJECTED
        return cells

    def _beside_accepted(self, cells: Cells, rows: Array) -> Array:
        accepted = cells.points[cells.among(*self.classes.counted) & cells.decided]
        distances, _ = KDTree(accepted).query(cells.points[rows])
        return distances < ONE_MITOSIS_UM / self.source.pixel_size

    def _columns(self, rows: Array) -> dict[str, Array]:
        columns = {"score": self.values("score", rows)}
        if "atypical" in self.found.columns or len(self.flag_decisions):
            columns["atypical"] = self.flag_values(rows)
        if len(self.decisions) or len(self.model_classes) > 2:
            columns["class"] = self.cells.names_of(rows)
        return columns | (self.provenance(rows) if len(self.decisions) else {})

    @cached_property
    def search(self) -> HotspotSearch | None:
        """Where the search for the hotspot stands, after the decisions so far."""
        return HotspotSearch(self) if self.tissue.area else None

    @cached_property
    def hotspot(self) -> Hotspot | None:
        """The disc that the user placed, or else the one under review, or at last the one that gives the score."""
        if self.search is None:
            return None
        disc = self.search.stage.disc
        return replace(disc, count=int(np.count_nonzero(disc.contains(self.points))))

    def decide(self, points: ArrayLike, label: str) -> Self:
        decided = super().decide(points, label)
        if self.hotspot is None or self.hotspot_centre is not None:
            return decided
        # A decision inside the disc keeps the review there, however the ranking would now fall.
        disc = self.hotspot
        if not disc.contains(np.asarray(points, np.float32).reshape(-1, 2)).any():
            return decided
        earlier = [centre for centre in self.review.discs if centre != disc.centre]
        return replace(decided, review=replace(self.review, discs=(*earlier, disc.centre)))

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
        if summary["hotspot_undecided"] and summary["hotspot_confirmed"]:
            lines.append(("Confirmed so far", str(summary["hotspot_confirmed"])))
        if summary["atypical_percent"] is not None:
            lines.append(("Atypical", f"{summary['atypical']:,} ({summary['atypical_percent']:.0f}%)"))
        return [*lines, ("Nottingham mitotic score", str(summary["nottingham_score"] or "not given"))]

    def _figures(self) -> Summary:
        spot, area = self.hotspot, self.tissue.area
        in_spot = self.listed[spot.contains(self.points)] if spot else self.listed[:0]
        waiting = int(np.count_nonzero(~self.cells.decided[in_spot]))
        is_counted = waiting == 0 and self.is_under_review
        score, note = self._score()
        return {
            "mitoses": len(self.listed),
            "per_mm2": round(len(self.listed) / area, 2) if area and not self.withheld else None,
            "hotspot_count_unreviewed": spot.count if spot and not is_counted else None,
            "hotspot_count_reviewed": spot.count if spot and is_counted else None,
            "hotspot_undecided": waiting,
            "hotspot_mm2": round(spot.amount, 3) if spot else None,
            "hotspot_x": round(spot.centre[1]) if spot else None,
            "hotspot_y": round(spot.centre[0]) if spot else None,
            "nottingham_score": score,
            "threshold": round(self.threshold, 4),
            "notes": note,
            "hotspot_confirmed": len(in_spot) - waiting,
            **self._atypical_figures(),
        }

    @property
    def is_under_review(self) -> bool:
        return self.signed_off or len(self.labelled.rows) > 0

    @property
    def why_no_score(self) -> str:
        """Why no review can give a mitotic score. It is empty if one can."""
        area, needed = self.tissue.area, self.settings.hotspot_mm2
        second, third = self.settings.score_cut_offs
        if self.withheld:
            return self.withheld
        if area == 0:
            return "No tissue was found."
        if area < needed:
            return f"No Nottingham mitotic score: {area:.2f} mm² of tissue is less than the {needed:g} mm² hotspot."
        if second == third:
            return f"No Nottingham mitotic score: a hotspot of {needed:g} mm² is too small to tell the scores apart."
        return ""

    def _score(self) -> tuple[int | None, str]:
        """The mitotic score, or why there is none yet."""
        if self.why_no_score or self.search is None:
            return None, self.why_no_score
        if not self.is_under_review or self.search.is_score_in_doubt:
            return None, (
                "No Nottingham mitotic score until the hotspot is reviewed: "
                f"{cells_are(len(self.search.stage.undecided))} undecided in it."
            )
        return self.search.score, ""

    def _atypical_figures(self) -> Summary:
        chances = self.flag_values(self.listed)
        known = chances[~np.isnan(chances)]
        if self.withheld or not ("atypical" in self.found.columns or len(known)):
            return {"atypical": None, "atypical_percent": None}
        atypical = int(np.count_nonzero(known >= FLAGGED_FROM))
        return {
            "atypical": atypical,
            "atypical_percent": round(100 * atypical / len(chances), 1) if len(known) else None,
        }
