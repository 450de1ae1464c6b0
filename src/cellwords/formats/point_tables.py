"""Reading tables of points, as programs and spreadsheets save them."""

import csv
import io
import re
from itertools import groupby, islice

import numpy as np

from cellwords.arrays import Array
from cellwords.formats.annotation import Annotations, napari_shape

Rows = list[tuple[int, list[str]]]  # each with its line number

_DELIMITERS = "\t;,|"
_HEADER_LINES = 50
_COORDINATE = re.compile(
    r"(?:centroid|center|centre|pos|position)?(x|y|row|col|column)(?:coord|coordinate)?(?:px|pixels?)?"
)
_CLASS_NAMES = ("class", "classification", "label", "category", "type")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


def parse_table(text: str, order: str | None) -> Annotations:
    """Points from a table. `order`, "xy" or "yx", is needed only for two columns with no header."""
    if "\0" in text:
        raise ValueError("It is not UTF-8 text. Save it as CSV UTF-8.")
    for delimiter in _DELIMITERS:
        for line, cells in _rows(text, delimiter, _HEADER_LINES):
            names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
            if axes := _axes(names):
                body = [row for row in _rows(text, delimiter) if row[0] > line and row[1] != cells]
                return _with_header(names, axes, body, delimiter)
    for delimiter in _DELIMITERS:
        if any(
            len(cells) > 1 and all(map(_NUMBER.fullmatch, cells)) for _, cells in _rows(text, delimiter, _HEADER_LINES)
        ):
            return _bare(_rows(text, delimiter), order, delimiter)
    if text.strip(" \r\n" + _DELIMITERS):
        raise ValueError("It has no columns named x and y, in pixels.")
    return Annotations.of_points([])


def _rows(text: str, delimiter: str, most: int | None = None) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in islice(reader, most)]
    for _, cells in rows:
        while cells and not cells[-1]:
            cells.pop()
    return [(line, cells) for line, cells in rows if cells and not re.match(r"#\s", cells[0])]  # not #N/A


def _axes(names: list[str]) -> tuple[int, int] | None:
    """Which columns hold the row and the column."""
    napari_axes = [n for n, name in enumerate(names) if re.fullmatch(r"axis\d", name)]
    found = [match and match[1] for match in map(_COORDINATE.fullmatch, names)]
    if len(napari_axes) >= 2:
        return napari_axes[-2], napari_axes[-1]
    for row, column in (("y", "x"), ("row", "column"), ("row", "col")):
        if row in found and column in found:
            if found.count(row) + found.count(column) > 2:
                raise ValueError(f"It has more than one column for {column} or {row}.")
            return found.index(row), found.index(column)
    return None


def _with_header(names: list[str], axes: tuple[int, int], rows: Rows, delimiter: str) -> Annotations:
    for line, cells in rows:
        if len(cells) > len(names):
            raise ValueError(f"Line {line} has more values than the header has names. Are there decimal commas?")
        cells += [""] * (len(names) - len(cells))
    points = _numbers([(line, [cells[n] for n in axes]) for line, cells in rows], delimiter).reshape(-1, 2)
    text = {name: np.array([cells[n] for _, cells in rows], str) for n, name in enumerate(names) if n not in axes}
    if "shapetype" in text:
        groups = [list(group) for _, group in groupby(range(len(rows)), text["index"].__getitem__)]
        return Annotations.of_shapes([(napari_shape(text["shapetype"][g[0]], points[g]), "") for g in groups])
    labels = next((np.strings.lstrip(text[name], "'") for name in _CLASS_NAMES if name in text), "")
    if "\ufffd" in "".join(np.unique(labels)):
        raise ValueError("Its class names are not UTF-8 text. Save it as CSV UTF-8.")
    extra = {name: values for name, values in text.items() if name and name not in (*_CLASS_NAMES, "index")}
    return Annotations.of_points(points, labels, extra)


def _bare(rows: Rows, order: str | None, delimiter: str) -> Annotations:
    while len(rows[0][1]) == 1 and not any(map(str.isdigit, rows[0][1][0][:1])):
        rows = rows[1:]  # a title
    if not all(map(_NUMBER.fullmatch, rows[0][1])):
        raise ValueError(
            f"It has no columns named x and y, in pixels: line {rows[0][0]} has {', '.join(rows[0][1])[:80]}."
        )
    widths = {len(cells) for _, cells in rows}
    values = _numbers(rows, delimiter)
    if min(widths) >= 10 and not any(width % 2 for width in widths):  # MITOS 2012: every pixel of a mitosis
        pixels = np.split(values, np.cumsum([len(cells) for _, cells in rows])[:-1])
        return Annotations.of_points([row.reshape(-1, 2).mean(axis=0)[::-1] for row in pixels])
    if widths == {3} and values[2::3].min() >= 0 and values[2::3].max() <= 1:  # MITOS-ATYPIA-14: x, y, confidence
        points = values.reshape(-1, 3)[:, :2]
        labels = np.where(values[2::3] >= 0.5, "mitosis", "not mitosis")
        return Annotations.of_points(points if order == "yx" else points[:, ::-1], labels)
    if widths != {2}:
        raise ValueError("Its columns have no names. Add a header with x and y.")
    if order is None:
        raise ValueError(
            "Its two columns have no names, so their order is unknown. Add a header, or set order (--order) "
            "to xy or yx."
        )
    return Annotations.of_points(values.reshape(-1, 2)[:, :: 1 if order == "yx" else -1])


def _numbers(rows: Rows, delimiter: str) -> Array:
    cells = [(line, cell) for line, row in rows for cell in row]
    for line, cell in cells:
        if not _NUMBER.fullmatch(cell):
            raise ValueError(f"Line {line} has {cell[:40]!r} where a coordinate is needed.")
    for mark in "," if delimiter == "," else ",.":
        marked = [(line, cell) for line, cell in cells if mark in cell]
        if marked and all(_GROUPED.fullmatch(cell) for _, cell in marked):
            raise ValueError(
                f"Line {marked[0][0]} has {marked[0][1]}, where {mark!r} may mark decimals or thousands. "
                "Save it with commas between the columns and no thousands separator."
            )
    values = np.array([float(cell.replace(",", ".")) for _, cell in cells])
    if not np.isfinite(values).all():
        raise ValueError("A coordinate is too large.")
    return values
