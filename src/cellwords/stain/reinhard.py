"""Reinhard's colour transfer: matching mean and spread in lαβ, a rotation of log cone responses."""

from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.arrays import Array, kernel, single

_TO_CONES = np.array([(0.3811, 0.5783, 0.0402), (0.1967, 0.7244, 0.0782), (0.0241, 0.1288, 0.8444)], np.float32)
_FROM_CONES = np.linalg.inv(_TO_CONES)
_TO_LAB = (np.array([(1, 1, 1), (1, 1, -2), (1, -1, 0)]) / np.sqrt([[3], [6], [2]])).astype(np.float32)
_GLASS_REACH = 0.5  # how far below the glass, in log2 of green cones, its correction fades out
_RUN = 1024  # pixels at a time, which stay in the cache
_MANTISSA = 1 << 23  # of a 32-bit float


@dataclass(frozen=True)
class Transfer:
    """An affine map of log2 cone responses, of shape (3, 4).

    `glass_shift` is added in full where green cones reach `glass_level`, and less of it below that.
    """

    matrix: Array
    glass_shift: Array
    glass_level: float

    def __call__(self, image: Array) -> Array:
        out = np.empty(image.shape, np.uint8)
        matrix = np.column_stack([self.matrix, self.glass_shift]).astype(np.float32)
        _transfer(np.ascontiguousarray(image).reshape(-1), matrix, single(self.glass_level), out.reshape(-1))
        return out


def match_moments(pixels: Array, target: Array, glass: tuple[Array, Array] | None = None) -> Transfer:
    """Give `pixels` the mean and spread of `target`, both of shape (n, 3).

    `glass` is the colour of the image's glass and the colour that it must take, whatever the moments.
    """
    (mean, spread), (new_mean, new_spread) = _moments(pixels), _moments(target)
    gain = new_spread / np.maximum(spread, 1e-5)
    matrix = _TO_LAB.T @ np.column_stack([gain[:, None] * _TO_LAB, new_mean - gain * mean])
    if glass is None:
        return Transfer(matrix, np.zeros(3), 0.0)
    white, new_white = _log_cones(np.array(glass)).T
    return Transfer(matrix, new_white - matrix @ np.append(white, 1), float(white[1]))


def _log_cones(colours: Array) -> Array:
    return np.log2(np.maximum(_TO_CONES @ colours.T.astype(np.float32), 1))


def _moments(colours: Array) -> tuple[Array, Array]:
    """The mean and the standard deviation along l, α and β."""
    mean, spread = np.array([cv2.meanStdDev(axis) for axis in _TO_LAB @ _log_cones(colours)]).reshape(3, 2).T
    return mean, spread


@kernel
def _transfer(levels: Array, matrix: Array, glass_level: float, out: Array) -> None:
    """Each step is a loop of its own over a run of pixels, so that it vectorises."""
    planes = np.zeros((3, _RUN), np.float32)
    first, second, third, all_three = planes[0], planes[1], planes[2], planes.reshape(-1)
    # Tuples of numbers stay in registers.
    long, medium, short = _five(matrix[0]), _five(matrix[1]), _five(matrix[2])
    for start in range(0, len(levels), 3 * _RUN):
        source, target = levels[start : start + 3 * _RUN], out[start : start + 3 * _RUN]
        count = len(source) // 3
        for n in range(count):
            colour = single(source[3 * n]), single(source[3 * n + 1]), single(source[3 * n + 2])
            first[n], second[n], third[n] = _times(_TO_CONES, colour)
        for n in range(len(all_three)):
            all_three[n] = _log2(max(all_three[n], single(1)))
        for n in range(count):
            glassiness = min(
                max(single(1) - (glass_level - second[n]) * single(1 / _GLASS_REACH), single(0)), single(1)
            )
            terms = first[n], second[n], third[n], glassiness
            first[n], second[n], third[n] = _affine(long, terms), _affine(medium, terms), _affine(short, terms)
        for n in range(len(all_three)):
            all_three[n] = _exp2(min(max(all_three[n], single(0)), single(9)))
        for n in range(count):
            red, green, blue = _times(_FROM_CONES, (first[n], second[n], third[n]))
            target[3 * n], target[3 * n + 1], target[3 * n + 2] = _level(red), _level(green), _level(blue)


@kernel
def _five(row: Array) -> tuple[float, ...]:
    return row[0], row[1], row[2], row[3], row[4]


@kernel
def _affine(row: tuple[float, ...], terms: tuple[float, ...]) -> float:
    return row[0] * terms[0] + row[1] * terms[1] + row[2] * terms[2] + row[3] + row[4] * terms[3]


@kernel
def _times(matrix: Array, colour: tuple[float, float, float]) -> tuple[float, float, float]:
    a, b, c = colour
    return (
        matrix[0, 0] * a + matrix[0, 1] * b + matrix[0, 2] * c,
        matrix[1, 0] * a + matrix[1, 1] * b + matrix[1, 2] * c,
        matrix[2, 0] * a + matrix[2, 1] * b + matrix[2, 2] * c,
    )


@kernel
def _level(value: float) -> np.int32:
    return np.int32(min(max(value + single(0.5), single(0)), single(255)))


@kernel
def _log2(value: float) -> float:
    """To within 0.0002. A float's bits are nearly its logarithm, and a polynomial in the mantissa adds the rest."""
    bits = np.float32(value).view(np.int32)
    fraction = single(np.int32(bits & (_MANTISSA - 1))) * single(1 / _MANTISSA)
    bend = single(0.43807) + fraction * (single(-0.23669) + fraction * single(0.08031))
    return single(bits) * single(1 / _MANTISSA) - single(127) + fraction * (single(1) - fraction) * bend


@kernel
def _exp2(power: float) -> float:
    """The inverse of `_log2`, by the same means, for powers from 0."""
    fraction = power - np.floor(power)
    bend = single(0.30411) + fraction * single(0.07838)
    bits = np.int32((power + single(127) - fraction * (single(1) - fraction) * bend) * single(_MANTISSA))
    return single(np.int32(bits).view(np.float32))
