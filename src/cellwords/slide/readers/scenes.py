"""What every reader returns, and telling a file's scans from the other pictures in it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cellwords.errors import CellwordsError
from cellwords.slide.base import PIXEL_SIZES, Level, Stage

PixelSize = tuple[float, float]  # height and width in µm

_COARSEST_SCAN_UM = 2.0  # beside a finer image, a coarser one is the scanner's overview
_ASSOCIATED_NAME = re.compile(
    r"""
    (.*[\s_#:/(\[-])? (slide)?  # as in "case.vsi - "
    (label|barcode|macro|overview|thumbnail|preview)
    ([\s_]?(mask|image))* ([\s_#]*\d+)?
    (\.\w+ | \s?\(\w+\) | [)\]])?  # a suffix, a remark such as "(RGB)", or a closing bracket
    """,
    re.IGNORECASE | re.VERBOSE,
)
_MICROMETRES = {
    r"å|angstroms?": 1e-4,
    r"nm|nanomet(er|re)s?": 1e-3,
    r"(â?[µμu]|\\u00b5|\\u03bc)m|microns?|micromet(er|re)s?": 1.0,  # ImageJ writes µ as an escape
    r"mm|millimet(er|re)s?": 1e3,
    r"cm|centimet(er|re)s?": 1e4,
    r"in|inch(es)?": 25_400.0,
    r"m|met(er|re)s?": 1e6,
}


@dataclass(frozen=True)
class Scene:
    """One image in a file. `open_levels` gives its levels, or says why it is not a bright-field scan."""

    open_levels: Callable[[], Sequence[Level]]
    pixel: PixelSize | None = None
    name: str = ""
    is_pyramid: bool = False
    is_tiled: bool = False
    origin: tuple[int, int] = (0, 0)
    stage: Stage | None = None
    colour_profile: bytes | None = None


def stated_pixel(height: float | str | None, width: float | str | None, unit: str | None = "µm") -> PixelSize | None:
    """A pixel's size in µm, if a microscope could have made it."""
    factor = micrometres_in(unit)
    if not (height and width and factor):
        return None
    size = float(height) * factor, float(width) * factor
    is_placeholder = size[1] == 1  # what many writers put when they do not know
    return size if PIXEL_SIZES[0] <= size[1] <= PIXEL_SIZES[1] and not is_placeholder else None


def micrometres_in(unit: str | None) -> float | None:
    spelling = (unit or "").strip().lower()
    return next((factor for pattern, factor in _MICROMETRES.items() if re.fullmatch(pattern, spelling)), None)


def is_associated(name: str) -> bool:
    """Whether a name is that of a label, macro or thumbnail image. The first two can identify the patient."""
    return bool(_ASSOCIATED_NAME.fullmatch(name.strip()))


def scans_among(scenes: Sequence[Scene]) -> list[Scene]:
    """A file's images without its label, macro and thumbnail, whether or not it names them."""
    scans = [scene for scene in scenes if not is_associated(scene.name)]
    if not scans:
        raise CellwordsError("It holds no scan, only what it names as a label, macro or preview image.")
    if any(map(_is_magnified, scans)):
        return [scene for scene in scans if _is_magnified(scene) or (scene.is_pyramid and not scene.pixel)]
    return [scene for scene in scans if scene.is_tiled] or scans


def _is_magnified(scene: Scene) -> bool:
    return scene.pixel is not None and scene.pixel[1] <= _COARSEST_SCAN_UM
