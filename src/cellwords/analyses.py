"""The list of analyses. Everything above this layer reads their descriptions, and imports none of them."""

from cellwords.analysis.description import Analysis
from cellwords.errors import CellwordsError
from cellwords.ihc.description import IHC
from cellwords.mitosis.description import MITOSES

_REGISTERED: dict[str, Analysis] = {MITOSES.name: MITOSES, IHC.name: IHC}


def register(analysis: Analysis) -> None:
    """Add an analysis, which then has a command, a review, a report and a place in studies."""
    _REGISTERED[analysis.name] = analysis


def unregister(analysis: Analysis) -> None:
    del _REGISTERED[analysis.name]


def all_analyses() -> list[Analysis]:
    return list(_REGISTERED.values())


def all_stains() -> list[str]:
    return [stain for analysis in all_analyses() for stain in analysis.stains]


def for_stain(stain: str) -> Analysis:
    """The analysis of slides with one of `all_stains`."""
    for analysis in all_analyses():
        if stain in analysis.stains:
            return analysis
    raise CellwordsError(f"The stain {stain!r} is not known. The stains are: {', '.join(all_stains())}.")
