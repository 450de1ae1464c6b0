"""The keys and clicks of a review on the canvas."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
from napari.layers import Layer
from napari.utils.events import Event

from cellwords.analysis.classes import Classes
from cellwords.plugin import layers
from cellwords.plugin.panels.reviewer import Reviewer

ACCEPT, REJECT, SIGN_OFF = "A", "R", "S"

Action = Callable[[], None]

_DIGITS = "123456789"
_LEFT_BUTTON = 1
_DRAG_PIXELS = 4  # a click that moves further is a drag


def class_keys(classes: Classes, own: Classes | None = None) -> dict[str, str]:
    """The name of the class that each key gives. The user's own classes take the digits that are left."""
    keys = {declared.key: declared.name for declared in classes if declared.key}
    free = (digit for digit in _DIGITS if digit not in keys)
    added = [name for name in (own or classes).names if classes.find(name) is None]
    return dict(sorted((keys | dict(zip(free, added, strict=False))).items()))


class Bindings:
    """Connects a review's layers to a reviewer, until `release`. `do` runs each action, and shows its error."""

    def __init__(self, reviewer: Reviewer, do: Callable[[Action], None], more_keys: Mapping[str, Action]) -> None:
        self.is_adding = False
        self._reviewer, self._do, self._more_keys = reviewer, do, more_keys
        self._bound: list[Layer] = []
        view = reviewer.view
        self._clickable = [layer for layer in (view.points, view.unlisted, view.outlines) if layer is not None]
        for layer in self._clickable:
            layer.mouse_drag_callbacks.append(self._click)
        for layer in (*self._clickable, view.hotspot):
            self.bind_keys(layer)

    def bind_keys(self, layer: Layer) -> None:
        layer.help = f"{ACCEPT} accepts, {REJECT} rejects, 1 to 9 give a class, Shift-click adds a cell"
        if layer is self._reviewer.view.viewer.layers.selection.active:
            self._reviewer.view.viewer.help = layer.help
        for key, action in self._actions().items():
            layer.bind_key(key, lambda _, action=action: self._do(action), overwrite=True)
        self._bound.append(layer)

    def release(self) -> None:
        for layer in self._clickable:
            layer.mouse_drag_callbacks.remove(self._click)
        for layer in self._bound:
            for key in self._actions():
                layer.bind_key(key, None, overwrite=True)

    def _actions(self) -> dict[str, Action]:
        reviewer, analysis = self._reviewer, self._reviewer.view.analysis
        actions: dict[str, Action] = {
            ACCEPT: reviewer.accept,
            REJECT: reviewer.reject,
            SIGN_OFF: reviewer.toggle_sign_off,
            "Right": partial(reviewer.step, 1),
            "Left": partial(reviewer.step, -1),
            "Enter": reviewer.go_to_next,
            "Control-Z": reviewer.undo,
            "Control-Shift-Z": reviewer.review.redo,
            "Control-Y": reviewer.review.redo,
            **self._more_keys,
        }
        if analysis.flag:
            actions[analysis.flag.key.upper()] = reviewer.toggle_flag
        for key in (*_DIGITS, *class_keys(analysis.classes)):
            actions[key.upper()] = partial(self._give_class, key)
        return actions

    def _give_class(self, key: str) -> None:
        result = self._reviewer.review.result
        if name := class_keys(result.analysis.classes, result.classes).get(key):
            self._reviewer.decide(name)

    def _click(self, layer: Layer, event: Event) -> Iterator[None]:
        """A click picks a cell; with Shift, or while adding, it adds one. A drag still pans."""
        if event.button != _LEFT_BUTTON:
            return
        pressed_at, point = np.array(event.pos), layers.on_image(event.position, None, self._reviewer.view.image)
        action = self._reviewer.add_at if self.is_adding or "Shift" in event.modifiers else self._reviewer.pick_at
        yield  # napari resumes this at each move of the mouse, and when its button is let go
        while event.type == "mouse_move":
            yield
        if np.abs(event.pos - pressed_at).max() <= _DRAG_PIXELS:
            self._do(partial(action, point))
