"""Mitosis detection, as the rest of the product sees it."""

from __future__ import annotations

from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import cellwords
from cellwords.analysis.description import Analysis, CellFlag, Learnt
from cellwords.errors import CellwordsError
from cellwords.mitosis.classes import ATYPICAL_MITOSIS, CLASSES, MITOSIS
from cellwords.mitosis.settings import MitosisSettings, TrainingSettings
from cellwords.progress import Progress

if TYPE_CHECKING:
    from cellwords.analysis.guidance import Guidance
    from cellwords.mitosis.model import MitosisModel
    from cellwords.mitosis.result import MitosisResult
    from cellwords.slide.base import Slide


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

    index_columns = ("mitoses", "per_mm2", "hotspot_count_unreviewed", "hotspot_count_reviewed", "nottingham_score")
    category_columns = ("nottingham_score",)
    measure_columns = ("hotspot_count_reviewed",)

    @property
    def model(self) -> type[MitosisModel]:
        return cellwords.MitosisModel

    @property
    def result(self) -> type[MitosisResult]:
        return cellwords.MitosisResult

    def run(self, image: Any, pixel_size: float | None = None, **options: Any) -> MitosisResult:
        return cellwords.detect_mitoses(image, pixel_size, **options)

    def learn(self, result: MitosisResult, model: MitosisModel, slide: Slide | None, progress: Progress) -> Learnt:
        from cellwords.mitosis.examples import from_decisions
        from cellwords.mitosis.learning import Learner

        if slide is None and result.labelled.is_added.any():
            raise CellwordsError("Learning from added cells needs the slide. Open the review with it.")
        examples = from_decisions(result, slide, model.describer, progress)  # type: ignore[arg-type]
        learnt = Learner(examples, model.describer, TrainingSettings(), model).learn(progress)
        return Learnt(learnt, learnt.accuracy)

    def guide(self, result: MitosisResult) -> Guidance:
        from cellwords.mitosis.guidance import guide

        return guide(result)

    def methods(self, result: MitosisResult) -> str:
        return (
            "Candidate cells were described by a convolutional network and classified with Cell Words, a "
            "discriminative dictionary (Sirinukunwattana, Khan and Rajpoot, 2015). A candidate was called a mitosis "
            f"from a probability of {result.threshold:.2f}. Mitoses were counted in a hotspot of "
            f"{result.settings.hotspot_mm2:g} mm² of tissue, and scored after Elston and Ellis (1991)."
        )


MITOSES = MitosisAnalysis()
