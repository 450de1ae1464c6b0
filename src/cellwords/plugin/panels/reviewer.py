"""Reviewing with keys and clicks on the canvas: the cursor, the queue, and what each key does."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Shapes
from qtpy.QtCore import QObject, Signal

from cellwords.arrays import Array
from cellwords.plugin import layers
from cellwords.plugin.panels.runner import Runner
from cellwords.plugin.views import ReviewView
from cellwords.review.queue import review_queue, worth_a_look
from cellwords.slide.window import Window

ACCEPT, REJECT = "A", "R"
_CLICK_UM = {True: 9.0, False: 4.0}  # how near a click must be, for a mitosis and for a nucleus
_DRAG_PIXELS = 4


class Reviewer(QObject):
    """The current cell is held by its position, so it outlives any change to the result."""

    moved = Signal()

    def __init__(self, runner: Runner, classes: list[str]) -> None:
        super().__init__(runner)
        self.view: ReviewView | None = None
        self.classes = classes  # given by the keys 1 to 9
        self.by_doubt = self.hotspot_only = self.adding = False
        self._runner = runner
        self._area: Shapes | None = None
        self._queued: tuple[Any, Array] = (None, np.empty(0, int))

    def attach(self, view: ReviewView | None) -> None:
        if self.view:
            for layer in (self.view.points, self.view.marks):
                layer.mouse_drag_callbacks.remove(self._click)
                for key in self._keys():
                    layer.bind_key(key, None, overwrite=True)
        self.view = view
        for layer in (view.points, view.marks) if view else ():
            layer.mouse_drag_callbacks.append(self._click)
            self._bind(layer)
        if view:
            self._bind(view.hotspot)

    @property
    def queue(self) -> Array:
        assert self.view
        state = self.view.review.result, self.by_doubt, self.hotspot_only
        if self._queued[0] != state:
            self._queued = state, review_queue(state[0], by_doubt=self.by_doubt, hotspot_only=self.hotspot_only)
        return self._queued[1]

    @property
    def current(self) -> int | None:
        """The row of the cell under the cursor."""
        return None if not self.view or self.view.cursor is None else self._cell_near(self.view.cursor, 1)

    def go_to(self, row: int | None, *, centre: bool = True) -> None:
        if self.view:
            self.view.point_at(None if row is None else self.view.review.result.cells.points[row], centre=centre)
            self.view.viewer.layers.selection.active = self.view.points
            self.moved.emit()

    def step(self, by: int) -> None:
        if self.view and len(queue := self.queue):
            place = np.flatnonzero(queue == self.current)
            self.go_to(queue[np.clip(place[0] + by, 0, len(queue) - 1) if len(place) else 0])

    def accept(self) -> None:
        """Confirm a mitosis, or a nucleus's present class."""
        self.decide(None)

    def reject(self) -> None:
        if self.view:
            self.decide(self.view.review.result.REJECTED)

    def decide(self, label: str | None) -> None:
        """Give a class to the drawn area's cells; or to the current cell, and move on."""
        if not self.view:
            return
        with self._runner.plain_errors():
            if self._area is not None and self._area in self.view.viewer.layers:
                self._decide_area(self._area, label)
            elif (row := self.current) is None:
                self._go_on(self.queue, 0)
            else:
                queue, review = self.queue, self.view.review
                place = np.flatnonzero(queue == row)
                later = review.result.cells.points[queue[place[0] + 1 :] if len(place) else queue[:0]]
                review.decide(review.result.cells.points[row], label or self._accepted_class(row))
                if len(place):
                    queued = review.result.cells.points[self.queue]
                    self._go_on(
                        self.queue, (queued == later[0]).all(axis=1).argmax() if len(later) and len(queued) else 0
                    )

    def select_area(self) -> None:
        if self.view:
            viewer = self.view.viewer
            if self._area is None or self._area not in viewer.layers:
                self._area = viewer.add_shapes(
                    name="cells to change", ndim=2, face_color="#56B4E940", **layers.placement(self.view.image)
                )
                self._bind(self._area)
            viewer.layers.selection.active, self._area.mode = self._area, "add_polygon_lasso"
            self._runner.say("Draw round the cells, then press a class's key or button.")

    def undo(self) -> None:
        if self.view:
            before = self.view.review.result.decisions
            self.view.review.undo()
            if len(before) and self.view.review.result.decisions is not before:
                self.view.point_at(before.points[-1])
                self.moved.emit()

    def redo(self) -> None:
        if self.view:
            self.view.review.redo()

    def _decide_area(self, area: Shapes, label: str | None) -> None:
        assert self.view
        result = self.view.review.result
        rows = result.listed[layers.regions_of(area, None, self.view.image).contains(result.points)]
        if label is None:
            self._runner.say("Choose a class for the area.", error=True)
            return
        self.view.review.decide(result.cells.points[rows], label)
        self.view.viewer.layers.remove(area)
        self.view.viewer.layers.selection.active = self.view.points
        self._runner.say(f"{len(rows):,} cells are now {label}.")

    def _accepted_class(self, row: int) -> str:
        assert self.view
        result = self.view.review.result
        return result.cells.names[result.cells.classes[row]] if row in result.listed else self.classes[0]

    def _go_on(self, queue: Array, start: int) -> None:
        assert self.view
        ordered = np.roll(queue, -start)
        undecided = ordered[~self.view.review.result.cells.decided[ordered]]
        self.go_to(undecided[0] if len(undecided) else None)
        self._runner.say("" if len(undecided) else "Every cell in the gallery is decided.")

    def _keys(self) -> dict[str, Any]:
        keys = {
            ACCEPT: self.accept,
            REJECT: self.reject,
            "Control-Z": self.undo,
            "Control-Shift-Z": self.redo,
            "Control-Y": self.redo,
        }
        keys |= {"Right": partial(self.step, 1), "Left": partial(self.step, -1)}
        return keys | {str(n): partial(self._give_class, n - 1) for n in range(1, 10)}

    def _give_class(self, index: int) -> None:
        if index < len(self.classes):
            self.decide(self.classes[index])

    def _bind(self, layer: Any) -> None:
        layer.help = "A accepts, R rejects, 1 to 9 give a class, Shift-click adds a cell"
        for key, action in self._keys().items():
            layer.bind_key(key, lambda _, action=action: action(), overwrite=True)

    def _cell_near(self, point: Array, radius: float, rows: Array | None = None) -> int | None:
        assert self.view
        points = self.view.review.result.cells.points
        near = Window(0, 0, 0, 0).moved(*point).grown(radius).contains(points)  # type: ignore[arg-type]
        rows = np.flatnonzero(near) if rows is None else rows[near[rows]]
        return int(rows[np.hypot(*(points[rows] - point).T).argmin()]) if len(rows) else None

    def _click(self, layer: Any, event: Any) -> Iterator[None]:
        """A click picks a cell; with Shift, or while adding, it adds one. A drag still pans."""
        start, adding, position = np.array(event.pos), self.adding or "Shift" in event.modifiers, event.position
        if event.button != 1:
            return
        yield
        while event.type == "mouse_move":
            yield
        if not self.view or np.abs(event.pos - start).max() > _DRAG_PIXELS:
            return
        point, result = layers.on_image(position, None, self.view.image), self.view.review.result
        with self._runner.plain_errors():
            if not adding:
                radius = _CLICK_UM[self.view.is_mitosis] / result.source.pixel_size
                self.go_to(self._cell_near(point, radius, worth_a_look(result)), centre=False)
            elif (
                Window.of(result.source.shape).contains(point[None] + 0.5)[0]
                and result.tissue.regions.contains(point[None])[0]
            ):
                self.view.review.decide(point, self.classes[0] if self.view.is_mitosis else "negative")
                self.view.point_at(self.view.review.result.decisions.points[-1], centre=False)
                self.moved.emit()
                self._runner.say("" if self.view.is_mitosis else "Added as negative. Press a grade's key to change it.")
            else:
                self._runner.say("That point is outside the analysed region.", error=True)
