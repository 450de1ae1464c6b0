"""From a labelled folder to trained, exported networks."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import KDTree

from cellwords.analysis.survey import survey
from cellwords.formats.folders import LabelledImage
from cellwords.mitosis import blobs
from cellwords.mitosis.classes import is_counted
from cellwords.mitosis.detection import COARSEST
from cellwords.progress import silent
from cellwords.slide.opening import open_slide
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.matching import Levels
from training.common import export
from training.mitosis_networks import Crops, Recipe, large_network, logits, small_network, train_network

SAME_UM, OTHER_UM = 4.0, 10.0  # a blob between these from a mitosis is neither
BLOBS_PER_MM2 = 2400  # more than detection takes, so that a slide's cut-off does not matter


def cut_fields(images: Sequence[LabelledImage], slides: Sequence[str], pixel_size: float) -> Crops:
    fields, rows = [], []
    for number, (path, marks) in enumerate(images):
        looked = survey(open_slide(path, pixel_size), "he", blobs.SPACING, COARSEST, None, Workers(1), silent)
        tile, inside = looked.read(Window.of(looked.grid.shape), blobs.MARGIN)
        fields.append(Levels(blobs.colour_table(looked.pixels, looked.white))(tile))
        truth = looked.grid.from_source(marks.points[[is_counted(label) for label in marks.labels]]) + blobs.MARGIN
        centres, contrasts = blobs.find_blobs(fields[-1], inside, blobs.FAINTEST)
        centres = centres[np.argsort(-contrasts)[: int(BLOBS_PER_MM2 * looked.tissue.area)]]
        distances = KDTree(truth).query(centres)[0] * blobs.SPACING
        rows += [(number, *centre, True) for centre in (*truth, *centres[distances < SAME_UM])]
        rows += [(number, *centre, False) for centre in centres[distances > OTHER_UM]]
    table = np.array(rows)
    return Crops(fields, table[:, 0], table[:, 1:3], table[:, 3] > 0, np.array(slides)[table[:, 0]])


def train_encoders(crops: Crops, left_out: Sequence[str], effort: float, seed: int, checkpoints: Path) -> list[bytes]:
    """The small and the large network as ONNX, trained on all slides but those left out."""
    rows, name = np.flatnonzero(~np.isin(crops.slide, left_out)), "-".join(left_out) or "none"
    torch.manual_seed(seed)
    hardness = np.zeros(len(crops.field))
    recipe = Recipe(round(2500 * effort), 4e-3, minings=2)
    small = train_network(
        small_network(), crops, rows, hardness, recipe, seed, checkpoints / f"small-without-{name}.pt"
    )
    hardness[rows] = logits(small, crops, rows)
    torch.manual_seed(seed)
    recipe = Recipe(round(1400 * effort), 8e-4, minings=1)
    large = train_network(
        large_network(), crops, rows, hardness, recipe, seed, checkpoints / f"large-without-{name}.pt"
    )
    return [export(network, crops.cut(rows[:2]), [0], ["logit", "features", "trunk"]) for network in (small, large)]
