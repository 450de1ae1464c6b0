"""Joining two states of one review, and carrying a review over to a new run."""

from dataclasses import replace

import numpy as np

from cellwords.analysis.decisions import Decisions
from cellwords.analysis.overview import run_of
from cellwords.analysis.result import AnyResult
from cellwords.errors import CellwordsError
from cellwords.records import Record
from cellwords.settings import Settings


def begun(result: AnyResult) -> AnyResult:
    """The result, marked as the run that its review is based on, unless it is under review already."""
    if result.review.run:
        return result
    return replace(result, review=replace(result.review, run=run_of(result), run_settings=result.settings.model_dump()))


def untouched(result: AnyResult) -> AnyResult:
    """The result without the reviewer's work."""
    return replace(
        result,
        settings=result.settings.updated(**result.review.run_settings),
        decisions=Decisions(),
        flag_decisions=Decisions(),
        hotspot_centre=None,
        signed_off=False,
        review=replace(result.review, discs=()),
    )


def is_review_of(review: AnyResult, run: AnyResult) -> bool:
    """Whether a review began on this very run. One that does not name its run is known by its cells and regions."""
    if review.review.run:
        return review.review.run == run_of(run)
    same_cells = review.model.encoder == run.model.encoder and np.array_equal(review.found.points, run.found.points)
    return same_cells and review.tissue.regions.to_record() == run.tissue.regions.to_record()


def with_decisions_of(run: AnyResult, review: AnyResult) -> AnyResult:
    """A new run with the decisions of an earlier review, and the classes that those need."""
    return replace(
        begun(run),
        own_classes=tuple(dict.fromkeys([*review.own_classes, *run.own_classes])),
        decisions=review.decisions,
        flag_decisions=review.flag_decisions,
    )


def carried_over(run: AnyResult, review: AnyResult) -> AnyResult:
    """Like `with_decisions_of`, and with the reviewer's own settings, unless the new run has changed the same."""
    then, now = review.review.run_settings, run.settings.model_dump()
    own = {name: value for name, value in review.settings if name in then and value != then[name] == now[name]}
    return replace(with_decisions_of(run, review), settings=_updated_if_sound(run.settings, own))


def merged(base: AnyResult, ours: AnyResult, theirs: AnyResult) -> AnyResult:
    """What two windows have each made of `base`, in one. Where both changed one thing, `ours` has it."""
    before = base.settings.model_dump()
    their_settings = {name: value for name, value in theirs.settings if getattr(ours.settings, name) == before[name]}
    settings = _updated_if_sound(ours.settings, their_settings)

    we_have_rerun = ours.found is not base.found or ours.tissue is not base.tissue
    cells_from = ours if we_have_rerun or ours.review.run != theirs.review.run else theirs

    # A sign-off holds only for the settings and the model that its signer saw.
    signer = ours if ours.signed_off != base.signed_off else theirs
    signed_off = signer.signed_off and signer.settings == settings and signer.model == cells_from.model

    return replace(
        cells_from,
        settings=settings,
        own_classes=tuple(dict.fromkeys([*ours.own_classes, *theirs.own_classes])),
        decisions=_merged_decisions(base.decisions, ours.decisions, theirs.decisions, ours),
        flag_decisions=_merged_decisions(base.flag_decisions, ours.flag_decisions, theirs.flag_decisions, ours),
        hotspot_centre=_whichever_changed(base.hotspot_centre, ours.hotspot_centre, theirs.hotspot_centre),
        signed_off=signed_off,
        review=replace(
            ours.review, discs=_whichever_changed(base.review.discs, ours.review.discs, theirs.review.discs)
        ),
    )


def _whichever_changed[T](base: T, ours: T, theirs: T) -> T:
    return theirs if ours == base else ours


def _updated_if_sound(settings: Settings, changes: Record) -> Settings:
    """Changes that are each sound may contradict the rest, such as cut-offs that no longer rise."""
    try:
        return settings.updated(**changes)
    except CellwordsError:
        return settings


def _merged_decisions(base: Decisions, ours: Decisions, theirs: Decisions, result: AnyResult) -> Decisions:
    """Their decisions, less those that we took back or made anew, and then our new ones."""
    before, now = _entries(base), _entries(ours)
    taken_back, known = set(before) - set(now), set(before)
    is_new = np.array([entry not in known for entry in now], bool)

    kept = np.array([entry not in taken_back for entry in _entries(theirs)], bool)
    kept &= ~theirs.near(ours.points[is_new], result.SAME_CELL_UM / result.source.pixel_size / 2)
    return Decisions(
        np.concatenate([theirs.points[kept], ours.points[is_new]]),
        np.concatenate([theirs.labels[kept], ours.labels[is_new]]),
    )


def _entries(decisions: Decisions) -> list[tuple[float, float, str]]:
    rows, columns = decisions.points.T.tolist()
    return list(zip(rows, columns, decisions.labels.tolist(), strict=True))
