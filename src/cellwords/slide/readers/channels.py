"""Files that store red, green and blue as three channels, which is how fluorescence is stored too."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from cellwords.errors import CellwordsError
from cellwords.images import NEEDED

_DYES = re.compile(
    r"dapi|hoechst|fitc|tritc|\bcy ?\d|alexa|\baf ?\d{3}|[gry]fp|mcherry|texas|opal|fluor", re.IGNORECASE
)
_PRIMARIES = {"red": 0, "r": 0, "ff0000": 0, "green": 1, "g": 1, "00ff00": 1, "blue": 2, "b": 2, "0000ff": 2}
_PRIMARY_WORD = re.compile(r"(?<![a-z])(red|green|blue|[rgb])(?![a-z])")


class Channel(NamedTuple):
    """What a file says of a channel. `colour` is like "ff0000", and `method` is its dye or illumination."""

    name: str = ""
    colour: str = ""
    method: str = ""


def rgb_order(count: int, channels: Sequence[Channel] = ()) -> list[int]:
    """Which of an image's `count` channels are red, green and blue."""
    for channel in channels:
        if dye := next(filter(_DYES.search, (channel.name, channel.method)), None):
            raise CellwordsError(f"{NEEDED}, but this is fluorescence: one of its channels is {dye}.")
    by_name = [_primary_in(channel.name) for channel in channels]
    by_colour = [_PRIMARIES.get(channel.colour.lower()) for channel in channels]
    has_alpha = count == len(channels) == 4 and channels[3].name.strip().lower() in ("a", "alpha")
    if count != 3 and not has_alpha:
        raise CellwordsError(f"{NEEDED}, but this is a multi-channel image with {count} channels.")
    for primaries in (by_name[:3], by_colour[:3]):
        if set(primaries) == {0, 1, 2}:
            return [primaries.index(primary) for primary in range(3)] + [3] * has_alpha
    return list(range(count))


def _primary_in(name: str) -> int | None:
    """The one primary colour that a name such as "Blue channel" or "TL_B" speaks of."""
    words = _PRIMARY_WORD.findall(name.lower())
    return _PRIMARIES[words[0]] if len(words) == 1 else None
