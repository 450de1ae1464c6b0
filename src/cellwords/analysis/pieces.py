"""The separate pieces of tissue on a slide, as regions that have figures of their own."""

from collections.abc import Collection

import cv2
import numpy as np
import shapely
from scipy import ndimage

from cellwords.errors import CellwordsError
from cellwords.slide.regions import Region, Regions
from cellwords.slide.tissue import OUTSIDE, TISSUE, Tissue
from cellwords.slide.tracing import trace

COUNTED_CLASS, UNCOUNTED_CLASS = "Tumor", "Other"
CORE_CLASS = "Core"  # of a tissue microarray


def piece_name(number: int) -> str:
    """Pieces are numbered from the top of the slide."""
    return f"Piece {number + 1}"


def scored_pieces(tissue: Tissue) -> list[int]:
    """The numbers of the pieces that a score pools.

    There are none where it has only one, or where the user has parted the tissue into several regions.
    """
    if len(tissue.regions.scored) > 1:
        return []
    numbers = np.flatnonzero(np.bincount(tissue.pieces[tissue.squares == TISSUE])).tolist()
    return numbers if len(numbers) > 1 else []


def piece_regions(searched: Tissue, regions: Regions) -> dict[str, Regions]:
    """The part of the regions that lies on each of `scored_pieces`, by its name."""
    tissue = searched.within(regions, may_be_empty=True)
    is_near = cv2.dilate((tissue.squares != OUTSIDE).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    labels = np.where(is_near, tissue.pieces + 1, 0)
    boxes = ndimage.find_objects(labels)
    pieces = {}
    for number in scored_pieces(tissue):
        rows, columns = (slice(max(side.start - 1, 0), side.stop + 1) for side in boxes[number])
        area = trace(labels[rows, columns] == number + 1, tissue.step, (rows.start, columns.start))
        if regions.include is not None:
            area = area.intersection(regions.include).buffer(0)
        pieces[piece_name(number)] = Regions(area, regions.exclude, (Region(area, piece_name(number)),))
    return pieces


def choose_pieces(searched: Tissue, regions: Regions, names: Collection[str]) -> Regions:
    """Regions in which only these pieces count. The others keep their own figures."""
    areas = {name: piece.include for name, piece in piece_regions(searched, regions).items()}
    if not names or not set(names) <= set(areas):
        raise CellwordsError(f"Choose one or more of the pieces: {', '.join(areas) or 'this slide has only one'}.")
    counted = tuple(Region(area, name, COUNTED_CLASS) for name, area in areas.items() if name in names)
    others = tuple(Region(area, name, UNCOUNTED_CLASS) for name, area in areas.items() if name not in names)
    include = shapely.union_all([piece.area for piece in counted])
    return Regions(include, regions.exclude, counted, regions.others + others)
