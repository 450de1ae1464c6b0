"""IHC scoring, as the rest of the product sees it."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import cellwords
from cellwords.analysis.description import Analysis, Learnt, phrases
from cellwords.ihc.classes import CLASSES
from cellwords.ihc.settings import IhcSettings
from cellwords.progress import Progress

if TYPE_CHECKING:
    from cellwords.analysis.guidance import Guidance
    from cellwords.ihc.model import NucleusModel
    from cellwords.ihc.result import IhcResult
    from cellwords.slide.base import Slide


class IhcAnalysis(Analysis):
    name = "ihc"
    title = "IHC"
    heading = "IHC scoring"
    table = "nuclei"
    command = "score"
    help = "Find and grade the nuclei in IHC: Allred, H-score, Ki-67. Give it original images, not normalised ones."
    function = "score_ihc"
    result_format = "ihc result"

    settings = IhcSettings
    main_settings = ("marker", "cells", "positive_nuclei")
    stains = MappingProxyType({marker: {"marker": marker} for marker in ("er", "pr", "ki67")})

    classes = CLASSES
    added_class = "negative"
    marker = "outline"
    marker_radius_um = 3.5
    strength = "signal"

    index_columns = (
        "nuclei",
        "percent_positive",
        "ki67_index",
        "ki67_band",
        "ki67_hotspot",
        "allred_total",
        "h_score",
        "asco_cap",
    )
    category_columns = ("allred_category", "asco_cap", "ki67_band")
    measure_columns = ("percent_positive", "h_score")

    @property
    def model(self) -> type[NucleusModel]:
        return cellwords.NucleusModel

    @property
    def result(self) -> type[IhcResult]:
        return cellwords.IhcResult

    def run(self, image: Any, pixel_size: float | None = None, **options: Any) -> IhcResult:
        return cellwords.score_ihc(image, pixel_size, **options)

    def in_brief(self, summary: Mapping[str, Any]) -> str:
        return phrases(summary, asco_cap="{}", ki67_band="{}", percent_positive="{:.1f}%", allred_total="Allred {}")

    def case_columns(self, stain: str) -> dict[str, str]:
        if stain == "ki67":
            return {column: column for column in ("ki67_index", "ki67_hotspot", "ki67_band")}
        scores = ("allred_total", "h_score", "asco_cap") if stain in self.stains else ()
        return {f"{stain}_{column}": column for column in ("percent_positive", *scores)}

    def learn(self, result: IhcResult, model: NucleusModel, slide: Slide | None, progress: Progress) -> Learnt:
        from cellwords.ihc.cell_types import learn_cell_types

        learnt = learn_cell_types(result, model, progress)
        return Learnt(learnt, f"The nuclei are sorted again, into: {', '.join(learnt.kinds)}.")

    def guide(self, result: IhcResult) -> Guidance:
        from cellwords.ihc.guidance import guide

        return guide(result)

    def methods(self, result: IhcResult) -> str:
        weak, moderate, strong = result.cut_offs
        counted = (
            "the epithelial ones were counted as tumour" if result.settings.cells == "tumour" else "all were counted"
        )
        return (
            f"Nuclei were found by a convolutional network, and {counted}. Each one's DAB density was measured by "
            "colour deconvolution (Ruifrok and Johnston, 2001), and graded weak, moderate or strong from "
            f"{weak:.2f}, {moderate:.2f} and {strong:.2f}. Scores follow Allred and others (1998), the ASCO/CAP "
            "guideline (Allison and others, 2020) and the International Ki67 Working Group (Nielsen and others, 2021)."
        )


IHC = IhcAnalysis()
