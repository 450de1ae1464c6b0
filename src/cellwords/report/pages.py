"""Self-contained HTML pages: one for a slide, an index for a cohort, and one for an evaluation."""

import base64
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2

import cellwords
from cellwords.analysis.pictures import cell_picture
from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array
from cellwords.formats.atomic import PathLike, write_text
from cellwords.formats.writing import encode_image
from cellwords.records import Record
from cellwords.report.methods import methods_paragraph
from cellwords.report.pictures import marked_view, quality_view
from cellwords.review.identity import find_slide
from cellwords.review.queue import review_queue
from cellwords.slide.base import Slide
from cellwords.slide.quality import FLAW_COLOURS
from cellwords.slide.window import Window

_GALLERY_SIZE = 36
_HOTSPOT_MARGIN = 1.05
_NOTEBOOK_PICTURE_SIDE = 600


class GalleryCell(NamedTuple):
    picture: Array
    class_name: str
    strength: float | None
    decided: bool


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cellwords.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"embedded": _embedded, "embedded_png": _as_address, "cell": _cell}
    environment.globals["version"] = cellwords.__version__
    return environment


def _embedded(picture: Array, suffix: str = "jpeg") -> str:
    return _as_address(encode_image(picture, f".{suffix}"), suffix)


def _as_address(encoded: bytes, suffix: str = "png") -> str:
    return f"data:image/{suffix};base64,{base64.b64encode(encoded).decode()}"


def _cell(value: object) -> str:
    """A value as a table shows it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{round(value, 4):g}"
    return "" if value is None else str(value)


def render(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.html").render(**values)


def write_page(path: PathLike, template: str, **values: object) -> None:
    write_text(path, render(template, **values))


def write_report(result: AnyResult, slide: Slide | None, path: PathLike) -> None:
    """A slide's scores, pictures, regions, quality, settings and methods on one page.

    Without the slide, its file is looked for. If there is none, the page has no pictures.
    """
    slide = slide.with_pixel_size(result.source.pixel_size) if slide else find_slide(result, Path(path).parent)
    views = _views(result, slide) if slide else {}
    regions = result.region_summaries()
    write_page(
        path,
        "slide",
        title=result.source.name,
        result=result,
        views=views,
        legend=[each for each in result.classes if each is not result.classes.rejected and _is_used(result, each.name)],
        gallery=_gallery(result, slide, hotspot_only="Hotspot" in views) if slide else [],
        histogram=result.histogram(),
        regions=regions,
        region_columns=_filled(regions, ("region_class", "in_slide_score", *slide_columns(result))),
        quality_view=quality_view(slide, result) if slide and result.tissue.left_out else None,
        flaw_colours=FLAW_COLOURS,
        methods=methods_paragraph(result),
    )


def as_html(result: AnyResult) -> str:
    """A result's headlines for a notebook, with a picture if its slide's file is at hand."""
    slide = find_slide(result, Path.cwd())
    return render("notebook", result=result, picture=slide and marked_view(slide, result, None, _NOTEBOOK_PICTURE_SIDE))


def _views(result: AnyResult, slide: Slide) -> dict[str, Array]:
    views = {"Overview": marked_view(slide, result)}
    if (spot := result.hotspot) and 2 * spot.radius < max(slide.shape):
        centre = Window(0, 0, 0, 0).moved(*map(round, spot.centre))
        views["Hotspot"] = marked_view(slide, result, centre.grown(round(_HOTSPOT_MARGIN * spot.radius)))
    return views


def slide_columns(result: AnyResult) -> tuple[str, ...]:
    return (*result.analysis.index_columns, "tissue_mm2", "quality")


def _is_used(result: AnyResult, class_name: str) -> bool:
    return bool(result.cells.among(class_name).any())


def _gallery(result: AnyResult, slide: Slide, *, hotspot_only: bool) -> list[GalleryCell]:
    """The strongest cells where each one matters, and a spread of all strengths where there are thousands."""
    rows = review_queue(result, hotspot_only=hotspot_only)
    if result.analysis.marker == "outline":
        rows = rows[:: len(rows) // _GALLERY_SIZE + 1]
    rows, cells = rows[:_GALLERY_SIZE], result.cells
    return [
        GalleryCell(cell_picture(slide, cells.points[row]), name, None if math.isnan(value) else value, decided)
        for row, name, value, decided in zip(
            rows, cells.names_of(rows).tolist(), result.strengths(rows).tolist(), cells.decided[rows], strict=True
        )
    ]


def _filled(rows: Sequence[Record], columns: Sequence[str]) -> list[str]:
    """The columns in which any row has a value."""
    return [name for name in columns if any(row.get(name) not in (None, "") for row in rows)]


def write_index(path: PathLike, title: str, rows: Sequence[Record], columns: Sequence[str]) -> None:
    write_page(path, "index", title=title, rows=rows, columns=_filled(rows, columns))
