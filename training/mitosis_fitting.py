"""How a network learns to tell mitoses from other candidates."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellwords.arrays import Array
from cellwords.mitosis.blobs import CROP, crops
from cellwords.stain.density import EOSIN, HAEMATOXYLIN, unit
from training.common import optimise, random_warp, refocus, warp

POSITIVE_SHARE = 0.3
TRANSPLANTED = 0.3


@dataclass
class Crops:
    """Colour-standardised fields, and a row for each candidate or mitosis in them."""

    images: list[Array]
    field: Array
    centre: Array
    positive: Array
    slide: Array

    def cut(self, rows: Array) -> Tensor:
        return torch.from_numpy(np.concatenate([crops(self.images[self.field[i]], self.centre[i, None]) for i in rows]))


def logits(network: nn.Module, examples: Crops, rows: Array) -> Array:
    with torch.no_grad():
        network.eval()
        batches = np.array_split(rows, len(rows) // 128 + 1)
        return np.concatenate([network(examples.cut(batch))[0].numpy() for batch in batches])


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch: int
    rate: float
    minings: int = 0  # how often the negatives are scored again


def train_network(
    network: nn.Module, examples: Crops, rows: Array, hardness: Array, recipe: Recipe, seed: int, checkpoint: Path
) -> nn.Module:
    """Train on `rows`. Negatives are drawn more often the higher their `hardness`, a logit."""
    rng = np.random.default_rng(seed)
    positives, negatives = rows[examples.positive[rows]], rows[~examples.positive[rows]]
    hardness = hardness[negatives].copy()
    _, slide, counts = np.unique(examples.slide[positives], return_inverse=True, return_counts=True)
    balance = counts[slide] ** -0.5
    wanted = round(POSITIVE_SHARE * recipe.batch)
    every = recipe.steps // (recipe.minings + 1) + 1

    def loss_of(step: int) -> Tensor:
        if step and step % every == 0:
            hardness[:] = logits(network, examples, negatives)
            network.train()
        chance = np.minimum(np.exp(0.8 * hardness), 0.5)
        chance = 0.75 * chance / chance.sum() + 0.25 / len(chance)
        drawn = np.r_[
            rng.choice(positives, wanted, p=balance / balance.sum()),
            rng.choice(negatives, recipe.batch - wanted, p=chance / chance.sum()),
        ]
        batch = torch.from_numpy(np.stack([_view(examples, row, rng) for row in drawn])).float()
        truth = torch.from_numpy(np.where(examples.positive[drawn], 0.97, 0.005)).float()
        batch = _transplant(batch, rng)
        return functional.binary_cross_entropy_with_logits(network(_restain(batch, rng))[0], truth)

    return optimise(network, loss_of, recipe.steps, recipe.rate, checkpoint)


def _view(examples: Crops, row: int, rng: np.random.Generator) -> Array:
    matrix = random_warp(examples.centre[row] + rng.normal(0, 2.5, 2), CROP, 0.2, rng)
    return refocus(warp(examples.images[examples.field[row]], matrix, CROP), rng)


def _transplant(batch: Tensor, rng: np.random.Generator) -> Tensor:
    """Give some cells another crop's surroundings, so that the slide cannot stand in for the label."""
    count = len(batch)
    axis = torch.arange(CROP) - (CROP - 1) / 2
    reach = torch.from_numpy(np.where(rng.random(count) < TRANSPLANTED, rng.uniform(18, 26, count), 99)).float()
    outside = torch.sigmoid((torch.hypot(axis[:, None], axis) - reach[:, None, None]) / 2)
    return batch.lerp(batch[torch.from_numpy(rng.permutation(count))], outside[..., None])


def _restain(batch: Tensor, rng: np.random.Generator) -> Tensor:
    """Vary the stains' hues and amounts, the contrast and the noise."""
    count = len(batch)
    basis = np.stack([HAEMATOXYLIN, EOSIN, unit(np.cross(HAEMATOXYLIN, EOSIN))])
    amounts = np.exp(rng.uniform(-0.3, 0.3, (count, 3, 1)) + rng.uniform(-0.2, 0.2, (count, 1, 1)))
    matrix = np.linalg.inv(basis) @ (amounts * unit(basis + rng.normal(0, 0.06, (count, 3, 3))))
    contrast, offset, noise = (
        torch.from_numpy(values).float()
        for values in (
            np.exp(rng.uniform(-0.2, 0.2, (count, 1, 1))),
            rng.normal(0, 0.04, (count, 1, 3)),
            rng.uniform(0, 5, (count, 1, 1)),
        )
    )
    density = (-torch.log(batch.clamp(1, 254.9).view(count, -1, 3) / 255)).log().mul(contrast).exp()
    light = 255 * torch.exp(-(density @ torch.from_numpy(matrix).float() + offset))
    return (light + noise * torch.randn(count, CROP * CROP, 1)).clamp(0, 255).view_as(batch)
