"""Finding two stain vectors in optical densities, and each pixel's amounts of them."""

import numpy as np

from cellwords.arrays import Array, fast_kernel, kernel, single
from cellwords.stain.density import unit

_MOST_ALIKE = 0.9995


@kernel
def unmix_pixel(first: float, second: float, cosine: float) -> tuple[float, float]:
    """Non-negative amounts of two unit vectors, from a density's dot products with them."""
    zero = single(0)
    scale = single(1) / (single(1) - cosine * cosine)
    free_a, free_b = (first - cosine * second) * scale, (second - cosine * first) * scale
    # Where least squares makes one amount negative, the other vector explains the density alone.
    a = min(free_a, first) if free_b < zero else free_a
    b = min(free_b, second) if free_a < zero else free_b
    return max(a, zero), max(b, zero)


@kernel
def _unmix(products: Array, cosine: float) -> Array:
    for n in range(len(products)):
        products[n, 0], products[n, 1] = unmix_pixel(products[n, 0], products[n, 1], cosine)
    return products


def cosine_of(vectors: Array) -> float:
    """Of the angle between two unit vectors, kept under 1 so that unmixing never divides by zero."""
    return single(min(vectors[0] @ vectors[1], _MOST_ALIKE))


def amounts_of(density: Array, vectors: Array, sparsity: float = 0.0) -> Array:
    """The s >= 0 that minimises ``½|density - s @ vectors|² + sparsity * |s|_1``, for rows of densities."""
    return _unmix(np.asarray(density @ vectors.T.astype(np.float32) - sparsity, np.float32), cosine_of(vectors))


def sparse_nmf(density: Array, start: Array, sparsity: float, rounds: int = 40) -> Array:
    """Vahadane's stain vectors: sparse non-negative factorisation, from the vectors `start`."""
    vectors = start.astype(np.float32)
    _factorise(np.ascontiguousarray(density.T, np.float32), vectors, single(sparsity), rounds)
    return vectors.astype(float)


@kernel
def _factorise(planes: Array, vectors: Array, sparsity: float, rounds: int) -> None:
    for _ in range(rounds):
        overlap, pull = _code(planes, vectors, sparsity)
        # With the codes fixed, move each vector to its best non-negative direction.
        moved = 0.0
        for stain in range(2):
            for channel in range(3):
                pull[stain, channel] = max(pull[stain, channel] - overlap * vectors[1 - stain, channel], 0)
            length = _dot(pull[stain], pull[stain]) ** 0.5
            if length > 0:
                for channel in range(3):
                    moved += abs(vectors[stain, channel] - pull[stain, channel] / length)
                    vectors[stain, channel] = pull[stain, channel] / length
        if moved < 1e-4:
            break


@fast_kernel
def _code(planes: Array, vectors: Array, sparsity: float) -> tuple[float, Array]:
    """Code each pixel. Sum the product of its two codes, and the product of each code with each channel."""
    first, second = vectors[0], vectors[1]
    cosine = min(_dot(first, second), single(_MOST_ALIKE))
    overlap = a_red = a_green = a_blue = b_red = b_green = b_blue = single(0)  # plain numbers, so that it vectorises
    for n in range(planes.shape[1]):
        red, green, blue = planes[0, n], planes[1, n], planes[2, n]
        along_first = red * first[0] + green * first[1] + blue * first[2]
        along_second = red * second[0] + green * second[1] + blue * second[2]
        a, b = unmix_pixel(along_first - sparsity, along_second - sparsity, cosine)
        overlap += a * b
        a_red, a_green, a_blue = a_red + a * red, a_green + a * green, a_blue + a * blue
        b_red, b_green, b_blue = b_red + b * red, b_green + b * green, b_blue + b * blue
    return overlap, np.array(((a_red, a_green, a_blue), (b_red, b_green, b_blue)))


@kernel
def _dot(a: Array, b: Array) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def macenko_vectors(density: Array) -> Array:
    """Macenko's stain vectors: the 1st and 99th percentile of angle in the densities' main plane."""
    plane = np.linalg.eigh(density.T.astype(float) @ density)[1][:, :0:-1]
    plane *= np.sign(plane[:, 0].sum())
    along, across = (density @ plane).T
    angles = np.quantile(np.arctan2(across, along), (0.01, 0.99))
    return unit(np.maximum(np.column_stack([np.cos(angles), np.sin(angles)]) @ plane.T, 0))


def class_mean_vectors(density: Array) -> Array:
    """Khan's stain vectors: the mean of each class of pixel. A class is the outer quarter of the range of hues."""
    hues = unit(density) @ np.subtract(*macenko_vectors(density))
    low, high = np.quantile(hues, (0.01, 0.99))
    return unit(np.stack([hues >= high - (high - low) / 4, hues <= low + (high - low) / 4]) @ density.astype(float))
