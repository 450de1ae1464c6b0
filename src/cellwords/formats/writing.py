"""Writing CSV and PNG."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.formats.atomic import PathLike, replacing

Columns = Mapping[str, Array]


def write_csv(path: PathLike, blocks: Iterable[Columns]) -> None:
    """Write blocks of columns as one table. Text is marked where a spreadsheet would run it."""
    # A file's name need not be UTF-8, and must not cost the table.
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file, lineterminator="\n")
        for number, block in enumerate(blocks):
            if number == 0:
                writer.writerow(map(_as_cell, block))
            writer.writerows(zip(*map(_cells, block.values()), strict=True))


def write_rows(path: PathLike, rows: Sequence[Mapping[str, object]]) -> None:
    """Write records as a table with every key that any of them has."""
    names = dict.fromkeys(name for row in rows for name in row)
    write_csv(path, [{name: np.array([row.get(name) for row in rows], object) for name in names}])


def _cells(values: Array) -> list[object]:
    if values.dtype.kind == "f":
        return [None if math.isnan(value) else value for value in values.astype(float).round(4).tolist()]
    return list(map(_as_cell, values.tolist()))


def _as_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    is_formula = value.lstrip().startswith(("=", "+", "-", "@")) or value.startswith(("\t", "\r"))
    return f"'{value}" if is_formula else value


def encode_image(image: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()


def write_png(path: PathLike, image: Array) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(encode_image(image))
