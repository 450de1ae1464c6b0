"""The settings of mitosis detection and of training."""

from typing import Literal, Self

from pydantic import Field, model_validator

from cellwords.settings import Settings
from cellwords.slide.quality import QualitySettings


class MitosisSettings(QualitySettings):
    threshold: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="The probability from which a candidate is a mitosis. Unset, it is the model's own.",
    )
    hotspot_mm2: float = Field(default=2.0, ge=0.01, le=20, description="The hotspot's area of tissue, in mm².")
    score_2_from: int = Field(
        default=8, ge=1, le=999, description="Mitoses in the hotspot from which the Nottingham score is 2."
    )
    score_3_from: int = Field(
        default=15, ge=2, le=999, description="Mitoses in the hotspot from which the Nottingham score is 3."
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.score_2_from >= self.score_3_from:
            raise ValueError("score_2_from must be below score_3_from")
        return self


class TrainingSettings(Settings):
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
