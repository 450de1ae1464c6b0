"""The headers of DICOM files: which slide each belongs to, and the scale of its level."""

from pathlib import Path
from typing import NamedTuple

_PREAMBLE = 128


class Instance(NamedTuple):
    """One file of a series. `spacing` is the width of its pixel in mm."""

    path: Path
    series: str
    is_level: bool
    shape: tuple[int, int]
    spacing: float | None


def is_dicom(path: Path) -> bool:
    """Archives often give these files no suffix."""
    try:
        with path.open("rb") as file:
            return file.read(_PREAMBLE + 4)[_PREAMBLE:] == b"DICM" and path.name.upper() != "DICOMDIR"
    except OSError:
        return False


def read_instance(path: Path) -> Instance:
    """A damaged file is a series of its own, so that it is reported when it is opened."""
    import pydicom

    tags = ["SeriesInstanceUID", "ImageType", "SharedFunctionalGroupsSequence"]
    sides = ["TotalPixelMatrixRows", "TotalPixelMatrixColumns"]
    try:
        header = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=[*tags, *sides])
        rows, columns = (int(header.get(side, 0)) for side in sides)
        spacings = [
            float(measures.PixelSpacing[1])
            for group in header.get("SharedFunctionalGroupsSequence", [])
            for measures in group.get("PixelMeasuresSequence", [])
            if measures.get("PixelSpacing")
        ]
        is_level = "VOLUME" in header.get("ImageType", "")  # the others are LABEL, OVERVIEW and THUMBNAIL
        return Instance(path, str(header.SeriesInstanceUID), is_level, (rows, columns), next(iter(spacings), None))
    except Exception:  # pydicom raises every kind of error on a damaged file
        return Instance(path, str(path), False, (0, 0), None)


def series_in(paths: list[Path]) -> list[list[Instance]]:
    """The files of each series, its full-resolution level first."""
    series: dict[str, list[Instance]] = {}
    for instance in map(read_instance, paths):
        series.setdefault(instance.series, []).append(instance)
    return [sorted(files, key=lambda file: (not file.is_level, -file.shape[1])) for files in series.values()]


def level_scales(path: Path) -> dict[tuple[int, int], float]:
    """The downsampling that each level of a file's series states, by its shape."""
    series = read_instance(path).series
    beside = map(read_instance, filter(is_dicom, path.parent.iterdir()))
    spacings = {file.shape: file.spacing for file in beside if file.series == series and file.is_level and file.spacing}
    return {shape: spacing / min(spacings.values()) for shape, spacing in spacings.items()}
