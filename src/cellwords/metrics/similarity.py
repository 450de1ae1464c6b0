"""Quaternion structural similarity (QSSIM; Kolaman and Yadid-Pecht, 2012)."""

import cv2
import numpy as np

from cellwords.arrays import Array, fast_kernel, single
from cellwords.errors import CellwordsError
from cellwords.images import as_rgb

_WINDOW = 11
_BAND = 64  # rows at a time
_CENTRE = 160  # taken off every level, so that 32-bit sums of squares keep their precision
_FULL_SCALE = 3 * 256**2  # the squared length of the largest colour
_LIGHT_CONSTANT, _STRUCTURE_CONSTANT = 0.01**2 * _FULL_SCALE, 0.03**2 * _FULL_SCALE  # SSIM's


def qssim(a: Array, b: Array, downsample: bool = True) -> float:
    """How alike two RGB images of one size are in structure and colour: 1 if equal, towards 0 if not.

    Parameters
    ----------
    a, b
        RGB images of at least 11 by 11 pixels.
    downsample
        Whether they are first averaged down to about 256 pixels on their shorter side, as for the published figures.

    Returns
    -------
    float
        The mean, over Gaussian windows, of the product of a term for colour and a term for structure.

    References
    ----------
    Kolaman and Yadid-Pecht, "Quaternion structural similarity: a new quality index for color images", 2012.

    Examples
    --------
    >>> image = np.random.default_rng(0).integers(0, 256, (32, 32, 3), dtype=np.uint8)
    >>> round(qssim(image, image), 4)
    1.0
    """
    a, b = as_rgb(a), as_rgb(b)
    if a.shape != b.shape or min(a.shape[:2]) < _WINDOW:
        raise CellwordsError(f"QSSIM needs two images of one size, at least 11×11: got {a.shape} and {b.shape}.")
    step = round(min(a.shape[:2]) / 256) if downsample else 1
    if step > 1:
        a, b = (
            cv2.boxFilter(x, cv2.CV_32F, (step, step), borderType=cv2.BORDER_REFLECT)[::step, ::step] for x in (a, b)
        )
    rows, columns = (side - _WINDOW + 1 for side in a.shape[:2])
    total = 0.0
    for top in range(0, rows, _BAND):  # bands stay in the cache
        planes = _planes(*(x[top : top + _BAND + _WINDOW - 1].astype(np.float32) for x in (a, b)))
        means = cv2.GaussianBlur(planes.reshape(-1, planes.shape[2]), (_WINDOW, _WINDOW), 1.5).reshape(planes.shape)
        total += _sum_similarity(means)
    return min(total / (rows * columns), 1.0)


@fast_kernel
def _planes(a: Array, b: Array) -> Array:
    """Both colours, their dot and cross product, and their energy. Centred, to keep precision."""
    out = np.empty((11, a.shape[0], a.shape[1]), np.float32)
    centre = single(_CENTRE)
    for row in range(a.shape[0]):
        for n in range(a.shape[1]):
            for channel in range(3):
                out[channel, row, n] = a[row, n, channel] - centre
                out[3 + channel, row, n] = b[row, n, channel] - centre
        p = out[:, row]
        for n in range(a.shape[1]):
            terms = _products(p[0, n], p[1, n], p[2, n], p[3, n], p[4, n], p[5, n])
            p[6, n], p[7, n], p[8, n], p[9, n], p[10, n] = terms
    return out


@fast_kernel
def _products(
    r: float, g: float, b: float, r2: float, g2: float, b2: float
) -> tuple[float, float, float, float, float]:
    """Two colours' dot product, the three parts of their cross product, and the sum of their squared lengths."""
    energy = r * r + g * g + b * b + r2 * r2 + g2 * g2 + b2 * b2
    return r * r2 + g * g2 + b * b2, g * b2 - b * g2, b * r2 - r * b2, r * g2 - g * r2, energy


@fast_kernel
def _term(dot: float, x: float, y: float, z: float, energy: float, constant: float) -> float:
    """SSIM's ratio, with the length of a quaternion product in place of a scalar one."""
    scalar = dot + dot + constant
    return np.sqrt(scalar * scalar + single(4) * (x * x + y * y + z * z)) / (energy + constant)


@fast_kernel
def _sum_similarity(means: Array) -> float:
    """The sum of the index over every whole window, from the local means of `_planes`."""
    edge, c, total = _WINDOW // 2, single(_CENTRE), 0.0
    light_constant, structure_constant = single(_LIGHT_CONSTANT), single(_STRUCTURE_CONSTANT)
    for row in range(edge, means.shape[1] - edge):
        line = single(0)
        for n in range(np.uint64(edge), np.uint64(means.shape[2] - edge)):
            r, g, b = means[0, row, n], means[1, row, n], means[2, row, n]
            r2, g2, b2 = means[3, row, n], means[4, row, n], means[5, row, n]
            dot, x, y, z, energy = _products(r + c, g + c, b + c, r2 + c, g2 + c, b2 + c)
            light = _term(dot, x, y, z, energy, light_constant)
            # Covariances are the means of products, less the products of means.
            dot, x, y, z, energy = _products(r, g, b, r2, g2, b2)
            dot, x, y = means[6, row, n] - dot, means[7, row, n] - x, means[8, row, n] - y
            line += light * _term(dot, x, y, means[9, row, n] - z, means[10, row, n] - energy, structure_constant)
        total += line
    return total
