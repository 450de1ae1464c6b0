"""A study's list of slides, and the tasks that it stands for."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from cellwords import suffixes
from cellwords.analyses import all_analyses, all_stains, for_stain
from cellwords.analysis.model import StoredModel
from cellwords.batch.analysing import AnalysisJob
from cellwords.batch.areas import WHOLE_SLIDES, Areas
from cellwords.batch.cohort import Task
from cellwords.errors import CellwordsError
from cellwords.formats.listing import SlideFile, list_slides
from cellwords.formats.sheets import plain_heading, plain_name, read_sheet, titles_above
from cellwords.records import Record

_REQUIRED = ("slide", "case", "stain")
_OTHER_STAIN_NAMES = {"hande": "he", "pgr": "pr", "mib1": "ki67"}
_PIXEL_SIZE = re.compile(r"(pixel_?size|mpp)(_(in_)?([µμu]m|microns?)(_(per_)?(px|pixel))?)?")
_FAULTS_NAMED = 10


class ManifestRow(NamedTuple):
    slide: Path
    case: str
    stain: str
    pixel_size: float | None = None
    regions: Path | None = None
    scene: int | None = None


def stain_named(spelling: str) -> str:
    """One of the known stains, from a spelling such as "H&E" or "Ki-67"."""
    plain = re.sub(r"[\W_]", "", spelling.lower())
    stain = _OTHER_STAIN_NAMES.get(plain, plain)
    if stain not in all_stains():
        raise CellwordsError(f"The stain {spelling!r} is not known. The stains are: {', '.join(all_stains())}.")
    return stain


def read_manifest(path: Path) -> list[ManifestRow]:
    """The rows of a manifest. If any is faulty, they are named before anything is analysed."""
    sheet = read_sheet(path)
    titles = titles_above(sheet, _REQUIRED)
    headings = _headings(sheet[titles], path.name)

    rows: list[ManifestRow] = []
    faults = []
    spellings: dict[str, str] = {}
    for number, cells in enumerate(sheet[titles + 1 :], start=titles + 2):
        if not any(cells):
            continue
        try:
            if any(cells[len(headings) :]):
                raise CellwordsError("It has more cells than there are headings.")
            row = _parse(dict(zip_longest(headings, cells, fillvalue="")), path.parent)
            if (other := spellings.setdefault(row.case.casefold(), row.case)) != row.case:
                raise CellwordsError(f"Is the case {row.case} the same as {other}? Spell them alike, or apart.")
            rows.append(row)
        except CellwordsError as fault:
            faults.append(f"Row {number}: {fault}")
    if faults:
        raise CellwordsError("\n".join([f"{path.name} has faults, so nothing was analysed.", *faults[:_FAULTS_NAMED]]))
    if not rows:
        raise CellwordsError(f"{path.name} lists no slide.")
    return list(dict.fromkeys(rows))


def _headings(cells: Sequence[str], file_name: str) -> list[str]:
    headings = ["pixel_size" if _PIXEL_SIZE.fullmatch(heading) else heading for heading in map(plain_heading, cells)]
    if missing := [name for name in _REQUIRED if name not in headings]:
        raise CellwordsError(f"{file_name} needs the columns slide, case and stain, but has no {' or '.join(missing)}.")
    if twice := [name for name in ManifestRow._fields if headings.count(name) > 1]:
        raise CellwordsError(f"{file_name} has more than one column for {twice[0]}.")
    return headings


def _parse(cells: Mapping[str, str], folder: Path) -> ManifestRow:
    if empty := [name for name in _REQUIRED if not cells.get(name)]:
        raise CellwordsError(f"It has no {' or '.join(empty)}.")
    drawn = [heading for heading, cell in cells.items() if suffixes.suffix_of(cell) in suffixes.JSON + suffixes.XML]
    if drawn and "regions" not in cells:  # or else the whole slide would be scored, without a word
        raise CellwordsError(
            f"Its column {drawn[0]} names an annotation file. Call that column regions; "
            "or, to score the whole slide, add an empty column of that name."
        )
    scene = _number(cells, "scene")
    return ManifestRow(
        slide=_located(cells["slide"], folder),
        case=plain_name(cells["case"]),
        stain=stain_named(cells["stain"]),
        pixel_size=_number(cells, "pixel_size"),
        regions=_located(cells["regions"], folder) if cells.get("regions") else None,
        scene=None if scene is None else round(scene),
    )


def _number(cells: Mapping[str, str], column: str) -> float | None:
    if not cells.get(column):
        return None
    try:
        number = float(cells[column].replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise CellwordsError(f"Its {column} must be a number above 0, not {cells[column]!r}.")
    return number


def _located(text: str, folder: Path) -> Path:
    """Paths are relative to the manifest, which may have been written on Windows."""
    return folder / text if (folder / text).exists() else folder / text.replace("\\", "/")


def tasks_for(
    rows: Sequence[ManifestRow],
    *,
    models: Iterable[StoredModel] = (),
    settings: Record,
    areas: Areas = WHOLE_SLIDES,
    pixel_size: float | None = None,
    **job_options: Any,
) -> list[Task]:
    """A task for each scene of each row. Each analysis takes its own of the `models` and of the `settings`.

    A row's own pixel size overrides its file's. `pixel_size` is for the slides that have neither.
    """
    by_class = {type(model): model for model in models}
    if strays := by_class.keys() - {analysis.model for analysis in all_analyses()}:
        raise CellwordsError(f"No analysis takes a {strays.pop().FORMAT} as its model.")
    if unknown := settings.keys() - {name for each in all_analyses() for name in each.settings.model_fields}:
        raise CellwordsError(f"No analysis has the setting {unknown.pop()}.")
    tasks = []
    for row in rows:
        analysis = for_stain(row.stain)
        own_settings = {name: value for name, value in settings.items() if name in analysis.settings.model_fields}
        job = AnalysisJob(
            analysis=analysis,
            model=analysis.model.of(by_class.get(analysis.model)),
            settings=analysis.settings(**{**own_settings, **analysis.stains[row.stain]}),
            areas=_areas_of(row, areas),
            pixel_size=row.pixel_size or pixel_size,
            overrides_pixel_size=row.pixel_size is not None,
            **job_options,
        )
        tasks += [Task(file, job, row.case, row.stain) for file in _slides_of(row)]
    return _told_apart(tasks)


def _areas_of(row: ManifestRow, areas: Areas) -> Areas:
    include = row.regions or areas.include
    return areas._replace(include=include, classes=areas.classes if include or areas.tissue_model else ())


def _slides_of(row: ManifestRow) -> list[SlideFile]:
    try:
        return [SlideFile.of(row.slide, row.scene)] if row.scene else list_slides([row.slide])
    except CellwordsError:  # it fails in its turn, with its cause
        return [SlideFile.of(row.slide)]


def _told_apart(tasks: list[Task]) -> list[Task]:
    """One slide may be listed twice for one analysis, as when it holds two patients' tissue."""

    def work(task: Task) -> tuple[Path, int | None, str, str]:
        return task.file.path.resolve(), task.file.scene, task.job.name, task.variant

    def variant(task: Task) -> str:
        return re.sub(r"[^\w.-]+", "_", task.case) + f" {task.stain}"

    times = Counter(map(work, tasks))
    tasks = [task._replace(variant=variant(task)) if times[work(task)] > 1 else task for task in tasks]
    times = Counter(map(work, tasks))
    if twice := [task for task in tasks if times[work(task)] > 1]:
        raise CellwordsError(f"{twice[0].file.path.name} is listed twice for {twice[0].case}, in different ways.")
    return tasks
