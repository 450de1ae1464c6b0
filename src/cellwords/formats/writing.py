"""Writing CSV, GeoJSON and PNG."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.formats.atomic import PathLike, replacing

Columns = Mapping[str, Array]


def write_csv(path: PathLike, blocks: Iterable[Columns]) -> None:
    """Write blocks of columns as one table. Text is marked where a spreadsheet would run it."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        for number, block in enumerate(blocks):
            if number == 0:
                writer.writerow(map(_as_cell, block))
            writer.writerows(zip(*map(_cells, block.values()), strict=True))


def write_rows(path: PathLike, rows: Sequence[Mapping[str, Any]]) -> None:
    """Write records as a table with every key that any of them has."""
    names = dict.fromkeys(name for row in rows for name in row)
    write_csv(path, [{name: np.array([row.get(name) for row in rows], object) for name in names}])


def _cells(values: Array) -> list[Any]:
    if values.dtype.kind == "f":
        return [None if value != value else value for value in values.astype(float).round(4).tolist()]
    return list(map(_as_cell, values.tolist()))


def _as_cell(value: Any) -> Any:
    runs = isinstance(value, str) and (
        value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    )
    return f"'{value}" if runs else value


def qupath_feature(
    geometry: Mapping[str, Any], kind: str, name: str, colour: str, measurements: Mapping[str, float], **metadata: str
) -> dict[str, Any]:
    """A GeoJSON feature as QuPath writes one. `kind` is "detection" or "annotation"."""
    properties = {
        "objectType": kind,
        "classification": {"name": name, "color": list(bytes.fromhex(colour[1:]))},
        "measurements": {key: round(value, 4) for key, value in measurements.items() if np.isfinite(value)},
        "metadata": metadata,
    }
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def write_geojson(path: PathLike, features: Iterable[Mapping[str, Any]]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for number, feature in enumerate(features):
            file.write((",\n" if number else "\n") + json.dumps(feature, separators=(",", ":"), allow_nan=False))
        file.write("\n]}\n")


def encode_image(image: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()


def write_png(path: PathLike, image: Array) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(encode_image(image))
