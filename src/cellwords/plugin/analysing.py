"""The analyses as actions on layers."""

from collections.abc import Sequence
from typing import Any

import shapely
from napari.components import ViewerModel
from napari.layers import Image, Points, Shapes

from cellwords.analysis.description import Analysis
from cellwords.analysis.model import StoredModel
from cellwords.analysis.result import AnyResult
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.plugin import camera, layers
from cellwords.plugin.arrivals import Arrivals
from cellwords.plugin.controller import Controller, controller_of
from cellwords.plugin.drawing import draw_cells, empty_points
from cellwords.plugin.preparing import prepared
from cellwords.plugin.regions import regions_of
from cellwords.plugin.task import Steps, Task
from cellwords.plugin.views import MOST_DRAWN
from cellwords.progress import Progress
from cellwords.review.identity import is_same_image
from cellwords.review.resuming import recovered_quality_map
from cellwords.review.session import Review

PREVIEW = "preview"  # the layer's name, and the key in its metadata of the figures


def analyse(
    analysis: Analysis,
    image: Image,
    pixel_size: float | None = None,
    model: StoredModel | PathLike | None = None,
    *,
    include: Shapes | None = None,
    exclude: Shapes | None = None,
    region_classes: Sequence[str] | None = None,
    preview: bool = False,
    viewer: ViewerModel | None = None,
    **options: Any,
) -> Task[Review, Points]:
    """Run an analysis on an image layer and show its review. `options` are its settings and its own keywords."""
    image = layers.unwrapped(image)
    make_slide, controller = layers.slide_reader(image, pixel_size), controller_of(viewer, image)
    regions = regions_of(include, exclude, image, region_classes)
    if preview:
        top, left, bottom, right = camera.visible_window(controller.viewer, image)
        regions = regions.clipped(shapely.box(left, top, right, bottom))
    earlier = controller.view_on(image, analysis.name)
    if earlier and (painted := earlier.painted_quality) is not None:
        options["quality_map"] = painted
    arrivals = Arrivals(controller, image, analysis, may_review=not (preview or earlier))

    def work(progress: Progress) -> Review:
        slide, loaded = make_slide(), analysis.model.of(model)
        keywords: dict[str, Any] = options | arrivals.callbacks(slide, loaded)
        if not earlier and "quality_map" not in keywords:
            keywords["quality_map"] = recovered_quality_map(analysis, slide)
        result = analysis.run(slide, model=loaded, regions=regions, progress=progress, **keywords)
        return prepared(Review(result, slide, loaded) if preview else Review.resumed(result, slide, loaded))

    def show(review: Review) -> Points | Steps[Points]:
        controller.remove(layer for layer in controller.viewer.layers if layer.metadata.get(PREVIEW))
        if preview:
            return _show_preview(review.result, controller, image)
        view = controller.view_on(image, analysis.name)
        if view is None or not is_same_image(view.result, review.result):
            return controller.show_review(review, image)
        if view.review is arrivals.early_review:
            view.review.catch_up(review.result)
            return view.points
        controller.show(image)
        view.review.slide = review.slide
        view.review.adopt(review.result, review.model)
        return view.points

    return Task(work, show, (image,), meanwhile=arrivals.show, tidy=arrivals.remove_markers)


def refuse_normalised(image: Image | None) -> None:
    if image is not None and image.metadata.get(layers.NORMALISED):
        raise CellwordsError(
            "DAB is measured on the original pixels. Choose the image that this one was normalised from."
        )


def _show_preview(result: AnyResult, controller: Controller, image: Image) -> Points:
    layer = empty_points(PREVIEW, image)
    draw_cells(layer, result, result.listed[:: len(result.listed) // MOST_DRAWN + 1], mark_all=True)
    figures = "; ".join(f"{name}: {value}" for name, value in result.headlines()[:2])
    layer.metadata[PREVIEW] = f"{figures}. {result.withheld}"
    controller.add(layer, image)
    return layer
