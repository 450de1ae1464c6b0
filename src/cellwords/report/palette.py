"""The colours of what is drawn. A class's own is in its declaration."""

HOTSPOT_COLOUR = "#009E73"


def as_rgb(colour: str) -> tuple[int, ...]:
    """The three levels of a colour that is written #RRGGBB."""
    return tuple(bytes.fromhex(colour.removeprefix("#")))
