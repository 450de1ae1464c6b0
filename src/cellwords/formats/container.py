"""The versioned file behind models, targets and results: a zip of JSON and NumPy arrays, with no pickle."""

import hashlib
import json
import math
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike, replacing
from cellwords.formats.spool import Spool

VERSIONS = {"mitosis model": 2, "nucleus model": 2, "colour target": 1, "mitosis result": 1, "ihc result": 2}
LARGEST_RECORD = 64 << 20
_ROWS = 1 << 15


class Contents(NamedTuple):
    kind: str
    record: dict[str, Any]
    arrays: Mapping[str, Any]

    def digest(self) -> str:
        """Identifies what is stored, whenever and wherever it was saved."""
        digest = hashlib.sha256(json.dumps([self.kind, self.record], sort_keys=True).encode())
        for name in sorted(self.arrays):
            digest.update(name.encode() + np.asarray(self.arrays[name]).tobytes())
        return digest.hexdigest()[:16]


def write_container(path: PathLike, contents: Contents) -> None:
    header = {"format": f"cellwords {contents.kind}", "version": VERSIONS[contents.kind], "record": contents.record}
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo("record.json"), json.dumps(header, indent=1, allow_nan=False))
        for name, array in contents.arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                description = {"descr": npy.dtype_to_descr(array.dtype), "fortran_order": False, "shape": array.shape}
                npy.write_array_header_1_0(member, description)
                for start in range(0, len(array), _ROWS):
                    member.write(array[start : start + _ROWS].tobytes())


@contextmanager
def read_container(path: PathLike, kinds: Collection[str], spooled: Collection[str] = ()) -> Iterator[Contents]:
    """Yield a file's contents. Whatever fails inside the block is reported as damage to the file."""
    name = Path(path).name
    try:
        with zipfile.ZipFile(path) as archive:
            # Members are stored, not compressed, so a file cannot unpack to more than its own size.
            members, size = archive.infolist(), Path(path).stat().st_size
            if sum(m.file_size for m in members) > size or archive.getinfo("record.json").file_size > LARGEST_RECORD:
                raise ValueError("it claims more data than it holds")
            header = json.loads(archive.read("record.json"))
            kind = header["format"].removeprefix("cellwords ")
            if kind not in kinds:
                raise CellwordsError(f"{name} holds a {kind}, where a {' or '.join(kinds)} is needed.")
            if header["version"] > VERSIONS[kind]:
                raise CellwordsError(f"{name} was saved by a newer version of napari-cellwords. Upgrade to open it.")
            arrays = {}
            for member in members:
                if (key := member.filename.removesuffix(".npy")) != member.filename:
                    with archive.open(member) as file:
                        arrays[key] = _read_array(file, member.file_size, key in spooled)
        yield Contents(kind, header["record"], arrays)
    except CellwordsError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise CellwordsError(f"{name} cannot be opened: {error.strerror}.") from error
    except Exception as error:
        raise CellwordsError(f"{name} is damaged, or is not a {' or '.join(kinds)}: {error}") from error


def _read_array(file: IO[bytes], size: int, spooled: bool) -> Array | Spool:
    npy.read_magic(file)
    shape, fortran_order, dtype = npy.read_array_header_1_0(file)
    if dtype.hasobject or fortran_order or math.prod(shape) * dtype.itemsize != size - file.tell():
        raise ValueError("an array does not match its header")
    if not spooled:
        return np.frombuffer(bytearray(file.read()), dtype).reshape(shape)
    spool = Spool(shape[1], dtype)
    while block := file.read(_ROWS * shape[1] * dtype.itemsize):
        spool.append(np.frombuffer(block, dtype).reshape(-1, shape[1]))
    return spool
