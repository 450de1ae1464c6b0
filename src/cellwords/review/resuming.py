"""Taking up a review that was saved earlier, on the same run or on a new one. File times play no part."""

from dataclasses import replace
from pathlib import Path

from cellwords import suffixes
from cellwords.analysis.description import Analysis
from cellwords.analysis.fingerprint import fingerprint
from cellwords.analysis.result import AnyResult
from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.review import merging
from cellwords.review.files import load_result
from cellwords.review.identity import is_image_of, is_same_image
from cellwords.review.places import recovery_path
from cellwords.review.review_file import ReviewFile
from cellwords.slide.base import Slide


def current_state(path: Path, file: ReviewFile) -> AnyResult:
    """The result at `path`, with the review in `file` if there is one."""
    review = file.read()
    if review is not None and file.path == path:
        return review
    run = load_result(path)
    if path.suffix == suffixes.REVIEW:  # someone else's, of which an observer may see only the model's part
        run = merging.untouched(run)
    if review is None:
        return run
    if review.analysis is not run.analysis or not is_same_image(review, run):
        raise CellwordsError(f"{file.path} is a review of another image. Move it away, so that it is not overwritten.")
    return _resumed_on(run, review) if merging.is_review_of(review, run) else merging.carried_over(run, review)


def recovery_file(result: AnyResult) -> ReviewFile:
    """An image's review in the user's data folder. One that is named by the grid's fingerprint gets the tissue's."""
    path = recovery_path(result.analysis, result.source.fingerprint)
    by_grid = recovery_path(result.analysis, result.source.grid_fingerprint)
    if not path.exists() and by_grid.exists() and is_same_image(load_result(by_grid), result):
        by_grid.replace(path)
    return ReviewFile(path)


def recovered(run: AnyResult, file: ReviewFile) -> AnyResult:
    """A run with the decisions in a `recovery_file`, if they are about its image."""
    earlier = file.read()
    if earlier is None or not is_same_image(earlier, run):
        return run
    is_same_run = earlier.review.run == merging.begun(run).review.run
    return _resumed_on(run, earlier) if is_same_run else merging.with_decisions_of(run, earlier)


def recovered_quality_map(analysis: Analysis, slide: Slide) -> Array | None:
    """The quality map that the user painted in an image's `recovery_file`."""
    return painted_quality_map(recovery_path(analysis, fingerprint(slide)), slide)


def painted_quality_map(path: Path, slide: Slide) -> Array | None:
    """The quality map that the user painted in the review at `path`, if it is for this slide and pixel size."""
    review = ReviewFile(path).read()
    if review is None or not review.tissue.is_painted or review.source.pixel_size != slide.pixel_size:
        return None
    return review.tissue.flaws if is_image_of(review, slide) else None


def _resumed_on(run: AnyResult, review: AnyResult) -> AnyResult:
    """A review of this very run, with what the run knows of its image, such as where it now lies."""
    started = merging.begun(run).review
    record = replace(review.review, run=started.run, run_settings=started.run_settings)
    return replace(review, source=run.source, review=record)
