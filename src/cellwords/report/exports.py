"""A result as CSV and as GeoJSON for QuPath."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from shapely.geometry import mapping

from cellwords.analysis.result import AnyResult
from cellwords.formats.atomic import PathLike
from cellwords.formats.geojson import (
    DECIDED_BY,
    HOTSPOT_CLASS,
    hotspot_outline,
    qupath_feature,
    region_features,
    write_geojson,
)
from cellwords.formats.writing import write_csv
from cellwords.records import Record
from cellwords.report.palette import HOTSPOT_COLOUR

_BLOCK = 5000


def export_table(result: AnyResult, path: PathLike) -> None:
    """Write a result's cells as CSV.

    Parameters
    ----------
    result : Result
        Of either analysis.
    path : str or Path
        The table has a row for each listed cell, with x and y in the slide's full-resolution pixels.
    """
    write_csv(path, result.blocks())


def export_decisions(result: AnyResult, path: PathLike) -> None:
    """Write the cells that the user decided on, rejected ones included, beside the model's calls.

    Parameters
    ----------
    result : Result
        A review's result.
    path : str or Path
        The table has the columns of `export_table`.
    """
    write_csv(path, result.blocks(np.flatnonzero(result.cells.decided)))


def export_geojson(result: AnyResult, path: PathLike) -> None:
    """Write a result's regions, hotspot and cells for QuPath.

    Parameters
    ----------
    result : Result
        Of either analysis.
    path : str or Path
        Coordinates are counted from the corner of the scanned area, as QuPath counts them.
    """
    features = chain(region_features(result.tissue.regions), _hotspot(result), _cells(result))
    write_geojson(path, features, result.source.origin)


def _hotspot(result: AnyResult) -> Iterator[Record]:
    if hotspot := result.hotspot:
        outline = mapping(hotspot_outline(hotspot.centre, hotspot.radius))
        yield qupath_feature(outline, "annotation", HOTSPOT_CLASS, HOTSPOT_COLOUR, {})


def _cells(result: AnyResult) -> Iterator[Record]:
    classes = [result.classes.named(name) for name in result.cells.names]
    for start, block in zip(range(0, len(result.listed), _BLOCK), result.blocks(size=_BLOCK), strict=False):
        rows = result.listed[start : start + _BLOCK]
        measured = {
            name: values.tolist()
            for name, values in block.items()
            if values.dtype.kind == "f" and name not in ("x", "y")
        }
        outlines = result.outlines(rows)
        closed = np.concatenate([outlines, outlines[:, :1]], axis=1)
        rings = closed[..., ::-1].round(2).tolist()
        deciders = result.provenance(rows)[DECIDED_BY].tolist()
        for number, code in enumerate(result.cells.classes[rows]):
            cell_class = classes[code]
            yield qupath_feature(
                {"type": "Polygon", "coordinates": [rings[number]]},
                "detection",
                cell_class.exported_as or cell_class.name,
                cell_class.colour,
                {name: values[number] for name, values in measured.items()},
                decided_by=deciders[number],
            )
