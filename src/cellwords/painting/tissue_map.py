"""A map of the kinds of tissue on a slide, and the regions that it makes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import shapely

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.slide.region_classes import scored_classes
from cellwords.slide.regions import Region, Regions
from cellwords.slide.tracing import trace


@dataclass(frozen=True, eq=False)
class TissueMap:
    """The class of each 8 µm square of a slide, or of a part of it.

    Attributes
    ----------
    classes : ndarray of uint8
        0 for glass, and otherwise the number, from 1, of one of `names`.
    names : tuple of str
        The classes that were painted.
    step : float
        Full-resolution pixels along a square.
    origin : tuple of float
        The (row, column) of the map's corner, in full-resolution pixels.
    """

    classes: Array
    names: tuple[str, ...]
    step: float
    origin: tuple[float, float] = (0.0, 0.0)

    def areas(self) -> list[Region]:
        """A region for each class that the map has, named after it."""
        first = round(self.origin[0] / self.step), round(self.origin[1] / self.step)
        traced = ((trace(self.classes == number, self.step, first), name) for number, name in enumerate(self.names, 1))
        return [Region(area, name, name) for area, name in traced if not area.is_empty]

    def regions(self, classes: Sequence[str] | None = None, within: Regions | None = None) -> Regions:
        """Regions for an analysis, in which the tumour is scored and each other class has its own figures.

        Parameters
        ----------
        classes : sequence of str, optional
            The classes to score, if it is not the tumour.
        within : Regions, optional
            Regions that were drawn. Only what lies in their scored area is scored, under their names.

        Returns
        -------
        Regions
        """
        wanted = classes or scored_classes(self.names)
        areas = self.areas()
        if not {name.casefold() for name in wanted} & {region.name.casefold() for region in areas}:
            raise CellwordsError(f"The map has no {' or '.join(wanted)}. Look at the slide, and paint some if it has.")
        painted = Regions.choose(areas, wanted)
        if within is None or within.include is None:
            return replace(painted, exclude=within.exclude) if within and within.exclude else painted

        drawn_names = {region.name for region in within.named}
        clipped = painted.clipped(within.include)
        if not clipped.scored:
            raise CellwordsError(f"The map has no {' or '.join(wanted)} inside the regions that were drawn.")
        scored = within.clipped(shapely.union_all([region.area for region in clipped.scored])).scored or clipped.scored
        others = tuple(region for region in clipped.others if region.name not in drawn_names)
        return Regions(clipped.include, within.exclude, scored, within.others + others)
