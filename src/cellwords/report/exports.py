"""A result as CSV and as GeoJSON for QuPath."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from cellwords.analysis.result import Result
from cellwords.formats.atomic import PathLike
from cellwords.formats.writing import qupath_feature, write_csv, write_geojson
from cellwords.report.palette import colour_of

_BLOCK = 5000


def export_table(result: Result[Any], path: PathLike) -> None:
    write_csv(path, result.blocks())


def export_decisions(result: Result[Any], path: PathLike) -> None:
    """The cells that the user decided on, rejected ones included, beside the model's calls."""
    write_csv(path, result.blocks(np.flatnonzero(result.cells.decided)))


def export_geojson(result: Result[Any], path: PathLike) -> None:
    write_geojson(path, _features(result))


def _features(result: Result[Any]) -> Iterator[dict[str, Any]]:
    regions = result.tissue.regions
    for name, area in zip(("Region*", "Ignore*"), (regions.include, regions.exclude), strict=True):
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
        outlines = result.outlines(rows)
        corners = np.concatenate([outlines, outlines[:, :1]], axis=1)[..., ::-1].round(2).tolist()
        deciders = result.provenance(rows)["decided_by"].tolist()
        for n, code in enumerate(result.cells.classes[rows]):
            name, measurements = result.cells.names[code], {key: values[n] for key, values in numbers.items()}
            outline = {"type": "Polygon", "coordinates": [corners[n]]}
            yield qupath_feature(
                outline,
                "detection",
                result.classes.named(name).exported_as or name,
                result.classes.colour_of(name),
                measurements,
                decided_by=deciders[n],
            )
