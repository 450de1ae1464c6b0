"""The settings of colour normalisation."""

from typing import Literal, get_args

from pydantic import Field

from cellwords.settings import Settings

Method = Literal["ihc", "spcn", "macenko", "reinhard", "histogram", "khan", "stress"]
METHODS: tuple[Method, ...] = get_args(Method)


class ColourSettings(Settings):
    """The settings of `Normalizer` and `normalize`. Each field describes itself."""

    method: Method = Field(default="ihc", description="The normaliser. ihc is STRESS, SPCN and RSSFCA merged.")
    preset: Literal["default", "paper"] = Field(
        default="default",
        description="paper is the published arithmetic with no guards: it can invent or erase a stain.",
    )
    stains: Literal["auto", "he", "hdab"] = Field(
        default="auto", description="H&E or H-DAB; auto tells them apart by hue."
    )
    sparsity: float = Field(
        default=0.1, ge=0, le=1, description="Weight of sparsity in stain separation, in natural-log density."
    )
    radius: int = Field(default=300, ge=1, le=1000, description="Radius of STRESS's sprays, in pixels.")
    samples: int = Field(default=5, ge=1, le=200, description="Pixels in each of STRESS's sprays.")
    iterations: int = Field(default=5, ge=1, le=200, description="Sprays that STRESS averages for each pixel.")
    clusters: int = Field(
        default=3, ge=2, le=12, description="Number of RSSFCA colour clusters; the lightest is the background."
    )
    gamma: float = Field(
        default=0.2, gt=0, le=100, description="RSSFCA's regulariser (no unit): larger makes memberships softer."
    )
    seed: int = Field(default=0, ge=0, le=65535, description="Seed of STRESS's sprays.")

    @property
    def guarded(self) -> bool:
        """Whether the guards against invented or erased stain are on."""
        return self.preset != "paper"
