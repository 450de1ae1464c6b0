"""The versioned file behind models, targets and results: a zip of JSON and NumPy arrays, with no pickle."""

import json
import math
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike, replacing
from cellwords.formats.contents import Contents
from cellwords.formats.spool import Spool
from cellwords.formats.upgrades import current_version, upgrade
from cellwords.records import Record

LARGEST_RECORD = 64 << 20
SPOOLED_GROUP = "vector."  # arrays with this prefix can be large, and are read into spools
_BLOCK_ROWS = 1 << 15

Revision = tuple[int, ...]


def write_container(path: PathLike, contents: Contents) -> None:
    header = {
        "format": f"cellwords {contents.format_name}",
        "version": current_version(contents.format_name),
        "record": contents.record,
    }
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("record.json"), json.dumps(header, indent=1, allow_nan=False))
        for name, array in contents.arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                _write_array(member, array)


@contextmanager
def read_container(path: PathLike, formats: Collection[str]) -> Iterator[Contents]:
    """Yield a file's contents in today's format. Whatever fails inside the block is reported as damage to the file."""
    name, wanted = Path(path).name, " or ".join(formats)
    try:
        with zipfile.ZipFile(path) as archive:
            _check_sizes(archive, Path(path).stat().st_size)
            header = json.loads(archive.read("record.json"))
            format_name = header["format"].removeprefix("cellwords ")
            if format_name not in formats:
                raise CellwordsError(f"{name} holds a {format_name}, where a {wanted} is needed.")
            if header["version"] > current_version(format_name):
                raise CellwordsError(f"{name} was saved by a newer version of napari-cellwords. Upgrade to open it.")
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            arrays = {member.filename.removesuffix(".npy"): _read_array(archive, member) for member in members}
        yield upgrade(Contents(format_name, header["record"], arrays), header["version"])
    except CellwordsError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise CellwordsError(f"{name} cannot be opened: {error.strerror}.") from error
    except Exception as error:
        raise CellwordsError(f"{name} is damaged, or is not a {wanted}: {error}") from error


def read_header(path: PathLike) -> tuple[str, Record | None]:
    """A file's format and, if that is of today's version, its record. No array is read."""
    try:
        with zipfile.ZipFile(path) as archive:
            _check_sizes(archive, Path(path).stat().st_size)
            header = json.loads(archive.read("record.json"))
        format_name = header["format"].removeprefix("cellwords ")
        return format_name, header["record"] if header["version"] == current_version(format_name) else None
    except Exception as error:
        raise CellwordsError(f"{Path(path).name} is damaged, or cannot be read: {error}") from error


def revision_of(path: PathLike) -> Revision | None:
    """Changes whenever a file's contents do, and is quick to read. It is None for a missing or empty file."""
    try:
        with zipfile.ZipFile(path) as archive:
            return tuple(member.CRC for member in archive.infolist())
    except FileNotFoundError:
        return None
    except zipfile.BadZipFile:
        return () if Path(path).stat().st_size else None


def _check_sizes(archive: zipfile.ZipFile, file_size: int) -> None:
    """Members are stored, not compressed, so a sound file cannot unpack to more than its own size."""
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > file_size or archive.getinfo("record.json").file_size > LARGEST_RECORD:
        raise ValueError("it claims more data than it holds")


def _write_array(file: IO[bytes], array: Array | Spool) -> None:
    description = {"descr": npy.dtype_to_descr(array.dtype), "fortran_order": False, "shape": array.shape}
    npy.write_array_header_1_0(file, description)
    for start in range(0, len(array), _BLOCK_ROWS):
        file.write(array[start : start + _BLOCK_ROWS].tobytes())


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array | Spool:
    with archive.open(member) as file:
        npy.read_magic(file)
        shape, fortran_order, dtype = npy.read_array_header_1_0(file)
        if dtype.hasobject or fortran_order or math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
            raise ValueError("an array does not match its header")
        if not member.filename.startswith(SPOOLED_GROUP):
            return np.frombuffer(bytearray(file.read()), dtype).reshape(shape)
        width = shape[1]
        spool = Spool(width, dtype)
        while block := file.read(_BLOCK_ROWS * width * dtype.itemsize):
            spool.append(np.frombuffer(block, dtype).reshape(-1, width))
        return spool
