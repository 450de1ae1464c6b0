"""Teaching a network to tell a wrong pixel size, by showing it tissue too large and too small."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellwords.arrays import Array
from cellwords.slide.base import Slide
from cellwords.slide.window import Window
from cellwords.stain.density import optical_density, transmit
from training.common import optimise, random_warp, warp
from training.muon import Muon

SIDE, BATCH, RATE = 96, 32, 5e-3  # pixels of what is taken for 1 µm
FINEST, LEVELS = 0.25, 5  # µm per pixel of a pyramid's first level, and how many it has
MOST_DOUBLINGS = 2.2
WINDOW_UM, WINDOWS_OF_A_SLIDE = 320, 24
Pyramid = list[Array]


def pyramids(slide: Slide, rng: np.random.Generator) -> list[Pyramid]:
    """A field; or some windows of a slide, the likelier the darker."""
    grid, side = slide.grid(FINEST), round(WINDOW_UM / FINEST)
    windows = [Window.of(grid.shape)]
    if min(grid.shape) > 4 * side:
        red = slide.reduced(grid.step * side / 8)[:][..., 0].astype(np.float32)
        darkness = cv2.resize(np.quantile(red, 0.9) - red, None, fx=1 / 8, fy=1 / 8, interpolation=cv2.INTER_AREA)
        chances = np.clip(darkness - 15, 1e-6, 40).ravel().astype(float)
        places = rng.choice(darkness.size, WINDOWS_OF_A_SLIDE, replace=False, p=chances / chances.sum())
        corners = np.column_stack(np.unravel_index(places, darkness.shape)) * side
        windows = [Window(0, 0, side, side).moved(*corner) for corner in corners.tolist()]
    return [_pyramid(grid.read(window)) for window in windows]


def _pyramid(image: Array) -> Pyramid:
    levels = [image]
    while len(levels) < LEVELS:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return levels


def view(pyramid: Pyramid, doublings: float, rng: np.random.Generator) -> Array:
    """The tissue so many doublings too large."""
    spacing = 2.0**-doublings
    number = int(np.clip(np.log2(spacing / FINEST) + rng.uniform(-0.4, 0.4), 0, LEVELS - 1))
    level, step = pyramid[number], spacing / (FINEST * 2**number)
    centre = rng.uniform(0.15, 0.85, 2) * level.shape[:2]
    matrix = random_warp(centre / step, SIDE, 0, rng) * step
    return rescanned(optical_density(warp(level, matrix, SIDE)), rng)


def rescanned(density: Array, rng: np.random.Generator) -> Array:
    """An image of the densities, with other stains and another focus."""
    mixing = np.exp(rng.uniform(-0.7, 0.35)) * (np.eye(3) + rng.normal(0, 0.09, (3, 3)))
    density = cv2.transform(density, np.column_stack([mixing, rng.normal(0, 0.015, 3)]))
    image = transmit(density)
    blur = rng.uniform(-1, 1)  # a negative share sharpens
    return cv2.addWeighted(image, 1 - blur, cv2.GaussianBlur(image, (0, 0), rng.uniform(0.5, 1.1)), blur, 0)


def case_chances(cases: list[list[Pyramid]]) -> tuple[list[Pyramid], Array]:
    """All of the images, and the chance of each. A case with many counts for more, but not in proportion."""
    weights = np.array([len(case) ** -0.6 for case in cases for _ in case])
    return [pyramid for case in cases for pyramid in case], weights / weights.sum()


def train_scale(network: nn.Module, cases: list[list[Pyramid]], steps: int, seed: int, checkpoint: Path) -> nn.Module:
    rng = np.random.default_rng(seed)
    images, chances = case_chances(cases)

    def loss_of(step: int) -> Tensor:
        doublings = rng.uniform(-MOST_DOUBLINGS, MOST_DOUBLINGS, BATCH).astype(np.float32)
        drawn = zip(rng.choice(len(images), BATCH, p=chances), doublings, strict=True)
        outputs = network(torch.from_numpy(np.stack([view(images[n], own, rng) for n, own in drawn])))
        return functional.smooth_l1_loss(outputs, torch.from_numpy(doublings), beta=0.3)

    return optimise(network, loss_of, steps, RATE, checkpoint, Muon)
