"""The two analyses as actions on layers."""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely

from cellwords.analysis.result import Result
from cellwords.errors import CellwordsError
from cellwords.ihc import scoring
from cellwords.ihc.model import NucleusModel
from cellwords.mitosis import detection
from cellwords.mitosis.model import MitosisModel
from cellwords.plugin import layers
from cellwords.plugin.drawing import RING_UM, draw_cells, empty_points
from cellwords.plugin.task import Task
from cellwords.plugin.views import MOST_DRAWN, show_review, view_on
from cellwords.progress import Progress
from cellwords.report.palette import NEAR_MISS, colour_of
from cellwords.report.wording import headlines
from cellwords.review.session import Review
from cellwords.slide.regions import Regions

PREVIEW = "preview"


def extract_candidates(
    image: Any,
    pixel_size: float | None = None,
    model: Any = None,
    *,
    include: Any = None,
    exclude: Any = None,
    viewer: Any = None,
) -> Task:
    """Add a points layer of every cell that a mitosis model would look at, and return it."""
    make_slide, viewer = layers.slide_reader(image, pixel_size), layers.viewer_of(image, viewer)
    regions = layers.regions_of(include, exclude, image)

    def work(progress: Progress) -> tuple[Any, float]:
        slide = make_slide()
        return detection.extract_candidates(
            slide, model=model, regions=regions, progress=progress
        ), slide.known_pixel_size

    def show(found: tuple[Any, float]) -> Any:
        style = {
            "size": 0.6 * RING_UM / found[1],
            "face_color": "transparent",
            "border_color": colour_of(NEAR_MISS),
            "border_width": 0.1,
        }
        return viewer.add_points(found[0], name=f"{image.name} candidates", **style, **layers.placement(image))

    return Task(work, show, (image,))


def detect_mitoses(
    image: Any,
    pixel_size: float | None = None,
    model: Any = None,
    *,
    candidates: Any = None,
    include: Any = None,
    exclude: Any = None,
    preview: bool = False,
    viewer: Any = None,
    **settings: Any,
) -> Task:
    """Add a points layer of mitoses, with class and score, and return it.

    `include` and `exclude` are shapes layers; `candidates` is a points layer to classify. `preview`
    runs on the visible area only. Decisions from an earlier run on the image are kept.
    """
    given = None if candidates is None else layers.marks_of(candidates, image).points

    def analyse(slide: Any, regions: Regions, progress: Progress) -> tuple[Result[Any], Any]:
        loaded = MitosisModel.of(model)
        return detection.detect_mitoses(
            slide, model=loaded, regions=regions, candidates=given, progress=progress, **settings
        ), loaded

    return _analysis(analyse, image, pixel_size, include, exclude, preview, viewer)


def score_ihc(
    image: Any,
    pixel_size: float | None = None,
    marker: str | None = None,
    model: Any = None,
    *,
    include: Any = None,
    exclude: Any = None,
    preview: bool = False,
    viewer: Any = None,
    **settings: Any,
) -> Task:
    """Add a points layer of graded nuclei and a labels layer of their outlines, and return the former.

    `review_of(layer).result.summary` has the scores. The options are those of `detect_mitoses`.
    """
    if getattr(image, "metadata", {}).get("normalised"):
        raise CellwordsError(
            "DAB is measured on the original pixels. Choose the image that this one was normalised from."
        )

    def analyse(slide: Any, regions: Regions, progress: Progress) -> tuple[Result[Any], Any]:
        loaded = NucleusModel.of(model)
        return scoring.score_ihc(
            slide, marker=marker, model=loaded, regions=regions, progress=progress, **settings
        ), loaded

    return _analysis(analyse, image, pixel_size, include, exclude, preview, viewer)


def _analysis(
    analyse: Callable[..., Any],
    image: Any,
    pixel_size: float | None,
    include: Any,
    exclude: Any,
    preview: bool,
    viewer: Any,
) -> Task:
    image = layers.unwrapped(image)
    make_slide, viewer = layers.slide_reader(image, pixel_size), layers.viewer_of(image, viewer)
    regions = layers.regions_of(include, exclude, image)
    if preview:
        top, left, bottom, right = layers.visible_window(viewer, image)
        box = shapely.box(left, top, right, bottom)
        regions = Regions(box if regions.include is None else box & regions.include, regions.exclude)

    def work(progress: Progress) -> Review:
        slide = make_slide()
        result, model = analyse(slide, regions, progress)
        review = Review(result, slide, model) if preview else Review.resumed(result, slide, model)
        _ = review.result.summary, result.found.tree  # slow on a slide, so not left to the UI thread
        return review

    def show(review: Review) -> Any:
        for layer in [layer for layer in viewer.layers if layer.metadata.get(PREVIEW)]:
            viewer.layers.remove(layer)
        if preview:
            return _show_preview(review.result, viewer, image)
        view = view_on(image, review.result.KIND)
        if view is None or view.review.result.source.fingerprint != review.result.source.fingerprint:
            return show_review(review, viewer, image)
        view.review.slide = review.slide
        view.review.adopt(review.result, review.model)
        return view.points

    return Task(work, show, (image,))


def _show_preview(result: Result[Any], viewer: Any, image: Any) -> Any:
    layer = empty_points(PREVIEW, image)
    draw_cells(layer, result, result.listed[:: max(1, int(np.ceil(len(result.listed) / MOST_DRAWN)))])
    layer.metadata[PREVIEW] = (
        "; ".join(f"{name}: {value}" for name, value in headlines(result)[:2]) + f". {result.stain_warning}"
    )
    return viewer.add_layer(layer)
