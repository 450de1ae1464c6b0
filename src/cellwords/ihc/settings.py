"""The settings of IHC scoring. Laboratories differ, so every cut-off has a name."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from cellwords.slide.quality import QualitySettings


class IhcSettings(QualitySettings):
    marker: Literal["er", "pr", "ki67"] | None = Field(
        default=None, description="Decides which scores are given. Unset, only the counts and percent positive."
    )
    cells: Literal["tumour", "all"] = Field(default="tumour", description="Which nuclei are counted.")
    weak: float | None = Field(
        default=None,
        gt=0,
        le=3,
        description="DAB density (log10) from which a nucleus is positive. Unset, 0.16, or more where DAB is "
        "near black.",
    )
    moderate: float | None = Field(
        default=None, gt=0, le=3, description="DAB density from which it is moderate. Unset, 0.4."
    )
    strong: float | None = Field(
        default=None, gt=0, le=3, description="DAB density from which it is strong. Unset, 0.6."
    )
    fewest_nuclei: int = Field(default=100, ge=1, le=100_000, description="Nuclei needed for an ER or PR score.")
    fewest_ki67: int = Field(
        default=500, ge=1, le=100_000, description="Nuclei needed for a Ki-67 index, and held by its hotspot."
    )
    positive_from: float = Field(
        default=1.0, gt=0, lt=100, description="ASCO/CAP: percent positive from which a case is not negative."
    )
    low_positive_to: float = Field(
        default=10.0, gt=0, lt=100, description="ASCO/CAP: percent positive up to which ER is low positive."
    )
    allred_positive_from: int = Field(
        default=3, ge=2, le=8, description="The Allred total from which a case is positive."
    )
    false_positive_rate: float = Field(
        default=0.02, ge=0, lt=0.5, description="Share of negative nuclei that may be called positive."
    )
    false_negative_rate: float = Field(
        default=0.1, ge=0, lt=0.5, description="Share of positive nuclei that may be called negative."
    )

    @field_validator("marker", mode="before")
    @classmethod
    def _any_spelling(cls, marker: object) -> object:
        return marker.lower().replace("-", "") if isinstance(marker, str) else marker

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        given = [value for value in (self.weak, self.moderate, self.strong) if value is not None]
        if given != sorted(given) or self.positive_from > self.low_positive_to:
            raise ValueError("cut-offs must rise: weak, moderate, strong; and positive_from, low_positive_to")
        return self
