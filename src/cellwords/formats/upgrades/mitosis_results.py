"""Earlier formats of mitosis results and reviews."""

import re

from cellwords.formats.contents import Contents
from cellwords.formats.upgrades.results import after_0_2_0


def counted_by_spelling(name: str) -> bool:
    """Release 0.2.0 counted a class whose name spoke of mitosis and did not deny it."""
    words = re.sub(r"[\s_-]+", " ", name.lower())
    return bool(re.search(r"mito(sis|ses|tic)", words)) and not re.search(r"\b(not?\b|non)|like|mimic", words)


def _to_version_2(contents: Contents) -> Contents:
    """Cut-offs that were left at those of 2 mm² now follow the hotspot's area."""
    contents = after_0_2_0(contents, counted_by_spelling)
    settings = contents.record["settings"]
    if (settings["score_2_from"], settings["score_3_from"]) == (8, 15):
        contents.record["settings"] = settings | {"score_2_from": None, "score_3_from": None}
    return contents


STEPS = (_to_version_2,)
