"""Undo and redo."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from cellwords.analysis.model import StoredModel
from cellwords.analysis.result import AnyResult
from cellwords.formats.atomic import PathLike

UNDO_STEPS = 1000


class State(NamedTuple):
    """A result, the model that scored it if that is at hand, and the model that learning starts from."""

    result: AnyResult
    model: StoredModel | None
    base_model: StoredModel | None

    @classmethod
    def of(cls, result: AnyResult, model: StoredModel | PathLike | None) -> State:
        """With this model, or for None the shipped one, as far as it fits the result."""
        loaded = result.analysis.model.of(model)
        scored_it = loaded.identity.hash == result.model.hash
        shares_features = loaded.identity.encoder == result.model.encoder
        return cls(result, loaded if scored_it else None, loaded if shares_features else None)


class History:
    """The present state, with those before and after it."""

    def __init__(self, state: State) -> None:
        self.present = state
        self.past: deque[State] = deque(maxlen=UNDO_STEPS)
        self.future: deque[State] = deque()
        self._gesture: str | None = None

    def push(self, state: State, gesture: str | None = None) -> None:
        """Successive states with the same `gesture`, as from one slider, are undone as one."""
        if gesture is None or gesture != self._gesture:
            self.past.append(self._shelved())
        self.future.clear()
        self.present, self._gesture = state, gesture

    def undo(self) -> None:
        self.future.append(self._shelved())
        self.present, self._gesture = self.past.pop(), None

    def redo(self) -> None:
        self.past.append(self._shelved())
        self.present, self._gesture = self.future.pop(), None

    def rewrite(self, change: Callable[[AnyResult], AnyResult]) -> None:
        """Make a change to every state, so that no undo takes it back."""
        self.present = self.present._replace(result=change(self.present.result))
        for states in (self.past, self.future):
            for _ in range(len(states)):
                state = states.popleft()
                states.append(state._replace(result=change(state.result)))

    def _shelved(self) -> State:
        """The present state without its cached arrays, which on a slide are large."""
        return self.present._replace(result=replace(self.present.result))
