"""The fields that the nucleus model learns from, each on the network's grid with its labels."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from cellwords.analysis.survey import Survey, survey
from cellwords.arrays import Array
from cellwords.ihc.model import NucleusModel
from cellwords.ihc.nuclei import SPACING
from cellwords.ihc.scoring import COARSEST, score_ihc
from cellwords.progress import silent
from cellwords.samples import synthetic_ihc
from cellwords.slide.opening import as_slide
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.matching import rebalance
from training.nuclei_shapes import lie_on, measure_shapes

# A label is the types that it allows (epithelial, stromal, immune), and then its weight in the loss.
EPITHELIAL, STROMAL, IMMUNE = (1, 0, 0, 1.0), (0, 1, 0, 0.6), (0, 0, 1, 0.25)
NOT_EPITHELIAL = (0, 1, 0.5, 0.6)  # it is more often stromal than immune
ANY_TYPE = (1, 1, 1, 0.0)
RARE_EPITHELIAL, RARE_IMMUNE, LIKELY_IMMUNE = (1, 0, 0, 1.6), (0, 0, 1, 5.0), (0, 0, 1, 2.5)

BREAST_LABELS = {"positive": EPITHELIAL, "negative": EPITHELIAL, "lymphocyte": RARE_IMMUNE}
ENDONUKE_LABELS = {"epithelium": RARE_EPITHELIAL, "stroma": STROMAL, "other": NOT_EPITHELIAL}
PROSTATE_LABELS = {"malignant": EPITHELIAL, "benign": NOT_EPITHELIAL}
KIDNEY_LABELS = {"benign": EPITHELIAL}  # in these fields it is the large nuclei of the carcinoma that bear this label

PIXEL_SIZES = {"bcdata": 0.25, "shidc": 0.2, "endonuke": 0.5, "tmarker": 0.23}
NODE_BOXES = Window(2200, 14300, 6100, 17700), Window(6500, 1800, 8600, 7400)  # the rest is for testing
NODE_SIDE, NODE_FEWEST_NUCLEI = 192, 80
SAME_NUCLEUS = 9  # pixels
SHIDC_LYMPHOCYTE_TO_UM2 = 40  # as large as those that it marks


@dataclass(frozen=True)
class Field:
    """An image with white glass, and what is known of its nuclei."""

    image: Array
    masks: Array  # an image of the nuclei that the shipped model found, numbered from 1
    points: Array
    labels: Array  # a row for each point
    is_marked: Array  # the point was placed by a person, or is known
    complete: bool  # every nucleus is marked
    teaches_finding: bool = True  # without it, only the types are learnt from


def breast_fields(data: Path, name: str, finder: NucleusModel) -> list[Field]:
    """A set's training fields, whose labels mark the tumour nuclei, so any other nucleus is not epithelial."""
    folder, pixel_size, fields = data / name / "train", PIXEL_SIZES[name], []
    for table in sorted(folder.glob("*.csv")):
        marks = pd.read_csv(table)
        image = next(path for path in folder.glob(f"{table.stem}.*") if path != table)
        labels = [BREAST_LABELS[label] for label in marks["class"]]
        fields.append(_field(image, pixel_size, marks[["y", "x"]].to_numpy(), labels, finder, others=NOT_EPITHELIAL))
    return fields


def with_plain_lymphocytes(field: Field) -> Field:
    """SHIDC marks few lymphocytes, and many others as tumour. Those that look the same are model-labelled as immune."""
    shapes, labels = measure_shapes(field.image, field.masks), field.labels.copy()
    is_plain = shapes.is_round & shapes.is_dark & ~shapes.is_brown & (shapes.areas < SHIDC_LYMPHOCYTE_TO_UM2)
    is_marked_so = (labels == RARE_IMMUNE).all(axis=1)
    labels[lie_on(field.points, field.masks, shapes.numbers[is_plain]) & ~is_marked_so] = LIKELY_IMMUNE
    return replace(field, labels=labels)


def endonuke_fields(folder: Path, finder: NucleusModel) -> list[Field]:
    size = PIXEL_SIZES["endonuke"]
    return [
        _field(folder / name, size, marks[["y", "x"]].to_numpy(), [*map(ENDONUKE_LABELS.get, marks["type"])], finder)
        for name, marks in _training_types(folder).groupby("image")
    ]


def tmarker_fields(folder: Path, finder: NucleusModel) -> list[Field]:
    """Each field twice, once with each pathologist's labels."""
    fields = []
    for (name, _), marks in _training_types(folder).groupby(["image", "pathologist"]):
        meanings = KIDNEY_LABELS if "kidney" in name else PROSTATE_LABELS
        if not (marks["type"] == "malignant").any():
            meanings = {}  # benign glands, where "benign" is epithelium and stroma alike
        labels = [meanings.get(label, ANY_TYPE) for label in marks["type"]]
        fields.append(_field(folder / name, PIXEL_SIZES["tmarker"], marks[["y", "x"]].to_numpy(), labels, finder))
    return fields


def _training_types(folder: Path) -> pd.DataFrame:
    types = pd.read_csv(folder / "types.csv")
    return types[types["image"].str.startswith("train/")]


def node_fields(slide: Path, count: int, finder: NucleusModel, rng: np.random.Generator) -> list[Field]:
    """Crowded fields of a lymph node with no cytokeratin in them. Their nuclei are model-labelled as immune."""
    surveyed = _survey(slide, SPACING)
    fields: list[Field] = []
    while len(fields) < count:
        box = NODE_BOXES[rng.integers(len(NODE_BOXES))]
        top, left = rng.integers(box.origin, (box.bottom - NODE_SIDE, box.right - NODE_SIDE)).tolist()
        image = _read(surveyed, Window(top, left, top + NODE_SIDE, left + NODE_SIDE))
        is_brown = image[..., 0] > image[..., 2] + 25.0
        if is_brown.mean() > 0.002 or image.mean() > 215:
            continue
        points, masks = find_nuclei(image, finder)
        if len(points) >= NODE_FEWEST_NUCLEI:
            labels = np.tile(IMMUNE, (len(points), 1))
            fields.append(Field(image, masks, points, labels, np.ones(len(points), bool), complete=False))
    return fields


def generated_fields(count: int, finder: NucleusModel, rng: np.random.Generator) -> list[Field]:
    """They add what the real ones lack: weak nuclei, heavy haze, and nuclei with no texture."""
    fields = []
    for number in range(count):
        made = synthetic_ihc(
            (200, 200),
            positive=rng.uniform(0, 1),
            dab=rng.uniform(0.2, 1.8),
            haze=max(rng.uniform(-0.3, 0.3), 0),
            radius=rng.uniform(3, 6),
            texture=max(rng.uniform(-0.1, 0.25), 0),
            seed=1000 + number,
        )
        fields.append(_field(made.image, made.pixel_size, made.points, [EPITHELIAL] * len(made.points), finder))
    return fields


def _field(
    source: Path | Array,
    pixel_size: float,
    points: Array,
    labels: list,
    finder: NucleusModel,
    others: tuple | None = None,
) -> Field:
    """`others` is the label of the nuclei that are not marked. Without it, every nucleus is."""
    surveyed = _survey(source, pixel_size)
    image = _read(surveyed, Window.of(surveyed.grid.shape))
    points = (points + 0.5) / surveyed.grid.step - 0.5
    found, masks = find_nuclei(image, finder)
    field = Field(image, masks, points, np.array(labels, float), np.ones(len(points), bool), complete=others is None)
    if field.complete:
        return field
    unmarked = found[KDTree(points).query(found)[0] > SAME_NUCLEUS]
    return replace(
        field,
        points=np.vstack([points, unmarked]),
        labels=np.vstack([field.labels, np.tile(others, (len(unmarked), 1))]),
        is_marked=np.arange(len(points) + len(unmarked)) < len(points),
    )


def _survey(source: Path | Array, pixel_size: float) -> Survey:
    return survey(as_slide(source, pixel_size), "hdab", SPACING, COARSEST, None, Workers(1), silent)


def _read(surveyed: Survey, window: Window) -> Array:
    return rebalance(surveyed.white, 255.0)(surveyed.read(window, 0)[0])


def find_nuclei(image: Array, finder: NucleusModel) -> tuple[Array, Array]:
    """The centres of the nuclei, and an image of their numbers."""
    result = score_ihc(image, SPACING, model=finder, cells="all", keep="all", workers=1)
    return result.points, np.asarray(result.labels()[:]).astype(np.uint16)
