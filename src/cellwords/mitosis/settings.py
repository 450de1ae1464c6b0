"""The settings of mitosis detection and of training."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from cellwords.settings import Settings
from cellwords.slide.quality import QualitySettings

HIGHEST_PER_MM2 = 3.65, 7.3  # of mitotic scores 1 and 2


class MitosisSettings(QualitySettings):
    """The settings of `detect_mitoses`, which takes each as a keyword.

    Parameters
    ----------
    threshold : float, optional
        The probability from which a candidate is a mitosis. The default is the model's own.
    hotspot_mm2 : float, default 2.0
        The hotspot's area of tissue.
    score_2_from, score_3_from : int, optional
        The counts in the hotspot from which the mitotic score is 2 and 3. By default they follow its area.
    keep : str, optional
        Marks of the quality map to analyse all the same, such as "fold, pigment" or "all".
    score_anyway : bool, default False
        Give the scores even where the quality checks would withhold them.
    """

    threshold: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="The probability from which a candidate is a mitosis. Unset, it is the model's own.",
    )
    hotspot_mm2: float = Field(default=2.0, ge=0.01, le=20, description="The hotspot's area of tissue, in mm².")
    score_2_from: int | None = Field(
        default=None,
        ge=1,
        le=999,
        description="Mitoses in the hotspot from which the mitotic score is 2. Unset, over 3.65 per mm²: 8 in 2 mm².",
    )
    score_3_from: int | None = Field(
        default=None,
        ge=2,
        le=999,
        description="Mitoses in the hotspot from which the mitotic score is 3. Unset, over 7.3 per mm²: 15 in 2 mm².",
    )

    @property
    def score_cut_offs(self) -> tuple[int, int]:
        """The counts in the hotspot from which the score is 2, and 3."""
        second, third = (math.floor(round(rate * self.hotspot_mm2, 6)) + 1 for rate in HIGHEST_PER_MM2)
        return self.score_2_from or second, self.score_3_from or third

    def score_of(self, count: int) -> int:
        """The Nottingham mitotic score of a hotspot with `count` mitoses."""
        return 1 + sum(count >= cut_off for cut_off in self.score_cut_offs)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        second, third = self.score_cut_offs
        if (self.score_2_from or self.score_3_from) and second >= third:
            raise ValueError(f"score_2_from ({second}) must be below score_3_from ({third})")
        return self


class TrainingSettings(Settings):
    """The settings of `train_model`, which takes each as a keyword.

    Parameters
    ----------
    preset : {"default", "paper"}, default "default"
        Build on the shipped network, or learn from blue-ratio patches alone.
    atoms, background_atoms : int, optional
        The number of words for each class of mitosis, and for other cells.
    sparseness : float, default 0.8
        The mean Hoyer sparseness of the codes.
    align : bool, default True
        For the paper's preset, rotate each patch so that its nucleus lies along the rows.
    seed : int, default 0
        Of the splits and the first words.
    """

    preset: Literal["default", "paper"] = Field(
        default="default",
        description="default builds on the shipped network; paper learns from blue-ratio patches alone.",
    )
    atoms: int | None = Field(
        default=None,
        ge=1,
        le=500,
        description="Words for each class of mitosis. Unset, 40 for paper, or as in the starting model.",
    )
    background_atoms: int | None = Field(
        default=None, ge=1, le=500, description="Words for other cells. Unset, the same as atoms."
    )
    sparseness: float = Field(default=0.8, gt=0, lt=1, description="Mean Hoyer sparseness of the codes, from 0 to 1.")
    align: bool = Field(
        default=True, description="For paper: rotate each patch so that its nucleus lies along the rows."
    )
    seed: int = Field(default=0, ge=0, le=65535, description="Seed of the splits and the first words.")
