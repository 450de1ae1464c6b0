"""A review's file, which another window may be writing to as well."""

import shutil
import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellwords.analysis.overview import is_finished, save_with_overview
from cellwords.analysis.result import AnyResult
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import replacing
from cellwords.formats.container import Revision, revision_of
from cellwords.review.files import load_result
from cellwords.review.identity import is_same_image
from cellwords.review.merging import is_review_of, merged, untouched
from cellwords.review.places import next_earlier_path

_replacing_lock = threading.Lock()


class Merge(NamedTuple):
    """A state of ours, and what it became in the file once another window's changes were in it."""

    ours: AnyResult
    in_file: AnyResult


class _Overtaken(Exception):
    """The file changed while its replacement was being written."""


class ReviewFile:
    """Writes only our changes to the file, so that those of others stay. It is used by one thread at a time."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._revision: Revision | None = None
        self._in_file: AnyResult | None = None
        self._ours: AnyResult | None = None  # our state when we last read or wrote
        self._is_shared = False  # another window has written at some time
        self._has_news = False  # and our caller has not been told of its latest changes

    def read(self) -> AnyResult | None:
        """The review in the file, if there is one."""
        revision = revision_of(self.path)
        self._in_file = None if revision is None else load_result(self.path)
        self._revision = revision
        return self._in_file

    def start_from(self, result: AnyResult) -> None:
        """Note what we made of the file's review. Our changes are counted from here."""
        self._ours = result

    def write(self, result: AnyResult) -> Merge | None:
        """Store a state. If another window has written too, give back the two joined."""
        while True:
            try:
                return self._write(result)
            except _Overtaken:
                continue

    def _write(self, ours: AnyResult) -> Merge | None:
        if revision_of(self.path) != self._revision:
            self._is_shared = self._has_news = self.read() is not None
        theirs, joined = self._in_file, ours
        if theirs is not None:
            self._check_is_ours(theirs, ours)
            if self._is_shared:
                joined = merged(self._ours or untouched(ours), ours, theirs)
            if _supersedes(joined, theirs):
                self._keep_earlier()

        with _replacing_lock, replacing(self.path) as scratch:
            save_with_overview(joined, scratch, with_regions=is_finished(joined))
            revision = revision_of(scratch)
            if revision_of(self.path) != self._revision:
                raise _Overtaken
        self._revision, self._in_file, self._ours = revision, joined, ours
        has_news, self._has_news = self._has_news, False
        return Merge(ours, joined) if has_news else None

    def _check_is_ours(self, theirs: AnyResult, ours: AnyResult) -> None:
        if theirs.analysis is not ours.analysis or not is_same_image(theirs, ours):
            raise CellwordsError("it is a review of another image, or of another analysis")
        if theirs.review.observer not in ("", ours.review.observer):
            raise CellwordsError(f"it is the review of {theirs.review.observer}")

    def _keep_earlier(self) -> None:
        with replacing(next_earlier_path(self.path)) as scratch:
            shutil.copyfile(self.path, scratch)


def _supersedes(new: AnyResult, old: AnyResult) -> bool:
    """Whether writing `new` would take away the figures of a finished review, by another run or model."""
    same_run = is_review_of(old, new) and np.array_equal(old.found.points, new.found.points)
    return not (same_run and new.model == old.model) and is_finished(old)
