"""A result as the contents of a file, and back."""

from dataclasses import asdict, replace

import cellwords
from cellwords.analysis.classes import CellClass
from cellwords.analysis.decisions import Decisions
from cellwords.analysis.description import Analysis
from cellwords.analysis.found import Found
from cellwords.analysis.result import AnyResult
from cellwords.analysis.review_record import ReviewRecord
from cellwords.analysis.source import ModelIdentity, Source
from cellwords.formats.contents import Contents, packed, unpacked
from cellwords.records import Record
from cellwords.slide.quality import Cause
from cellwords.slide.regions import Regions
from cellwords.slide.tissue import Tissue


def to_contents(result: AnyResult) -> Contents:
    searched = result.searched or result.tissue
    record = {
        "written_by": cellwords.__version__,
        "made_by": result.made_by,
        "source": asdict(result.source),
        "model": asdict(result.model),
        "settings": result.settings.model_dump(),
        "model_classes": result.model_classes,
        "own_classes": [{"name": own.name, "counts": own.counts, "colour": own.colour} for own in result.own_classes],
        "slide_causes": searched.slide_causes,
        "is_map_painted": searched.is_painted,
        "hotspot_centre": result.hotspot_centre,
        "signed_off": result.signed_off,
        "review": asdict(result.review),
    }
    groups: dict[str, Record] = {
        "tissue": {"squares": searched.squares, "flaws": searched.flaws, "pieces": searched.pieces},
        "column": result.found.columns,
        "vector": result.found.vectors,
        "fit": result.found.fit,
        "decision": vars(result.decisions),
        "flag": vars(result.flag_decisions),
    }
    arrays = {f"{group}.{name}": array for group, members in groups.items() for name, array in members.items()}
    # Outlines can be large, and so are kept out of the record, which a study reads for every slide.
    regions: Record = {"scored": result.tissue.regions.to_record(), "searched": None}
    if result.searched:
        regions["searched"] = result.searched.regions.to_record()
    arrays |= {"points": result.found.points, "regions": packed(regions)}
    return Contents(result.analysis.result_format, record, arrays)


def from_contents(analysis: Analysis, contents: Contents) -> AnyResult:
    record = contents.record
    source = Source.from_record(record["source"])
    found = Found(contents.arrays["points"], contents.group("column"), contents.group("vector"), contents.group("fit"))
    if any(len(rows) != len(found) for rows in (contents.group("column") | contents.group("vector")).values()):
        raise ValueError("its tables differ in length")

    regions = unpacked(contents.arrays["regions"])
    searched_regions = Regions.from_record(regions["searched"] or regions["scored"])
    result = analysis.result(
        source=source,
        model=ModelIdentity(**record["model"]),
        settings=analysis.settings(**record["settings"]),
        tissue=Tissue(
            pixel_size=source.pixel_size,
            shape=source.shape,
            regions=searched_regions,
            slide_causes=tuple(map(Cause, record["slide_causes"])),
            is_painted=record.get("is_map_painted", False),
            **contents.group("tissue"),
        ),
        found=found,
        review=ReviewRecord.from_record(record["review"]),
        made_by=record["made_by"],
        model_classes=tuple(record["model_classes"]),
        own_classes=tuple(CellClass(**own) for own in record["own_classes"]),
        decisions=Decisions(**contents.group("decision")),
        flag_decisions=Decisions(**contents.group("flag")),
    )
    if regions["searched"]:
        result = result.with_regions(Regions.from_record(regions["scored"]))
    centre = record["hotspot_centre"]
    result = replace(result, hotspot_centre=tuple(centre) if centre else None, signed_off=record["signed_off"])
    _ = result.cells  # so that missing parts are found now
    return result
