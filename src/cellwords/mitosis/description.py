"""Mitosis detection, as the rest of the product sees it."""

from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import cellwords
from cellwords.analysis.description import Analysis, CellFlag, Learnt, phrases
from cellwords.mitosis.classes import ATYPICAL_MITOSIS, CLASSES, MITOSIS
from cellwords.mitosis.settings import MitosisSettings
from cellwords.progress import Progress
from cellwords.records import Record

if TYPE_CHECKING:
    from cellwords.analysis.guidance import Guidance
    from cellwords.mitosis.model import MitosisModel
    from cellwords.mitosis.result import MitosisResult
    from cellwords.slide.base import Slide
    from cellwords.slide.opening import ImageLike

_CELL_WORDS = "Cell Words, a discriminative dictionary (Sirinukunwattana, Khan and Rajpoot, 2015)"
_FOUND_BY_NETWORKS = f"Candidates were found and scored by convolutional networks. Any retraining used {_CELL_WORDS}."
_FOUND_BY = {
    "paper": f"Candidates were found by their colour, and their patches were classified by {_CELL_WORDS}.",
    "": f"Candidates were found and scored by that model, which builds on {_CELL_WORDS}.",  # the result does not say
}


class MitosisAnalysis(Analysis):
    name = "mitoses"
    title = "Mitoses"
    heading = "Mitotic count"
    table = "mitoses"
    command = "detect"
    help = "Find mitoses in H&E."
    function = "detect_mitoses"
    result_format = "mitosis result"

    settings = MitosisSettings
    main_settings = ("threshold",)
    stains = MappingProxyType({"he": {}})

    classes = CLASSES
    added_class = MITOSIS
    flag = CellFlag("atypical", key="t", implied_by=ATYPICAL_MITOSIS)
    reviews_early = True

    index_columns = ("mitoses", "per_mm2", "hotspot_count_unreviewed", "hotspot_count_reviewed", "nottingham_score")
    category_columns = ("nottingham_score",)
    measure_columns = ("hotspot_count_reviewed",)
    highest_score = 3

    @property
    def model(self) -> type[MitosisModel]:
        return cellwords.MitosisModel

    @property
    def result(self) -> type[MitosisResult]:
        return cellwords.MitosisResult

    def run(self, image: ImageLike, pixel_size: float | None = None, **options: Any) -> MitosisResult:
        return cellwords.detect_mitoses(image, pixel_size, **options)

    def learn(self, result: MitosisResult, model: MitosisModel, slide: Slide | None, progress: Progress) -> Learnt:
        from cellwords.mitosis.corrections import learn_from_review

        return learn_from_review(result, model, slide, progress)

    def in_brief(self, summary: Record) -> str:
        return phrases(
            summary,
            nottingham_score="score {}",
            hotspot_count_reviewed="{} in the hotspot",
            hotspot_count_unreviewed="about {} in the hotspot",
            per_mm2="{:.1f} per mm²",
        )

    def case_columns(self, stain: str) -> dict[str, str]:
        return {
            "nottingham_score": "nottingham_score",
            "hotspot_mitoses": "hotspot_count_reviewed",
            "hotspot_confirmed": "hotspot_confirmed",
            "hotspot_detections": "hotspot_count_unreviewed",
            "mitoses_per_mm2": "per_mm2",
        }

    def guide(self, result: MitosisResult) -> Guidance:
        from cellwords.mitosis.guidance import guide

        return guide(result)

    def methods(self, result: MitosisResult) -> str:
        return (
            f"{_FOUND_BY.get(result.model.method, _FOUND_BY_NETWORKS)} A candidate was called a mitosis from a "
            f"probability of {result.threshold:.2f}. Mitoses were counted in a hotspot of "
            f"{result.settings.hotspot_mm2:g} mm² of tissue, and scored after Elston and Ellis (1991)."
        )


MITOSES = MitosisAnalysis()
