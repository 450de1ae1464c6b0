"""A review's layers, which follow it as it changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol, Self

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Points, Shapes
from napari.utils.events import Event
from napari.utils.notifications import show_error
from psygnal import Signal
from superqt.utils import ensure_main_thread, qdebounced

from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.plugin import camera, overlays
from cellwords.plugin.drawing import IN_VIEW, draw_cells, empty_points
from cellwords.plugin.layers import placement
from cellwords.plugin.lines import THIN_LINES, line_width
from cellwords.plugin.task import Steps
from cellwords.review.session import Review
from cellwords.slide.hotspot import Hotspot

MOST_DRAWN = 5000  # past this, a points layer holds only the cells in view
HOTSPOT_COLOUR = "#009E73"
OF_A_REVIEW = "of a review"  # the metadata key of layers that are not the user's to analyse

_CLOSE_UP_UM = 160.0  # the field that is shown round a cell
_VIEW_MARGIN = 100  # pixels
_PAN_PAUSE_MS = 120
_DISC_CORNERS = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)])


class AddLayer(Protocol):
    def __call__(self, layer: Layer, image: Image, *, below: Layer | None = None) -> None: ...


class Markers(NamedTuple):
    """The layers that every review has. napari is slow to add and remove layers, so the next slide can reuse them."""

    hotspot: Shapes
    unlisted: Points
    points: Points

    @classmethod
    def new(cls, image: Image) -> Self:
        hotspot = Shapes(
            name="hotspot", ndim=2, face_color="transparent", metadata={THIN_LINES: True}, **placement(image)
        )
        return cls(hotspot, empty_points("unlisted", image), empty_points("listed", image))

    def clear(self) -> None:
        self.hotspot.data = []
        self.unlisted.data = self.points.data = np.empty((0, 2))

    def laid_on(self, image: Image) -> Self:
        for layer in self:
            present = placement(layer)
            for name, value in placement(image).items():
                if not np.array_equal(present[name], value):
                    setattr(layer, name, value)
            layer.visible = True
        return self


class ReviewView:
    """`points` shows the listed cells, and `unlisted` the near misses, the rejected cells and the cursor.

    The other layers appear only if the result has something to show in them.
    """

    redrawn = Signal()

    def __init__(
        self, viewer: ViewerModel, image: Image, review: Review, add_layer: AddLayer, spare: Markers | None = None
    ) -> None:
        self.viewer, self.image, self.review = viewer, image, review
        self.analysis = review.result.analysis
        self.cursor: Array | None = None
        self.markers = spare.laid_on(image) if spare else Markers.new(image)
        self.hotspot, self.unlisted, self.points = self.markers
        self.points.name = f"{image.name} {self.analysis.table}"
        self.unlisted.name = "near misses" if self.analysis.marker == "ring" else "review marks"
        self.outlines: Labels | None = None
        self.density: Image | None = None
        self.quality: Labels | None = None
        self._add_layer = add_layer
        self._drawn_hotspot: Hotspot | None = None
        self._drawn_flaws: Array | None = None
        self._outlined_classes: tuple[str, ...] = ()
        self._is_quality_painted = self._is_drawing = self._is_open = False
        self._after_panning = qdebounced(self._draw_cells, timeout=_PAN_PAUSE_MS)

    @property
    def result(self) -> AnyResult:
        return self.review.result

    @property
    def layers(self) -> list[Layer]:
        made = self.quality, self.density, self.outlines, self.hotspot, self.unlisted, self.points
        return [layer for layer in made if layer is not None]

    @property
    def has_hotspot(self) -> bool:
        return self.hotspot in self.viewer.layers and len(self.hotspot.data) > 0

    @property
    def painted_quality(self) -> Array | None:
        """The quality map, if the user has painted on it: now, or before the run that is shown."""
        if self.quality is None:  # it marks nothing
            return self.result.tissue.flaws if self.result.tissue.is_painted else None
        is_painted = self._is_quality_painted or self.result.tissue.is_painted
        return np.array(self.quality.data) if is_painted and self.quality in self.viewer.layers else None

    def appear(self) -> Steps[None]:
        """Add the layers, one at a step, and follow the review from then on."""
        for draw in (self._draw_quality, self._draw_outlines, self._draw_hotspot, self._draw_cells):
            yield
            draw()
        for layer in (self.unlisted, self.points):
            yield
            self._add(layer)
            layer.editable = False
        yield
        self._is_open = True
        self.review.changed.connect(self.redraw)
        self.review.save_failed.connect(_show_failed_save)
        self.hotspot.events.data.connect(self._hotspot_dragged)
        self.viewer.scene.camera.events.connect(self._camera_moved)

    def save(self) -> None:
        """Wait until the review is in its file, trying once more if that has failed. It may run on any thread."""
        if self.review.save_error and self.review.is_saved and self.review.path:
            self.review.save(self.review.path)
        self.review.autosave.wait()

    def close(self) -> None:
        """Stop following the review. The layers stay."""
        self._is_open = False
        self._after_panning.cancel()
        self.review.changed.disconnect(self.redraw)
        self.hotspot.events.data.disconnect(self._hotspot_dragged)
        self.viewer.scene.camera.events.disconnect(self._camera_moved)

    def redraw(self) -> None:
        self._draw_quality()
        self._draw_density()
        self._draw_outlines()
        self._draw_hotspot()
        self._draw_cells()
        self.redrawn.emit()

    def point_at(self, cursor: Array | None, *, centre: bool = True) -> None:
        """Put the cursor on a (row, column), and bring it to the middle of the canvas."""
        self.cursor = cursor
        if cursor is not None and centre:
            camera.centre_on(self.viewer, self.image, cursor, _CLOSE_UP_UM / self.result.source.pixel_size)
        self._draw_unlisted()

    def show_quality(self) -> Labels:
        """The quality map's layer, which is added now if it marks nothing or was removed."""
        if self.quality is None:
            self.quality = overlays.quality_layer(self.result, self.image)
            self.quality.events.paint.connect(self._quality_painted)
        self._add(self.quality)
        return self.quality

    def show_density(self) -> None:
        """Lay a heat map of the counted cells over the tissue."""
        if self.density is None:
            if (density := self.result.density()) is None:
                raise CellwordsError("This analysis has no density map.")
            self.density = overlays.density_layer(*density, self.result, self.image)
            self.density.events.visible.connect(lambda _: self._draw_density())
        self._add(self.density)
        self.density.visible = True
        camera.fit(self.viewer, self.image)

    def _add(self, layer: Layer) -> None:
        if layer not in self.viewer.layers:
            layer.metadata[OF_A_REVIEW] = True
            self._add_layer(layer, self.image, below=None if layer is self.points else self.unlisted)

    def _draw_cells(self) -> None:
        listed = self.result.listed
        self.points.name = self.points.name.removesuffix(IN_VIEW) + (IN_VIEW if len(listed) > MOST_DRAWN else "")
        draw_cells(self.points, self.result, self._few_enough(listed))
        self._draw_unlisted()

    def _draw_unlisted(self) -> None:
        result = self.result
        rejected = np.flatnonzero(result.cells.decided)
        rows = np.union1d(result.near_misses, rejected).astype(int)
        rows = rows[~np.isin(rows, result.listed, kind="table")]
        draw_cells(self.unlisted, result, self._few_enough(rows), self.cursor, always_in_sight=False)

    def _few_enough(self, rows: Array) -> Array:
        """These rows; or if they are too many to draw quickly, those in view, thinned out if need be."""
        if len(rows) <= MOST_DRAWN:
            return rows
        cells = self.result.cells
        in_view = camera.visible_window(self.viewer, self.image).grown(_VIEW_MARGIN).contains(cells.points)
        rows = rows[in_view[rows]]
        return rows[:: len(rows) // MOST_DRAWN + 1]

    def _camera_moved(self, event: Event) -> None:
        has_too_many = max(len(self.result.listed), len(self.result.near_misses)) > MOST_DRAWN
        if has_too_many and self.points.visible and event.type in ("center", "zoom"):
            self._after_panning()

    def _draw_outlines(self) -> None:
        if self.analysis.marker != "outline":
            return
        if self.outlines is None:
            self.outlines = overlays.outline_layer(lambda: self.result, self.image)
            self._add(self.outlines)
        elif self.result.cells.names != self._outlined_classes:
            self.outlines.colormap = overlays.class_colours(self.result)
        self.outlines.refresh()
        self._outlined_classes = self.result.cells.names

    def _draw_density(self) -> None:
        """The map takes a moment on a whole slide, so it is kept up to date only while it is shown."""
        if self.density is not None and self.density.visible and (density := self.result.density()):
            self.density.data = density[0]

    def _draw_quality(self) -> None:
        flaws, drawn = self.result.tissue.flaws, self._drawn_flaws
        self._drawn_flaws = flaws
        if flaws is drawn:
            return
        if self.quality is not None:
            self.quality.data = flaws.copy()
        elif flaws.any():
            self.show_quality()

    def _quality_painted(self, event: Event) -> None:
        self._is_quality_painted = True

    def _draw_hotspot(self) -> None:
        spot = self.result.hotspot
        if spot is not None and self._takes_in_everything(spot):
            spot = None
        if spot == self._drawn_hotspot:
            return
        self._drawn_hotspot = spot
        with self._drawing():
            self.hotspot.selected_data = set()
            self.hotspot.data = []
            if spot is not None:
                self.hotspot.add_ellipses(
                    [spot.centre + spot.radius * _DISC_CORNERS],
                    edge_width=line_width(self.viewer, self.hotspot),
                    edge_color=HOTSPOT_COLOUR,
                    face_color="transparent",
                )
                self._add(self.hotspot)

    def _takes_in_everything(self, spot: Hotspot) -> bool:
        is_large = spot.radius > max(self.result.source.shape) / 2
        return is_large and bool(spot.contains(self.result.tissue.patches[0]).all())

    @contextmanager
    def _drawing(self) -> Iterator[None]:
        """Tells our own changes to the hotspot's layer from the user's."""
        self._is_drawing = True
        try:
            yield
        finally:
            self._is_drawing = False

    def _hotspot_dragged(self, event: Event) -> None:
        if self._is_open and not self._is_drawing and event.action in ("changed", "removed"):
            self._drawn_hotspot = None
            discs = self.hotspot.data
            self.review.move_hotspot(tuple(discs[0].mean(axis=0)) if len(discs) else None)


@ensure_main_thread
def _show_failed_save(error: Exception) -> None:
    """For a review that no panel shows, such as one in the console or one that was just closed."""
    show_error(str(error))
