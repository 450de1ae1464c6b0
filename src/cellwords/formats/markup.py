"""Reading annotations in JSON (GeoJSON, MIDOG, COCO) and XML (ASAP, Pascal VOC)."""

import io
import json
from collections.abc import Iterator
from typing import Any

import shapely
from defusedxml import ElementTree
from shapely.geometry import shape

from cellwords.formats.annotation import Annotations
from cellwords.suffixes import image_name

DEEPEST_XML = 32
_CONVINCING_BOXES = 5  # this many that all read as corners are not sizes


def parse_json(data: bytes, image: str | None) -> Annotations:
    document = json.loads(data)
    if isinstance(document, dict) and "annotations" in document:
        return Annotations.of_shapes(_boxes(document, image))
    return Annotations.of_shapes(list(_features(document, "")))


def _features(node: Any, label: str) -> Iterator[tuple[Any, str]]:
    if isinstance(node, list) or node["type"].lower() == "featurecollection":
        for feature in node if isinstance(node, list) else node["features"]:
            yield from _features(feature, label)
    elif node["type"].lower() == "feature":
        properties = {key.lower(): value for key, value in (node.get("properties") or {}).items()}
        named = properties.get("classification") or properties.get("class") or ""
        if isinstance(named, dict):
            named = named.get("name") or ": ".join(named.get("names", ()))
        if node["geometry"] is not None:
            yield from _features(node["geometry"], str(named))
    elif node["type"].lower() == "multipoint":
        yield from ((point, label) for point in shape(node).geoms)
    else:
        yield shape(node), label


def _boxes(document: dict[str, Any], image: str | None) -> list[tuple[Any, str]]:
    images = document["images"]
    if len(images) > 1:
        images = [entry for entry in images if image and image_name(entry["file_name"]) == image_name(image)]
        if len(images) != 1:
            raise ValueError(
                f"It labels {len(document['images'])} images, and {image or 'the one wanted'} is not named in it."
            )
    classes = {category["id"]: category["name"] for category in document["categories"]}
    # MIDOG's boxes are x1, y1, x2, y2; COCO's are x, y, width, height.
    every_box = [list(map(float, entry["bbox"])) for entry in document["annotations"]]
    corners = all(a > x and b > y for x, y, a, b in every_box)
    if corners and 0 < len(every_box) < _CONVINCING_BOXES and "mitot" not in str(classes).lower():
        raise ValueError("Its boxes could be corners, as in MIDOG, or sizes, as in COCO. Convert it to GeoJSON.")
    boxes = []
    for entry in document["annotations"]:
        if entry["image_id"] == images[0]["id"]:
            x, y, a, b = map(float, entry["bbox"])
            boxes.append((shapely.box(x, y, *((a, b) if corners else (x + a, y + b))), classes[entry["category_id"]]))
    return boxes


def parse_xml(data: bytes) -> Annotations:
    depth = 0
    for event, root in ElementTree.iterparse(io.BytesIO(data), ("start", "end")):  # noqa: B007
        depth += 1 if event == "start" else -1
        if depth > DEEPEST_XML:
            raise ValueError(f"It is nested more than {DEEPEST_XML} levels deep.")
    kind = root.tag.rpartition("}")[2]
    if kind == "ASAP_Annotations":
        return Annotations.of_shapes([found for node in root.iterfind(".//{*}Annotation") for found in _asap(node)])
    if kind == "annotation":
        return Annotations.of_shapes([_voc(node) for node in root.iterfind("{*}object")])
    raise ValueError("It is neither ASAP nor Pascal VOC XML.")


def _asap(node: Any) -> list[tuple[Any, str]]:
    corners = sorted(node.iterfind(".//{*}Coordinate"), key=lambda corner: int(corner.get("Order", 0)))
    xy = [[float(corner.attrib[axis].replace(",", ".")) for axis in "XY"] for corner in corners]
    label = "" if node.get("PartOfGroup") in (None, "None") else node.get("PartOfGroup")
    if node.get("Type") == "PointSet":
        return [(shapely.Point(point), label) for point in xy]
    if node.get("Type") == "Dot" or len(xy) < 3:
        return [(shapely.MultiPoint(xy).centroid, label)] if xy else []
    return [(shapely.Polygon(xy), label)]


def _voc(node: Any) -> tuple[Any, str]:
    edges = (float(node.findtext(f"{{*}}bndbox/{{*}}{edge}")) for edge in ("xmin", "ymin", "xmax", "ymax"))
    return shapely.box(*edges), node.findtext("{*}name", "").strip()
