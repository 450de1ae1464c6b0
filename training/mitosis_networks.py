"""The two networks that describe a candidate, and how they are trained."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from cellwords.arrays import Array
from cellwords.mitosis.blobs import CROP, crops
from cellwords.stain.density import EOSIN, HAEMATOXYLIN, unit
from training.common import conv, optimise, random_warp, refocus, warp

BATCH, POSITIVES = 48, 14
FEATURES = 64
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


class Describer(nn.Module):
    """From 8-bit crops (n, 64, 64, 3) to a logit, the features behind it, and the trunk's more general ones."""

    def __init__(self, trunk: nn.Module, width: int) -> None:
        super().__init__()
        self.trunk = trunk
        self.features = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, FEATURES), nn.ReLU())
        self.logit = nn.Linear(FEATURES, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        maps = self.trunk(image.permute(0, 3, 1, 2).float() * (4 / 255) - 2)
        middle = maps[:, :, 1:3, 1:3].mean((2, 3))
        features = self.features(torch.cat([middle, maps.mean((2, 3))], 1))
        return self.logit(features)[:, 0], features, middle


class Block(nn.Module):
    """ResNet's basic block, with the names that its published weights use."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1, _ = conv(inputs, outputs, stride)
        self.conv2, self.bn2, _ = conv(outputs, outputs)
        shortcut = [nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)]
        self.downsample = nn.Sequential(*shortcut) if stride > 1 else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu())) + self.downsample(maps)).relu()


def small_network() -> Describer:
    layers = [conv(3, 16, 2), conv(16, 32, 2), conv(32, 32), conv(32, 48, 2), conv(48, 48), conv(48, 96, 2)]
    return Describer(nn.Sequential(*layers, conv(96, 96)), 96)


def large_network() -> Describer:
    """ResNet-18 up to its third stage, with ImageNet weights."""
    trunk = nn.Sequential()
    stem = {"conv1": nn.Conv2d(3, 64, 7, 2, 3, bias=False), "bn1": nn.BatchNorm2d(64), "relu": nn.ReLU(True)}
    for name, layer in {**stem, "pool": nn.MaxPool2d(3, 2, 1)}.items():
        trunk.add_module(name, layer)
    for stage, (inputs, outputs) in enumerate([(64, 64), (64, 128), (128, 256)], 1):
        trunk.add_module(f"layer{stage}", nn.Sequential(Block(inputs, outputs), Block(outputs, outputs)))
    weights = load_file(hf_hub_download("timm/resnet18.tv_in1k", "model.safetensors"))
    trunk.load_state_dict({name: value for name, value in weights.items() if not name.startswith(("layer4", "fc"))})
    return Describer(trunk, 256)


def logits(network: nn.Module, examples: Crops, rows: Array) -> Array:
    with torch.no_grad():
        network.eval()
        batches = np.array_split(rows, len(rows) // 128 + 1)
        return np.concatenate([network(examples.cut(batch))[0].numpy() for batch in batches])


@dataclass(frozen=True)
class Recipe:
    steps: int
    rate: float
    minings: int  # how often the negatives are scored again


def train_network(
    network: nn.Module, examples: Crops, rows: Array, hardness: Array, recipe: Recipe, seed: int, checkpoint: Path
) -> nn.Module:
    """Train on `rows`. Negatives are drawn more often the higher their `hardness`, a logit."""
    rng = np.random.default_rng(seed)
    positives, negatives = rows[examples.positive[rows]], rows[~examples.positive[rows]]
    hardness = hardness[negatives].copy()
    _, slide, counts = np.unique(examples.slide[positives], return_inverse=True, return_counts=True)
    balance = counts[slide] ** -0.5
    every = recipe.steps // (recipe.minings + 1) + 1

    def loss_of(step: int) -> Tensor:
        if step and step % every == 0:
            hardness[:] = logits(network, examples, negatives)
            network.train()
        chance = np.minimum(np.exp(0.8 * hardness), 0.5)
        chance = 0.75 * chance / chance.sum() + 0.25 / len(chance)
        drawn = np.r_[
            rng.choice(positives, POSITIVES, p=balance / balance.sum()),
            rng.choice(negatives, BATCH - POSITIVES, p=chance / chance.sum()),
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
    axis = torch.arange(CROP) - (CROP - 1) / 2
    reach = torch.from_numpy(np.where(rng.random(BATCH) < TRANSPLANTED, rng.uniform(18, 26, BATCH), 99)).float()
    outside = torch.sigmoid((torch.hypot(axis[:, None], axis) - reach[:, None, None]) / 2)
    return batch.lerp(batch[torch.from_numpy(rng.permutation(BATCH))], outside[..., None])


def _restain(batch: Tensor, rng: np.random.Generator) -> Tensor:
    """Vary the stains' hues and amounts, the contrast and the noise."""
    basis = np.stack([HAEMATOXYLIN, EOSIN, unit(np.cross(HAEMATOXYLIN, EOSIN))])
    amounts = np.exp(rng.uniform(-0.3, 0.3, (BATCH, 3, 1)) + rng.uniform(-0.2, 0.2, (BATCH, 1, 1)))
    matrix = np.linalg.inv(basis) @ (amounts * unit(basis + rng.normal(0, 0.06, (BATCH, 3, 3))))
    contrast, offset, noise = (
        torch.from_numpy(values).float()
        for values in (
            np.exp(rng.uniform(-0.2, 0.2, (BATCH, 1, 1))),
            rng.normal(0, 0.04, (BATCH, 1, 3)),
            rng.uniform(0, 5, (BATCH, 1, 1)),
        )
    )
    density = (-torch.log(batch.clamp(1, 254.9).view(BATCH, -1, 3) / 255)).log().mul(contrast).exp()
    light = 255 * torch.exp(-(density @ torch.from_numpy(matrix).float() + offset))
    return (light + noise * torch.randn(BATCH, CROP * CROP, 1)).clamp(0, 255).view_as(batch)
