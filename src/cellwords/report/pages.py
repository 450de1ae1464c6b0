"""Self-contained HTML pages: one for a slide, an index for a cohort, and one for an evaluation."""

import base64
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2
import numpy as np

import cellwords
from cellwords.analysis.result import Result
from cellwords.arrays import Array
from cellwords.formats.atomic import PathLike, write_text
from cellwords.formats.writing import encode_image
from cellwords.ihc.grading import GRADES
from cellwords.ihc.result import IhcResult
from cellwords.report.palette import colour_of
from cellwords.report.pictures import cell_picture, marked_view
from cellwords.report.wording import headlines
from cellwords.review.queue import review_queue, strengths
from cellwords.slide.base import Slide
from cellwords.slide.window import Window

_GALLERY = 36


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cellwords.report"), autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters |= {"embedded": _embedded, "colour": colour_of, "cell": _cell}
    environment.globals["version"] = cellwords.__version__
    return environment


def _embedded(picture: Array, suffix: str = "jpeg") -> str:
    return f"data:image/{suffix};base64,{base64.b64encode(encode_image(picture, f'.{suffix}')).decode()}"


def _cell(value: Any) -> str:
    return "" if value is None else f"{round(value, 4):g}" if isinstance(value, float) else str(value)


def write_page(path: PathLike, template: str, **values: Any) -> None:
    write_text(path, _templates().get_template(f"{template}.html").render(**values))


def write_report(result: Result[Any], slide: Slide, path: PathLike) -> None:
    """A slide's overview, hotspot, gallery, histogram, scores, settings and model on one page."""
    slide, spot, is_ihc = slide.with_pixel_size(result.source.pixel_size), result.hotspot, isinstance(result, IhcResult)
    views = {"Overview": marked_view(slide, result)}
    if spot and 2 * spot.radius < max(slide.shape):
        views["Hotspot"] = marked_view(
            slide, result, Window(0, 0, 0, 0).moved(*map(round, spot.centre)).grown(round(1.05 * spot.radius))
        )
    rows = review_queue(result, hotspot_only=len(views) > 1)
    rows = rows[:: len(rows) // _GALLERY + 1] if is_ihc else rows[:_GALLERY]
    gallery = [
        (
            cell_picture(slide, result.cells.points[row]),
            result.cells.names[result.cells.classes[row]],
            value,
            result.cells.decided[row],
        )
        for row, value in zip(rows, strengths(result, rows)[0].tolist(), strict=True)
    ]
    write_page(
        path,
        "slide",
        title=result.source.name,
        analysis="IHC scoring" if is_ihc else "Mitotic count",
        result=result,
        headlines=headlines(result),
        views=views,
        legend=[name for name in result.cells.names[1:] if result.cells.among(name).any()],
        gallery=gallery,
        histogram=histogram(result),
    )


def histogram(result: Result[Any], bins: int = 60) -> dict[str, Any]:
    """Bar heights from 0 to 1 on a square-root scale, the axis's end and title, and the named cut-offs."""
    if isinstance(result, IhcResult):
        values = result.signals[result.cells.among(*GRADES)[: len(result.found)]]
        end = float(np.ceil(2 * max(result.signals.max(initial=0), 1)) / 2)
        title, marks = "DAB density of counted nuclei", dict(zip(GRADES[1:], result.cut_offs, strict=True))
    else:
        values, cut_off = strengths(result, np.flatnonzero(result.found.columns["distinct"]))
        end, title, marks = 1.0, "Probability of mitosis", {"mitosis": cut_off}
    counts = np.sqrt(np.bincount(np.minimum(values * (bins / end), bins - 1).astype(np.int16), minlength=bins))
    return {"heights": (counts / max(counts.max(), 1)).tolist(), "end": end, "title": title, "marks": marks}


def write_index(path: PathLike, title: str, rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    shown = [name for name in columns if any(row.get(name) not in (None, "") for row in rows)]
    write_page(path, "index", title=title, rows=rows, columns=shown)
