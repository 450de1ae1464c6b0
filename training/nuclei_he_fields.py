"""Fields in H&E, redrawn without eosin. They add the scar, fat and breast stroma that the IHC sets lack.

Their nuclei are model-labelled: found by the shipped model, and typed by the tissue that they lie in,
or by their shape.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from cellwords.arrays import Array
from cellwords.ihc.model import NucleusModel
from cellwords.ihc.nuclei import SPACING
from cellwords.slide.opening import as_slide
from cellwords.slide.window import Window
from cellwords.stain.density import DAB, EOSIN, HAEMATOXYLIN, optical_density, transmit, unit
from training.nuclei_fields import ANY_TYPE, EPITHELIAL, IMMUNE, NOT_EPITHELIAL, STROMAL, Field, find_nuclei
from training.nuclei_shapes import lie_on, measure_shapes

# Parts of the atlas's slides that hold no epithelium, with each slide's pixel size.
BENIGN_BOXES = {
    "keloid": (Window(9000, 8000, 17000, 24000), 0.5),
    "fat-necrosis": (Window(19000, 1500, 35000, 26000), 0.5),
    "fistula": (Window(13000, 14000, 26000, 40000), 0.4046),
}
# Windows of the atlas's slides, each ninth of which a model read as epithelium, stroma, immune cells or a mixture.
READ_WINDOWS = Path(__file__).with_name("nuclei_tissues.csv")
TISSUE_LABELS = {"e": EPITHELIAL, "s": NOT_EPITHELIAL, "i": IMMUNE, ".": ANY_TYPE}
SIDE, FEWEST_NUCLEI = 192, 12
LYMPHOCYTE = (0, 0, 1, 1.0)
_TUMOUR_FROM_UM2, _LYMPHOCYTE_TO_UM2, _SPINDLE_TO_UM2 = 40, 26, 30
_GLASS, _STAINED_FROM, _USUAL_EOSIN = 242.0, 0.08, 0.3
_GREY, _SKY_BLUE = unit(np.array([(1, 1, 1), (0.82, 0.53, 0.2)]))
_COUNTERSTAINS, _COUNTERSTAIN_ODDS = np.array([HAEMATOXYLIN, _SKY_BLUE, _GREY]), (0.8, 0.8, 0.4)
_TINT_ODDS = 0.8, 0.8, 0.4, 0.3
_SMALL_TO, _APART_UM = 0.6, 14  # a nucleus with this share of the tumour's area, so far from any of it, is not of it


def benign_fields(atlas: Path, count: int, finder: NucleusModel, rng: np.random.Generator) -> list[Field]:
    """`count` fields of each benign slide. None of their nuclei is epithelial."""
    fields = []
    for name, (box, pixel_size) in BENIGN_BOXES.items():
        grid = as_slide(atlas / f"{name}.tif", pixel_size).grid(SPACING)
        first, last = np.reshape(box, (2, 2)) // grid.step
        wanted = len(fields) + count
        while len(fields) < wanted:
            top, left = rng.integers(first, last).tolist()
            field = _field(grid.read(Window(top, left, top + SIDE, left + SIDE)), finder, rng, is_benign=True)
            if len(field.points) >= FEWEST_NUCLEI:
                fields.append(field)
    return fields


def carcinoma_fields(folder: Path, pixel_size: float, finder: NucleusModel, rng: np.random.Generator) -> list[Field]:
    """Fields of breast carcinoma. Only nuclei of a plain size and shape get a type."""
    grids = (as_slide(path, pixel_size).grid(SPACING) for path in sorted(folder.glob("*.jpg")))
    return [_field(grid.read(Window.of(grid.shape)), finder, rng, is_benign=False) for grid in grids]


def read_fields(atlas: Path, finder: NucleusModel, rng: np.random.Generator) -> list[Field]:
    """Carcinoma beside its reactive stroma, inflamed tissue, glands and a lymph node."""
    fields = []
    for name, top, left, tissues in pd.read_csv(READ_WINDOWS).itertuples(index=False):
        grid = as_slide(atlas / f"{name}.tif").grid(SPACING)
        field = _field(grid.read(Window(top, left, top + SIDE, left + SIDE)), finder, rng, is_benign=False)
        ninths = np.array([[TISSUE_LABELS[letter] for letter in row] for row in tissues.split("/")])
        labels = ninths[tuple((3 * field.points // SIDE).astype(int).T)]
        # Lymphocytes stray into epithelium. In stroma, a nucleus's shape tells which other type it has.
        is_lymphocyte = (field.labels == LYMPHOCYTE).all(axis=1)
        is_fibroblast = (field.labels == STROMAL).all(axis=1) & (labels == NOT_EPITHELIAL).all(axis=1)
        labels[is_lymphocyte & (labels[:, 0] == 1)] = ANY_TYPE
        is_plain = is_fibroblast | (is_lymphocyte & (labels == NOT_EPITHELIAL).all(axis=1))
        labels[is_plain] = field.labels[is_plain]
        if len(labels):
            fields.append(replace(field, labels=labels))
    return fields


def _field(image: Array, finder: NucleusModel, rng: np.random.Generator, is_benign: bool) -> Field:
    image = _in_haematoxylin(image, rng)
    points, masks = find_nuclei(image, finder)
    labels = np.tile(NOT_EPITHELIAL if is_benign else ANY_TYPE, (len(points), 1))
    if len(points) >= FEWEST_NUCLEI:
        for label, numbers in _by_shape(image, masks).items():
            if not (is_benign and label == EPITHELIAL):
                labels[lie_on(points, masks, numbers)] = label
    return Field(image, masks, points, labels, np.ones(len(points), bool), complete=False, teaches_finding=False)


def _in_haematoxylin(image: Array, rng: np.random.Generator) -> Array:
    """Eosin becomes the faint tint of unstained tissue. Hues vary, or one hue would come to mean stroma."""
    red, green, _ = np.moveaxis(np.maximum(optical_density(image, _GLASS), 0), -1, 0)
    is_tissue = green > _STAINED_FROM
    eosins_red = np.quantile(red[is_tissue] / green[is_tissue], 0.4) if is_tissue.any() else 0
    nuclei = np.maximum(red - eosins_red * green, 0)
    nuclei *= rng.uniform(0.5, 1.1) / max(np.quantile(nuclei, 0.998), 0.15)
    ground = np.tanh(green / _USUAL_EOSIN) * rng.uniform(0.03, 0.16)
    counterstain = unit(rng.dirichlet(_COUNTERSTAIN_ODDS) @ _COUNTERSTAINS)
    tint = unit(rng.dirichlet(_TINT_ODDS) @ np.array([counterstain, _GREY, DAB, EOSIN]))
    return transmit(nuclei[..., None] * counterstain + ground[..., None] * tint, 255.0)


def _by_shape(image: Array, masks: Array) -> dict[tuple, Array]:
    """For each type's label, the numbers in `masks` of the nuclei that plainly have it."""
    numbers, area, places, is_round, is_spindle, is_dark, _ = measure_shapes(image, masks)
    is_tumour = (area > _TUMOUR_FROM_UM2) & ~is_spindle
    is_small = area < _SMALL_TO * np.median(np.r_[area[is_tumour], _TUMOUR_FROM_UM2])
    is_apart = KDTree(places[is_tumour]).query(places)[0] > _APART_UM
    return {
        EPITHELIAL: numbers[is_tumour],
        NOT_EPITHELIAL: numbers[is_small & is_apart],
        STROMAL: numbers[(area < _SPINDLE_TO_UM2) & is_spindle],
        LYMPHOCYTE: numbers[(area < _LYMPHOCYTE_TO_UM2) & is_round & is_dark],
    }
