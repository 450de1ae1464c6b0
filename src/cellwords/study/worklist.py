"""A study's slides as a reviewer sees them."""

from pathlib import Path
from typing import NamedTuple

from cellwords.analysis.description import Analysis
from cellwords.study.figures import is_sound, status_of
from cellwords.study.shelf import SlideRecord


class Entry(NamedTuple):
    """One slide of a worklist.

    Attributes
    ----------
    name, case, stain : str
        A slide that no manifest lists is a case by itself.
    analysis : Analysis or None
        None only if its result cannot be read.
    slide_path, result_path, thumbnail : pathlib.Path or None
        Its files.
    status : {"failed", "to review", "in review", "reviewed"}
        For this observer.
    quality : str
        "ok", or why its scores are withheld.
    headline : str
        Its main figures in a few words, unless they are withheld.
    error : str
        Why it failed.
    """

    name: str
    case: str
    stain: str
    analysis: Analysis | None
    slide_path: Path | None
    result_path: Path | None
    status: str
    quality: str
    headline: str
    error: str
    thumbnail: Path | None

    @classmethod
    def of(cls, slide: SlideRecord) -> Entry:
        """For a slide that was read with one observer's review, or none."""
        reading = next(iter(slide.reviews.values()), slide.model)
        return cls(
            name=slide.name,
            case=slide.case,
            stain=slide.stain,
            analysis=slide.analysis,
            slide_path=slide.slide_path,
            result_path=slide.result_path,
            status=status_of(slide),
            quality=reading.overview.summary["quality"] if reading else "",
            headline=reading.analysis.in_brief(reading.overview.summary)
            if reading and is_sound(reading.overview.summary)
            else "",
            error=slide.error,
            thumbnail=slide.thumbnail,
        )
