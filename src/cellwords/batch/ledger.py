"""What an output folder remembers: which input each name belongs to, and what is finished."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cellwords.formats.atomic import write_text
from cellwords.suffixes import image_name

VERSION = 1


def stamp(path: Path) -> str:
    """Changes when a file, or anything in a slide's folder, is changed."""
    companion = path.with_suffix("") if path.suffix.lower() == ".mrxs" else path
    files = [path] * path.is_file() + sorted(file for file in companion.rglob("*") if file.is_file())
    return hashlib.sha256(
        repr([(file.stat().st_size, file.stat().st_mtime_ns) for file in files]).encode()
    ).hexdigest()[:16]


class Ledger:
    """One small file for each input, so that a kill loses at most the input under way."""

    def __init__(self, out: Path, job: str) -> None:
        self._out, self._folder = out, out / ".cellwords" / job

    def names(self, inputs: Sequence[Path]) -> list[str]:
        """An output name for each input. Two inputs never share one, in this run or across runs."""
        taken: set[str] = set()
        names = []
        for path in inputs:
            plain = image_name(path.name)
            unique = f"{plain}-{hashlib.sha256(bytes(path.resolve())).hexdigest()[:8]}"
            name = plain if plain.casefold() not in taken and self._is_free_for(plain, path) else unique
            taken.add(name.casefold())
            names.append(name)
        return names

    def _is_free_for(self, name: str, path: Path) -> bool:
        entry = self._read(name)
        if not entry or entry["input"] == str(path.resolve()):
            return True
        return not Path(entry["input"]).exists() and entry["stamp"] == stamp(path)  # the same file, moved

    def knows(self, name: str) -> bool:
        return bool(self._read(name))

    def finished(self, name: str, path: Path, key: str) -> dict[str, Any] | None:
        """The summary row, if the input, the job and the outputs are all as they were."""
        entry = self._read(name)
        same = entry.get("row") and (entry["key"], entry["stamp"], entry["input"]) == (
            key,
            stamp(path),
            str(path.resolve()),
        )
        intact = same and all(stamp(self._out / file) == was for file, was in entry["outputs"].items())
        return entry["row"] if intact else None

    def record(
        self, name: str, path: Path, input_stamp: str, key: str = "", row: Any = None, outputs: Sequence[Path] = ()
    ) -> None:
        """With no row, only claim the name."""
        entry = {"version": VERSION, "input": str(path.resolve()), "stamp": input_stamp, "key": key, "row": row}
        write_text(self._file(name), json.dumps(entry | {"outputs": {file.name: stamp(file) for file in outputs}}))

    def _file(self, name: str) -> Path:
        return self._folder / f"{name.casefold()}.json"

    def _read(self, name: str) -> dict[str, Any]:
        try:
            entry = json.loads(self._file(name).read_bytes())
        except (OSError, ValueError):
            return {}
        return entry if isinstance(entry, dict) and entry.get("version") == VERSION else {}
