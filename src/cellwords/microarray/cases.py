"""The map from core to case, and each case's figures."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import shapely

from cellwords.analysis.pieces import COUNTED_CLASS
from cellwords.analysis.result import AnyResult, Summary
from cellwords.errors import CellwordsError
from cellwords.formats.atomic import PathLike
from cellwords.formats.sheets import Sheet, plain_name, read_sheet, records_of, titles_above
from cellwords.microarray.names import name_of, place_of
from cellwords.slide.regions import Regions
from cellwords.suffixes import image_name


def read_core_map(path: PathLike, slide_name: str = "") -> dict[str, str]:
    """Read which case each core of a tissue microarray is from.

    Parameters
    ----------
    path : path-like
        A CSV file with the columns `core` and `case`, and optionally `slide`. Or a sheet laid out as the grid
        is, with the columns' numbers along its top and the rows' letters down its left.
    slide_name : str, optional
        Whose rows to read, where the file has a `slide` column.

    Returns
    -------
    dict
        The case of each core, by its name. It is "" for a core that has none.
    """
    name, sheet = Path(path).name, read_sheet(path)
    sheet = sheet[titles_above(sheet, ("core", "case")) :]
    if {"core", "case"} <= {heading.lower() for heading in sheet[0]}:
        pairs = _listed(sheet, slide_name)
    elif len(sheet[0]) > 1 and all(heading.isdigit() for heading in sheet[0][1:]):
        pairs = _laid_out(sheet)
    else:
        raise CellwordsError(
            f"{name} needs the columns core and case; or the columns' numbers along its top and the rows' letters "
            "down its left."
        )
    cases: dict[str, str] = {}
    for spelling, case in pairs:
        core, case = name_of(*place_of(spelling)), plain_name(case)
        if cases.setdefault(core, case) != case:
            raise CellwordsError(f"{name} gives core {core} to both {cases[core] or 'no case'} and {case or 'none'}.")
    if not cases:
        raise CellwordsError(f"{name} lists no core{f' of {slide_name}' if slide_name else ''}.")
    return cases


def _listed(sheet: Sheet, slide_name: str) -> Iterator[tuple[str, str]]:
    for record in records_of(sheet):
        slide = record.get("slide", "")
        if not slide or not slide_name or slide_name in (slide, image_name(Path(slide).name)):
            yield record.get("core", ""), record.get("case", "")


def _laid_out(sheet: Sheet) -> Iterator[tuple[str, str]]:
    numbers = sheet[0][1:]
    for letter, *cases in filter(any, sheet[1:]):
        cases += [""] * (len(numbers) - len(cases))
        yield from ((letter + number, case) for number, case in zip(numbers, cases, strict=False))


def case_summaries(result: AnyResult, core_map: Mapping[str, str]) -> list[Summary]:
    """The figures of each case of a tissue microarray, with the cells of its cores pooled.

    Parameters
    ----------
    result : Result
        Of an analysis whose regions are those of `Microarray.regions`.
    core_map : mapping
        The case of each core, as `read_core_map` gives it.

    Returns
    -------
    list of dict
        For each case, its name, the `cores` that were scored, and a summary. A case whose cores are all
        missing has only a note.
    """
    scored = {region.name: region for region in result.tissue.regions.scored}
    cores_of = defaultdict(list)
    for core, case in core_map.items():
        if case:
            cores_of[case].append(core)
    summaries: list[Summary] = []
    for case, names in cores_of.items():
        cores = [scored[name] for name in names if name in scored]
        figures: Summary = {"notes": "Every core of this case is missing."}
        if cores:
            area = shapely.union_all([core.area for core in cores])
            as_one_patients = tuple(replace(core, class_name=COUNTED_CLASS) for core in cores)
            figures = result.for_regions(Regions(area, result.tissue.regions.exclude, as_one_patients)).summary
        summaries.append({"case": case, "cores": " ".join(core.name for core in cores), **figures})
    return summaries
