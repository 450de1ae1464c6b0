"""Reading points and regions from any kind of annotation file."""

from pathlib import Path
from typing import Any

import numpy as np

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations
from cellwords.formats.atomic import PathLike
from cellwords.formats.markup import parse_json, parse_xml
from cellwords.formats.point_tables import parse_table

LARGEST_FILE = 200 << 20
EXCLUDING_CLASSES = ("exclude", "ignore", "ignore*")


def read_annotations(path: PathLike, *, order: str | None = None, image: str | None = None) -> Annotations:
    """Read a table, GeoJSON, MIDOG or COCO JSON, or ASAP or Pascal VOC XML.

    Parameters
    ----------
    order
        "xy" or "yx", for a table of two columns with no header.
    image
        The image's file name, for a file that labels several images.
    """
    path = Path(path)
    if order not in (None, "xy", "yx"):
        raise CellwordsError(f"The order must be xy or yx, not {order}.")
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise ValueError(f"It is larger than the limit of {LARGEST_FILE >> 20} MB.")
        data = path.read_bytes()
        if path.suffix.lower() in (".json", ".geojson"):
            return parse_json(data, image)
        if path.suffix.lower() == ".xml":
            return parse_xml(data)
        return parse_table(data.decode("utf-8-sig", "replace"), order)
    except RecursionError as error:
        raise CellwordsError(f"{path.name} cannot be read. It is nested too deeply.") from error
    except (KeyError, TypeError, IndexError, AttributeError) as error:
        raise CellwordsError(
            f"{path.name} cannot be read. It lacks a part that its format requires: {error}"
        ) from error
    except Exception as error:  # json, XML and shapely each have errors of their own
        raise CellwordsError(f"{path.name} cannot be read. {error}") from error


def read_areas(path: PathLike, image: str | None = None) -> tuple[list[object], list[object]]:
    """The areas in a file: those to include, and those whose class says to exclude them."""
    found = read_annotations(path, image=image)
    areas = [
        (area, label.lower() in EXCLUDING_CLASSES)
        for area, label in zip(found.areas, found.labels, strict=True)
        if area
    ]
    if not areas:
        raise CellwordsError(f"{Path(path).name} holds no area: no polygon, rectangle or ellipse.")
    return [area for area, out in areas if not out], [area for area, out in areas if out]


def check_inside(points: Array, shape: tuple[int, int], name: str) -> None:
    """Refuse (row, column) points that lie outside an image."""

    def outside(at: Array) -> Any:
        return ~((at >= -1) & (at <= shape)).all(axis=1)

    if (stray := outside(points)).any():
        row, column = points[np.argmax(stray)]
        cure = "They would fit with x and y swapped: check the header, or order (--order)."
        raise CellwordsError(
            f"{stray.sum()} of the points of {name} lie outside its {shape[1]}×{shape[0]} pixels, such as "
            f"x={column:g}, y={row:g}. "
            + (
                "Points must be in full-resolution pixels; check their order (--order)."
                if outside(points[:, ::-1]).any()
                else cure
            )
        )
