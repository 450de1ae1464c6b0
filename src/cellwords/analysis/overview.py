"""A result's figures, kept at the head of its file so that a list of 2,000 slides need not open any."""

import hashlib
import json
from typing import NamedTuple

from cellwords.analysis.result import AnyResult, Summary
from cellwords.formats.atomic import PathLike
from cellwords.formats.container import write_container
from cellwords.records import Record


class Overview(NamedTuple):
    """`regions` is None for a review under way, whose saves do not wait for the summary of each region."""

    run: str
    summary: Summary
    is_finished: bool
    regions: list[Summary] | None
    methods: str
    changed_settings: Record

    @classmethod
    def of(cls, result: AnyResult, *, with_regions: bool = True) -> Overview:
        regions = result.region_summaries() if with_regions or not result.named_regions() else None
        methods, changed_settings = result.analysis.methods(result), result.settings.non_default()
        return cls(run_of(result), result.summary, is_finished(result), regions, methods, changed_settings)


def run_of(result: AnyResult) -> str:
    """A digest of the run behind a result, which stays the same while it is reviewed."""
    if result.review.run:
        return result.review.run
    given = [result.source.grid_fingerprint, result.model.hash, result.settings.model_dump()]
    description = json.dumps([*given, result.tissue.regions.to_record()], sort_keys=True)
    return hashlib.sha256(description.encode() + result.found.points.tobytes()).hexdigest()[:16]


def is_finished(result: AnyResult) -> bool:
    """Whether a reviewer has signed the result off, or decided all that could change it."""
    if result.is_partial:
        return False
    if result.signed_off or not len(result.labelled.rows):
        return result.signed_off
    guidance = result.analysis.guide(result)
    return guidance.finished and not guidance.needs_sign_off


def save_with_overview(result: AnyResult, path: PathLike, *, with_regions: bool = True) -> None:
    contents = result.contents()
    overview = Overview.of(result, with_regions=with_regions)
    write_container(path, contents._replace(record=contents.record | {"overview": overview._asdict()}))
