"""The stain model that every normaliser and the scoring share."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cellwords.arrays import Array, channel_max
from cellwords.stain.artefacts import is_ink
from cellwords.stain.density import STANDARD_VECTORS, estimate_white, optical_density, unit
from cellwords.stain.separation import amounts_of, class_mean_vectors, macenko_vectors, sparse_nmf

Stains = Literal["he", "hdab"]
Estimator = Literal["nmf", "macenko", "khan"]
STAIN_NAMES = {"he": "H&E", "hdab": "H-DAB"}

STAINED = 0.08  # the length of density from which a pixel is not glass
_SATURATED = 1.5  # a channel this dense has lost its hue
_FEWEST_PIXELS, _LEAST_SHARE = 20, 0.001
_LEAST_PINK = {"he": 0.05, "hdab": 0.09}  # of the stained pixels
_FIT_PIXELS = 1000  # of each stain
_FARTHEST = {"he": np.radians(25), "hdab": np.radians(17)}  # of a vector from the standard one
_CLOSEST = np.radians(10)  # of the two vectors to each other
_REFERENCE_AMOUNTS = {"hdab": (0.6, 1.0), "he": (0.9, 0.55)}


@dataclass(frozen=True)
class StainModel:
    """An image's glass, its two unit stain vectors (haematoxylin first) and their 99th percentiles.

    `present` tells for each stain whether there was enough of it to estimate.
    """

    stains: Stains
    white: Array
    vectors: Array
    amounts: Array
    present: Array

    def separate(self, rgb: Array) -> Array:
        """The amount of each stain, in log10 density, on a last axis of two."""
        return amounts_of(optical_density(rgb, self.white).reshape(-1, 3), self.vectors).reshape(*rgb.shape[:-1], 2)


def reference_model(stains: Stains) -> StainModel:
    """The built-in reference: white glass, and the standard vectors in usual amounts."""
    return StainModel(
        stains, np.full(3, 255.0), STANDARD_VECTORS[stains], np.array(_REFERENCE_AMOUNTS[stains]), np.ones(2, bool)
    )


def stained_densities(pixels: Array, white: Array, stains: str) -> Array:
    """Densities of the pixels that show a stain's hue: not glass, not saturated, not ink."""
    density = optical_density(pixels, white)
    red, green, blue = density.T
    usable = (red * red + green * green + blue * blue > STAINED**2) & (green > 0.035)
    usable &= (channel_max(density) < _SATURATED) & ~is_ink(density, stains)
    return np.maximum(np.compress(usable, density, axis=0), 0)


def recognise_stains(pixels: Array, white: Array, expected: Stains = "hdab") -> Stains | None:
    """Which second stain the pixels show; None for haematoxylin alone, or nothing.

    Faint eosin looks like a violet counterstain, so less of it is needed where H&E is `expected`.
    """
    red, green, blue = stained_densities(pixels, white, "he").T
    pink = int(np.count_nonzero((green > 1.7 * red) & (green > 1.25 * blue)))
    tan = (blue > 1.3 * red) & (blue > green)
    brown, deep_brown = int(np.count_nonzero(tan)), int(np.count_nonzero(tan & (blue > 0.15)))
    if pink > max(
        _LEAST_PINK[expected] * len(red), deep_brown, _FEWEST_PIXELS
    ):  # a faint tan is also what fat looks like
        return "he"
    return "hdab" if brown > max(0.02 * len(red), pink, _FEWEST_PIXELS) else None


def fit_stains(
    pixels: Array,
    stains: Stains,
    estimator: Estimator = "nmf",
    *,
    white: Array | None = None,
    sparsity: float = 0.1,
    guarded: bool = True,
) -> StainModel:
    """Estimate a stain model from pixels of shape (n, 3).

    `sparsity` is in natural-log density, as published. Guarded, a stain with too few pixels
    keeps its standard vector, and no vector strays far from the standard.
    """
    white = estimate_white(pixels) if white is None else white
    standard = STANDARD_VECTORS[stains]
    density = stained_densities(pixels, white, stains)
    first, second = (np.compress(has_hue, density, axis=0) for has_hue in _stain_hues(density, stains))
    present = np.array([len(first), len(second)]) >= max(_FEWEST_PIXELS, _LEAST_SHARE * len(pixels))
    evidence = density
    if guarded and stains == "hdab":
        # Dense DAB looks grey, and has blue fringes in a JPEG. Neither may pass for haematoxylin.
        first = _without_outliers(first)
        evidence = np.concatenate([_purest_blues(first), _thinned(second)])
    vectors = standard
    if len(evidence) >= _FEWEST_PIXELS:
        vectors = _estimate_vectors(_thinned(evidence, 2), standard, estimator, sparsity)
        if guarded:
            vectors = _plausible(np.where(present[:, None], vectors, standard), standard, _FARTHEST[stains])
    measured = (first, second) if guarded else (optical_density(pixels, white),) * 2
    amounts = [_near_maximum(amounts_of(own, vectors)[:, stain]) for stain, own in enumerate(measured)]
    return StainModel(stains, np.asarray(white, float), vectors, np.array(amounts, float), present)


def _estimate_vectors(density: Array, standard: Array, estimator: Estimator, sparsity: float) -> Array:
    """Two stain vectors, in the order of the `standard` ones."""
    if estimator == "nmf":
        vectors = sparse_nmf(density, standard, sparsity / np.log(10))
    else:
        vectors = macenko_vectors(density) if estimator == "macenko" else class_mean_vectors(density)
    is_reversed = (vectors[0] - vectors[1]) @ (standard[0] - standard[1]) < 0
    return vectors[::-1] if is_reversed else vectors


def _purest_blues(density: Array) -> Array:
    """The hues of the third of the densities that absorb least blue, repeated to weigh as much as all of them."""
    hues = unit(_thinned(density))
    purest = hues[np.argsort(hues[:, 2], kind="stable")[: len(hues) // 3]]
    return np.tile(purest, (3, 1))


def _near_maximum(values: Array) -> float:
    """The 99th percentile."""
    rank = int(0.99 * len(values))
    return np.partition(values, rank)[rank] if len(values) else 0.0


def _thinned(density: Array, stains: int = 1) -> Array:
    """No more densities than are needed to fit this many stains."""
    return density[:: len(density) // (stains * _FIT_PIXELS) + 1]


def _without_outliers(density: Array) -> Array:
    return density[density[:, 0] <= 4 * np.median(density[:, 0])] if len(density) else density


def _stain_hues(density: Array, stains: Stains) -> tuple[Array, Array]:
    """Which densities have the hue of the first stain, and which that of the second."""
    red, green, blue = density.T
    if stains == "hdab":
        return (red > 1.2 * blue) & (blue < 0.5), (blue > 1.3 * red) & (blue > 0.95 * green)
    return red > 0.35 * green, green > 1.5 * red


def _plausible(vectors: Array, standard: Array, farthest: float) -> Array:
    """Turn each vector back to within an angle of the standard one. Vectors too alike to unmix are replaced."""
    cosines = np.clip((vectors * standard).sum(axis=1, keepdims=True), -1, 1)
    angles = np.minimum(np.arccos(cosines), farthest)
    vectors = np.cos(angles) * standard + np.sin(angles) * unit(vectors - cosines * standard)
    return standard if vectors[0] @ vectors[1] > np.cos(_CLOSEST) else vectors
