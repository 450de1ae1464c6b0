"""Finding the slides among files and folders: each once, and none passed over."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.slide.base import Slide
from cellwords.slide.opening import count_scenes, is_slide, open_slide
from cellwords.slide.readers import dicom
from cellwords.slide.readers.choosing import is_tiff, is_zarr
from cellwords.slide.readers.refusals import UNREADABLE
from cellwords.slide.readers.scenes import is_associated

DEEPEST_FOLDER = 5

_WITH_SCENES = suffixes.TIFF + suffixes.OWN_READERS + suffixes.ZARR
_ONLY_SLIDES = (*suffixes.VENDOR, *suffixes.ZARR, ".qptiff", *UNREADABLE)  # never a mask, or one of our outputs
_OUR_SUMMARIES = "*-summary.csv"


class SlideFile(NamedTuple):
    """A slide that has not been opened: its file, which of several scenes it is, and what to name its outputs."""

    path: Path
    scene: int | None
    name: str

    @classmethod
    def of(cls, path: Path, scene: int | None = None) -> SlideFile:
        return cls(path, scene, suffixes.scene_name(path.name, scene))

    def open(self, pixel_size: float | None = None) -> Slide:
        return replace(open_slide(self.path, pixel_size, self.scene), name=self.name)


def list_slides(inputs: Iterable[PathLike]) -> list[SlideFile]:
    """Every scene of the files, and of the slides in the folders. One that cannot be read says why when opened."""
    return [scene for file in _list_files(inputs) for scene in _scenes_of(file)]


def list_images(inputs: Iterable[PathLike]) -> list[Path]:
    """The files of `list_slides`."""
    return [file.path for file in _list_files(inputs)]


def _list_files(inputs: Iterable[PathLike]) -> list[SlideFile]:
    paths = list(map(Path, inputs))
    parts = _parts_of_slides(paths)  # a shell's * names those too
    found: list[SlideFile] = []
    for path in paths:
        if path in parts:
            continue
        inside = _search(path, DEEPEST_FOLDER) if path.is_dir() and not is_zarr(path) else [SlideFile.of(path)]
        if not inside:
            raise CellwordsError(f"The folder {path} holds no image or slide.")
        found += inside
    once: dict[object, SlideFile] = {}
    for file in found:
        once.setdefault(_identity(file.path), file)
    return list(once.values())


def _identity(path: Path) -> object:
    """The same for two paths of one slide, such as two files of a DICOM series."""
    if dicom.is_dicom(path):
        return path.resolve().parent, dicom.read_instance(path).series
    return path.resolve()


def _scenes_of(file: SlideFile) -> list[SlideFile]:
    try:
        count = count_scenes(file.path) if file.path.suffix.lower() in _WITH_SCENES or file.path.is_dir() else 1
    except CellwordsError, OSError:
        count = 1
    return [file] if count == 1 else [SlideFile.of(file.path, scene) for scene in range(1, count + 1)]


def _is_image(path: Path) -> bool:
    """Also a TIFF with a suffix that we do not know, since many scanners' formats are that."""
    if path.suffix.lower() in (*suffixes.IMAGES, *UNREADABLE):
        return True
    return path.is_file() and os.access(path, os.R_OK) and is_tiff(path)


def _is_from_a_scanner(path: Path) -> bool:
    return path.suffix.lower() in _ONLY_SLIDES


def _is_whole_slide(path: Path) -> bool:
    return _is_from_a_scanner(path) or is_slide(path)


def _search(folder: Path, depth: int, is_wanted: Callable[[Path], bool] = _is_image) -> list[SlideFile]:
    """Below a folder that has images of its own, plain images are likely to be masks or results, and are left."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except PermissionError:  # it gets a row with the cause, and the other folders are still searched
        return [SlideFile(folder, None, folder.name)]
    parts = _parts_of_slides(entries)
    entries = [entry for entry in entries if entry not in parts]
    dicom_files = [entry for entry in entries if _may_be_dicom(entry) and dicom.is_dicom(entry)]
    found, subfolders = _dicom_slides(folder, dicom_files), []
    for entry in entries:
        if entry.is_dir() and not is_zarr(entry):
            subfolders.append(entry)
        elif entry.is_dir() or (entry not in dicom_files and is_wanted(entry)):
            found.append(SlideFile.of(entry))
    found.sort(key=lambda file: file.path)
    if found and is_wanted is _is_image:
        is_wanted = _is_whole_slide
    for subfolder in subfolders if depth else ():
        is_our_output = any(subfolder.glob(_OUR_SUMMARIES))
        found += _search(subfolder, depth - 1, _is_from_a_scanner if is_our_output else is_wanted)
    return found


def _may_be_dicom(path: Path) -> bool:
    return path.suffix.lower() in ("", ".dcm", ".dicom") or path.suffix[1:].isdigit()  # some are named by their UID


def _dicom_slides(folder: Path, files: list[Path]) -> list[SlideFile]:
    """A series that has a folder to itself takes the folder's name, since its files' names mean nothing."""
    series = dicom.series_in(files)
    if len(series) == 1 and len(files) > 1:
        return [SlideFile(series[0][0].path, None, folder.resolve().name)]
    return [SlideFile.of(instances[0].path) for instances in series]


def _parts_of_slides(entries: list[Path]) -> set[Path]:
    """The files and folders that belong to a slide beside them: its tiles, and pictures of its label."""
    slides = [entry for entry in entries if entry.suffix.lower() in _ONLY_SLIDES + suffixes.TIFF]
    pictures = [entry for entry in entries if entry.suffix.lower() in suffixes.PLAIN + suffixes.TIFF]
    labels = {each for each in pictures if is_associated(suffixes.image_name(each.name)) and not is_slide(each)}
    parts = labels if set(slides) - labels else set()
    for slide in slides:
        match slide.suffix.lower():
            case ".mrxs":
                parts.add(slide.with_suffix(""))
            case ".vsi":
                parts.add(slide.with_name(f"_{slide.stem}_"))
            case ".dzi":
                parts.add(slide.with_name(f"{slide.stem}_files"))
            case ".vms" | ".vmu" if slide.is_file():  # a list of the JPEG files that hold its pixels
                listed = {line.partition("=")[2].strip() for line in slide.read_text("utf-8", "replace").splitlines()}
                parts.update(picture for picture in pictures if picture.name in listed)
    return parts
