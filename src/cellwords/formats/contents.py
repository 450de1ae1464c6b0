"""What a stored file holds, apart from how it is written."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cellwords.arrays import Array
from cellwords.records import Record


class Contents(NamedTuple):
    """The name of a format, such as "mitosis model"; a record that JSON can hold; and named arrays or spools."""

    format_name: str
    record: Record
    arrays: Mapping[str, Any]

    def group(self, name: str) -> Record:
        """The arrays that are called `name.something`, by the second part of their names."""
        prefix = f"{name}."
        return {key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)}

    def digest(self) -> str:
        """Identifies what is stored, whenever and wherever it was saved."""
        digest = hashlib.sha256(json.dumps([self.format_name, self.record], sort_keys=True).encode())
        for name in sorted(self.arrays):
            digest.update(name.encode() + np.asarray(self.arrays[name]).tobytes())
        return digest.hexdigest()[:16]


def packed(record: Record) -> Array:
    """A record as an array of bytes, for one that is too large for the head of a file."""
    return np.frombuffer(json.dumps(record).encode(), np.uint8)


def unpacked(array: Array) -> Record:
    return json.loads(array.tobytes())
