"""From a labelled folder to trained, exported networks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import nn

from cellwords.analysis.survey import survey
from cellwords.formats.folders import LabelledImage
from cellwords.mitosis import blobs
from cellwords.mitosis.classes import is_counted
from cellwords.mitosis.scan import COARSEST
from cellwords.progress import silent
from cellwords.slide.opening import open_slide
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.matching import Levels
from training import mitosis_networks as networks
from training.common import export
from training.mitosis_fitting import Crops, Recipe, logits, train_network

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


def train_encoders(
    crops: Crops, left_out: Sequence[str], effort: float, seed: int, checkpoints: Path
) -> dict[str, bytes]:
    """The describer's networks as ONNX, trained on all slides but those left out."""
    rows, hardness = np.flatnonzero(~np.isin(crops.slide, left_out)), np.zeros(len(crops.field))

    def trained(build: Callable[[], networks.Judge], recipe: Recipe, offset: int) -> nn.Module:
        torch.manual_seed(seed + offset)
        checkpoint = checkpoints / f"{build.__name__}-without-{'-'.join(left_out) or 'none'}.pt"
        recipe = replace(recipe, steps=round(recipe.steps * effort))
        return train_network(build(), crops, rows, hardness, recipe, seed + offset, checkpoint)

    small = trained(networks.small, Recipe(2500, 48, 4e-3, minings=2), 0)
    hardness[rows] = logits(small, crops, rows)
    # Longer training does no better on slides left out.
    large = trained(networks.mobilenet, Recipe(1200, 32, 2e-3), 1)
    panel = (
        trained(networks.efficientnet, Recipe(1200, 32, 2.5e-3), 2),
        trained(networks.resnet, Recipe(900, 32, 8e-4), 3),
    )
    example = crops.cut(rows[:2])
    return {
        "small": export(networks.Verdict(small), example, [0], ["logit"]),
        "large": export(large, example, [0], ["logit", "trunk"]),
        "panel": export(networks.Verdict(*panel), example, [0], ["logit"]),
    }
