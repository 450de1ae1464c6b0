"""What the classes that users give to regions mean, and the one rule for which of them are scored."""

import re
from collections.abc import Collection
from enum import Enum

from cellwords.errors import CellwordsError

UNCLASSIFIED = "Unclassified"
IGNORED_CLASS = "Ignore*"


class Role(Enum):
    TUMOUR = "tumour"
    GENERAL = "general"  # an outline that does not say what it holds
    OTHER = "other"  # tissue that is known not to be the patient's invasive tumour
    IGNORED = "ignored"
    UNKNOWN = "unknown"


class UnclearRegions(CellwordsError):
    """The user must say which of these `classes` are to be scored."""

    def __init__(self, message: str, classes: Collection[str] = ()) -> None:
        super().__init__(message)
        self.classes = tuple(classes)


_PART = r"( (area|region|tissue|cell|outline|annotation|roi)s?)?"
_SPELLINGS = {
    Role.IGNORED: r"ignored?|exclu(de|ded|sion|sions)|art[ei]facts?|(tissue )?folds?|ink|pen( marks?)?|blur(red)?",
    Role.GENERAL: (
        r"|unclassified|none|regions?|rois?|region of interest|area|tissue|include|annotation( group)?|layer|core|piece"
    ),
    Role.TUMOUR: (
        r"(invasive |infiltrating )?(ductal |lobular |breast )?(tumou?r|(adeno)?carcinoma|cancer)"
        r"|(tumou?r|carcinoma) invasive|invasive|malignant|metastasis|idc|ilc"
    ),
    Role.OTHER: (
        r"(.* )?(controls?|ctrl|stroma|stromal|in ?situ|necrosis|necrotic|dcis|lcis)|(control|normal|benign)( .*)?"
        r"|(non|not|no) ?(tumou?r|invasive)|immune|lymphocytes?|tils?|inflammation|fat|adipose"
        r"|skin|muscle|blood|vessels?|tonsil|other|background|glass"
    ),
}
_PATTERNS = {role: re.compile(f"({spellings}){_PART}") for role, spellings in _SPELLINGS.items()}


def role_of(class_name: str) -> Role:
    """What a class means, in any case, with or without a number after it.

    >>> [role_of(name).value for name in ("Tumour 2", "Tumor stroma", "Region*", "Fold*", "Lesion")]
    ['tumour', 'other', 'general', 'ignored', 'unknown']
    """
    name = class_name.strip().casefold()
    if name.endswith("*"):  # QuPath's mark for a class that it leaves out of measurements
        return Role.GENERAL if name == "region*" else Role.IGNORED
    roles = [_role_of_words(part) for part in name.split(":")]  # QuPath's "Tumor: Positive"
    return next((role for role in (Role.IGNORED, Role.OTHER) if role in roles), roles[0])


def _role_of_words(name: str) -> Role:
    words = re.sub(r"[\s_-]+", " ", name).strip()
    unnumbered = re.sub(r"(?<=\w) ?[(#]?\d+\)?$", "", words)
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(unnumbered)), Role.UNKNOWN)


def scored_classes(classes: Collection[str]) -> list[str]:
    """Of the classes that were drawn, those that make up the slide's score. None means the whole slide.

    Tumour is scored if there is any. Otherwise outlines with no particular class are, or the only class that there is.
    """
    by_role = {role: [name for name in classes if role_of(name) is role] for role in Role}
    unknown, general, other = by_role[Role.UNKNOWN], by_role[Role.GENERAL], by_role[Role.OTHER]
    if by_role[Role.TUMOUR]:
        return by_role[Role.TUMOUR]
    if not unknown and (general or not other):
        return general
    if len(unknown) == 1 and not general and not other:
        return unknown
    choices = [name for name in classes if name not in by_role[Role.IGNORED]]
    raise UnclearRegions(
        f"None of the regions is classed as tumour: their classes are {', '.join(choices)}. "
        "Say which to score (--region-class), or class the tumour as Tumor.",
        choices,
    )
