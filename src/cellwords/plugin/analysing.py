"""The analyses as actions on layers."""

from collections.abc import Sequence
from functools import cache
from queue import SimpleQueue
from typing import Any

import numpy as np
import shapely
from napari.components import ViewerModel
from napari.layers import Image, Labels, Points, Shapes

from cellwords.analysis.description import Analysis
from cellwords.analysis.model import StoredModel
from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.plugin import camera, layers
from cellwords.plugin.controller import Controller, controller_of
from cellwords.plugin.drawing import RING_UM, draw_cells, empty_points, rgba
from cellwords.plugin.overlays import label_colours
from cellwords.plugin.regions import regions_of
from cellwords.plugin.task import Steps, Task
from cellwords.plugin.views import MOST_DRAWN
from cellwords.progress import Progress
from cellwords.review.identity import is_same_image
from cellwords.review.session import Review

PREVIEW = "preview"  # the layer's name, and the key in its metadata of the figures

_DOT_UM = 3.0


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
    arrivals = _Arrivals(controller, image, analysis)

    def work(progress: Progress) -> Review:
        slide, loaded = make_slide(), analysis.model.of(model)
        arrivals.pixel_size = slide.known_pixel_size
        result = analysis.run(slide, model=loaded, regions=regions, progress=progress, on_tile=arrivals.put, **options)
        return prepared(Review(result, slide, loaded) if preview else Review.resumed(result, slide, loaded))

    def show(review: Review) -> Points | Steps[Points]:
        controller.remove(layer for layer in controller.viewer.layers if layer.metadata.get(PREVIEW))
        if preview:
            return _show_preview(review.result, controller, image)
        view = controller.view_on(image, analysis.name)
        if view is None or not is_same_image(view.result, review.result):
            return controller.show_review(review, image)
        controller.show(image)
        view.review.slide = review.slide
        view.review.adopt(review.result, review.model)
        return view.points

    return Task(work, show, (image,), meanwhile=arrivals.draw, tidy=arrivals.remove)


def prepared(review: Review) -> Review:
    """Work out now, on a worker's thread, what would otherwise hold up the UI when the review is first shown."""
    _ = review.result.summary, review.result.found.tree, review.guidance
    _warm_up_napari()
    return review


@cache
def _warm_up_napari() -> None:
    """The first shapes layer and the first labels layer of a session each compile code for about a second."""
    Shapes(ndim=2)
    Labels(np.zeros((2, 2), np.uint8), colormap=label_colours({1: "black"}))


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


class _Arrivals:
    """The cells of the tiles that have finished, on a layer that lasts until the run ends."""

    _SMALLEST_RUN = 4200**2  # pixels; a smaller image is done before the layer would be of use

    def __init__(self, controller: Controller, image: Image, analysis: Analysis) -> None:
        self.pixel_size = 1.0
        self._controller, self._image, self._analysis = controller, image, analysis
        self._is_wanted = np.prod(layers.shape_of(image)) > self._SMALLEST_RUN
        self._waiting: SimpleQueue[tuple[Array, Array]] = SimpleQueue()
        self._points, self._colours = np.empty((0, 2)), np.empty((0, 4))
        self._layer: Points | None = None

    def put(self, points: Array, class_names: Array) -> None:
        """Called by the workers."""
        if self._is_wanted and len(points):
            self._waiting.put((points, class_names))

    def draw(self) -> None:
        if self._waiting.empty():
            return
        tiles = [self._waiting.get() for _ in range(self._waiting.qsize())]
        names, codes = np.unique(np.concatenate([class_names for _, class_names in tiles]), return_inverse=True)
        colours = rgba([self._analysis.classes.colour_of(name) for name in names])[codes]
        self._points = np.concatenate([self._points, *(points for points, _ in tiles)])
        self._colours = np.concatenate([self._colours, colours])
        if self._layer is None:
            self._layer = self._new_layer()
        every = len(self._points) // MOST_DRAWN + 1
        self._layer.data = self._points[::every]
        self._layer.border_color = self._colours[::every]

    def remove(self) -> None:
        if self._layer is not None:
            self._controller.remove([self._layer])

    def _new_layer(self) -> Points:
        is_ringed = self._analysis.marker == "ring"
        layer = empty_points(f"{self._analysis.table} so far", self._image)
        layer.current_size = (RING_UM if is_ringed else _DOT_UM) / self.pixel_size
        layer.current_border_width = 0.1 if is_ringed else 0.5
        layer.canvas_size_limits = 7 if is_ringed else 2, 10_000
        self._controller.add(layer, self._image)
        return layer
