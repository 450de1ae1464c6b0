"""A review: a result that changes step by step, with undo and autosave. It needs no viewer."""

import datetime
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from psygnal import Signal

from cellwords import suffixes
from cellwords.analysis.decisions import Decisions
from cellwords.analysis.guidance import Guidance
from cellwords.analysis.model import StoredModel
from cellwords.analysis.overview import is_finished
from cellwords.analysis.result import FLAGGED_FROM, AnyResult
from cellwords.errors import CellwordsError, SaveError
from cellwords.formats.atomic import PathLike
from cellwords.progress import Progress, silent
from cellwords.review import merging
from cellwords.review.autosave import Autosave
from cellwords.review.history import History, State
from cellwords.review.identity import find_slide, is_image_of, is_same_image
from cellwords.review.learning import Learning
from cellwords.review.places import EARLIER_FOLDER, OBSERVERS_FOLDER, review_path
from cellwords.review.resuming import current_state, recovered, recovery_file
from cellwords.review.review_file import ReviewFile
from cellwords.slide.base import Slide
from cellwords.slide.regions import Regions


class Review:
    """Corrections to a result, with undo. With a `path`, every change is saved there.

    Parameters
    ----------
    result : Result
        From `detect_mitoses`, `score_ihc` or `load_result`.
    slide : Slide, optional
        The image, which reports and learning from added cells need.
    model : model or path-like, optional
        The model behind the result, unless that is the shipped one.
    path : path-like, optional
        A ``.cwreview`` file that receives each change.
    observer : str, optional
        The reviewer's name.

    Attributes
    ----------
    changed : psygnal.SignalInstance
        Emitted after each change.
    save_failed : psygnal.SignalInstance
        Emitted with a `SaveError`, from another thread. The next change and `flush` raise it too.
    account : str
        What the last `learn` changed, in words.

    See Also
    --------
    Review.open : Review a stored result.

    Examples
    --------
    >>> import cellwords as cw
    >>> field = cw.samples.synthetic_he((512, 512), mitoses=2)
    >>> review = cw.Review(cw.detect_mitoses(field.image, pixel_size=0.25))
    >>> while (cell := review.next_cell()) is not None:
    ...     review.decide(cell, "not mitosis")
    >>> review.result.summary["hotspot_count_reviewed"]
    0
    """

    changed = Signal()
    save_failed = Signal(object)

    def __init__(
        self,
        result: AnyResult,
        slide: Slide | None = None,
        model: StoredModel | PathLike | None = None,
        path: PathLike | None = None,
        *,
        observer: str | None = None,
    ) -> None:
        self.slide = slide
        self.observer = observer or result.review.observer
        self.is_saved = path is not None  # in a place that the user chose
        self.account = ""
        self.autosave = Autosave(self.save_failed.emit)
        self._file = ReviewFile(Path(path)) if path else None
        self._history = History(State.of(merging.begun(result), model))
        self._finishes_count = False
        self._guided: tuple[AnyResult, Guidance] | None = None

    @classmethod
    def open(cls, path: PathLike, slide: Slide | None = None, observer: str | None = None) -> Review:
        """Open a saved review, or a command's result, whose review is then kept in a file beside it.

        If the slide has been analysed again since, the new result gets the review's decisions.

        Parameters
        ----------
        path : path-like
            A ``.cwresult`` or ``.cwreview`` file.
        slide : Slide, optional
            The image. Without it, it is looked for where it was and around `path`.
        observer : str, optional
            A name. Each observer has their own review of a result, and does not see the others'.

        Returns
        -------
        Review
        """
        path = Path(path).absolute()
        file = ReviewFile(review_path(path, observer))
        result = current_state(path, file)
        if slide is not None and not is_image_of(result, slide):
            raise CellwordsError(f"This is not the image that {path.name} was made from.")
        if file.path.parent.parent.name == OBSERVERS_FOLDER:
            observer = file.path.parent.name
        return cls._on_file(file, result, slide or find_slide(result, path.parent), None, observer)

    @classmethod
    def resumed(
        cls, result: AnyResult, slide: Slide | None = None, model: StoredModel | PathLike | None = None
    ) -> Review:
        """A review that saves itself in the user's data folder, with the decisions left there for this image."""
        file = recovery_file(result)
        result = recovered(result, file)
        review = cls._on_file(file, result, slide, model, None)
        review.is_saved = False
        return review

    @classmethod
    def _on_file(
        cls,
        file: ReviewFile,
        result: AnyResult,
        slide: Slide | None,
        model: StoredModel | PathLike | None,
        observer: str | None,
    ) -> Review:
        review = cls(result, slide, model, file.path, observer=observer)
        review._file = file
        file.start_from(review.result)
        return review

    # The present state.

    @property
    def result(self) -> AnyResult:
        """The result with every decision so far."""
        return self._history.present.result

    @property
    def model(self) -> StoredModel | None:
        """The model behind the result, or None if that is neither shipped nor given."""
        return self._history.present.model

    @property
    def path(self) -> Path | None:
        """The file that receives each change."""
        return self._file.path if self._file else None

    @property
    def save_error(self) -> SaveError | None:
        """Why the latest change is not in the file, until a save succeeds."""
        return self.autosave.error

    @property
    def has_learnt(self) -> bool:
        return self.model is not None and self.model is not self._history.present.base_model

    @property
    def uses_shipped_model(self) -> bool:
        return State.of(self.result, None).model is not None

    @property
    def is_finished(self) -> bool:
        """Whether the result is signed off, or all that could change it is decided."""
        return is_finished(self.result)

    # What to decide next.

    @property
    def guidance(self) -> Guidance:
        """The cells that are still to be decided, and a message on where the review stands."""
        if self._guided is None or self._guided[0] is not self.result:
            self._guided = self.result, self.result.analysis.guide(self.result)
        guidance = self._guided[1]
        if self._finishes_count and guidance.finished and len(guidance.optional):
            return replace(guidance, rows=guidance.optional)
        return guidance

    def next_cell(self) -> tuple[float, float] | None:
        """The cell to decide next.

        Returns
        -------
        tuple of float or None
            Its (row, column), or None once no decision can change the score.
        """
        rows = self.guidance.rows
        if not len(rows):
            return None
        row, column = self.result.cells.points[rows[0]].tolist()
        return row, column

    def finish_counting(self, wanted: bool = True) -> None:
        """Let `next_cell` go on through the cells that can change the count, though not the score."""
        self._finishes_count = wanted
        self.changed.emit()

    # Changes.

    def decide(self, points: ArrayLike, label: str) -> None:
        """Give a class to cells, adding those that the model missed.

        Parameters
        ----------
        points : array_like of shape (2,) or (n, 2)
            As (row, column), in full-resolution pixels.
        label : str
            One of ``result.classes``, in any case.

        Raises
        ------
        UnknownClassError
            If the class has not been declared.
        SaveError
            If the review's file cannot be written. The decision is made all the same.
        """
        self._change(self.result.decide(points, label))

    def declare_class(self, name: str, counts: bool, colour: str = "") -> None:
        """Add a class of your own.

        Parameters
        ----------
        name : str
            As it is to stand in tables and panels.
        counts : bool
            Whether its cells take part in the count.
        colour : str, optional
            As ``#RRGGBB``.
        """
        self._change(self.result.with_class(name, counts, colour))

    def toggle_flag(self, points: ArrayLike) -> None:
        """Set the analysis's flag, such as "atypical", on the cells at these points; or clear it if all have it."""
        result, clicks = self.result, np.asarray(points, np.float32).reshape(-1, 2)
        rows = np.array([np.linalg.norm(result.cells.points - click, axis=1).argmin() for click in clicks], np.intp)
        self._change(result.with_flag(clicks, not (result.flag_values(rows) >= FLAGGED_FROM).all()))

    def change_settings(self, **changes: Any) -> None:
        """Change settings, such as `threshold`. Successive changes to the same ones are undone as one."""
        self._change(self.result.with_settings(**changes), gesture=" ".join(changes))

    def change_cut_offs(self, cut_offs: Mapping[str, float]) -> None:
        """Move the result's `named_cut_offs`."""
        self._change(self.result.with_cut_offs(cut_offs), gesture="cut-offs")

    def change_regions(self, regions: Regions) -> None:
        """Score other regions of the tissue that was analysed."""
        if self.result.is_partial:
            raise CellwordsError("Regions can be changed once the run has finished.")
        self._change(self.result.with_regions(regions))

    def move_hotspot(self, centre: tuple[float, float] | None) -> None:
        """Put the hotspot at a (row, column); None lets the ranking choose again."""
        centre = None if centre is None else (float(centre[0]), float(centre[1]))
        if centre is not None and centre == self.guidance.offer:  # taking an offer leaves the search free to go on
            record = self.result.review
            self._change(replace(self.result, review=replace(record, discs=(*record.discs, centre))))
        else:
            self._change(replace(self.result, hotspot_centre=centre))

    def sign_off(self, reviewed: bool = True) -> None:
        """State that the cells have been checked. A new threshold, run or model withdraws it."""
        self._change(replace(self.result, signed_off=reviewed))

    def clear_decisions(self) -> None:
        result = replace(self.result, decisions=Decisions(), flag_decisions=Decisions(), signed_off=False)
        self._change(replace(result, review=replace(result.review, discs=())))

    def adopt(self, result: AnyResult, model: StoredModel | PathLike | None = None) -> None:
        """Take a new run on the same image, keeping the decisions."""
        if result.analysis is not self.result.analysis or not is_same_image(result, self.result):
            raise CellwordsError("The decisions of this review are about another image.")
        state = State.of(merging.with_decisions_of(result, self.result), model)
        if model is not None and model is self.model:
            state = state._replace(base_model=self._history.present.base_model)
        # The review's file still belongs to the stored result that it began on.
        self._push(state._replace(result=replace(state.result, review=replace(self.result.review, discs=()))))

    def catch_up(self, result: AnyResult) -> None:
        """Take a later state of the run whose partial result is under review. No undo takes it back."""
        before, run = self.result, merging.begun(result)
        stays_in_disc = run.is_partial and not self.guidance.finished
        record = replace(run.review, observer=self.observer, date=before.review.date)

        def caught_up(earlier: AnyResult) -> AnyResult:
            return replace(
                merging.carried_over(run, earlier),
                hotspot_centre=earlier.hotspot_centre,
                review=replace(record, discs=earlier.review.discs if stays_in_disc else ()),
            )

        self._history.rewrite(caught_up)
        self._announce(before)

    # Learning.

    def learn(self, progress: Progress = silent) -> StoredModel:
        """Retrain the model on the decisions, and score the cells again.

        `undo` brings the earlier scores back. A finished review is also copied to ``earlier-reviews`` beside its
        file. `account` then says what changed.

        Parameters
        ----------
        progress : callable, optional
            Called with (stage, done, total).

        Returns
        -------
        MitosisModel or NucleusModel
            The new model, or the old one if the decisions did not better it.
        """
        learning = self.retrained(progress)
        self.apply_learning(learning)
        return learning.model

    def retrained(self, progress: Progress = silent) -> Learning:
        """The slow half of `learn`, which changes nothing and may run on any thread."""
        state = self._history.present
        learning = Learning.of(state, self.slide, progress)
        if learning.rescored is not state.result and self.is_saved and is_finished(state.result):
            return learning._replace(account=f"{learning.account} The finished review is kept in {EARLIER_FOLDER}.")
        return learning

    def apply_learning(self, learning: Learning) -> None:
        """The quick half of `learn`. Decisions made meanwhile are kept."""
        state = learning.applied_to(self._history.present)
        self.account = learning.account
        if state is not self._history.present:
            self._push(state)

    # Undo.

    @property
    def can_undo(self) -> bool:
        return bool(self._history.past)

    @property
    def can_redo(self) -> bool:
        return bool(self._history.future)

    def undo(self) -> None:
        if self.can_undo:
            before = self.result
            self._history.undo()
            self._announce(before)

    def redo(self) -> None:
        if self.can_redo:
            before = self.result
            self._history.redo()
            self._announce(before)

    # Saving.

    def save(self, path: PathLike) -> Path:
        """Save to a ``.cwreview`` file, which from now on also receives each change.

        Decisions that another window has saved there are kept.

        Parameters
        ----------
        path : path-like
            The suffix is added if it is missing.

        Returns
        -------
        pathlib.Path
            The file.

        Raises
        ------
        SaveError
            If the file cannot be written, or is a review of another image or by another observer.
        """
        path = Path(path)
        path = path if path.suffix == suffixes.REVIEW else path.with_name(path.name + suffixes.REVIEW)
        old_file, saved = self._file, self.result
        file = old_file if old_file and old_file.path.resolve() == path.resolve() else ReviewFile(path)
        self.autosave.write_now(_signed(saved, self.observer, saved.review.date), file)
        recovery = old_file if not self.is_saved and file is not old_file else None
        self._file, self.is_saved = file, True
        if self.result is not saved:  # changed on another thread meanwhile
            self.autosave.request(self.result, file)
        self.flush()
        if recovery:
            recovery.path.unlink(missing_ok=True)
        return path

    def flush(self) -> None:
        """Wait until every change is in the file, and take in those of another window.

        Raises
        ------
        SaveError
            If the file could not be written.
        """
        self.autosave.wait()
        if self._take_in_others_changes():
            self.changed.emit()

    def _take_in_others_changes(self) -> bool:
        if merge := self.autosave.take_merge():
            self._history.rewrite(lambda result: merging.merged(merge.ours, result, merge.in_file))
        return merge is not None

    def _change(self, result: AnyResult, gesture: str | None = None) -> None:
        self._push(self._history.present._replace(result=result), gesture)

    def _push(self, state: State, gesture: str | None = None) -> None:
        before = self.result
        signed = _signed(state.result, self.observer, datetime.date.today().isoformat())
        self._history.push(state._replace(result=signed), gesture)
        self._announce(before)

    def _announce(self, before: AnyResult) -> None:
        self._take_in_others_changes()
        try:
            if self._file and self._is_worth_saving(self._file):
                # The last state of the earlier cells must reach the file, so that it can be kept.
                self.autosave.request(self.result, self._file, keep_pending=before.found is not self.result.found)
        finally:
            self.changed.emit()

    def _is_worth_saving(self, file: ReviewFile) -> bool:
        """A review that only sits in the data folder is not written for a mere look."""
        result = self.result
        has_work = len(result.decisions) or len(result.flag_decisions) or result.signed_off or result.tissue.is_painted
        return bool(self.is_saved or has_work or self.autosave.has_started or file.path.exists())


def _signed(result: AnyResult, observer: str, date: str) -> AnyResult:
    return replace(result, review=replace(result.review, observer=observer, date=date))
