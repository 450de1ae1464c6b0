"""STRESS (Kolås, Farup and Rizzi, 2011): each pixel stretched between envelopes found by random sprays.

Pixels on one sparse diagonal (a row down, `_SHEAR` columns across) share a spray, so that the work
vectorises. No two pixels of a row, a column or a small neighbourhood share one, so nothing streaks.
"""

from functools import cache

import numpy as np

from cellwords.arrays import Array, kernel, single

_SHEAR = 7
_LANES = 64
_OFFSETS = 1 << 14
_LEVELS = np.arange(256) / 255
_LINEAR = np.rint(65535 * np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92)).astype(
    np.uint16
)
_ENCODED = np.rint(np.interp(np.arange(65536), _LINEAR, np.arange(256))).astype(np.uint8)


def stretch(
    padded: Array,
    origin: tuple[int, int],
    radius: int,
    samples: int,
    iterations: int,
    *,
    both_envelopes: bool = False,
    least_white: Array | None = None,
    gain: float = 1.0,
    seed: int = 0,
) -> Array:
    """Stretch the inside of an image that has a margin of `radius`, in linear light.

    `origin` is where that inside lies on its slide, and keys the sprays. The upper envelope is
    raised to the 8-bit colour `least_white` where it is darker, and the result is multiplied by `gain`.
    """
    rows, columns = (side - 2 * radius for side in padded.shape[:2])
    floor = np.interp(np.zeros(3) if least_white is None else least_white, np.arange(256), _LINEAR)
    out = np.empty((rows, columns, 3), np.uint8)
    key = origin[1] - _SHEAR * origin[0] + (seed << 32)
    floors = np.tile(floor.astype(np.float32), rows + _LANES)
    sheared = _shear(np.ascontiguousarray(padded), _LINEAR)
    _stretch(
        sheared,
        _spray(radius),
        radius,
        samples,
        iterations,
        both_envelopes,
        floors,
        single(gain),
        key,
        _ENCODED,
        out,
    )
    return out


@cache
def _spray(radius: int) -> Array:
    """(row, column) offsets, uniform in angle and in distance."""
    rng = np.random.default_rng(0)
    offsets = rng.uniform(0, radius, _OFFSETS) * np.exp(2j * np.pi * rng.random(_OFFSETS))
    return np.rint(np.column_stack([offsets.real, offsets.imag])).astype(np.int64)


@kernel
def _shear(image: Array, linear: Array) -> Array:
    """Linear light, laid out so that each diagonal is one row."""
    rows, columns = image.shape[:2]
    out = np.empty((columns, 3 * rows + _LANES), np.uint16)
    out[:, 3 * rows :] = 0
    for first in range(0, rows, 32):
        for diagonal in range(columns):
            column = (diagonal + _SHEAR * first) % columns
            line = out[diagonal]
            for row in range(np.uint64(first), np.uint64(min(first + 32, rows))):
                at, across = np.uint64(3) * row, np.uint64(column)
                line[at] = linear[image[row, across, 0]]
                line[at + np.uint64(1)] = linear[image[row, across, 1]]
                line[at + np.uint64(2)] = linear[image[row, across, 2]]
                column += _SHEAR
                while column >= columns:
                    column -= columns
    return out


@kernel
def _stretch(
    sheared: Array,
    spray: Array,
    radius: int,
    samples: int,
    iterations: int,
    both_envelopes: bool,
    floors: Array,
    gain: float,
    key: int,
    encoded: Array,
    out: Array,
) -> None:
    rows, columns = out.shape[:2]
    lowest, highest, levels = np.empty((3, len(floors)), np.uint16)
    ranges, positions = np.empty((2, len(floors)), np.float32)
    for diagonal in range(-_SHEAR * (rows - 1), columns):
        first, last = max(0, -(diagonal // _SHEAR)), min(rows, (columns - 1 - diagonal) // _SHEAR + 1)
        length = -(-3 * (last - first) // _LANES) * _LANES
        if length <= 0:
            continue
        line, start = diagonal + radius - _SHEAR * radius, 3 * (first + radius)
        centre = sheared[line % len(sheared), start : start + length]
        ranges[:length] = 0
        positions[:length] = 0
        for iteration in range(iterations):
            for sample in range(samples):
                pick = _hash((diagonal + key) * samples * iterations + iteration * samples + sample)
                down, across = spray[pick, 0], spray[pick, 1]
                other = sheared[(line + across - _SHEAR * down) % len(sheared), start + 3 * down :]
                if sample == 0:
                    for k in range(length):
                        lowest[k], highest[k] = min(centre[k], other[k]), max(centre[k], other[k])
                else:
                    for k in range(length):
                        lowest[k], highest[k] = min(lowest[k], other[k]), max(highest[k], other[k])
            for k in range(length):
                span = single(highest[k]) - single(lowest[k])
                ranges[k] += span
                above = single(centre[k]) - single(lowest[k])
                positions[k] += above / span if span > 0 else single(0.5)
        for k in range(length):
            value, span = single(centre[k]), ranges[k] / single(iterations)
            lower = value - positions[k] / single(iterations) * span
            upper = max(lower + span, floors[k])
            lower = lower if both_envelopes else single(0)
            share = (value - lower) / (upper - lower) if upper > lower else single(0.5 * both_envelopes)
            levels[k] = np.int32(min(max(gain * share, single(0)), single(1)) * single(65535))
        for n in range(last - first):
            row, column = np.uint64(first + n), np.uint64(diagonal + _SHEAR * (first + n))
            for channel in range(3):
                out[row, column, channel] = encoded[levels[3 * n + channel]]


@kernel
def _hash(number: int) -> int:
    """An index into the spray, by the SplitMix64 mixer."""
    state = np.uint64(number) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64(state >> np.uint64(50)))
