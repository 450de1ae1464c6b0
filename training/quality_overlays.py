"""Teaching a network to find pen and folds in IHC, by drawing them on sound tissue."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellwords.arrays import Array
from cellwords.quality.reading import SIDE as SQUARE
from cellwords.stain.density import DAB, HAEMATOXYLIN, optical_density, transmit, unit
from training.common import optimise, random_warp, warp
from training.muon import Muon
from training.nuclei_fields import Field
from training.nuclei_staining import restained

SIDE, BATCH, RATE = 128, 32, 5e-3  # pixels of 1 µm
INKED, FOLDED, BESIDE_GLASS, BESIDE_ANOTHER, NESTED, HAZY, SHADED = 0.3, 0.3, 0.15, 0.2, 0.25, 0.25, 0.15
INK_DEPTHS = 0.07, 1.0  # the density in the channel that absorbs most
PEN_WIDTHS_UM, FOLD_WIDTHS_UM = (20, 400), (18, 140)
MARKED_FROM, SOUND_TO = 0.3, 0.03  # the share of a square that is covered. Between them either answer will do.
MARK_WEIGHT = 0.6  # a wrong mark leaves out sound tissue, which is far commoner
_AXIS = np.arange(SIDE, dtype=np.float32) - SIDE / 2


def sound_crops(fields: list[Field], count: int, rng: np.random.Generator) -> Array:
    """Densities of random crops, stained anew and reduced to 1 µm."""
    crops = np.empty((count, SIDE, SIDE, 3), np.float16)
    for crop in crops:
        field = fields[rng.integers(len(fields))]
        matrix = random_warp(rng.uniform(0.3, 0.7, 2) * field.masks.shape, 2 * SIDE, 0.25, rng)
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        masks = cv2.warpAffine(field.masks, matrix, (2 * SIDE,) * 2, flags=flags, borderMode=cv2.BORDER_REFLECT)
        image = restained(optical_density(warp(field.image, matrix, 2 * SIDE)), masks, rng.random() < 0.4, rng)
        crop[:] = optical_density(cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA))
    return crops


def example(crops: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """An image from one source's crops, and the share of each square that pen and a fold cover."""
    crop = crops[rng.integers(len(crops))].astype(np.float32) * np.float32(np.exp(rng.uniform(-0.3, 0.5)))
    if rng.random() < HAZY:  # background stain lies on tissue, and not in its gaps
        tissue = np.tanh(np.maximum(crop[..., 1], 0) / np.float32(rng.uniform(0.04, 0.15))) * _smooth(rng, 0.4)
        crop += tissue[..., None] * np.float32(rng.uniform(0.03, 0.3) * (DAB, HAEMATOXYLIN)[rng.integers(2)])
    density, covers = _turned(crop, rng), np.zeros((2, SIDE, SIDE), np.float32)
    if rng.random() < BESIDE_ANOTHER:  # as at a seam between scanned stripes or fields
        edge = rng.integers(SIDE)
        density[:, edge:] = crops[rng.integers(len(crops)), :, edge:]
    if rng.random() < NESTED:  # a cord of tumour in its stroma has the shape of a fold
        nest = _turned(crops[rng.integers(len(crops))], rng) * np.float32(rng.uniform(1, 1.5))
        density += _band(FOLD_WIDTHS_UM, rng.uniform(1, 6), rng)[..., None] * (nest - density)
    if rng.random() < FOLDED:
        covers[1] = _band(FOLD_WIDTHS_UM, rng.uniform(1, 6), rng)
        density += covers[1, ..., None] * _further_layers(crop, rng)
    if rng.random() < BESIDE_GLASS:
        is_tissue = 1 - _band((60, 300), 1.5, rng)
        density *= is_tissue[..., None]
        covers[1] *= is_tissue
    if rng.random() < INKED:
        covers[0] = _band(PEN_WIDTHS_UM, rng.uniform(1, 12), rng)
        density += (covers[0] * _smooth(rng, rng.uniform(0, 0.2)))[..., None] * _ink(rng)
    if rng.random() < SHADED:
        density += np.float32(rng.uniform(0, 0.25)) * _smooth(rng, 0.3, knots=2)[..., None]
    density += rng.normal(0, 0.012, 3).astype(np.float32)
    image = transmit(density)
    if rng.random() < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.0))
    shares = covers.reshape(2, SIDE // SQUARE, SQUARE, SIDE // SQUARE, SQUARE).mean(axis=(2, 4))
    return np.rot90(image, turns := rng.integers(4)), np.rot90(shares, turns, (1, 2))


def _turned(crop: Array, rng: np.random.Generator) -> Array:
    return np.rot90(crop[:: rng.choice((-1, 1))], rng.integers(4)).copy()


def _smooth(rng: np.random.Generator, spread: float, knots: int = 6) -> Array:
    """A factor about 1 that changes slowly across the image."""
    coarse = np.abs(rng.normal(1, spread, (knots, knots))).astype(np.float32)
    return cv2.resize(coarse, (SIDE, SIDE))


def _band(widths: tuple[float, float], softness: float, rng: np.random.Generator) -> Array:
    """How much of each pixel a straight or wavy band covers."""
    angle, width = rng.uniform(0, 2 * np.pi), np.exp(rng.uniform(*np.log(widths)))
    if rng.random() < 0.2:
        angle = np.pi / 2 * rng.integers(4)
    across = _AXIS[:, None] * np.float32(np.sin(angle)) + _AXIS * np.float32(np.cos(angle))
    across += np.float32(rng.uniform(-0.45, 0.45) * (SIDE + width))
    across += (_smooth(rng, 0.3, knots=4) - 1) * np.float32(max(rng.uniform(-15, 35), 0))
    return np.clip((np.float32(width / 2) - abs(across)) / np.float32(softness) + 0.5, 0, 1)


def _further_layers(crop: Array, rng: np.random.Generator) -> Array:
    """A pleat puts two more layers on the tissue and a flap one, often out of focus."""
    layers = sum(np.roll(_turned(crop, rng), rng.integers(SIDE), 1) for _ in range(rng.choice((1, 2, 2, 2))))
    return cv2.GaussianBlur(layers, (0, 0), max(rng.uniform(-1, 2.5), 0.1))


def _ink(rng: np.random.Generator) -> Array:
    """Any colour, and often one near a stain's, since those are hardest to tell."""
    colour = rng.random(3) if rng.random() < 0.6 else abs((DAB, HAEMATOXYLIN)[rng.integers(2)] + rng.normal(0, 0.2, 3))
    colour = unit(colour)
    return (colour / colour.max() * np.exp(rng.uniform(*np.log(INK_DEPTHS)))).astype(np.float32)


def train_overlays(network: nn.Module, sources: list[Array], steps: int, seed: int, checkpoint: Path) -> nn.Module:
    """`sources` has the sound crops of each data set. The sets are drawn on alike."""
    rng = np.random.default_rng(seed)

    def loss_of(step: int) -> Tensor:
        examples = [example(sources[number % len(sources)], rng) for number in range(step, step + BATCH)]
        images, shares = (torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True))
        weights = MARK_WEIGHT * (shares >= MARKED_FROM) + (shares.amax(1, keepdim=True) <= SOUND_TO)
        return functional.binary_cross_entropy_with_logits(network(images), (shares >= MARKED_FROM).float(), weights)

    return optimise(network, loss_of, steps, RATE, checkpoint, Muon)
