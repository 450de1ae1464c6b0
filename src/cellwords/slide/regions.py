"""The parts of a slide that the user has drawn, and which of them are scored."""

import copy
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely.geometry.base import BaseGeometry

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.records import Record
from cellwords.slide.margins import with_margin
from cellwords.slide.region_classes import UNCLASSIFIED, Role, UnclearRegions, role_of, scored_classes

type Outline = BaseGeometry | ArrayLike  # a shapely area in (x, y), or (row, column) corners

_index_lock = threading.Lock()  # shapely builds an area's index on first use, which threads must not do together


@dataclass(frozen=True)
class Region:
    """One area that the user drew.

    Attributes
    ----------
    area : shapely.Geometry
        In (x, y) full-resolution pixels.
    name : str
        Its own name, such as "Core A".
    class_name : str
        What it holds, such as "Tumor" or "Control".
    """

    area: BaseGeometry = field(repr=False)
    name: str = ""
    class_name: str = ""

    @property
    def effective_class(self) -> str:
        """Its class; or, with none, its name if that is a class that we know."""
        if self.class_name:
            return self.class_name
        return UNCLASSIFIED if role_of(self.name) in (Role.GENERAL, Role.UNKNOWN) else self.name

    @property
    def role(self) -> Role:
        return role_of(self.effective_class)


@dataclass(frozen=True)
class Regions:
    """Where a slide is scored. Make one with `Regions.of`, `Regions.choose` or `read_regions`.

    Attributes
    ----------
    include : shapely.Geometry or None
        The scored area in (x, y) full-resolution pixels. None means the whole slide.
    exclude : shapely.Geometry or None
        What is cut out of every region.
    scored : tuple of Region
        The named regions that make up `include`.
    others : tuple of Region
        The named regions that take no part in the slide's score, such as a control.
    """

    include: BaseGeometry | None = None
    exclude: BaseGeometry | None = None
    scored: tuple[Region, ...] = ()
    others: tuple[Region, ...] = ()

    @classmethod
    def of(cls, include: Iterable[Outline] = (), exclude: Iterable[Outline] = ()) -> Regions:
        """Make regions with no names.

        Parameters
        ----------
        include, exclude : iterable of shapely.Geometry or array_like
            Shapely areas in (x, y), or outlines in (row, column). They may overlap or cross themselves.

        Returns
        -------
        Regions
        """
        return cls(_union(map(_as_area, include)), _union(map(_as_area, exclude)))

    @classmethod
    def choose(cls, drawn: Iterable[Region], classes: Sequence[str] | None = None) -> Regions:
        """Decide by their classes which regions are scored.

        Tumour regions are scored if there are any, and otherwise those with no particular class. Ignored classes
        are cut out. So is other tissue, such as necrosis or a control, where it is drawn over a larger scored region.

        Parameters
        ----------
        drawn : iterable of Region
            Every region on the slide.
        classes : sequence of str, optional
            The classes to score, or the names of regions, in any case.

        Returns
        -------
        Regions

        Raises
        ------
        CellwordsError
            If it is unclear which classes are meant. The error's `classes` lists those to choose from.
        """
        regions = uniquely_named([replace(region, area=_as_area(region.area)) for region in drawn])
        scored, others, ignored = [], [], []
        for region, is_scored in zip(regions, which_scored(regions, classes), strict=True):
            if is_scored:
                scored.append(region)
            elif region.role is Role.IGNORED:
                ignored.append(region.area)
            else:
                others.append(region)
        include = _union(_without_other_tissue(scored, others))
        return cls(include, _union(ignored), tuple(scored), tuple(others))

    @classmethod
    def near(cls, points: Array, distance: float) -> Regions:
        """Everything within `distance` of some (row, column) points, and a little more."""
        side = distance / 4  # points in one square share a box, so that there are few boxes
        corners = np.unique(points // side, axis=0)[:, ::-1] * side
        low, high = corners - distance, corners + side + distance
        return cls(shapely.union_all(shapely.box(*low.T, *high.T)))

    @property
    def named(self) -> tuple[Region, ...]:
        """Every region that can be summarised by itself. No two have one name."""
        return self.scored + self.others

    @property
    def description(self) -> str:
        """What was scored, such as "Tumor (2 regions)". It is empty where no region has a name."""
        counts = Counter(region.effective_class for region in self.scored)
        return ", ".join(f"{name} ({count} region{'s' * (count > 1)})" for name, count in counts.items())

    def by_name(self) -> dict[str, Regions]:
        """Each named region by itself."""
        return dict(self._by_name)

    def only(self, name: str) -> Regions:
        """The region with this name, by itself."""
        if name not in self._by_name:
            raise CellwordsError(f"No region is named {name}. The regions are: {', '.join(self._by_name) or 'none'}.")
        return self._by_name[name]

    def searched(self) -> Regions:
        """What must be analysed to give every named region its figures."""
        return self._searched

    @cached_property
    def _searched(self) -> Regions:
        if self.include is None:
            return Regions(None, self.exclude)
        return Regions(_union([self.include, *(region.area for region in self.others)]), self.exclude)

    def without(self, areas: Iterable[Outline]) -> Regions:
        """These regions with more cut out of them."""
        already = [] if self.exclude is None else [self.exclude]
        return replace(self, exclude=_union([*already, *map(_as_area, areas)]))

    def clipped(self, box: BaseGeometry) -> Regions:
        """The part of these regions that lies in an (x, y) area."""

        def clip(regions: tuple[Region, ...]) -> tuple[Region, ...]:
            parts = (replace(region, area=_overlap(region.area, box)) for region in regions)
            return tuple(part for part in parts if not part.area.is_empty)

        include = box if self.include is None else _overlap(self.include, box)
        return Regions(include, self.exclude, clip(self.scored), clip(self.others))

    def grown(self, distance: float) -> Regions:
        """Everything within `distance` pixels of the scored area, and a little more."""
        include = None if self.include is None else with_margin(self.include, distance)
        exclude = None if self.exclude is None else with_margin(self.exclude, -distance)
        return Regions(include, exclude)

    def contains(self, points: Array) -> Array:
        """Which (row, column) points are scored."""
        include, exclude = self._indexed
        inside = np.ones(len(points), bool) if include is None else _covers(include, points)
        return inside if exclude is None else inside & ~_covers(exclude, points)

    def names_at(self, points: Array) -> Array:
        """The name of the region that holds each (row, column) point, or "". A scored one wins, then the smaller."""
        names = ["", *(region.name for region in self.named)]
        holders = np.zeros(len(points), int)
        for group in (self.others, self.scored):
            for region in sorted(group, key=lambda region: -region.area.area):
                holders[self.only(region.name).contains(points)] = names.index(region.name)
        return np.array(names)[holders]

    def to_record(self) -> Record:
        """Plain values for JSON, which `from_record` reads. Areas are well-known text."""
        record: Record = {"include": _to_text(self.include), "exclude": _to_text(self.exclude)}
        for key, regions in (("scored", self.scored), ("others", self.others)):
            if regions:
                record[key] = [vars(region) | {"area": _to_text(region.area)} for region in regions]
        return record

    @classmethod
    def from_record(cls, record: Record) -> Regions:
        """The regions that `to_record` described."""

        def regions(key: str) -> tuple[Region, ...]:
            entries = record.get(key, ())
            return tuple(Region(shapely.from_wkt(each["area"]), each["name"], each["class_name"]) for each in entries)

        include, exclude = shapely.from_wkt(record["include"]), shapely.from_wkt(record["exclude"])
        return cls(include, exclude, regions("scored"), regions("others"))

    @cached_property
    def _by_name(self) -> dict[str, Regions]:
        areas = [*_without_other_tissue(self.scored, self.others), *(region.area for region in self.others)]
        return {
            region.name: Regions(area, self.exclude, (region,)) for region, area in zip(self.named, areas, strict=True)
        }

    @cached_property
    def _indexed(self) -> tuple[BaseGeometry | None, BaseGeometry | None]:
        """Copies that only `contains` uses, since an index is kept inside its area."""
        return copy.copy(self.include), copy.copy(self.exclude)


def which_scored(regions: Sequence[Region], classes: Sequence[str] | None) -> list[bool]:
    """Whether each region is scored, by the user's `classes` or else by the rule."""
    drawn_classes = list({region.effective_class.casefold(): region.effective_class for region in regions}.values())
    if not classes:
        scored = {name.casefold() for name in scored_classes(drawn_classes)}
        return [region.effective_class.casefold() in scored for region in regions]
    wanted = {name.casefold() for name in ([classes] if isinstance(classes, str) else classes)}
    chosen = [bool(wanted & {region.effective_class.casefold(), region.name.casefold()}) for region in regions]
    if not any(chosen):
        raise UnclearRegions(
            f"No region has the class or name {' or '.join(sorted(wanted))}. "
            f"The classes are: {', '.join(drawn_classes) or 'none'}.",
            drawn_classes,
        )
    return chosen


def uniquely_named(regions: Sequence[Region]) -> list[Region]:
    """A region with no name takes its class. Those that then share a name are numbered."""
    names = [region.name or region.class_name.removesuffix("*") or "Region" for region in regions]
    taken = {name for name, count in Counter(names).items() if count == 1}
    numbers: Counter[str] = Counter()
    named = []
    for region, name in zip(regions, names, strict=True):
        unique = name
        if name in numbers or name not in taken:
            while unique == name or unique in taken:
                numbers[name] += 1
                unique = f"{name} {numbers[name]}"
            taken.add(unique)
        has_class = region.effective_class != UNCLASSIFIED
        named.append(Region(region.area, unique, region.effective_class if has_class else ""))
    return named


def _without_other_tissue(scored: Sequence[Region], others: Sequence[Region]) -> list[BaseGeometry]:
    """Each scored area, less the smaller areas of other tissue on it. Stroma drawn round a tumour takes nothing."""
    index = shapely.STRtree([region.area for region in others if region.role is Role.OTHER])
    areas = []
    for region in scored:
        touching = index.geometries[index.query(region.area, predicate="intersects")]
        smaller = touching[shapely.area(touching) <= region.area.area]
        areas.append(region.area.difference(shapely.union_all(smaller)) if len(smaller) else region.area)
    return areas


def _as_area(outline: Outline) -> BaseGeometry:
    shape = outline if isinstance(outline, BaseGeometry) else shapely.Polygon(np.asarray(outline)[:, ::-1])
    return shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)


def _union(areas: Iterable[BaseGeometry]) -> BaseGeometry | None:
    shapes = list(areas)
    if not shapes:
        return None
    union = shapes[0] if len(shapes) == 1 else shapely.union_all(shapes)
    if union.area == 0:
        raise CellwordsError("The regions enclose no area. Draw polygons, rectangles or ellipses.")
    return union


def _overlap(first: BaseGeometry, second: BaseGeometry) -> BaseGeometry:
    """The area that two share, without the lines and points where they only touch."""
    return shapely.union_all([part for part in shapely.get_parts(first.intersection(second)) if part.area])


def _covers(area: BaseGeometry, points: Array) -> Array:
    with _index_lock:
        shapely.prepare(area)
        return shapely.intersects_xy(area, points[:, 1], points[:, 0])


def _to_text(area: BaseGeometry | None) -> str | None:
    return None if area is None else shapely.to_wkt(area, rounding_precision=-1)
