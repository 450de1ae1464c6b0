"""The parts of a slide that have figures of their own: named regions, pieces of tissue and cores."""

from typing import TYPE_CHECKING

import shapely

from cellwords.slide.regions import Regions

if TYPE_CHECKING:
    from cellwords.analysis.result import AnyResult, Summary

_SLIVER = 0.001  # of a region's area


def summarise_parts(result: AnyResult) -> list[Summary]:
    """A summary for each named region, after its name, class and place, and whether the slide's score has it."""
    drawn = {region.name: region for region in result.tissue.regions.named}
    not_scored = {region.name for region in result.tissue.regions.others}
    summaries = []
    for name, part in result.named_regions().items():
        middle = part.scored[0].area.centroid
        heading = {
            "region": name,
            "region_class": drawn[name].class_name if name in drawn else "",
            "region_x": round(middle.x),
            "region_y": round(middle.y),
            "in_slide_score": name not in not_scored,
        }
        figures = {key: value for key, value in result.for_regions(part).summary.items() if key != "regions"}
        summaries.append(heading | figures)
    return summaries


def reaches_beyond(wanted: Regions, searched: Regions, shape: tuple[int, int]) -> bool:
    """Whether more than a sliver of the wanted regions lies outside the searched ones."""
    if wanted == searched or searched == Regions():
        return False

    def area_of(regions: Regions) -> shapely.Geometry:
        image = shapely.box(0, 0, shape[1], shape[0])
        area = image if regions.include is None else image.intersection(regions.include)
        return area if regions.exclude is None else area.difference(regions.exclude)

    wanted_area = area_of(wanted)
    return bool(wanted_area.difference(area_of(searched)).area > _SLIVER * wanted_area.area)
