"""Reading annotations in XML: ASAP, Pascal VOC, Aperio ImageScope and Hamamatsu NDPA."""

import io
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np
import shapely
from defusedxml import ElementTree
from shapely.geometry.base import BaseGeometry

from cellwords.formats.annotation import Annotations, Frame, Shape, ellipse
from cellwords.slide.region_classes import IGNORED_CLASS, Role, role_of

DEEPEST_XML = 32

_IMAGESCOPE_RECTANGLES = ("1", "Rectangle")
_IMAGESCOPE_ELLIPSES = ("2", "Ellipse")
_IMAGESCOPE_POINTERS = ("3", "4", "Ruler")  # arrows and rulers


def parse_xml(data: bytes) -> tuple[Annotations, Frame]:
    root = _parse(data)
    readers = {
        "ASAP_Annotations": (_asap, Frame.PIXELS),
        "annotation": (_voc, Frame.PIXELS),
        "Annotations": (_imagescope, Frame.IMAGESCOPE_PIXELS),
        "annotations": (_ndpa, Frame.STAGE_NANOMETRES),
    }
    tag = root.tag.rpartition("}")[2]
    other_dialect = tag == "annotations" and len(root) and root.find("{*}ndpviewstate") is None
    if tag not in readers or other_dialect:
        raise ValueError("It is not the XML of ASAP, Pascal VOC, ImageScope or NDP.view.")
    read, frame = readers[tag]
    return Annotations.of_shapes(read(root)), frame


def _parse(data: bytes) -> Element:
    depth = 0
    parser = ElementTree.iterparse(io.BytesIO(data), ("start", "end"))
    for event, _ in parser:
        depth += 1 if event == "start" else -1
        if depth > DEEPEST_XML:
            raise ValueError(f"It is nested more than {DEEPEST_XML} levels deep.")
    return parser.root


def _asap(root: Element) -> Iterator[Shape]:
    for node in root.iterfind(".//{*}Annotation"):
        corners = sorted(node.iterfind(".//{*}Coordinate"), key=lambda corner: int(corner.get("Order", 0)))
        xy = [_attribute_xy(corner) for corner in corners]
        group, name = node.get("PartOfGroup", "None"), node.get("Name", "")
        label = "" if group == "None" else group
        if node.get("Type") == "PointSet":
            yield from (Shape(shapely.Point(point), label, name) for point in xy)
        elif xy:
            yield Shape(shapely.MultiPoint(xy).centroid if node.get("Type") == "Dot" else _outline(xy), label, name)


def _voc(root: Element) -> Iterator[Shape]:
    for node in root.iterfind("{*}object"):
        edges = (_number_in(node, f"bndbox/{{*}}{edge}") for edge in ("xmin", "ymin", "xmax", "ymax"))
        yield Shape(shapely.box(*edges), node.findtext("{*}name", "").strip())


def _imagescope(root: Element) -> Iterator[Shape]:
    """A layer's name is the class. What the negative pen drew is cut from that layer's areas that surround it."""
    for layer in root.iterfind("{*}Annotation"):
        drawn, negatives = [], []
        for node in layer.iterfind("{*}Regions/{*}Region"):
            geometry = _imagescope_geometry(node)
            if geometry is None:
                continue
            if node.get("NegativeROA") == "1":
                negatives.append(geometry)
            else:
                drawn.append(Shape(geometry, _imagescope_class(layer, node), node.get("Text", "").strip()))
        if not drawn:
            yield from (Shape(negative, IGNORED_CLASS) for negative in negatives)
        index = shapely.STRtree(negatives)
        for shape in drawn:
            near = index.geometries[index.query(shape.geometry)]
            holes = near[~shapely.contains(near, shape.geometry)]  # an area inside a hole is an island
            rest = shape.geometry.difference(shapely.union_all(holes)) if len(holes) else shape.geometry
            if not rest.is_empty:
                yield shape._replace(geometry=rest)


def _imagescope_class(layer: Element, region: Element) -> str:
    """A layer that nobody has renamed says nothing, and then a region's own text may."""
    name, text = layer.get("Name", "").strip(), region.get("Text", "").strip()
    if role_of(name) is not Role.GENERAL:
        return name
    return "" if role_of(text) is Role.UNKNOWN else text


def _imagescope_geometry(node: Element) -> BaseGeometry | None:
    xy = [_attribute_xy(vertex) for vertex in node.iterfind("{*}Vertices/*")]
    if not xy or node.get("Type") in _IMAGESCOPE_POINTERS:
        return None
    low, high = np.min(xy, axis=0), np.max(xy, axis=0)
    if node.get("Type") in _IMAGESCOPE_ELLIPSES:  # two corners of its box
        across, down = (high - low) / 2
        return shapely.make_valid(ellipse((low + high) / 2, (across, 0), (0, down)), method="structure")
    if node.get("Type") in _IMAGESCOPE_RECTANGLES and len(xy) == 2:
        return shapely.box(*low, *high)
    return shapely.make_valid(_outline(xy), method="structure")


def _ndpa(root: Element) -> Iterator[Shape]:
    """The title is the class. Rulers, arrows and open lines mark no area or cell."""
    for state in root.iterfind("{*}ndpviewstate"):
        units = state.findtext("{*}coordformat", "nanometers")
        if units != "nanometers":
            raise ValueError(f"Its coordinates are in {units}, where NDP.view writes nanometers.")
        title = state.findtext("{*}title", "").strip()
        for node in state.iterfind("{*}annotation"):
            if node.get("type") == "pin":
                yield Shape(shapely.Point(_child_xy(node)), title)
            elif node.get("type") == "circle":
                radius = _number_in(node, "radius")
                yield Shape(ellipse(_child_xy(node), (radius, 0), (0, radius)), title)
            elif node.get("type") == "freehand" and node.findtext("{*}closed", "1").strip() != "0":
                yield Shape(_outline([_child_xy(point) for point in node.iterfind("{*}pointlist/{*}point")]), title)


def _outline(xy: list[tuple[float, float]]) -> BaseGeometry:
    return shapely.Polygon(xy) if len(xy) >= 3 else shapely.MultiPoint(xy).centroid


def _attribute_xy(node: Element) -> tuple[float, float]:
    x, y = (float(node.attrib[axis].replace(",", ".")) for axis in "XY")  # written in the user's locale
    return x, y


def _child_xy(node: Element) -> tuple[float, float]:
    return _number_in(node, "x"), _number_in(node, "y")


def _number_in(node: Element, child: str) -> float:
    return float(node.findtext(f"{{*}}{child}", ""))
