"""Reading the boxes of MIDOG and COCO, whose one JSON file labels many images."""

from dataclasses import replace

import numpy as np
import shapely

from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations, Shape
from cellwords.records import Record
from cellwords.suffixes import image_name

_CONVINCING_BOXES = 5  # this many that all read as corners are not sizes


class NotLabelled(CellwordsError):
    """The file says nothing about the image, which is not the same as saying that it has no cells."""


def parse_boxes(document: Record, image: str | None) -> Annotations:
    entry = _image_entry(document["images"], image)
    classes = {category["id"]: category["name"] for category in document["categories"]}
    is_midog = _gives_corners(document["annotations"], about_mitoses="mitot" in str(classes).lower())
    shapes = []
    for box in document["annotations"]:
        if box["image_id"] == entry["id"]:
            left, top, third, fourth = map(float, box["bbox"])
            right, bottom = (third, fourth) if is_midog else (left + third, top + fourth)
            shapes.append(Shape(shapely.box(left, top, right, bottom), classes[box["category_id"]]))
    if is_midog and not shapes:  # MIDOG lists the images of a scanner that nobody labelled
        raise NotLabelled(f"It lists {entry['file_name']}, but has no labels for it.")
    boxes = Annotations.of_shapes(shapes)
    return _centred_inside(boxes, entry["height"], entry["width"]) if {"height", "width"} <= set(entry) else boxes


def _image_entry(entries: list[Record], image: str | None) -> Record:
    if len(entries) == 1:
        return entries[0]
    named = [entry for entry in entries if image and image_name(entry["file_name"]) == image_name(image)]
    if len(named) != 1:
        error = ValueError if named or image is None else NotLabelled
        raise error(f"It labels {len(entries)} images, and {image or 'the one wanted'} is not named once in it.")
    return named[0]


def _gives_corners(boxes: list[Record], about_mitoses: bool) -> bool:
    """MIDOG's boxes are x1, y1, x2, y2, where COCO's are x, y, width, height."""
    values = np.array([box["bbox"] for box in boxes], float).reshape(len(boxes), 4)
    could_be_corners = len(boxes) > 0 and bool((values[:, 2:] > values[:, :2]).all())
    if could_be_corners and len(boxes) < _CONVINCING_BOXES and not about_mitoses:
        raise ValueError("Its boxes could be corners, as in MIDOG, or sizes, as in COCO. Convert it to GeoJSON.")
    return could_be_corners


def _centred_inside(boxes: Annotations, height: int, width: int) -> Annotations:
    """A cell that the image's edge cuts may have its centre outside. It moves to the nearest pixel."""
    in_view = shapely.intersects(boxes.areas, shapely.box(0, 0, width, height))
    nearest = np.clip(boxes.points, 0, (height - 1, width - 1))
    return replace(boxes, points=np.where(in_view[:, None], nearest, boxes.points))
