"""Which reader a file gets. Those that take long to load are imported when they are needed."""

import os
from pathlib import Path

from cellwords import suffixes
from cellwords.errors import CellwordsError
from cellwords.slide.readers import dicom
from cellwords.slide.readers.czi import read_czi
from cellwords.slide.readers.refusals import CONVERT_WITH_QUPATH, UNREADABLE
from cellwords.slide.readers.scenes import Scene, scans_among
from cellwords.slide.readers.vsi import read_vsi

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_ZARR_MARKERS = ("zarr.json", ".zgroup")


def read_scenes(path: Path) -> list[Scene]:
    """The scans in a file, without its label and macro images."""
    return scans_among(_read_images(path))


def is_zarr(folder: Path) -> bool:
    if folder.suffix.lower() in suffixes.ZARR:
        return True
    return os.access(folder, os.X_OK) and any((folder / name).is_file() for name in _ZARR_MARKERS)


def _read_images(path: Path) -> list[Scene]:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _read_folder(path)
    if suffix in UNREADABLE:
        name, cure = UNREADABLE[suffix]
        raise CellwordsError(f"The {name} format is not supported. {cure}")
    if suffix == ".czi":
        return read_czi(path)
    if suffix == ".vsi":
        return read_vsi(path)
    if dicom.is_dicom(path):  # before TIFF, since a file may be both
        return _read_with_openslide(path)
    if is_tiff(path):
        if suffix not in suffixes.IMAGES:  # it may be a scanner's, and show a preview with the label
            raise CellwordsError(f"Its format is unknown. If it is a plain TIFF, name it .tif. {CONVERT_WITH_QUPATH}")
        from cellwords.slide.readers.scanners import read_tiff_family

        return read_tiff_family(path)
    if suffix in suffixes.OPENSLIDE:
        return _read_with_openslide(path)
    from cellwords.slide.readers.plain import read_plain

    return read_plain(path)


def _read_folder(folder: Path) -> list[Scene]:
    if is_zarr(folder):
        from cellwords.slide.readers.ome_zarr import read_ome_zarr

        return read_ome_zarr(folder)
    series = dicom.series_in(list(filter(dicom.is_dicom, folder.iterdir())))
    if len(series) != 1:
        raise CellwordsError("It is a folder, and neither OME-Zarr nor the files of one DICOM slide.")
    return _read_with_openslide(series[0][0].path)


def _read_with_openslide(path: Path) -> list[Scene]:
    from cellwords.slide.readers.scanners import read_scanner_file

    return read_scanner_file(path)


def is_tiff(path: Path) -> bool:
    """By its first bytes, whatever its name."""
    with path.open("rb") as file:
        return file.read(4) in _TIFF_SIGNATURES
