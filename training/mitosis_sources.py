"""The images that the mitosis model learns from, and what is known about each."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from cellwords.arrays import Array
from cellwords.formats.folders import labelled_images
from cellwords.samples import synthetic_he
from cellwords.slide.base import Slide
from cellwords.slide.opening import as_slide
from cellwords.suffixes import IMAGES

LABELLED_PIXEL_SIZE, USUAL_PIXEL_SIZE = 0.2273, 0.25
PATCH_CENTRE = 63.5, 63.5
LEFT_OUT_PATIENTS = 0.12
GENERATED_FIELDS = 12
ENLARGEMENT, FINE_SCAN = 1.4, 0.35  # only slides with pixels under so many µm stay sharp when enlarged
PHASES = (
    "NMF prometaphase",
    "NMF metaphase",
    "NMF anaphase-telophase",
    "NMF ring shape",
    "AMF segregation",
    "AMF multipolar",
    "AMF bipolar assymetric",
    "AMF other",
)
NO_PHASE = -1
# Model-labelled cells of the unlabelled tumours. Without them, plain mitoses there become the hardest negatives.
MARKS = Path(__file__).with_name("mitosis_marks.csv")


class Origin(IntEnum):
    """How far an image's unmarked cells can be trusted not to be mitoses."""

    LABELLED = 0  # fields in which pathologists marked the mitoses
    BREAST_PATCH = 1  # one mitosis and its neighbours
    OTHER_PATCH = 2  # the same, from other organs and species
    TUMOUR_FIELD = 3  # unlabelled, with some mitoses
    TUMOUR_SLIDE = 4
    BENIGN_SLIDE = 5  # unlabelled, with almost none
    GENERATED = 6


PATCHES = Origin.BREAST_PATCH, Origin.OTHER_PATCH
SLIDES = Origin.TUMOUR_SLIDE, Origin.BENIGN_SLIDE


@dataclass(frozen=True)
class Source:
    """An image of a `case`. A patch teaches only its first mitosis, and has that one's atypia and phase.

    Cells that are `doubtful` teach nothing.
    """

    open: Callable[[], Slide]
    case: str
    origin: Origin
    left_out: bool
    mitoses: Array = field(default_factory=lambda: np.empty((0, 2)))
    doubtful: Array = field(default_factory=lambda: np.empty((0, 2)))
    atypical: float = np.nan  # the share of the experts who said so
    phase: int = NO_PHASE


def labelled_fields(folder: Path, left_out: list[str]) -> Iterator[Source]:
    """The first three letters of a field's name are its slide."""
    for path, annotations in labelled_images(folder):
        case = path.name[:3]
        opener = partial(as_slide, path, LABELLED_PIXEL_SIZE)
        yield Source(opener, case, Origin.LABELLED, case in left_out, annotations.points)


def patches(table: Path) -> Iterator[Source]:
    """The patches that a `cells.csv` lists, but those of its test folder."""
    for row in pd.read_csv(table, keep_default_na=False).itertuples():
        folder = row.image.split("/")[0]
        if folder == "test":
            continue
        others = [tuple(map(float, place.split(":")))[::-1] for place in row.other_mitoses.split()]
        votes, voters = map(int, row.atypical_votes.split("/"))
        is_breast = folder == "train"
        yield Source(
            partial(as_slide, table.parent / row.image, USUAL_PIXEL_SIZE),
            case=row.patient or row.image,
            origin=Origin.BREAST_PATCH if is_breast else Origin.OTHER_PATCH,
            left_out=is_breast and zlib.crc32(row.patient.encode()) / 2**32 < LEFT_OUT_PATIENTS,
            mitoses=np.array([PATCH_CENTRE, *others]),
            atypical=votes / voters,
            phase=PHASES.index(row.phase) if row.phase else NO_PHASE,
        )


def unlabelled(folder: Path, origin: Origin, left_out: list[str]) -> Iterator[Source]:
    """Every image under a folder. Whole slides state their own pixel size."""
    pixel_size = None if origin in SLIDES else USUAL_PIXEL_SIZE
    marks = pd.read_csv(MARKS)
    for path in sorted(path for path in folder.rglob("*") if path.suffix in IMAGES):
        own = marks[marks["image"] == path.stem]
        points, is_sure = own[["y", "x"]].to_numpy(float), (own["label"] == "mitosis").to_numpy()
        opener = partial(as_slide, path, pixel_size)
        yield Source(opener, path.stem, origin, path.stem in left_out, points[is_sure], points[~is_sure])


def enlarged(sources: Iterable[Source]) -> Iterator[Source]:
    """Fine slides with a false pixel size. Their lymphocytes then resemble a tumour's dark, shrunken nuclei."""
    for source in sources:
        if (slide := source.open()).known_pixel_size < FINE_SCAN:
            yield replace(source, open=partial(slide.with_pixel_size, ENLARGEMENT * slide.known_pixel_size))


def generated_fields() -> Iterator[Source]:
    """So that the product's samples can be counted too."""
    for number in range(GENERATED_FIELDS):
        made = synthetic_he((768, 768), mitoses=8, seed=1000 + number)
        yield Source(partial(as_slide, made.image, made.pixel_size), "generated", Origin.GENERATED, False, made.points)
