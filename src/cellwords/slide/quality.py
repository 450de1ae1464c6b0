"""The words of the quality map: what it marks, why scores are withheld, and how a user overrules it."""

from enum import IntEnum, StrEnum

from pydantic import Field, field_validator

from cellwords.settings import Settings


class Flaw(IntEnum):
    """What the quality map says of one square. The numbers are stored in results."""

    NONE = 0
    INK = 1
    BORDER = 2
    PIGMENT = 3
    FOLD = 4
    DUST = 5
    BLUR = 6
    CLIPPING = 7
    FADING = 8

    @property
    def label(self) -> str:
        return self.name.lower()


FLAW_COLOURS = {
    Flaw.INK: "#009e73",
    Flaw.BORDER: "#7f7f7f",
    Flaw.PIGMENT: "#e69f00",
    Flaw.FOLD: "#d55e00",
    Flaw.DUST: "#8c6d31",
    Flaw.BLUR: "#56b4e9",
    Flaw.CLIPPING: "#f0e442",
    Flaw.FADING: "#0072b2",
}


class Cause(StrEnum):
    """Why scores are withheld. The values appear in a summary's `quality` column, and are stored in results."""

    TOO_LITTLE_LEFT = "too little usable tissue"
    WRONG_STAIN = "wrong stain"
    NOT_TISSUE = "not a tissue section"
    SWAPPED_CHANNELS = "red and blue swapped"
    SECOND_CHROMOGEN = "second chromogen"
    OUT_OF_FOCUS = "out of focus"
    FADED = "faded"
    OVEREXPOSED = "overexposed"
    WRONG_PIXEL_SIZE = "wrong pixel size"
    NOT_NUCLEAR = "stain is not nuclear"
    UNFINISHED = "run not finished"

    @property
    def advice(self) -> str:
        """What was seen and what to do about it, in full sentences."""
        return _ADVICE[self]


_ADVICE = {
    Cause.TOO_LITTLE_LEFT: "Too much of the tissue is hidden or spoilt. Draw regions round the sound parts.",
    Cause.WRONG_STAIN: "The stain looks wrong: mitoses need H&E, and scoring needs haematoxylin with DAB.",
    Cause.NOT_TISSUE: "The image does not look like a section of tissue. Check that it is the right file.",
    Cause.SWAPPED_CHANNELS: "Red and blue look swapped, as when an image is saved as BGR. Save it again as RGB.",
    Cause.SECOND_CHROMOGEN: "There is a second chromogen beside DAB, and it would be measured as brown.",
    Cause.OUT_OF_FOCUS: "Too much of the tissue is out of focus. Scan it again, or draw regions round the sharp parts.",
    Cause.FADED: "The stain is too faint for nuclei to be found reliably. Stain the section again.",
    Cause.OVEREXPOSED: "The image is overexposed, so pale nuclei are lost. Take it again with less light.",
    Cause.WRONG_PIXEL_SIZE: "The sizes of the nuclei contradict the pixel size. Check pixel_size (--pixel-size).",
    Cause.NOT_NUCLEAR: "The brown lies outside the nuclei, as with a cytoplasmic or membrane marker, or pigment.",
    Cause.UNFINISHED: "The run has not finished, so these are only the cells found so far.",
}


def flaws_named(names: str) -> frozenset[Flaw]:
    """The flaws in a list such as "fold, pigment", or every flaw for "all"."""
    known = {flaw.label: flaw for flaw in FLAW_COLOURS}
    words = set(names.lower().replace(",", " ").split())
    if unknown := words - {*known, "all"}:
        raise ValueError(f"{', '.join(sorted(unknown))} is not marked by the map; choose from {', '.join(known)}, all")
    return frozenset(flaw for label, flaw in known.items() if label in words or "all" in words)


class QualitySettings(Settings):
    """How the user overrules the quality map. Each analysis's settings extend this."""

    keep: str = Field(
        default="",
        description="Marks of the quality map to analyse all the same, with commas between them: "
        "ink, border, pigment, fold, dust, blur, clipping, fading, or all.",
    )
    score_anyway: bool = Field(
        default=False, description="Give the scores even where the quality checks would withhold them."
    )

    @field_validator("keep")
    @classmethod
    def _check_names(cls, names: str) -> str:
        flaws_named(names)
        return names
