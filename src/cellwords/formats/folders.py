"""Finding the annotation files that belong to an image."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations
from cellwords.formats.atomic import PathLike
from cellwords.formats.boxes import NotLabelled
from cellwords.formats.listing import SlideFile, list_images
from cellwords.formats.reading import read_annotations, read_drawn
from cellwords.slide.base import Slide
from cellwords.slide.opening import open_slide
from cellwords.slide.regions import Regions


class LabelledImage(NamedTuple):
    path: Path
    annotations: Annotations


def files_for(image: SlideFile | Path, folder: Path) -> list[Path]:
    """The annotation files in a folder that are named after an image, in its most usual format."""
    image = image if isinstance(image, SlideFile) else SlideFile.of(image)
    namings = [[image.name], [f"{image.name}_mitosis", f"{image.name}_not_mitosis"]]
    if image.scene is None:
        namings.insert(1, [image.path.name])  # case.ndpi.ndpa
    for suffix in suffixes.ANNOTATIONS:
        for stems in namings:
            for spelling in (suffix, suffix.upper()):
                if files := [file for stem in stems if (file := folder / f"{stem}{spelling}").is_file()]:
                    return files
    return []


def labelled_images(
    folder: PathLike, order: str | None = None, labels: PathLike | None = None, pixel_size: float | None = None
) -> list[LabelledImage]:
    """The images in a folder that have labels: beside them, in the folder `labels`, or in that one file.

    `pixel_size` is for labels in µm, on images that state none.
    """
    folder, place = Path(folder), Path(labels or folder)
    if not folder.is_dir():
        raise CellwordsError(f"{folder} is not a folder.")
    found = []
    for image in list_images([folder]):
        # Labels are in subfolders like those of the images: TUPAC16 has 01/01.csv and 02/01.csv.
        beside = place / image.parent.relative_to(folder)
        files = [place] if place.is_file() else files_for(SlideFile.of(image), beside)
        slide = open_slide(image, pixel_size) if pixel_size and files else image
        try:
            parts = [read_annotations(file, order=order, slide=slide) for file in files]
        except NotLabelled:
            continue
        if parts:
            found.append(LabelledImage(image, Annotations.joined(parts)))
    if not found:
        raise CellwordsError(
            f"No image in {folder} has a point file: NAME.png needs NAME.csv, .geojson or .xml in {place}."
        )
    return found


def region_files(image: SlideFile | Path, include: Path | None, exclude: Path | None) -> list[Path]:
    """The files that `regions_for` reads for an image."""
    image = image if isinstance(image, SlideFile) else SlideFile.of(image)
    return _included_files(image, include) + _files_in(image, exclude)


def regions_for(
    slide: Slide, include: Path | None, exclude: Path | None = None, classes: Sequence[str] | None = None
) -> Regions:
    """A slide's regions. `include` and `exclude` are annotation files, or folders with one named after each slide."""
    if classes and include is None:
        raise CellwordsError("Classes of regions were chosen (--region-class), but no regions were given (--regions).")
    image = SlideFile(slide.path or Path(slide.name), slide.scene, slide.name)
    drawn = [region for file in _included_files(image, include) for region in read_drawn(file, slide)]
    left_out = [region.area for file in _files_in(image, exclude) for region in read_drawn(file, slide)]
    return Regions.choose(drawn, classes).without(left_out)


def _included_files(image: SlideFile, place: Path | None) -> list[Path]:
    files = _files_in(image, place)
    if place and not files:
        raise CellwordsError(f"{place} has no region file named after {image.path.name}, such as {image.name}.geojson.")
    return files


def _files_in(image: SlideFile, place: Path | None) -> list[Path]:
    if place is None:
        return []
    if place.is_dir():
        files = files_for(image, place)
        of_all_scenes = files_for(SlideFile.of(image.path), place) if image.scene and not files else []
    else:
        is_its_own = image.scene is None or place.name.startswith(f"{image.name}.")
        files, of_all_scenes = ([place], []) if is_its_own else ([], [place])
    if of_all_scenes:
        raise CellwordsError(
            f"{image.path.name} has several scenes, and {of_all_scenes[0].name} does not say which it was drawn on. "
            f"Give a folder with a file for each, such as {image.name}.geojson."
        )
    return files
