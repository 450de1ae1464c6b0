"""Opening stored models and results, and finding the slide that a result is about."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cellwords.analysis.result import SPOOLED, Result
from cellwords.analysis.source import Source, fingerprint
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.container import read_container
from cellwords.ihc.model import NucleusModel
from cellwords.ihc.result import IhcResult
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.result import MitosisResult
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_slide

_MODELS: dict[str, Any] = {kind.KIND: kind for kind in (MitosisModel, NucleusModel)}
_RESULTS: dict[str, Any] = {kind.KIND: kind for kind in (MitosisResult, IhcResult)}


def load_model(path: PathLike) -> MitosisModel | NucleusModel:
    """Open a model file. No code in it is run."""
    with read_container(path, _MODELS) as contents:
        return _MODELS[contents.kind].from_contents(contents)


def load_result(path: PathLike) -> Result[Any]:
    """Open a command's result or a saved review."""
    with read_container(path, _RESULTS, SPOOLED) as contents:
        return _RESULTS[contents.kind].from_contents(contents)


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
