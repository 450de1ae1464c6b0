"""Named regions as shapes layers, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd
import shapely
from napari.layers import Image, Shapes
from shapely.geometry.base import BaseGeometry

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import napari_shape
from cellwords.plugin import layers
from cellwords.plugin.drawing import rgba
from cellwords.plugin.lines import THIN_LINES
from cellwords.slide.region_classes import Role, UnclearRegions, role_of
from cellwords.slide.regions import Region, Regions, uniquely_named, which_scored

TUMOUR, IGNORED = "Tumor", "Ignore*"  # as QuPath spells them

# Keys of a shapes layer's metadata.
EXACT_OUTLINES = "exact outlines"  # present in each layer of named regions that we make
SCORED = "scored regions"  # the user's choice of classes or names, where the rule is not followed

_MOST_CORNERS = 400  # napari takes seconds to draw an outline with thousands
_MOST_SHAPES = 120
_LINES_ACROSS_IMAGE = 400  # an outline is this many times thinner than the image is wide
_COLOURS = {
    Role.TUMOUR: "#009E73",
    Role.GENERAL: "#009E73",
    Role.IGNORED: "#D55E00",
    Role.OTHER: "#0072B2",
    Role.UNKNOWN: "#CC79A7",
}


@dataclass(frozen=True)
class _Part:
    """The exact polygon behind a shape, which region it is a part of, and the undrawn specks that go with it."""

    polygon: BaseGeometry
    region: int
    specks: tuple[BaseGeometry, ...] = ()


def colours_of(class_names: Sequence[str]) -> Array:
    """Each class's colour, which tells its role."""
    return rgba([_COLOURS[role_of(name)] for name in class_names])


def regions_layer(drawn: Sequence[Region], name: str, image: Image | None, new_class: str = "") -> layers.LayerData:
    """Regions as outlines with a `name` and a `class`. A shape that the user adds gets `new_class`.

    A detailed outline is drawn simplified. Until the user edits it, the exact one is analysed.
    """
    parts = _parts_to_draw(drawn)
    outlines = [_outline(_simplified(part.polygon)) for part in parts]
    owners = [drawn[part.region] for part in parts]
    features = {"name": [region.name for region in owners], "class": [region.class_name for region in owners]}
    options = {
        "name": name,
        "ndim": 2,
        "shape_type": "polygon",
        "features": pd.DataFrame(features, dtype=object),
        "feature_defaults": {"name": "", "class": new_class},
        "face_color": "transparent",
        "edge_color": colours_of([region.effective_class for region in owners])
        if parts
        else colours_of([new_class])[0],
        "edge_width": 8 if image is None else max(layers.shape_of(image)) / _LINES_ACROSS_IMAGE,
        "metadata": {EXACT_OUTLINES: dict(zip(map(_key, outlines), parts, strict=True)), THIN_LINES: True},
    }
    return outlines or None, options | ({} if image is None else layers.placement(image)), "shapes"


def layer_of(regions: Regions, name: str, image: Image) -> Shapes | None:
    """A layer from which `regions_of` gets these regions again. None if they are the whole slide.

    For a painted map this takes seconds, so it is best called off the UI thread.
    """
    drawn = list(regions.named)
    if regions.include is not None and not regions.scored:
        drawn.append(Region(regions.include))
    if regions.exclude is not None:
        drawn.append(Region(regions.exclude, class_name=IGNORED))
    if not drawn:
        return None
    outlines, options, _ = regions_layer(drawn, name, image, TUMOUR)
    scored = [region.name for region in regions.scored]
    if scored and scored != scored_names(drawn, None):
        options["metadata"][SCORED] = scored
    return Shapes(outlines, **options)


def drawn_in(layer: Shapes, image: Image) -> list[tuple[Region, list[int]]]:
    """A layer's regions in an image's pixels, each with the numbers of the shapes that make it up."""
    exact: dict[bytes, _Part] = layer.metadata.get(EXACT_OUTLINES, {})
    names, classes = (layers.text_feature(layer, feature).tolist() for feature in ("name", "class"))
    lies_on_image = np.array_equal(layers.to_world(layer), layers.to_world(image))

    def onto_image(xy: Array) -> Array:
        return layers.on_image(xy[:, ::-1], layer, image)[:, ::-1]

    areas, members = [], dict[tuple[int, str, str], list[int]]()
    for number, (shape_type, corners) in enumerate(zip(layer.shape_type, layer.data, strict=True)):
        part = exact.get(_key(corners))
        area = napari_shape(shape_type, corners[:, -2:]) if part is None else _joined([part.polygon, *part.specks])
        areas.append(area if lies_on_image else shapely.transform(area, onto_image))
        region = len(exact) + number if part is None else part.region  # a new or edited shape stands alone
        members.setdefault((region, names[number], classes[number]), []).append(number)
    return [
        (Region(_joined([areas[number] for number in numbers]), name, class_name), numbers)
        for (_, name, class_name), numbers in members.items()
    ]


def regions_of(
    include: Shapes | None, exclude: Shapes | None, image: Image, classes: Sequence[str] | None = None
) -> Regions:
    """What is to be scored. The classes in `include` decide, as in a file; every shape of `exclude` is cut out."""
    regions = Regions()
    if include is not None:
        if not len(include.data):
            raise CellwordsError(f"The layer {include.name!r} has no shape yet. Draw one, or choose all tissue.")
        drawn = [region for region, _ in drawn_in(include, image)]
        regions = Regions.choose(drawn, classes or include.metadata.get(SCORED))
    if exclude is not None:
        regions = regions.without(region.area for region, _ in drawn_in(exclude, image))
    return regions


def area_of(layer: Shapes, image: Image) -> Regions:
    """All that a layer's shapes enclose, whatever their classes."""
    if not len(layer.data):
        raise CellwordsError(f"The layer {layer.name!r} has no shape yet. Draw one first.")
    return Regions.of(region.area for region, _ in drawn_in(layer, image))


def with_unique_names(drawn: Sequence[Region]) -> list[Region]:
    """The regions in their order, under the names that a result gives them."""
    return [replace(region, name=unique.name) for region, unique in zip(drawn, uniquely_named(drawn), strict=True)]


def scored_names(drawn: Sequence[Region], choice: Sequence[str] | None) -> list[str] | None:
    """The names of the regions that would be scored; None if the user must choose."""
    named = uniquely_named(drawn)
    try:
        return [region.name for region in compress(named, which_scored(named, choice))]
    except UnclearRegions:
        return None


def _parts_to_draw(drawn: Sequence[Region]) -> list[_Part]:
    """The largest polygons of each region. A painted map has too many to draw them all."""
    most = max(_MOST_SHAPES // max(len(drawn), 1), 1)
    parts = []
    for number, region in enumerate(drawn):
        polygons = [polygon for polygon in shapely.get_parts(region.area) if polygon.area]
        polygons.sort(key=lambda polygon: -polygon.area)
        for rank, polygon in enumerate(polygons[:most]):
            parts.append(_Part(polygon, number, tuple(polygons[most:]) if rank == 0 else ()))
    return parts


def _joined(parts: Sequence[BaseGeometry]) -> BaseGeometry:
    return parts[0] if len(parts) == 1 else shapely.multipolygons(shapely.get_parts(parts))


def _key(corners: Array) -> bytes:
    return np.asarray(corners, np.float32).tobytes()


def _simplified(polygon: BaseGeometry) -> BaseGeometry:
    simpler, tolerance = polygon, 1.0
    while shapely.get_num_coordinates(simpler) > _MOST_CORNERS:
        holes = [ring for ring in simpler.interiors if ring.length > 20 * tolerance]
        simpler = shapely.Polygon(simpler.exterior, holes).simplify(tolerance)
        tolerance *= 2
    return simpler


def _outline(polygon: BaseGeometry) -> Array:
    """One (row, column) path round a polygon, with a seam out to each hole and back."""
    rings = shapely.get_rings(shapely.orient_polygons(polygon))
    outer, *holes = (shapely.get_coordinates(ring)[:, ::-1] for ring in rings)
    seams = [np.vstack([hole, outer[:1]]) for hole in holes]
    return np.concatenate([outer, *seams])[:-1]
