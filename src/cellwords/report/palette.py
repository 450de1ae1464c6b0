"""The colours of what is drawn, from the Okabe-Ito palette, which colour-blind readers can tell apart."""

from cellwords.analyses import all_analyses
from cellwords.analysis.classes import spare_colour

NEAR_MISS, HOTSPOT = "near miss", "hotspot"

_NOT_CLASSES = {NEAR_MISS: "#56B4E9", HOTSPOT: "#009E73"}


def colour_of(name: str) -> str:
    """The colour of a declared class, of `NEAR_MISS` or `HOTSPOT`, or else a spare one.

    Where a result is at hand, its `classes.colour_of` also knows the user's own classes.
    """
    declared = (each for analysis in all_analyses() for each in analysis.classes if each.name == name)
    return _NOT_CLASSES.get(name) or next((each.colour for each in declared), spare_colour(name))


def as_rgb(colour: str) -> tuple[int, ...]:
    """The three levels of a colour that is written #RRGGBB."""
    return tuple(bytes.fromhex(colour.removeprefix("#")))


def rgb_of(name: str) -> tuple[int, ...]:
    return as_rgb(colour_of(name))
