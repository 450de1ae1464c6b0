"""Class colours from the Okabe-Ito palette, which colour-blind readers can tell apart."""

import zlib

NEAR_MISS = "near miss"

_COLOURS = {
    "mitosis": "#F0E442",
    NEAR_MISS: "#56B4E9",
    "not mitosis": "#999999",
    "not a nucleus": "#000000",
    "negative": "#0072B2",
    "weak": "#F0E442",
    "moderate": "#E69F00",
    "strong": "#D55E00",
    "non-tumour": "#999999",
    "stromal": "#009E73",
    "immune": "#CC79A7",
    "hotspot": "#009E73",
}
_SPARE = ("#009E73", "#E69F00", "#CC79A7", "#D55E00", "#0072B2")


def colour_of(name: str) -> str:
    return _COLOURS.get(name) or _SPARE[zlib.crc32(name.encode()) % len(_SPARE)]


def rgb_of(name: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(colour_of(name)[1:]))
