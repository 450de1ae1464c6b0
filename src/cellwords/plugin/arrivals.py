"""What a run has found so far, on the canvas while it goes on."""

import math
import time
from collections.abc import Callable
from queue import SimpleQueue

import numpy as np
from napari.layers import Image, Points

from cellwords.analysis.description import Analysis
from cellwords.analysis.model import StoredModel
from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array
from cellwords.plugin.controller import Controller
from cellwords.plugin.drawing import RING_UM, empty_points, rgba
from cellwords.plugin.preparing import prepared
from cellwords.plugin.task import Steps
from cellwords.plugin.views import MOST_DRAWN
from cellwords.review.places import recovery_path
from cellwords.review.queue import worth_a_look
from cellwords.review.session import Review
from cellwords.slide.base import Slide

SMALLEST_MM2 = 1.5  # a smaller image is done before its first cells would be of use
CATCH_UP_SECONDS = 3.0
_DOT_UM = 3.0


class Arrivals:
    """Opens a review of the first cells if the analysis allows it, and otherwise marks each tile's cells.

    An image that has been reviewed before only gets markers, so that its review stays whole until the run ends.
    """

    def __init__(self, controller: Controller, image: Image, analysis: Analysis, *, may_review: bool) -> None:
        self.early_review: Review | None = None
        self._controller, self._image, self._analysis = controller, image, analysis
        self._may_review = may_review and analysis.reviews_early
        self._partial_results: SimpleQueue[AnyResult] = SimpleQueue()
        self._next_partial_at = 0.0
        self._has_opened = False
        self._pixel_size = 1.0
        self._tiles: SimpleQueue[tuple[Array, Array]] = SimpleQueue()
        self._points, self._colours = np.empty((0, 2)), np.empty((0, 4))
        self._markers: Points | None = None

    # On the worker's thread.

    def callbacks(self, slide: Slide, model: StoredModel) -> dict[str, Callable[..., None]]:
        """The keywords for the analysis's `run`."""
        self._pixel_size = slide.known_pixel_size
        if math.prod(slide.shape) * (self._pixel_size / 1000) ** 2 < SMALLEST_MM2:
            return {}
        if not self._may_review:
            return {"on_tile": self._take_tile}
        return {"on_tile": self._take_tile, "on_partial": lambda so_far: self._take_partial(so_far, slide, model)}

    def _take_tile(self, points: Array, class_names: Array) -> None:
        if len(points) and self.early_review is None:
            self._tiles.put((points, class_names))

    def _take_partial(self, so_far: Callable[[], AnyResult], slide: Slide, model: StoredModel) -> None:
        if not self._may_review or time.monotonic() < self._next_partial_at:
            return
        result = so_far()
        if self.early_review is None:
            self._may_review = not recovery_path(result.analysis, result.source.fingerprint).exists()
            if not (self._may_review and len(worth_a_look(result))):
                return
            self.early_review = prepared(Review.resumed(result, slide, model))
        self._partial_results.put(result)
        self._next_partial_at = time.monotonic() + CATCH_UP_SECONDS

    # On the UI thread.

    def show(self) -> Steps[None]:
        if not self._may_review:
            self._draw_markers()
            return
        waiting = [self._partial_results.get() for _ in range(self._partial_results.qsize())]
        if not (waiting and self.early_review and self._controller.is_on_canvas(self._image)):
            return
        view = self._controller.view_on(self._image, self._analysis.name)
        if view is None and not self._has_opened:
            self._has_opened = True
            yield from self._controller.show_review(self.early_review, self._image)
        elif view is not None and view.review is self.early_review:
            view.review.catch_up(waiting[-1])

    def remove_markers(self) -> None:
        if self._markers is not None:
            self._controller.remove([self._markers])

    def _draw_markers(self) -> None:
        if self._tiles.empty():
            return
        tiles = [self._tiles.get() for _ in range(self._tiles.qsize())]
        names, codes = np.unique(np.concatenate([class_names for _, class_names in tiles]), return_inverse=True)
        colours = rgba([self._analysis.classes.colour_of(name) for name in names])[codes]
        self._points = np.concatenate([self._points, *(points for points, _ in tiles)])
        self._colours = np.concatenate([self._colours, colours])
        if self._markers is None:
            self._markers = self._new_markers()
        every = len(self._points) // MOST_DRAWN + 1
        self._markers.data = self._points[::every]
        self._markers.border_color = self._colours[::every]

    def _new_markers(self) -> Points:
        is_ringed = self._analysis.marker == "ring"
        layer = empty_points(f"{self._analysis.table} so far", self._image)
        layer.current_size = (RING_UM if is_ringed else _DOT_UM) / self._pixel_size
        layer.current_border_width = 0.1 if is_ringed else 0.5
        layer.canvas_size_limits = 7 if is_ringed else 2, 10_000
        self._controller.add(layer, self._image)
        return layer
