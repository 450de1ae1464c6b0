"""Reading and writing GeoJSON as QuPath does."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry import mapping, shape
from shapely.geometry.base import BaseGeometry

from cellwords.formats.annotation import Annotations, Shape
from cellwords.formats.atomic import PathLike, replacing
from cellwords.records import Record
from cellwords.slide.region_classes import IGNORED_CLASS, Role, role_of
from cellwords.slide.regions import Regions

HOTSPOT_CLASS = "Hotspot"
DECIDED_BY = "decided_by"  # only the cells that we export carry it

_HOTSPOT_CORNERS = 64
_REGION_COLOURS = {Role.TUMOUR: "#c80000", Role.OTHER: "#96c896", Role.IGNORED: "#b4b4b4"}
_DETECTION_TYPES = {"detection", "cell", "tile", "pathdetectionobject", "pathcellobject", "pathtileobject"}


def parse_geojson(document: Record | list[Record]) -> Annotations:
    """Every object but a hotspot that we exported, which is a finding and not a region."""
    shapes, deciders = [], []
    for feature in _features(document):
        properties = {key.lower(): value for key, value in (feature.get("properties") or {}).items()}
        metadata = properties.get("metadata")
        for found in _shapes(feature, properties):
            if not _is_our_hotspot(found):
                shapes.append(found)
                deciders.append(metadata.get(DECIDED_BY, "") if isinstance(metadata, dict) else "")
    columns = {DECIDED_BY: np.array(deciders, str)} if any(deciders) else {}
    return replace(Annotations.of_shapes(shapes), columns=columns)


def _features(node: Record | list[Record]) -> Iterator[Record]:
    if isinstance(node, list) or node["type"].lower() == "featurecollection":
        for child in node if isinstance(node, list) else node["features"]:
            yield from _features(child)
    elif node["type"].lower() != "feature":
        yield {"geometry": node}
    elif node["geometry"] is not None:
        yield node


def _shapes(feature: Record, properties: Record) -> Iterator[Shape]:
    label = properties.get("classification") or properties.get("class") or ""
    if isinstance(label, dict):
        label = label.get("name") or ": ".join(label.get("names", ()))
    # Before version 0.4, QuPath put the type in `object_type` or in the feature's id.
    object_type = properties.get("objecttype") or properties.get("object_type") or feature.get("id")
    is_detection = str(object_type).lower() in _DETECTION_TYPES
    geometry = shape(feature.get("nucleusGeometry") or feature["geometry"])
    for part in geometry.geoms if geometry.geom_type == "MultiPoint" else [geometry]:
        yield Shape(part, str(label).strip(), str(properties.get("name") or "").strip(), is_detection)


def _is_our_hotspot(found: Shape) -> bool:
    """It is known by its shape, which survives a trip through QuPath. One that the user drew is a region."""
    if found.label != HOTSPOT_CLASS or shapely.get_num_coordinates(found.geometry) != _HOTSPOT_CORNERS + 1:
        return False
    corners = shapely.get_coordinates(found.geometry)[:-1]
    radii = np.hypot(*(corners - corners.mean(axis=0)).T)
    return bool(np.ptp(radii) < 0.1)


def hotspot_outline(centre: tuple[float, float], radius: float) -> BaseGeometry:
    """The outline of a disc about a (row, column) centre, in the form that is known again on reading."""
    return shapely.Point(centre[::-1]).buffer(radius, quad_segs=_HOTSPOT_CORNERS // 4)


def region_features(regions: Regions) -> Iterator[Record]:
    """Annotations that read back as the same regions."""
    outlines = [(regions.only(region.name).include, region.name, region.class_name) for region in regions.named]
    if not regions.scored:
        outlines.append((regions.include, "", ""))
    outlines.append((regions.exclude, "", IGNORED_CLASS))
    for area, name, class_name in outlines:
        if area is not None and not area.is_empty:
            colour = _REGION_COLOURS.get(role_of(class_name), "#000000")
            yield qupath_feature(mapping(area), "annotation", class_name or "Region*", colour, {}, name=name)


def qupath_feature(
    geometry: Record,
    object_type: str,
    class_name: str,
    colour: str,
    measurements: Mapping[str, float],
    *,
    name: str = "",
    **metadata: str,
) -> Record:
    """A feature as QuPath writes one. `object_type` is "detection" or "annotation", and `colour` is like "#ff0000"."""
    properties: Record = {"objectType": object_type}
    if name:
        properties["name"] = name
    if class_name.strip():  # QuPath rejects a class with no name
        properties["classification"] = {"name": class_name, "color": list(bytes.fromhex(colour[1:7]))}
    properties["measurements"] = {key: round(value, 4) for key, value in measurements.items() if math.isfinite(value)}
    properties["metadata"] = metadata
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def write_geojson(path: PathLike, features: Iterable[Record], origin: tuple[int, int] = (0, 0)) -> None:
    """Write features that are in the image's pixels. `origin` is the slide's, from which QuPath counts."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for number, feature in enumerate(features):
            placed = _counted_from(origin, feature) if any(origin) else feature
            file.write((",\n" if number else "\n") + json.dumps(placed, separators=(",", ":"), allow_nan=False))
        file.write("\n]}\n")


def _counted_from(origin: tuple[int, int], feature: Record) -> Record:
    moved = shapely.transform(shape(feature["geometry"]), lambda xy: (xy - origin[::-1]).round(6))
    return {**feature, "geometry": mapping(moved)}
