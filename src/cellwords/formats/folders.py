"""Finding images in folders, and the annotation files that belong to them."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.formats.annotation import Annotations
from cellwords.formats.atomic import PathLike
from cellwords.formats.reading import read_annotations


def list_images(inputs: Iterable[PathLike]) -> list[Path]:
    """Each input that is a file, and the images directly inside each that is a folder; none twice."""
    found: list[Path] = []
    for path in map(Path, inputs):
        if not path.is_dir() or path.suffix.lower() in suffixes.ZARR:
            found.append(path)
            continue
        inside = sorted(p for p in path.iterdir() if p.suffix.lower() in suffixes.IMAGES and not p.name.startswith("."))
        if not inside:
            raise CellwordsError(f"The folder {path} holds no image or slide.")
        found += inside
    return list({path.resolve(): path for path in found}.values())


def files_for(image: Path, folder: Path) -> list[Path]:
    """The annotation files in a folder that are named after an image, in its most usual format."""
    name = suffixes.image_name(image.name)
    for suffix in suffixes.ANNOTATIONS:
        stems = (name,), (image.name,), (f"{name}_mitosis", f"{name}_not_mitosis")
        for group, spelling in ((group, spelling) for group in stems for spelling in (suffix, suffix.upper())):
            if files := [file for stem in group if (file := folder / f"{stem}{spelling}").is_file()]:
                return files
    return []


class LabelledImage(NamedTuple):
    path: Path
    marks: Annotations


def labelled_images(folder: PathLike, order: str | None = None, labels: PathLike | None = None) -> list[LabelledImage]:
    """The images in a folder that have labels: beside them, in the folder `labels`, or in that one file."""
    if not Path(folder).is_dir():
        raise CellwordsError(f"{folder} is not a folder.")
    found, place = [], Path(labels or folder)
    for image in list_images([folder]):
        if files := [place] if place.is_file() else files_for(image, place):
            parts = [vars(read_annotations(file, order=order, image=image.name)) for file in files]
            joined = (np.concatenate([part[name] for part in parts]) for name in ("points", "labels", "areas"))
            found.append(LabelledImage(image, Annotations(*joined)))  # type: ignore[arg-type]
    if not found:
        raise CellwordsError(
            f"No image in {folder} has a point file: NAME.png needs NAME.csv, .geojson or .xml in {place}."
        )
    return found
