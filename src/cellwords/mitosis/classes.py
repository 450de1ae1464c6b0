"""The classes of mitosis detection, with the names that annotators and data sets give them."""

from cellwords.analysis.classes import CellClass, Classes

MITOSIS, NOT_MITOSIS, ATYPICAL_MITOSIS = "mitosis", "not mitosis", "atypical mitosis"

_MITOSIS_WORDS = ("mitosis", "mitoses", "mitotic", "mitotic figure", "mitotic figures", "mitotic cell", "mitotic cells")
_DENIALS = ("no ", "not ", "not a ", "non ", "non", "not", "false ")

CLASSES = Classes(
    CellClass(
        NOT_MITOSIS,
        counts=False,
        colour="#999999",
        key="2",
        aliases=(
            *(denial + word for denial in _DENIALS for word in _MITOSIS_WORDS),
            *("negative", "hard negative", "false", "false positive", "no", "0", "other", "background"),
            *("look alike", "lookalike", "imposter", "impostor"),
        ),
    ),
    CellClass(
        MITOSIS,
        counts=True,
        colour="#F0E442",
        key="1",
        aliases=(*_MITOSIS_WORDS, "", "positive", "true", "yes", "1"),  # a point with no class is a mitosis
    ),
    CellClass(ATYPICAL_MITOSIS, counts=True, colour="#D55E00", aliases=("atypical", "atypical mitotic figure")),
    CellClass("apoptosis", counts=False, colour="#CC79A7", key="3", aliases=("apoptotic", "apoptotic body")),
)


def canonical(label: str) -> str:
    """The declared name of a class. One that is not known is refused."""
    return CLASSES.named(label).name


def is_counted(label: str) -> bool:
    return CLASSES.named(label).counts
