"""The settings of IHC scoring. Laboratories differ, so every cut-off has a name."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from cellwords.slide.quality import QualitySettings

MARKER_NAMES = {"er": "ER", "pr": "PR", "ki67": "Ki-67"}
WEAK_FROM = {"any brown": 0.16, "dark only": 0.48}
_MODERATE_FROM, _STRONG_FROM = 0.4, 0.6
_NARROWEST_GRADE = 0.1


class IhcSettings(QualitySettings):
    """How nuclei are graded and scored. Give any of these to `score_ihc`, or to a result's `with_settings`.

    Parameters
    ----------
    marker : {"er", "pr", "ki67"}, optional
        Decides which scores are given.
    cells : {"tumour", "all"}, default "tumour"
        Which nuclei are counted.
    positive_nuclei : {"any brown", "dark only"}, default "any brown"
        Whether a nucleus is positive from a DAB density of 0.16, as the guidelines have it, or from 0.48.
    weak, moderate, strong : float, optional
        The densities from which a nucleus has each grade, in place of the usual ones.
    fewest_nuclei, fewest_ki67 : int, default 100 and 500
        The nuclei needed for an ER or PR score, and for a Ki-67 index.
    positive_from, low_positive_to : float, default 1 and 10
        The ASCO/CAP cut-offs, in percent.
    allred_positive_from : int, default 3
        The Allred total from which a case is positive.
    ki67_low_to, ki67_high_from : float, default 5 and 30
        The limits of the Ki-67 bands, in percent.
    model_error : float, default 6
        The points by which the model may miss a percent of 50. With 0, the interval covers sampling only.
    false_positive_rate, false_negative_rate : float, default 0.02 and 0.1
        The shares of negative and of positive nuclei that may be graded wrongly.
    pool_pieces : bool, default False
        Give one category even where pieces of tissue disagree.
    keep, score_anyway
        Overrule the quality map, and the withholding of scores.
    """

    marker: Literal["er", "pr", "ki67"] | None = Field(
        default=None, description="Decides which scores are given. Unset, only the counts and percent positive."
    )
    cells: Literal["tumour", "all"] = Field(default="tumour", description="Which nuclei are counted.")
    positive_nuclei: Literal["any brown", "dark only"] = Field(
        default="any brown", description="Any brown is positive, as the guidelines say; or count only dark nuclei."
    )
    weak: float | None = Field(
        default=None,
        gt=0,
        le=3,
        description="DAB density (log10) from which a nucleus is positive. Unset, 0.16, or 0.48 for dark only.",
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
    ki67_low_to: float = Field(default=5.0, gt=0, lt=100, description="The Ki-67 index up to which it is low.")
    ki67_high_from: float = Field(default=30.0, gt=0, lt=100, description="The Ki-67 index from which it is high.")
    model_error: float = Field(
        default=6.0,
        ge=0,
        le=25,
        description="Points by which the model may miss a percent of 50. With 0, the interval covers sampling only.",
    )
    false_positive_rate: float = Field(
        default=0.02, ge=0, lt=0.5, description="Share of negative nuclei that may be called positive."
    )
    false_negative_rate: float = Field(
        default=0.1, ge=0, lt=0.5, description="Share of positive nuclei that may be called negative."
    )
    pool_pieces: bool = Field(
        default=False, description="Give one category even where pieces of tissue, or cores, disagree sharply."
    )

    @property
    def cut_offs(self) -> tuple[float, float, float]:
        """The densities from which a nucleus is weak, moderate and strong. The usual ones make way for those given."""
        given = [value for value in (self.moderate, self.strong) if value is not None]
        weak = self.weak or min([WEAK_FROM[self.positive_nuclei], *given])
        moderate = self.moderate or min([max(_MODERATE_FROM, weak + _NARROWEST_GRADE), *given])
        return weak, moderate, self.strong or max(_STRONG_FROM, moderate + _NARROWEST_GRADE)

    @property
    def positive_rule(self) -> str:
        """What makes a nucleus positive, in a few words."""
        weak = self.cut_offs[0]
        return next((name for name, usual in WEAK_FROM.items() if weak == usual), f"DAB from {weak:.2f}")

    @field_validator("marker", mode="before")
    @classmethod
    def _any_spelling(cls, marker: object) -> object:
        return marker.lower().replace("-", "") if isinstance(marker, str) else marker

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        given = [value for value in (self.weak, self.moderate, self.strong) if value is not None]
        if given != sorted(given) or self.positive_from > self.low_positive_to:
            raise ValueError("cut-offs must rise: weak, moderate, strong; and positive_from, low_positive_to")
        if self.ki67_low_to > self.ki67_high_from:
            raise ValueError("cut-offs must rise: ki67_low_to, ki67_high_from")
        return self
