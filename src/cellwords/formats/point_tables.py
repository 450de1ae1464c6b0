"""Reading tables of points, as programs and spreadsheets save them."""

import csv
import io
import re
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np

from cellwords.arrays import Array
from cellwords.formats.annotation import Annotations, Frame, Shape, napari_shape

_DELIMITERS = "\t;,|"
_HEADER_LINES = 50
_COORDINATE = re.compile(
    r"(?P<prefix>centroid|center|centre|pos|position)?(?P<axis>x|y|row|col|column)(?:coord|coordinate)?"
    r"(?:(?P<pixels>px|pixels?)|(?P<micrometres>â?[µμu]m|microns?))?"
)
_CLASS_HEADINGS = ("class", "classification", "label", "category", "type")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1.234 may be a decimal or a thousand
_SUMMARY = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)
_UNDECODED = "\ufffd"
_FEWEST_PIXEL_VALUES = 10  # in a row of MITOS 2012


class Row(NamedTuple):
    line: int
    values: list[str]


class Axes(NamedTuple):
    """The numbers of the table's columns that hold y and x."""

    y: int
    x: int
    frame: Frame


def parse_table(text: str, order: str | None, confidence_order: str | None = None) -> tuple[Annotations, Frame]:
    """Points from a table.

    `order`, "xy" or "yx", is needed only with no header. `confidence_order` stands in for it where a third column
    holds confidences.
    """
    if "\0" in text:
        raise ValueError("It is not UTF-8 text. Save it as CSV UTF-8.")
    first_rows = {delimiter: _rows(text, delimiter, _HEADER_LINES) for delimiter in _DELIMITERS}
    for delimiter, rows in first_rows.items():
        for header in rows:
            headings = [_bare_heading(value) for value in header.values]
            if axes := _find_axes(headings):
                body = [row for row in _rows(text, delimiter) if row.line > header.line and row.values != header.values]
                return _with_header(headings, axes, body, delimiter), axes.frame
    for delimiter, rows in first_rows.items():
        if any(len(row.values) > 1 and _is_numeric(row) for row in rows):
            return _without_header(_rows(text, delimiter), delimiter, order, confidence_order), Frame.PIXELS
    if text.strip(" \r\n" + _DELIMITERS):
        raise ValueError("It has no columns named x and y, in pixels.")
    return Annotations.of_points([]), Frame.PIXELS


def _rows(text: str, delimiter: str, most: int | None = None) -> list[Row]:
    """The rows that are neither blank nor comments, without empty values at their ends."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = []
    for raw in islice(reader, most):
        values = [value.strip() for value in raw]
        while values and not values[-1]:
            values.pop()
        if values and not re.match(r"#\s", values[0]):  # #N/A is no comment
            rows.append(Row(reader.line_num, values))
    return rows


def _is_numeric(row: Row) -> bool:
    return all(map(_NUMBER.fullmatch, row.values))


def _bare_heading(heading: str) -> str:
    """In lower case, with letters and digits only. A µ that was not saved as UTF-8 is restored."""
    return re.sub(r"[\W_]", "", heading.lower().replace(f"{_UNDECODED}m", "µm"))


def _find_axes(headings: list[str]) -> Axes | None:
    napari_axes = [number for number, heading in enumerate(headings) if re.fullmatch(r"axis\d", heading)]
    if len(napari_axes) >= 2:
        return Axes(napari_axes[-2], napari_axes[-1], Frame.PIXELS)
    matches = {number: match for number, heading in enumerate(headings) if (match := _COORDINATE.fullmatch(heading))}
    for in_micrometres in (False, True):  # pixels win where a table has both
        usable = {number: match for number, match in matches.items() if bool(match["micrometres"]) == in_micrometres}
        for down, across in (("y", "x"), ("row", "column"), ("row", "col")):
            ys = [number for number, match in usable.items() if match["axis"] == down]
            xs = [number for number, match in usable.items() if match["axis"] == across]
            if ys and xs and len(ys + xs) > 2:
                raise ValueError(f"It has more than one column for {across} or {down}.")
            if ys and xs:
                return Axes(ys[0], xs[0], _frame(usable[xs[0]], headings))
    return None


def _frame(x_heading: re.Match[str], headings: list[str]) -> Frame:
    if x_heading["micrometres"]:
        if x_heading["prefix"] != "centroid":  # other programs measure from places of their own
            raise ValueError("Its coordinates are in µm, but it is not a table of QuPath's. Give x and y in pixels.")
        return Frame.QUPATH_MICROMETRES
    is_measurement_table = x_heading["prefix"] == "centroid" and x_heading["pixels"] == "px"
    is_points_file = headings[:2] == ["x", "y"] and headings[-2:] == ["name", "color"]
    return Frame.QUPATH_PIXELS if is_measurement_table or is_points_file else Frame.PIXELS


def _with_header(headings: list[str], axes: Axes, rows: list[Row], delimiter: str) -> Annotations:
    for line, values in rows:
        if len(values) > len(headings):
            raise ValueError(f"Line {line} has more values than the header has names. Are there decimal commas?")
        values += [""] * (len(headings) - len(values))
    if rows and (word := next(filter(_SUMMARY.fullmatch, rows[-1].values), None)):
        raise ValueError(f"Line {rows[-1].line} has {word!r}, so it seems to be no point. Remove that line.")
    coordinates = [Row(line, [values[axes.y], values[axes.x]]) for line, values in rows]
    points = _numbers(coordinates, delimiter).reshape(-1, 2)
    columns = {
        heading: np.array([row.values[number] for row in rows], str)
        for number, heading in enumerate(headings)
        if heading and number not in (axes.y, axes.x)
    }
    if "shapetype" in columns:
        return _napari_shapes(points, columns["index"], columns["shapetype"])
    class_heading = next((heading for heading in _CLASS_HEADINGS if heading in columns), None)
    labels = np.strings.lstrip(columns[class_heading], "'") if class_heading else np.array("")
    if _UNDECODED in "".join(np.unique(labels)):
        raise ValueError("Its class names are not UTF-8 text. Save it as CSV UTF-8.")
    extra = {heading: values for heading, values in columns.items() if heading not in (*_CLASS_HEADINGS, "index")}
    return Annotations.of_points(points, labels, extra)


def _napari_shapes(vertices: Array, shape_numbers: Array, shape_types: Array) -> Annotations:
    groups = [list(rows) for _, rows in groupby(range(len(vertices)), lambda row: shape_numbers[row])]
    return Annotations.of_shapes(Shape(napari_shape(shape_types[rows[0]], vertices[rows])) for rows in groups)


def _without_header(rows: list[Row], delimiter: str, order: str | None, confidence_order: str | None) -> Annotations:
    while len(rows[0].values) == 1 and not rows[0].values[0][:1].isdigit():
        rows = rows[1:]  # a title
    if not _is_numeric(rows[0]):
        found = ", ".join(rows[0].values)[:80]
        raise ValueError(f"It has no columns named x and y, in pixels: line {rows[0].line} has {found}.")
    widths = [len(row.values) for row in rows]
    values = _numbers(rows, delimiter)
    if min(widths) >= _FEWEST_PIXEL_VALUES and not any(width % 2 for width in widths):
        mitoses = np.split(values, np.cumsum(widths)[:-1])  # MITOS 2012 lists the x, y of every pixel of each
        return Annotations.of_points([pixels.reshape(-1, 2).mean(axis=0)[::-1] for pixels in mitoses])
    if set(widths) == {2}:
        return Annotations.of_points(_as_points(values.reshape(-1, 2), order))
    confidences = values[2::3]
    if set(widths) == {3} and confidences.min() >= 0 and confidences.max() <= 1:
        points = _as_points(values.reshape(-1, 3)[:, :2], order or confidence_order)
        return Annotations.of_points(points, np.where(confidences >= 0.5, "mitosis", "not mitosis"))
    raise ValueError("Its columns have no names. Add a header with x and y.")


def _as_points(pairs: Array, order: str | None) -> Array:
    if order is None:
        raise ValueError(
            "Its columns have no names, so their order is unknown. Add a header, or set order (--order) "
            "to xy or yx. TUPAC16 is yx, and MITOS-ATYPIA-14 is xy."
        )
    return pairs if order == "yx" else pairs[:, ::-1]


def _numbers(rows: list[Row], delimiter: str) -> Array:
    """All of the rows' values, one after another."""
    entries = [(line, value) for line, values in rows for value in values]
    for line, value in entries:
        if not _NUMBER.fullmatch(value):
            raise ValueError(f"Line {line} has {value[:40]!r} where a coordinate is needed.")
    for mark in "," if delimiter == "," else ",.":
        marked = [(line, value) for line, value in entries if mark in value]
        if marked and all(_GROUPED.fullmatch(value) for _, value in marked):
            line, value = marked[0]
            raise ValueError(
                f"Line {line} has {value}, where {mark!r} may mark decimals or thousands. "
                "Save it with commas between the columns and no thousands separator."
            )
    numbers = np.array([float(value.replace(",", ".")) for _, value in entries])
    if not np.isfinite(numbers).all():
        raise ValueError("A coordinate is too large.")
    return numbers
