"""Opening stored models and results, and finding the slide that a result is about."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cellwords.analyses import all_analyses
from cellwords.analysis.source import Source, fingerprint
from cellwords.analysis.storing import from_contents
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.container import read_container
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_slide


def load_model(path: PathLike) -> Any:
    """Open a model file. No code in it is run.

    Parameters
    ----------
    path : path-like
        A ``.cellwords`` file of this or any earlier release.

    Returns
    -------
    MitosisModel or NucleusModel
        Whichever the file holds.

    Raises
    ------
    CellwordsError
        If the file is damaged, holds something else, or comes from a newer release.
    """
    models = {analysis.model.KIND: analysis.model for analysis in all_analyses()}
    with read_container(path, models) as contents:
        return models[contents.kind].from_contents(contents)


def load_result(path: PathLike) -> Any:
    """Open a command's result or a saved review.

    Parameters
    ----------
    path : path-like
        A ``.cwresult`` or ``.cwreview`` file of this or any earlier release.

    Returns
    -------
    MitosisResult or IhcResult
        Whichever the file holds, with the user's decisions.

    Raises
    ------
    CellwordsError
        If the file is damaged, holds something else, or comes from a newer release.
    """
    analyses = {analysis.result_format: analysis for analysis in all_analyses()}
    with read_container(path, analyses) as contents:
        return from_contents(analyses[contents.kind], contents)


def find_slide(source: Source, near: Path) -> Slide | None:
    """The slide with the source's pixels: where it was, or under its name around the folder `near`."""
    for path in _places(source, near):
        try:
            if path.exists() and fingerprint(slide := open_slide(path, source.pixel_size)) == source.fingerprint:
                return slide
        except (CellwordsError, OSError):
            continue
    return None


def _places(source: Source, near: Path) -> Iterator[Path]:
    if source.path and source.file_name:
        yield Path(source.path)
        for folder in (near, near.parent):
            yield folder / source.file_name
            yield from (inner / source.file_name for inner in sorted(folder.glob("*/")))
