"""A review: a result that changes step by step, with undo and autosave. It needs no viewer."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from psygnal import Signal

from cellwords import suffixes
from cellwords.analysis.decisions import Decisions
from cellwords.analysis.result import Result
from cellwords.analysis.source import fingerprint
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.progress import Progress, silent
from cellwords.review.autosave import Autosave, recovery_path
from cellwords.review.files import find_slide, load_result
from cellwords.slide.base import Slide

UNDO_STEPS = 1000


class State(NamedTuple):
    """A result, the model that scored it if that is at hand, and the model that learning starts from."""

    result: Any
    model: Any
    start: Any


class Review:
    """Corrections to a result. With a `path`, every change is saved there.

    Examples
    --------
    >>> import cellwords as cw
    >>> field = cw.samples.synthetic_ihc((256, 256))
    >>> review = Review(cw.score_ihc(field.image, pixel_size=0.5))
    >>> review.decide(field.points[:3], "immune")
    >>> review.result.summary["user_decisions"]
    3
    """

    changed = Signal()
    save_failed = Signal(object)

    def __init__(
        self, result: Result[Any], slide: Slide | None = None, model: Any = None, path: PathLike | None = None
    ) -> None:
        self.slide, self.path = slide, Path(path) if path else None
        self.is_saved = path is not None  # in a place that the user chose
        self.listeners: list[Callable[[], None]] = []
        self.autosave = Autosave()
        self._state = self._with_model(result, model)
        self._past: list[State] = []
        self._future: list[State] = []
        self._gesture: str | None = None

    @classmethod
    def open(cls, path: PathLike, slide: Slide | None = None) -> "Review":
        """Open a saved review, or a command's result, whose review is then kept in a file beside it."""
        path = Path(path).absolute()
        result, own = load_result(path), path.with_suffix(suffixes.REVIEW)
        if own != path and own.exists():
            earlier = load_result(own)
            if (earlier.analysis, earlier.source.fingerprint) != (result.analysis, result.source.fingerprint):
                raise CellwordsError(
                    f"{own.name} is a review of another image. Move it away, so that it is not overwritten."
                )
            result = (
                earlier if own.stat().st_mtime >= path.stat().st_mtime else replace(result, decisions=earlier.decisions)
            )
        if slide is not None and fingerprint(slide) != result.source.fingerprint:
            raise CellwordsError(f"This is not the image that {path.name} was made from.")
        return cls(result, slide or find_slide(result.source, path.parent), path=own)

    @classmethod
    def resumed(cls, result: Result[Any], slide: Slide | None = None, model: Any = None) -> "Review":
        """A review that saves itself in the user's data folder, with the decisions left there for this image."""
        path = recovery_path(result)
        if path.exists():
            result = replace(result, decisions=load_result(path).decisions)
        review = cls(result, slide, model, path)
        review.is_saved = False
        return review

    @property
    def result(self) -> Any:
        return self._state.result

    @property
    def model(self) -> Any:
        """The model behind the result, or None if that is neither shipped nor given."""
        return self._state.model

    @property
    def has_learnt(self) -> bool:
        return self.model is not None and self.model is not self._state.start

    @property
    def uses_shipped_model(self) -> bool:
        return self._with_model(self.result, None).model is not None

    def decide(self, points: Any, label: str) -> None:
        """Give a class to the cells at (row, column) points, adding those that the model missed."""
        self._change(self.result.decide(points, label))

    def change_settings(self, **changes: Any) -> None:
        """Successive changes to the same settings, as from a slider, are undone as one."""
        self._change(self.result.with_settings(**changes), gesture=" ".join(changes))

    def move_hotspot(self, centre: tuple[float, float] | None) -> None:
        """Put the hotspot at a (row, column); None lets the ranking choose again."""
        self._change(replace(self.result, hotspot_centre=centre and (float(centre[0]), float(centre[1]))))

    def sign_off(self, reviewed: bool = True) -> None:
        """State that the cells have been checked. A new threshold, run or model withdraws it."""
        self._change(replace(self.result, signed_off=reviewed))

    def clear_decisions(self) -> None:
        self._change(replace(self.result, decisions=Decisions(), signed_off=False))

    def adopt(self, result: Result[Any], model: Any = None) -> None:
        """Take a new run on the same image, keeping the decisions."""
        if (result.analysis, result.source.fingerprint) != (self.result.analysis, self.result.source.fingerprint):
            raise CellwordsError("The decisions of this review are about another image.")
        state = self._with_model(replace(result, decisions=self.result.decisions), model)
        self._push(state._replace(start=self._state.start) if model is not None and model is self.model else state)

    def learn(self, progress: Progress = silent) -> Any:
        """Retrain the dictionary on the decisions and rescore. Returns the new model."""
        model, rescored = self.retrained(progress)
        self.apply_model(model, rescored)
        return model

    def retrained(self, progress: Progress = silent) -> tuple[Any, Result[Any]]:
        """The slow half of `learn`, which changes nothing and may run on any thread."""
        result, _, start = self._state
        if start is None:
            raise CellwordsError(
                f"The model behind this result ({result.model.name}) is not at hand. Run again with it first."
            )
        model = result.analysis.learn(result, start, self.slide, progress).model
        return model, result.rescored(model)

    def apply_model(self, model: Any, rescored: Result[Any]) -> None:
        """The quick half of `learn`. Decisions made meanwhile are kept."""
        result = replace(
            self.result,
            found=rescored.found,
            model=rescored.model,
            model_classes=rescored.model_classes,
            signed_off=False,
        )
        self._push(self._state._replace(result=result, model=model))

    @property
    def can_undo(self) -> bool:
        return bool(self._past)

    @property
    def can_redo(self) -> bool:
        return bool(self._future)

    def undo(self) -> None:
        self._step(self._past, self._future)

    def redo(self) -> None:
        self._step(self._future, self._past)

    def save(self, path: PathLike) -> Path:
        """Save to a `.cwreview` file, which from now on also receives each change."""
        path = Path(path)
        path = path if path.suffix == suffixes.REVIEW else path.with_name(path.name + suffixes.REVIEW)
        self.autosave.wait()
        (saved := self.result).save(path)
        recovery = None if self.is_saved or self.path == path else self.path
        self.path, self.is_saved = path, True
        self.autosave.wait()
        if self.result is not saved:  # changed on another thread meanwhile
            self.autosave.request(self.result, path)
        if recovery:
            recovery.unlink(missing_ok=True)
        return path

    @staticmethod
    def _with_model(result: Result[Any], model: Any) -> State:
        model = result.analysis.model.of(model)
        scored, related = model.identity.hash == result.model.hash, model.identity.encoder == result.model.encoder
        return State(result, model if scored else None, model if related else None)

    def _change(self, result: Result[Any], gesture: str | None = None) -> None:
        self._push(self._state._replace(result=result), gesture)

    def _push(self, state: State, gesture: str | None = None) -> None:
        if gesture is None or gesture != self._gesture:
            self._past = [*self._past[1 - UNDO_STEPS :], self._shelved()]
        self._future.clear()
        self._show(state, gesture)

    def _step(self, source: list[State], target: list[State]) -> None:
        if source:
            target.append(self._shelved())
            self._show(source.pop(), None)

    def _shelved(self) -> State:
        """The present state without its cached arrays, which on a slide are large."""
        return self._state._replace(result=replace(self.result))

    def _show(self, state: State, gesture: str | None) -> None:
        self._state, self._gesture = state, gesture
        if self.path and (
            self.is_saved or len(state.result.decisions) or self.autosave.has_started or self.path.exists()
        ):
            self.autosave.request(state.result, self.path)
        self.changed.emit()
        for listener in list(self.listeners):
            listener()
