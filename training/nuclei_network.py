"""The network that finds nuclei, and how it is trained."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional

from cellwords.arrays import Array
from cellwords.stain.density import DAB, HAEMATOXYLIN, optical_density, unit
from training.common import conv, optimise, random_warp, refocus, warp

SIDE, BATCH = 96, 12
SIGMA = 3.0  # of a nucleus's peak, in pixels of 0.5 µm


@dataclass
class Field:
    """An image on the network's grid, with white glass. `tumour` is None where types are not labelled."""

    image: Array
    points: Array
    tumour: Array | None
    complete: bool  # every nucleus is labelled


class NucleusNet(nn.Module):
    """A U-Net from 8-bit RGB (n, rows, columns, 3) to a heat map, a tumour map and features."""

    def __init__(self) -> None:
        super().__init__()
        self.half_size = nn.Sequential(conv(3, 16, 2), conv(16, 24))
        self.quarter = nn.Sequential(conv(24, 48, 2), conv(48, 48))
        self.eighth = nn.Sequential(conv(48, 96, 2), conv(96, 96), conv(96, 96))
        self.from_eighth, self.up_quarter = nn.Conv2d(96, 48, 1), conv(48, 48)
        self.from_quarter, self.up_half = nn.Conv2d(48, 24, 1), conv(24, 24)
        self.heat, self.tumour = nn.Conv2d(24, 1, 3, padding=1), nn.Conv2d(48, 1, 1)
        nn.init.constant_(self.heat.bias, -2.5)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        half = self.half_size(image.permute(0, 3, 1, 2).float() * (-3 / 255) + 2.3)
        quarter = self.quarter(half)
        features = self.up_quarter(quarter + functional.interpolate(self.from_eighth(self.eighth(quarter)), None, 2.0))
        heat = self.heat(self.up_half(half + functional.interpolate(self.from_quarter(features), None, 2.0)))
        return heat.sigmoid(), self.tumour(features).sigmoid(), features


def train_network(groups: list[tuple[float, list[Field]]], steps: int, seed: int, checkpoint: Path) -> nn.Module:
    """Train on groups of fields, each drawn with its weight."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = NucleusNet()
    shares = np.array([weight for weight, _ in groups])

    def loss_of(step: int) -> Tensor:
        drawn = [groups[index][1] for index in rng.choice(len(groups), BATCH, p=shares / shares.sum())]
        examples = [_example(fields[rng.integers(len(fields))], rng) for fields in drawn]
        images, maps = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        heat, tumour, _ = network(images)
        tumour_heat = heat * functional.interpolate(tumour, None, 2.0, "bilinear")
        both = torch.cat([heat, tumour_heat], 1).clamp(1e-6, 1 - 1e-6)
        return 10 * functional.binary_cross_entropy(both, maps[:, :2], maps[:, 2:])

    return optimise(network, loss_of, steps, 6e-3, checkpoint)


def _example(field: Field, rng: np.random.Generator) -> tuple[Array, Array]:
    """A crop, and its maps: nuclei, tumour nuclei, and where each of the two is known."""
    size = np.array(field.image.shape[:2])
    matrix = random_warp(rng.uniform(20, size - 20), SIDE, 0.25, rng)
    crop = warp(field.image, matrix, SIDE)
    where = (np.mgrid[0.5:SIDE:2, 0.5:SIDE:2].reshape(2, -1).T[:, ::-1] @ matrix[:, :2].T + matrix[:, 2])[:, ::-1]
    where = size - 0.5 - np.abs(size - np.abs(where + 0.5))  # the image is mirrored past its edges

    def distance(points: Array) -> Array:
        return KDTree(points).query(where, distance_upper_bound=14)[0].reshape(SIDE // 2, SIDE // 2)

    to_any = distance(field.points)
    to_tumour = to_any if field.tumour is None else distance(field.points[field.tumour])
    glass = cv2.blur(crop.min(axis=2), (5, 5))[::2, ::2] > 228
    known = np.ones_like(to_any) if field.complete else np.where((to_any < 9) | glass, 1, 0.03)
    typed = np.full_like(to_any, field.tumour is not None)
    maps = [np.exp(-0.5 * (to_any / SIGMA) ** 2), np.exp(-0.5 * (to_tumour / SIGMA) ** 2), known, typed]
    return _restain(refocus(crop, rng), rng), np.stack(maps).astype(np.float32)


def _restain(crop: Array, rng: np.random.Generator) -> Array:
    """Vary the stains' hues and amounts, and at times turn brown nuclei blue or blue ones brown."""
    basis = np.stack([HAEMATOXYLIN, DAB, unit(np.cross(HAEMATOXYLIN, DAB))])
    mixing = np.diag(np.exp(rng.uniform((-0.5, -0.7, -0.7), (0.6, 0.3, 0.3))))
    swap = rng.random()
    if swap < 0.12:
        mixing[1] = (rng.uniform(0.25, 0.7), 0, 0)
    elif swap < 0.24:
        mixing[0, :2] = rng.uniform((0.1, 0.5), (0.6, 1.5))
    matrix = np.linalg.inv(basis) @ mixing @ unit(basis + rng.normal(0, 0.06, (3, 3)))
    density = optical_density(crop) @ matrix.astype(np.float32) + rng.normal(0.005, 0.012, 3).astype(np.float32)
    noise = rng.standard_normal(crop.shape, np.float32) * np.float32(rng.uniform(0, 4))
    return np.clip(255 * np.exp(-2.302585 * density) + noise, 0, 255).astype(np.uint8)
