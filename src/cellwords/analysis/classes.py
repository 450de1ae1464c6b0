"""The classes that a cell can have. They are declared, and never guessed from their spelling."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from cellwords.errors import CellwordsError, UnknownClassError

if TYPE_CHECKING:
    from cellwords.arrays import Array

# From the Okabe-Ito palette, which colour-blind readers can tell apart.
_SPARE_COLOURS = ("#009E73", "#E69F00", "#CC79A7", "#D55E00", "#0072B2")


@dataclass(frozen=True)
class CellClass:
    """One class of cell.

    Parameters
    ----------
    name : str
        The name in tables and panels.
    counts : bool
        Whether cells of this class take part in the analysis's count.
    colour : str, optional
        As ``#RRGGBB``. Without one, a spare colour is chosen.
    key : str, optional
        The key that gives a cell this class in a review.
    aliases : tuple of str, optional
        Other names that mean the same.
    exported_as : str, optional
        The name in GeoJSON, if QuPath has one of its own.
    """

    name: str
    counts: bool
    colour: str = ""
    key: str = ""
    aliases: tuple[str, ...] = ()
    exported_as: str = ""


def plain_spelling(label: str) -> str:
    """A name without the differences of case, spacing and hyphens that mean nothing."""
    return re.sub(r"[\s_-]+", " ", label.casefold()).strip().rstrip(".")


def spare_colour(name: str) -> str:
    """A colour that depends only on the name."""
    return _SPARE_COLOURS[zlib.crc32(name.encode(errors="replace")) % len(_SPARE_COLOURS)]


class Classes:
    """The classes of an analysis, in order. The first is that of a candidate that has been rejected."""

    def __init__(self, *classes: CellClass) -> None:
        self._classes = tuple(replace(each, colour=each.colour or spare_colour(each.name)) for each in classes)
        self._by_spelling = {
            plain_spelling(spelling): each for each in self._classes for spelling in (each.name, *each.aliases)
        }
        self.names = tuple(each.name for each in self._classes)
        self.counted = tuple(each.name for each in self._classes if each.counts)
        self.rejected = self._classes[0]

    def __iter__(self) -> Iterator[CellClass]:
        return iter(self._classes)

    def __repr__(self) -> str:
        return f"Classes{self.names}"

    def find(self, label: str) -> CellClass | None:
        """The class with this name or alias, in any case."""
        return self._by_spelling.get(plain_spelling(label))

    def named(self, label: str) -> CellClass:
        """Like `find`, but a name that is not known is refused."""
        if found := self.find(label):
            return found
        raise UnknownClassError(
            f"The class {label!r} is not known. The classes are: {', '.join(self.names)}. Map it to one of them "
            f'(--class "{label}={self.counted[0]}", or class_map=), or in a review declare it with declare_class.',
            label,
        )

    def code(self, label: str) -> int:
        """A class's place in `names`."""
        return self.names.index(self.named(label).name)

    def colour_of(self, label: str) -> str:
        found = self.find(label)
        return found.colour if found else spare_colour(label)

    def including(self, others: Iterable[CellClass]) -> Classes:
        """These classes, and then those of the others whose names are new."""
        classes = self
        for other in others:
            if classes.find(other.name) is None:
                classes = Classes(*classes, other)
        return classes

    def declared(self, name: str, counts: bool, colour: str = "") -> CellClass:
        """A new class of the user's, checked against these."""
        known = self.find(name)
        if not plain_spelling(name):
            raise CellwordsError("A class needs a name.")
        if known and known.counts != counts:
            state = "counted" if known.counts else "not counted"
            raise CellwordsError(f"{name!r} already means {known.name!r}, which is {state}. Choose another name.")
        if colour and not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
            raise CellwordsError(f"A colour is written as #RRGGBB, not as {colour!r}.")
        return CellClass(name.strip(), counts, colour)

    def mapped(self, labels: Iterable[str], mapping: Mapping[str, str] | None = None) -> Array:
        """The declared name for each label. `mapping` gives the meaning of the user's own names."""
        import numpy as np

        meanings = {plain_spelling(label): meaning for label, meaning in (mapping or {}).items()}
        distinct, positions = np.unique(np.array(list(labels), str), return_inverse=True)
        names = [self.named(meanings.get(plain_spelling(label), label)).name for label in distinct.tolist()]
        return np.array(names, str)[positions]
