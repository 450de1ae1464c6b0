"""The classes of IHC scoring: a grade for a nucleus that is counted, and a type for any other."""

from cellwords.analysis.classes import CellClass, Classes

NOT_A_NUCLEUS = "not a nucleus"
POSITIVE = "positive"  # a decision only: the nucleus is then graded by its DAB, and is at least weak
TUMOUR = "tumour"  # a decision only: the nucleus is then graded by the cut-offs

CLASSES = Classes(
    CellClass(NOT_A_NUCLEUS, counts=False, colour="#000000", aliases=("artefact", "artifact")),
    CellClass("negative", counts=True, colour="#0072B2", key="1", aliases=("neg",), exported_as="Negative"),
    CellClass("weak", counts=True, colour="#F0E442", key="2", aliases=("1+",), exported_as="1+"),
    CellClass("moderate", counts=True, colour="#E69F00", key="3", aliases=("2+",), exported_as="2+"),
    CellClass("strong", counts=True, colour="#D55E00", key="4", aliases=("3+",), exported_as="3+"),
    CellClass(POSITIVE, counts=True, colour="#E69F00", aliases=("pos",)),
    CellClass(TUMOUR, counts=True, colour="#56B4E9", key="5", aliases=("tumor", "epithelial")),
    CellClass("stromal", counts=False, colour="#009E73", key="6", aliases=("stroma",)),
    CellClass("immune", counts=False, colour="#CC79A7", key="7", aliases=("immune cells", "lymphocyte")),
    CellClass("non-tumour", counts=False, colour="#999999", aliases=("non-tumor",)),
)
