"""What an output folder remembers: which input each name belongs to, and what is finished."""

import hashlib
import json
import os
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from cellwords.formats.atomic import write_text
from cellwords.formats.listing import SlideFile
from cellwords.formats.upgrades.ledgers import VERSION, upgrade_entry
from cellwords.records import Record

PRIVATE_FOLDER = ".cellwords"


@dataclass(frozen=True)
class Entry:
    """One input of one job.

    Attributes
    ----------
    name
        What its outputs are called.
    input, relative_input
        Its path, and the same from the output folder, which holds when both are moved together.
    scene, variant
        They tell apart the entries of one file: its scenes, and a manifest's rows that name it twice.
    place
        Its place in the summary.
    stamp, key
        Of the input and of the job, when the outputs were made. The key is empty until they are all in place.
    row, outputs
        Its figures, and the stamp of each of its files.
    error
        Why the latest try failed. The outputs of an earlier one are still there.
    """

    name: str
    input: str
    relative_input: str = ""
    scene: int | None = None
    variant: str = ""
    place: int = 0
    case: str = ""
    stain: str = ""
    core_map: dict[str, str] = field(default_factory=dict)
    stamp: str = ""
    key: str = ""
    row: Record = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    error: str = ""


def stamp(path: Path) -> str:
    """Changes when a file, or anything in a slide's folder, is changed."""
    folder = {".mrxs": path.with_suffix(""), ".vsi": path.with_name(f"_{path.stem}_")}.get(path.suffix.lower(), path)
    files = [file for file in (path, *sorted(folder.rglob("*"))) if file.is_file()]
    states = [(state.st_size, state.st_mtime_ns) for state in map(Path.stat, files)]
    return short_digest(repr(states), 16)


def short_digest(text: str, length: int = 8) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:length]


def readable(name: str) -> str:
    """A file's name as text that any table can hold, though its bytes may not be UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def read_entry(file: Path) -> Entry | None:
    """A damaged entry is as good as none: its input is analysed again."""
    try:
        record = upgrade_entry(json.loads(file.read_bytes()), file.stem)
        return Entry(**record) if record.pop("version") == VERSION else None
    except OSError, ValueError, TypeError, KeyError:
        return None


class Ledger:
    """One small file for each input, so that a kill spoils no other's, and several runs can share a folder."""

    def __init__(self, out: Path, job: str) -> None:
        self.out, self.folder = out, out / PRIVATE_FOLDER / job
        self._next_place: int | None = None

    def files(self) -> list[Path]:
        return list(self.folder.glob("*.json"))

    def entries(self) -> list[Entry]:
        """In the order in which they first came."""
        return sorted(filter(None, map(read_entry, self.files())), key=lambda entry: (entry.place, entry.name))

    def entry_for(self, file: SlideFile, variant: str = "", case: str = "") -> Entry:
        """An input's entry, which is new if it has none. Two inputs never share a name, in one run or across runs."""
        path = file.path.resolve()
        plain = readable(f"{file.name} {variant}".strip())
        unique = f"{plain}-{short_digest(str(path))}"
        located = Entry(plain, str(path), self._relative(path), file.scene, variant, case=case)

        known, namesake = read_entry(self._file(unique)), read_entry(self._file(plain))
        if known is None and namesake is not None and _is_same_input(namesake, located):
            known = namesake
        if known is not None:
            return replace(known, input=located.input, relative_input=located.relative_input)
        is_free = namesake is None or is_void(namesake)
        return replace(located, name=plain if is_free else unique, place=self._new_place())

    def is_finished(self, entry: Entry, key: str) -> bool:
        """Whether the input, the job and the outputs are all as they were."""
        if (entry.key, entry.stamp) != (key, stamp(Path(entry.input))):
            return False
        return all(stamp(self.out / file) == was for file, was in entry.outputs.items())

    def record(self, entry: Entry) -> None:
        write_text(self._file(entry.name), json.dumps({"version": VERSION, **asdict(entry)}))

    def remove_outputs(self, entry: Entry, spared: Collection[Path] = ()) -> None:
        """Delete an entry's files, but for any that the user has changed since."""
        for name, was in entry.outputs.items():
            file = (self.out / name).resolve()
            if file.is_relative_to(self.out.resolve()) and stamp(file) == was and file not in spared:
                file.unlink(missing_ok=True)

    def forget(self, entry: Entry) -> None:
        self._file(entry.name).unlink(missing_ok=True)

    def work_folder(self, entry: Entry) -> Path:
        """For an input's finished tiles, and for its outputs until they are all written."""
        return self.folder / "unfinished" / short_digest(entry.name.casefold(), 16)

    def _file(self, name: str) -> Path:
        return self.folder / f"{name.casefold()}.json"

    def _relative(self, path: Path) -> str:
        out = self.out.resolve()
        return os.path.relpath(path, out) if path.drive == out.drive else str(path)

    def _new_place(self) -> int:
        if self._next_place is None:
            self._next_place = max((entry.place for entry in self.entries()), default=0)
        self._next_place += 1
        return self._next_place


def is_void(entry: Entry) -> bool:
    """Whether an entry has neither outputs nor an input, as after a mistyped name."""
    return not entry.outputs and not Path(entry.input).exists()


def is_withdrawn(entry: Entry, out: Path) -> bool:
    """Whether the user has taken an input out of the folder, by deleting all of its files."""
    visible = [name for name in entry.outputs if not name.startswith(f"{PRIVATE_FOLDER}/")]
    return bool(visible) and not entry.error and not any((out / name).exists() for name in visible)


def _is_same_input(known: Entry, new: Entry) -> bool:
    if (known.scene, known.variant) != (new.scene, new.variant):
        return False
    if known.input == new.input or known.relative_input == new.relative_input:
        return True
    if Path(known.input).exists():
        return False
    return (bool(new.case) and new.case == known.case) or known.stamp == stamp(Path(new.input))  # it has moved
