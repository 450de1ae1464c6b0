"""Working through a review: the cell under the cursor, the gallery's order, and what each decision does."""

from enum import StrEnum

import numpy as np
from napari.layers import Shapes
from qtpy.QtCore import QObject, Signal

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.plugin import layers
from cellwords.plugin.controller import Controller
from cellwords.plugin.regions import area_of
from cellwords.plugin.views import OF_A_REVIEW, ReviewView
from cellwords.review.queue import review_queue, worth_a_look
from cellwords.slide.window import Window

_CLICK_MARGIN_UM = 1.0  # beyond a cell's marker
_SAME_PLACE = 1  # pixels


class Order(StrEnum):
    """Which cells the gallery lists."""

    GUIDED = "what the score needs"
    STRONGEST = "all, strongest first"
    DOUBTFUL = "all, most doubtful first"


class Reviewer(QObject):
    """One user's place in one review. The cursor is a position, so it outlives any change to the result."""

    moved = Signal()
    said = Signal(str)

    def __init__(self, controller: Controller, view: ReviewView) -> None:
        super().__init__()
        self.view, self.review = view, view.review
        self.order = Order.GUIDED
        self._controller = controller
        self._is_browsing = False  # the cell was clicked on the canvas, so deciding it leaves the view where it is
        self._area: Shapes | None = None
        self._queue = np.empty(0, int)
        self._queued_for: tuple[object, Order] | None = None

    @property
    def queue(self) -> Array:
        """The gallery's cells, as rows of the result's `cells`. If the score needs none, they are the most doubtful."""
        if self.order is Order.GUIDED and len(self.review.guidance.shown):
            return self.review.guidance.shown
        if self._queued_for != (self.review.result, self.order):
            self._queued_for = self.review.result, self.order
            self._queue = review_queue(self.review.result, by_doubt=self.order is not Order.STRONGEST)
        return self._queue

    @property
    def current(self) -> int | None:
        """The row of the cell under the cursor."""
        return None if self.view.cursor is None else self._nearest(self.view.cursor, _SAME_PLACE)

    @property
    def place(self) -> int | None:
        """Where the current cell is in the queue, if it is there."""
        places = np.flatnonzero(self.queue == self.current)
        return int(places[0]) if len(places) else None

    # Moving.

    def go_to(self, row: int | None) -> None:
        """Bring a cell to the middle of the canvas."""
        self._point_at(None if row is None else self.review.result.cells.points[row], centre=True)

    def go_to_next(self) -> None:
        """Go to the cell that should be decided next. If there is none, the view stays where it is."""
        if self.order is Order.GUIDED:
            point = self.review.next_cell()
            self._point_at(None if point is None else np.asarray(point), centre=True)
            if point is None and not self.review.result.is_partial:
                self.said.emit("No more cells need to be decided. You can still click any cell and correct it.")
        else:
            self._go_along_gallery()

    def _go_along_gallery(self) -> None:
        onward = np.roll(self.queue, -(self.place or 0))
        undecided = onward[~self.review.result.cells.decided[onward]]
        self.go_to(undecided[0] if len(undecided) else None)

    def step(self, by: int) -> None:
        """Move along the queue without deciding."""
        if len(queue := self.queue):
            place = self.place
            self.go_to(queue[0 if place is None else np.clip(place + by, 0, len(queue) - 1)])

    def pick_at(self, point: Array) -> None:
        """Put the cursor on the cell that was clicked at a (row, column)."""
        result = self.review.result
        reach = (result.analysis.marker_radius_um + _CLICK_MARGIN_UM) / result.source.pixel_size
        row = self._nearest(point, reach, among=worth_a_look(result))
        self._point_at(None if row is None else result.cells.points[row], centre=False)

    def finish_counting(self) -> None:
        self.review.finish_counting()
        self.go_to_next()

    # Deciding.

    def accept(self) -> None:
        """Confirm the present class of a listed cell, or list one that was not."""
        if self._has_area:
            raise CellwordsError("Choose a class for the area.")
        result, row = self.review.result, self.current
        is_listed = row is not None and row in result.listed
        self.decide(result.cells.names[result.cells.classes[row]] if is_listed else result.analysis.added_class)

    def reject(self) -> None:
        self.decide(self.review.result.classes.rejected.name)

    def decide(self, label: str) -> None:
        """Give a class to the drawn area's cells, or to the current cell. With neither, go to the next cell."""
        if self._has_area:
            self._decide_area(label)
            return
        if (row := self.current) is None:
            self.go_to_next()
            return
        was_finished = self.review.guidance.finished
        self.review.decide(self.review.result.cells.points[row], label)
        if self._is_browsing:
            return
        if was_finished and self.review.guidance.finished:  # the user has chosen to check more than is needed
            self._go_along_gallery()
        else:
            self.go_to_next()

    def toggle_flag(self) -> None:
        if (row := self.current) is None:
            raise CellwordsError("Click a cell first.")
        self.review.toggle_flag(self.review.result.cells.points[row])

    def toggle_sign_off(self) -> None:
        if self.review.result.is_partial:
            raise CellwordsError("Sign off once the run has finished.")
        self.review.sign_off(not self.review.result.signed_off)

    def add_at(self, point: Array) -> None:
        """Add a cell that the model missed at a (row, column)."""
        result = self.review.result
        is_on_image = Window.of(result.source.shape).contains(point[None] + 0.5)[0]
        if not (is_on_image and result.tissue.regions.contains(point[None])[0]):
            raise CellwordsError("That point is outside the analysed region.")
        self.review.decide(point, result.analysis.added_class)
        self._point_at(self.review.result.decisions.points[-1], centre=False)
        self.said.emit(f"Added as {result.analysis.added_class}. A class's key changes that.")

    def select_area(self) -> None:
        """Let the user draw round many cells. Their next class goes to all of them."""
        if not self._has_area:
            style = {"face_color": "#56B4E940", "metadata": {OF_A_REVIEW: True}}
            self._area = Shapes(name="cells to change", ndim=2, **style, **layers.placement(self.view.image))
            self._controller.add(self._area, self.view.image)
        self.view.viewer.layers.selection.active = self.area
        self.area.mode = "add_polygon_lasso"
        self.said.emit("Draw round the cells, then press a class's key or choose it from the Class menu.")

    @property
    def area(self) -> Shapes:
        """The layer on which `select_area` lets the user draw."""
        assert self._area is not None
        return self._area

    def undo(self) -> None:
        """Take back the last change. If that was a decision, go back to its cell."""
        before = self.review.result.decisions
        self.review.undo()
        if len(before) and self.review.result.decisions is not before:
            self._point_at(before.points[-1], centre=not self._is_browsing)

    @property
    def _has_area(self) -> bool:
        return self._area is not None and self._area in self.view.viewer.layers

    def _decide_area(self, label: str) -> None:
        points = self.review.result.points
        inside = points[area_of(self.area, self.view.image).contains(points)]
        self.review.decide(inside, label)
        self._controller.remove([self.area])
        self._point_at(None, centre=False)
        self.said.emit(f"{len(inside):,} cells are now {label}.")

    def _point_at(self, point: Array | None, *, centre: bool) -> None:
        self._is_browsing = not centre
        self._controller.show(self.view.image)
        self.view.point_at(point, centre=centre)
        self.view.viewer.layers.selection.active = self.view.points  # which has the keys
        self.moved.emit()

    def _nearest(self, point: Array, reach: float, among: Array | None = None) -> int | None:
        """The row of the cell nearest to a (row, column), if one is within `reach` pixels each way."""
        points = self.review.result.cells.points
        row, column = point
        is_near = Window(row - reach, column - reach, row + reach, column + reach).contains(points)
        rows = np.flatnonzero(is_near) if among is None else among[is_near[among]]
        if not len(rows):
            return None
        return int(rows[np.linalg.norm(points[rows] - point, axis=1).argmin()])
