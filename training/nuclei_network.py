"""The network that finds nuclei, and how it is trained."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from scipy.spatial import KDTree
from torch import Tensor, nn
from torch.nn import functional

from cellwords.arrays import Array
from cellwords.ihc.nuclei import FEATURES
from cellwords.stain.density import DAB, HAEMATOXYLIN, optical_density, unit
from training.common import conv, optimise, random_warp, refocus, warp

SIDE, BATCH = 96, 12
SIGMAS, SIGMA_SHARE = (1.8, 2.8), 0.26  # of a peak: its range in pixels, and its share of the way to a neighbour
OUTSIDE = 160, 255, 160  # no stain has this colour, so the network can tell a nucleus that the image's edge cuts
RESTAINED = 0.5


@dataclass
class Field:
    """An image on the network's grid, with white glass. `tumour` is None where types are not labelled."""

    image: Array
    points: Array
    tumour: Array | None
    complete: bool  # every nucleus is labelled


class NucleusNet(nn.Module):
    """A U-Net from 8-bit RGB (n, rows, columns, 3) to a heat map, a tumour map and features.

    Its encoder is the start of MobileNetV2, with ImageNet weights, and sees no farther than a tile's margin.
    """

    def __init__(self) -> None:
        super().__init__()
        mobile = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=True)
        self.to_half = nn.Sequential(mobile.conv_stem, mobile.bn1, mobile.blocks[0])
        self.to_quarter, self.to_eighth, self.to_sixteenth = mobile.blocks[1], mobile.blocks[2], mobile.blocks[3][:2]
        self.up_eighth = nn.Sequential(nn.Conv2d(96, 64, 1), conv(64, 64), nn.Conv2d(64, FEATURES, 1))
        self.across, self.up_quarter = nn.Conv2d(24, FEATURES, 1), conv(FEATURES, FEATURES)
        self.narrow, self.up_half = nn.Conv2d(FEATURES, 16, 1), conv(16, 16)
        self.heat, self.tumour = nn.Conv2d(16, 1, 3, padding=1), nn.Conv2d(FEATURES, 1, 1)
        nn.init.constant_(self.heat.bias, -2.5)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        half = self.to_half(image.permute(0, 3, 1, 2).float() * (4 / 255) - 2.5)
        quarter = self.to_quarter(half)
        eighth = self.to_eighth(quarter)
        eighth = self.up_eighth(torch.cat([eighth, _doubled(self.to_sixteenth(eighth))], 1))
        features = self.up_quarter(self.across(quarter) + _doubled(eighth))
        heat = self.heat(self.up_half(half + _doubled(self.narrow(features))))
        return heat.sigmoid(), self.tumour(features).sigmoid(), features


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, None, 2.0, "bilinear")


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
        tumour_heat = heat * _doubled(tumour)
        both = torch.cat([heat, tumour_heat], 1).clamp(1e-6, 1 - 1e-6)
        return 10 * functional.binary_cross_entropy(both, maps[:, :2], maps[:, 2:])

    return optimise(network, loss_of, steps, 3e-3, checkpoint)


def _example(field: Field, rng: np.random.Generator) -> tuple[Array, Array]:
    """A crop, and its maps: nuclei, tumour nuclei, and where each of the two is known."""
    size = np.array(field.image.shape[:2])
    matrix = random_warp(rng.uniform(20, size - 20), SIDE, 0.15, rng, upright=rng.random() < 0.5)
    crop = warp(field.image, matrix, SIDE)
    where = (np.mgrid[0.5:SIDE:2, 0.5:SIDE:2].reshape(2, -1).T[:, ::-1] @ matrix[:, :2].T + matrix[:, 2])[:, ::-1]
    distance, nuclei = _peaks(field.points, where)
    tumour = nuclei if field.tumour is None else _peaks(field.points[field.tumour], where)[1]
    glass = cv2.blur(crop.min(axis=2), (5, 5))[::2, ::2] > 228
    known = 1 if field.complete else np.where((distance < 9) | glass, 1, 0.03)

    crop = refocus(crop, rng)
    crop = _restain(crop, rng) if rng.random() < RESTAINED else crop
    inside = cv2.warpAffine(np.ones(size, np.uint8), matrix, (SIDE, SIDE), flags=cv2.WARP_INVERSE_MAP)
    crop[inside == 0] = OUTSIDE
    judged = cv2.dilate(inside, np.ones((3, 3), np.uint8))[::2, ::2]
    return crop, np.stack([nuclei, tumour, judged * known, judged * (field.tumour is not None)]).astype(np.float32)


def _peaks(points: Array, where: Array) -> tuple[Array, Array]:
    """The distance to the nearest point; and a Gaussian on it, narrower where the points are crowded."""
    tree = KDTree(points)
    distance, nearest = tree.query(where, distance_upper_bound=14)
    sigma = np.r_[np.clip(SIGMA_SHARE * tree.query(points, [2])[0][:, 0], *SIGMAS), 1][nearest]
    return distance.reshape(SIDE // 2, -1), np.exp(-0.5 * (distance / sigma) ** 2).reshape(SIDE // 2, -1)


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
