"""A result as CSV and as GeoJSON for QuPath."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from cellwords.analysis.result import Result
from cellwords.arrays import Array
from cellwords.formats.atomic import PathLike
from cellwords.formats.writing import qupath_feature, write_csv, write_geojson
from cellwords.ihc.outlines import DIRECTIONS
from cellwords.ihc.result import IhcResult
from cellwords.report.palette import colour_of

_QUPATH_GRADES = {"negative": "Negative", "weak": "1+", "moderate": "2+", "strong": "3+"}
_MITOSIS_RADIUS_UM = 6.0
_BLOCK = 5000


def export_table(result: Result[Any], path: PathLike) -> None:
    write_csv(path, result.blocks())


def export_decisions(result: Result[Any], path: PathLike) -> None:
    """The cells that the user decided on, rejected ones included, beside the model's calls."""
    write_csv(path, result.blocks(np.flatnonzero(result.cells.decided)))


def export_geojson(result: Result[Any], path: PathLike) -> None:
    write_geojson(path, _features(result))


def _features(result: Result[Any]) -> Iterator[dict[str, Any]]:
    for name, area in zip(("Region*", "Ignore*"), vars(result.tissue.regions).values(), strict=True):
        if area is not None:
            yield qupath_feature(shapely.geometry.mapping(area), "annotation", name, "#000000", {})
    if spot := result.hotspot:
        disc = shapely.geometry.mapping(shapely.Point(spot.centre[::-1]).buffer(spot.radius))
        yield qupath_feature(disc, "annotation", "Hotspot", colour_of("hotspot"), {})
    for start, block in zip(range(0, len(result.listed), _BLOCK), result.blocks(size=_BLOCK), strict=False):
        rows = result.listed[start : start + _BLOCK]
        numbers = {
            name: values.tolist()
            for name, values in block.items()
            if values.dtype.kind == "f" and name not in ("x", "y")
        }
        corners = _outlines(result, rows)[:, np.r_[: len(DIRECTIONS), 0], ::-1].round(2).tolist()
        deciders = result.provenance(rows)["decided_by"].tolist()
        for n, code in enumerate(result.cells.classes[rows]):
            name, measurements = result.cells.names[code], {key: values[n] for key, values in numbers.items()}
            outline = {"type": "Polygon", "coordinates": [corners[n]]}
            yield qupath_feature(
                outline,
                "detection",
                _QUPATH_GRADES.get(name, name),
                colour_of(name),
                measurements,
                decided_by=deciders[n],
            )


def _outlines(result: Result[Any], rows: Array) -> Array:
    if isinstance(result, IhcResult):
        return result.outlines(rows)
    return result.cells.points[rows, None] + DIRECTIONS * _MITOSIS_RADIUS_UM / result.source.pixel_size
