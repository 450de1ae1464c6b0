"""A review's layers, which follow it as it changes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer, Shapes
from napari.utils import CyclicLabelColormap
from psygnal import Signal
from superqt.utils import qdebounced

from cellwords.analysis.source import fingerprint
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.mitosis.result import DENSITY_CELL_UM, MitosisResult
from cellwords.plugin.drawing import draw_cells, empty_points
from cellwords.plugin.layers import (
    FIELD_SIDE,
    placement,
    slide_layer,
    slide_reader,
    to_world,
    unwrapped,
    viewer_of,
    visible_window,
)
from cellwords.plugin.task import Steps, at_once
from cellwords.report.palette import colour_of
from cellwords.review.queue import worth_a_look
from cellwords.review.session import Review
from cellwords.slide.base import Slide

MOST_DRAWN = 5000  # past this, a points layer holds only the cells in view


class _OpenViews(list["ReviewView"]):
    changed = Signal()
    __hash__ = object.__hash__  # type: ignore[assignment]


VIEWS = _OpenViews()


class ReviewView:
    """`points` shows the listed cells; `marks` the near misses, the rejected cells and the cursor."""

    def __init__(self, viewer: Any, image: Image, review: Review) -> None:
        self.viewer, self.image, self.review = viewer, image, review
        self.cursor: Array | None = None
        self.is_mitosis = isinstance(review.result, MitosisResult)
        self.points = empty_points(f"{image.name} {review.result.TABLE}", image)
        self.marks = empty_points("near misses" if self.is_mitosis else "review marks", image)
        self.hotspot = Shapes(
            name="hotspot", ndim=2, face_color="transparent", edge_color=colour_of("hotspot"), **placement(image)
        )
        self._under: Any = None
        self._drawn: tuple[Any, ...] = ()
        self._drawing = False
        self._follow_camera: Callable[..., Any] | None = None
        self._spot: Any = None

    def appear(self) -> Steps:
        """Add the layers, and follow the review from then on."""
        for draw in (self._draw_underlay, self._draw_hotspot, self._draw_points):
            yield
            draw()
        for layer in (self.marks, self.points):
            yield
            self.viewer.add_layer(layer).editable = False
        yield
        self.review.listeners.append(self.redraw)
        self.hotspot.events.data.connect(self._hotspot_dragged)
        self.viewer.layers.events.removed.connect(self._layer_removed)
        VIEWS.append(self)
        VIEWS.changed.emit()

    def disappear(self) -> None:
        self.close()
        for layer in self.layers:
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)

    @property
    def layers(self) -> list[Layer]:
        return [layer for layer in (self._under, self.hotspot, self.marks, self.points) if layer is not None]

    def redraw(self) -> None:
        self._drawing = True
        try:
            self._draw_underlay()
            self._draw_hotspot()
            self._draw_points()
        finally:
            self._drawing = False

    def point_at(self, cursor: Array | None, *, centre: bool = True) -> None:
        """Put the cursor on a (row, column), and bring it to the middle of the canvas."""
        self.cursor = cursor
        if cursor is not None and centre:
            matrix, camera = to_world(self.image), self.viewer.scene.camera
            world_per_um = np.linalg.norm(matrix[:2, 0]) / self.review.result.source.pixel_size
            camera.zoom = max(camera.zoom, min(self.viewer.canvas.size) / (160 * world_per_um))
            camera.center = tuple((matrix @ (*cursor, 1))[:2])
        self._draw_marks()

    def close(self) -> None:
        if self in VIEWS:
            VIEWS.remove(self)
            self.review.listeners.remove(self.redraw)
            self.viewer.layers.events.removed.disconnect(self._layer_removed)
            if self._follow_camera:
                self.viewer.scene.camera.events.disconnect(self._camera_moved)
            VIEWS.changed.emit()

    def _in_view(self, rows: Array) -> Array:
        if len(rows) <= MOST_DRAWN:
            return rows
        if self._follow_camera is None:
            self._follow_camera = qdebounced(self._draw_points, timeout=120)
            self.viewer.scene.camera.events.connect(self._camera_moved)
        rows = rows[visible_window(self.viewer, self.image).grown(100).contains(self.review.result.cells.points)[rows]]
        return rows[:: len(rows) // MOST_DRAWN + 1]

    def _camera_moved(self, event: Any) -> None:
        if self._follow_camera and event.type in ("center", "zoom"):
            self._follow_camera()

    def _draw_points(self) -> None:
        result = self.review.result
        partial = " (in view)" if len(result.listed) > MOST_DRAWN else ""
        self.points.name = self.points.name.removesuffix(" (in view)") + partial
        draw_cells(self.points, result, self._in_view(result.listed))
        self._draw_marks()

    def _draw_marks(self) -> None:
        result = self.review.result
        others = worth_a_look(result, listed=False)
        draw_cells(self.marks, result, self._in_view(others), self.cursor)

    def _draw_hotspot(self) -> None:
        result = self.review.result
        spot = result.hotspot
        if spot and spot == self._spot:
            return
        self._spot = spot
        self.hotspot.selected_data = set()
        self.hotspot.data = []
        if spot is not None and (not self.is_mitosis or result.tissue.area >= result.settings.hotspot_mm2):
            box = np.add(spot.centre, spot.radius * np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]))
            self.hotspot.add_ellipses(
                [box], edge_width=spot.radius / 30, face_color=[(0, 0, 0, 0.01)], edge_color=colour_of("hotspot")
            )
            self._insert(self.hotspot)

    def _hotspot_dragged(self, event: Any) -> None:
        if not self._drawing and self in VIEWS and event.action in ("changed", "removed"):
            self._spot = None
            self.review.move_hotspot(tuple(self.hotspot.data[0].mean(axis=0)) if len(self.hotspot.data) else None)

    def _draw_underlay(self) -> None:
        """The density of mitoses, or the nuclei's outlines. Drawn again only when the listed cells change."""
        result = self.review.result
        state = result.found.points, result.listed
        if self._drawn and self._drawn[0] is state[0] and np.array_equal(self._drawn[1], state[1]):
            return
        self._drawn = state
        if self.is_mitosis and result.tissue.area < result.settings.hotspot_mm2:
            return
        data = result.density() if self.is_mitosis else _outline_levels(result)
        if self._under is None:
            self._under = (
                _density_layer(data, result, self.image) if self.is_mitosis else _outline_layer(data, self.image)
            )
            self._insert(self._under)
        else:
            self._under.data = data

    def _insert(self, layer: Layer) -> None:
        layers = self.viewer.layers
        if layer not in layers:
            active = layers.selection.active
            layers.insert(layers.index(self.marks) if self.marks in layers else len(layers), layer)
            layers.selection.active = active

    def _layer_removed(self, event: Any) -> None:
        if event.value is self.image or event.value is self.points:
            self.close()


def _outline_levels(result: Any) -> Any:
    if max(result.source.shape) <= FIELD_SIDE:
        return result.labels()[:]
    return [result.labels(2**n) for n in range(int(np.log2(max(result.source.shape) / 1024)) + 1)]


def _outline_layer(data: Any, image: Image) -> Labels:
    one_colour = CyclicLabelColormap(colors=["transparent", "#009E73", "#00A87B"])
    layer = Labels(
        data,
        name=f"{image.name} outlines",
        multiscale=isinstance(data, list),
        colormap=one_colour,
        opacity=0.9,
        **placement(image),
    )
    layer.contour, layer.editable = 1, False
    return layer


def _density_layer(data: Array, result: Any, image: Image) -> Image:
    step = DENSITY_CELL_UM / result.source.pixel_size
    cells = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2], [0, 0, 1]])
    style = {
        "colormap": "viridis",
        "opacity": 0.5,
        "visible": False,
        "interpolation2d": "linear",
        "contrast_limits": (0, max(data.max(), 1)),
        "metadata": {"picture": True},
    }
    return Image(
        data,
        name="mitoses per mm²",
        scale=np.linalg.norm((to_world(image) @ cells)[:2, :2], axis=0),
        affine=_without_scale(to_world(image) @ cells),
        units=image.units[-2:],
        **style,
    )


def _without_scale(matrix: Array) -> Array:
    return matrix / np.r_[np.linalg.norm(matrix[:2, :2], axis=0), 1]


def view_on(image: Any, kind: str) -> ReviewView | None:
    """The open review of this kind on an image layer."""
    return next((view for view in VIEWS if view.image is unwrapped(image) and kind == view.review.result.KIND), None)


def review_of(layer: Any) -> Review:
    """The review behind a result's layer. Its `result` has the table and the scores."""
    for view in VIEWS:
        if any(unwrapped(layer) is own for own in (view.image, *view.layers)):
            return view.review
    raise CellwordsError("This layer shows no mitosis or IHC result.")


def show_review(review: Review, viewer: Any, image: Image) -> Steps:
    """Put a review's layers in place of any earlier ones, and return its points layer."""
    if earlier := view_on(image, review.result.KIND):
        earlier.review.autosave.wait()
        earlier.disappear()
    view = ReviewView(viewer, image, review)
    try:
        yield from view.appear()
    except GeneratorExit:  # stopped with only some of the layers added
        view.disappear()
        raise
    return view.points


def open_review(path: PathLike, *, slide: Slide | None = None, viewer: Any = None) -> Any:
    """Open a saved review or a command's result over its slide, and return its points layer.

    The slide is looked for among the open layers, where it was, and around the file. Or pass it.
    """
    viewer, review = viewer_of(None, viewer), Review.open(path, slide)
    source = review.result.source
    for layer in viewer.layers:
        if isinstance(layer, Image) and layer.rgb and tuple(layer.level_shapes[0][-2:]) == source.shape:
            candidate = slide_reader(layer, source.pixel_size)()
            if fingerprint(candidate) == source.fingerprint:
                review.slide = candidate
                return at_once(show_review(review, viewer, layer))
    if review.slide is None:
        raise SlideNotFoundError(
            f"The image of {Path(path).name} ({source.file_name or 'never saved'}) was not found. Open it first."
        )
    viewer.canvas.overlays.scale_bar.visible = True
    data, options, _ = slide_layer(review.slide.with_pixel_size(source.pixel_size), source.name)
    return at_once(show_review(review, viewer, viewer.add_image(data, **options)))


class SlideNotFoundError(CellwordsError):
    """A review's slide has moved out of reach."""
