"""Teaching a network to tell IHC with a red or purple chromogen from H&E, which has the same two colours."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellwords.arrays import Array
from cellwords.stain.density import DAB, EOSIN, HAEMATOXYLIN, unit
from cellwords.stain.separation import amounts_of
from training.common import optimise
from training.muon import Muon
from training.quality_scale import SIDE, Pyramid, case_chances, rescanned, view

BATCH, RATE = 32, 4e-3
MOST_DOUBLINGS = 0.7
CHROMOGEN_REDS, CHROMOGEN_BLUES = (0.05, 0.55), (0.15, 0.85)  # densities over that in green light
STAINED_FROM, FEWEST_STAINED = 0.2, 0.015  # a density of DAB, and the share of a crop's pixels that reach it
# The shares of the examples. IHC's tissue is shown as H&E too, so that it is not known by its cells.
CHROMOGEN, IHC_AS_HE = 0.4, 0.15
TARGETS = 0.01, 0.98


def with_chromogen(amounts: Array, rng: np.random.Generator) -> Array:
    """The density of IHC whose DAB is another chromogen: Fast Red, AEC, or a purple one."""
    chromogen = unit(np.array([rng.uniform(*CHROMOGEN_REDS), 1, rng.uniform(*CHROMOGEN_BLUES)]))
    counterstain = amounts[..., 0] * np.exp(-rng.uniform(0, 1.5) * amounts[..., 1])  # dense DAB passes for some
    return np.dstack([counterstain, amounts[..., 1]]) @ np.stack([HAEMATOXYLIN, chromogen])


def as_he(amounts: Array, rng: np.random.Generator) -> Array:
    """The density of the same tissue with blue nuclei, and eosin on all but its gaps."""
    nuclei = np.tanh(amounts[..., 0] + rng.uniform(0.3, 0.7) * amounts[..., 1])
    tissue = np.tanh(cv2.GaussianBlur(nuclei, (0, 0), rng.uniform(0.5, 2)) / rng.uniform(0.04, 0.15))
    return np.dstack([nuclei, max(rng.uniform(-0.05, 0.4), 0) * tissue]) @ np.stack([HAEMATOXYLIN, EOSIN])


def _stained_amounts(crops: Array) -> Array:
    """The haematoxylin and DAB of the crops that have brown nuclei."""
    amounts = amounts_of(crops.reshape(-1, 3).astype(np.float32), np.stack([HAEMATOXYLIN, DAB]))
    amounts = amounts.reshape(*crops.shape[:3], 2)[:, :SIDE, :SIDE]
    return amounts[(amounts[..., 1] > STAINED_FROM).mean(axis=(1, 2)) > FEWEST_STAINED]


def train_chromogen(
    network: nn.Module, ihc: list[Array], he: list[list[Pyramid]], steps: int, seed: int, checkpoint: Path
) -> nn.Module:
    """`ihc` has the sound crops of each data set, and `he` the images of each case."""
    rng = np.random.default_rng(seed)
    sources = [amounts for amounts in map(_stained_amounts, ihc) if len(amounts)]
    images, chances = case_chances(he)

    def example(place: float) -> Array:
        if place >= CHROMOGEN + IHC_AS_HE:
            return view(images[rng.choice(len(images), p=chances)], rng.uniform(-1, 1) * MOST_DOUBLINGS, rng)
        source = sources[rng.integers(len(sources))]
        amounts = np.rot90(source[rng.integers(len(source))], rng.integers(4))
        return rescanned((with_chromogen if place < CHROMOGEN else as_he)(amounts, rng).astype(np.float32), rng)

    def loss_of(step: int) -> Tensor:
        places = (np.arange(BATCH) + rng.random()) / BATCH
        logits = network(torch.from_numpy(np.stack([example(place) for place in places])))
        targets = np.take(np.float32(TARGETS), (places < CHROMOGEN).astype(int))
        return functional.binary_cross_entropy_with_logits(logits, torch.from_numpy(targets))

    return optimise(network, loss_of, steps, RATE, checkpoint, Muon)
