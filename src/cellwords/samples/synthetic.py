"""Generated fields whose cells are known."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.stats import qmc

from cellwords.arrays import Array
from cellwords.stain.density import DAB, EOSIN, HAEMATOXYLIN, transmit


@dataclass(frozen=True)
class SyntheticField:
    """An image, its pixel size in µm, and the (row, column) and class of each known cell."""

    image: Array
    pixel_size: float
    points: Array
    classes: Array


def synthetic_he(
    shape: tuple[int, int] = (1024, 1280), *, mitoses: int = 8, pixel_size: float = 0.25, seed: int = 0
) -> SyntheticField:
    """An H&E field of tumour nuclei and lymphocytes. Its points are the mitoses among them."""
    rng = np.random.default_rng(seed)
    centres = _scatter(shape, 15 / pixel_size, rng)
    haematoxylin = 0.07 + 0.02 * _noise(shape, 1 / pixel_size, rng)
    eosin = 0.36 + 0.05 * _noise(shape, 5 / pixel_size, rng) + 0.05 * _noise(shape, 0.4 / pixel_size, rng)
    chromatin = _noise(shape, 0.35 / pixel_size, rng)
    for centre in centres[:mitoses]:
        _draw_mitosis(haematoxylin, eosin, centre, pixel_size, rng)
    for centre in centres[mitoses:]:
        lymphocyte = rng.random() < 0.08
        radius = (2.4 if lymphocyte else rng.uniform(3.6, 5)) / pixel_size
        box, distance = _ellipse(shape, centre, radius, 1.05 if lymphocyte else rng.uniform(1, 1.4), rng)
        body = 0.75 + 0.04 * chromatin[box] if lymphocyte else 0.28 + 0.09 * chromatin[box] + 0.25 * distance**6
        haematoxylin[box] += np.where(distance < 1, body, 0)
        eosin[box] *= np.where(distance < 1, 0.7, 1)
    image = _photograph(haematoxylin[..., None] * HAEMATOXYLIN + eosin[..., None] * EOSIN, pixel_size, rng)
    return SyntheticField(image, pixel_size, centres[:mitoses], np.full(len(centres[:mitoses]), "mitosis"))


def synthetic_ihc(
    shape: tuple[int, int] = (768, 1024),
    *,
    positive: float = 0.4,
    dab: float = 0.5,
    haze: float = 0.0,
    radius: float = 4.0,
    texture: float = 0.12,
    pixel_size: float = 0.5,
    seed: int = 0,
) -> SyntheticField:
    """An H-DAB field of nuclei with a `radius` in µm, a share `positive` of them with density `dab`.

    The defaults give 40% moderate nuclei: Allred 4 + 2 and an H-score of 80.
    """
    rng = np.random.default_rng(seed)
    centres = _scatter(shape, 3.3 * radius / pixel_size, rng)
    brown = np.arange(len(centres)) < round(positive * len(centres))
    tissue = np.clip(0.6 + _noise(shape, 12 / pixel_size, rng), 0, 1)
    haematoxylin, stain = 0.05 * tissue, haze * tissue
    chromatin = 1 + texture * _noise(shape, 0.5 / pixel_size, rng)
    for centre, is_brown in zip(centres, brown, strict=True):
        size = radius * rng.uniform(0.85, 1.15) / pixel_size
        box, distance = _ellipse(shape, centre, size, rng.uniform(1, 1.4), rng)
        inside = distance < 1
        haematoxylin[box][inside] = (0.15 if is_brown else rng.uniform(0.3, 0.55)) * chromatin[box][inside]
        stain[box][inside] = dab * is_brown * chromatin[box][inside]
    image = _photograph(haematoxylin[..., None] * HAEMATOXYLIN + stain[..., None] * DAB, pixel_size, rng)
    return SyntheticField(image, pixel_size, centres, np.where(brown, "positive", "negative"))


def _scatter(shape: tuple[int, int], apart: float, rng: np.random.Generator) -> Array:
    """Points in random order, no two closer than `apart` and none near the edge."""
    side = max(shape)
    points = side * qmc.PoissonDisk(2, radius=apart / side, rng=rng).fill_space()
    return rng.permutation(points[((points > apart / 2) & (points < np.array(shape) - apart / 2)).all(axis=1)])


def _noise(shape: tuple[int, int], sigma: float, rng: np.random.Generator) -> Array:
    smooth = cv2.GaussianBlur(rng.standard_normal(shape, np.float32), (0, 0), sigma)
    return smooth / smooth.std()


def _ellipse(
    shape: tuple[int, ...], centre: Array, radius: float, aspect: float, rng: np.random.Generator
) -> tuple[tuple[slice, ...], Array]:
    """A box round an ellipse at a random angle, and its pixels' distance from the centre (1 on the rim)."""
    reach = int(radius * aspect) + 2
    box = tuple(
        slice(max(int(at) - reach, 0), min(int(at) + reach + 1, side)) for at, side in zip(centre, shape, strict=True)
    )
    rows, columns = np.mgrid[box]
    offset = (rows - centre[0] + 1j * (columns - centre[1])) * np.exp(1j * rng.uniform(0, np.pi)) / radius
    return box, np.hypot(offset.real / np.sqrt(aspect), offset.imag * np.sqrt(aspect))


def _draw_mitosis(
    haematoxylin: Array, eosin: Array, centre: Array, pixel_size: float, rng: np.random.Generator
) -> None:
    """A plate of chromosomes with no membrane, in paler cytoplasm."""
    box, distance = _ellipse(eosin.shape, centre, 8 / pixel_size, 1.1, rng)
    eosin[box] *= np.clip(0.7 + 0.3 * distance**4, 0, 1)
    along = np.exp(1j * rng.uniform(0, np.pi))
    for _ in range(46):
        offset = along * (rng.uniform(-3.4, 3.4) + 1j * rng.normal(0, 0.8)) / pixel_size
        box, distance = _ellipse(eosin.shape, centre + (offset.real, offset.imag), 0.7 / pixel_size, 3, rng)
        haematoxylin[box] = np.minimum(haematoxylin[box] + 0.5 * (distance < 1), 1.35)


def _photograph(density: Array, pixel_size: float, rng: np.random.Generator) -> Array:
    blurred = cv2.GaussianBlur(np.maximum(density, 0).astype(np.float32), (0, 0), 0.22 / pixel_size)
    return transmit(blurred + 0.003 * rng.standard_normal(blurred.shape, np.float32), 244.0)
