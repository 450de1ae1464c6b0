"""What the names that users and data sets give to cells mean."""

import re

MITOSIS, NOT_MITOSIS = "mitosis", "not mitosis"

_MITOTIC = r"mito(sis|ses|tic)( figures?| cells?)?"
_YES = re.compile(rf"({_MITOTIC}|positive|true|yes|1)?")
_NO = re.compile(rf"(not?|non) ?(a )?{_MITOTIC}|(hard )?negative|false|no|0|other|background|look ?alike|impost[eo]r")


def canonical(label: str) -> str:
    """`MITOSIS` or `NOT_MITOSIS` for their many spellings; any other class in lower case."""
    words = re.sub(r"[\s_-]+", " ", label.strip().lower()).rstrip(".")
    return MITOSIS if _YES.fullmatch(words) else NOT_MITOSIS if _NO.fullmatch(words) else label.strip().lower()


def is_counted(label: str) -> bool:
    """Whether a class is a kind of mitosis, such as "atypical mitosis"."""
    words = re.sub(r"[\s_-]+", " ", canonical(label))
    return bool(re.search(_MITOTIC, words)) and not re.search(r"\b(not?\b|non)|like|mimic", words)
