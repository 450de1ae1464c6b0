"""STRESS (Kolås, Farup and Rizzi, 2011): each pixel stretched between envelopes found by random sprays.

Pixels on one sparse diagonal (a row down, `_SHEAR` columns across) share a spray, so that the work
vectorises. No two pixels of a row, a column or a small neighbourhood share one, so nothing streaks.
"""

from functools import cache

import cv2
import numpy as np

from cellwords.arrays import Array, kernel, single

_SHEAR = 7
_LANES = 64  # loops run over whole multiples of this many values, so that none has a slow remainder
_SPRAY_BITS = 14  # sprays are drawn from 2**14 offsets
_FULL_LIGHT = 65535


@kernel
def _light(level: float) -> float:
    """The linear light, from 0 to 1, of an 8-bit level. This cubic is within 0.003 of sRGB's curve, and vectorises."""
    return level * (single(0.022 / 255) + level * (single(0.648 / 255**2) + level * single(0.330 / 255**3)))


@cache
def _levels_of_light() -> Array:
    """The 8-bit level for each amount of light from 0 to `_FULL_LIGHT`."""
    lights = [_FULL_LIGHT * _light(single(level)) for level in range(256)]
    return np.rint(np.interp(np.arange(_FULL_LIGHT + 1), lights, np.arange(256))).astype(np.uint8)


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
    floor = [0.0] * 3 if least_white is None else [_light(single(level)) for level in least_white]
    floors = np.tile(np.array(floor, np.float32), rows + _LANES)
    first_key = origin[1] - _SHEAR * origin[0] + (seed << 32)
    out = np.empty((rows, columns, 3), np.uint8)
    envelopes = both_envelopes, floors, single(gain)
    _stretch(
        _diagonals(padded), _spray(radius), radius, samples, iterations, first_key, envelopes, _levels_of_light(), out
    )
    return out


@cache
def _spray(radius: int) -> Array:
    """(row, column) offsets, uniform in angle and in distance."""
    rng = np.random.default_rng(0)
    count = 1 << _SPRAY_BITS
    offsets = rng.uniform(0, radius, count) * np.exp(2j * np.pi * rng.random(count))
    return np.rint(np.column_stack([offsets.real, offsets.imag])).astype(np.int64)


def _diagonals(image: Array) -> Array:
    """An image laid out so that each diagonal runs along a row.

    Read as one long line, a diagonal's pixels lie a fixed stride apart. Cutting the line into rows
    of that length puts them in one column.
    """
    stride = image.shape[1] + _SHEAR
    line = image.reshape(-1, 3)
    whole, rest = divmod(len(line), stride)
    diagonals = np.empty((stride, whole + 1 + _LANES, 3), np.uint8)
    diagonals[:, whole:] = 0
    cv2.transpose(line[: whole * stride].reshape(whole, stride, 3), diagonals[:, :whole])
    diagonals[:rest, whole] = line[whole * stride :]
    return diagonals.reshape(stride, -1)


@kernel
def _from_pixel(diagonals: Array, row: int, column: int) -> Array:
    """The levels along the diagonal that starts at a pixel."""
    stride = len(diagonals)
    place = row * (stride - _SHEAR) + column
    return diagonals[place % stride, 3 * (place // stride) :]


@kernel
def _stretch(
    diagonals: Array,
    spray: Array,
    radius: int,
    samples: int,
    iterations: int,
    first_key: int,
    envelopes: tuple[bool, Array, float],
    levels_of_light: Array,
    out: Array,
) -> None:
    rows, columns = out.shape[:2]
    longest = 3 * (rows + _LANES)
    lowest, highest = np.empty(longest, np.uint8), np.empty(longest, np.uint8)
    values, ranges, positions = (
        np.empty(longest, np.float32),
        np.empty(longest, np.float32),
        np.empty(longest, np.float32),
    )
    lights = np.empty(longest, np.int32)
    for diagonal in range(-_SHEAR * (rows - 1), columns):  # the column at which it would meet the first row
        first_row = max(0, -(diagonal // _SHEAR))
        pixels = min(rows, (columns - 1 - diagonal) // _SHEAR + 1) - first_row
        length = (3 * pixels + _LANES - 1) // _LANES * _LANES
        if length <= 0:
            continue
        first_column = diagonal + _SHEAR * first_row
        row, column = first_row + radius, first_column + radius
        centre = _from_pixel(diagonals, row, column)
        for k in range(length):
            values[k], ranges[k], positions[k] = _light(single(centre[k])), 0, 0

        for iteration in range(iterations):
            # The darkest and lightest level of each pixel's spray, which includes the pixel itself.
            key = ((diagonal + first_key) * iterations + iteration) * samples
            for k in range(length):
                lowest[k] = highest[k] = centre[k]
            for sample in range(0, samples, 3):  # three at once, which saves loads and stores
                a = _sprayed(diagonals, spray, row, column, key + sample)
                b = _sprayed(diagonals, spray, row, column, key + min(sample + 1, samples - 1))
                c = _sprayed(diagonals, spray, row, column, key + min(sample + 2, samples - 1))
                for k in range(length):
                    lowest[k] = min(lowest[k], a[k], b[k], c[k])
                    highest[k] = max(highest[k], a[k], b[k], c[k])
            # The spray's range, and the pixel's position in it.
            for k in range(length):
                low = _light(single(lowest[k]))
                span = _light(single(highest[k])) - low
                ranges[k] += span
                positions[k] += (values[k] - low) / span if span > 0 else single(0.5)

        _apply_envelopes(values, ranges, positions, single(1 / iterations), envelopes, lights[:length])
        for n in range(pixels):
            down, across, at = np.uint64(first_row + n), np.uint64(first_column + _SHEAR * n), np.uint64(3 * n)
            for channel in range(3):
                out[down, across, channel] = levels_of_light[np.uint32(lights[at + np.uint64(channel)])]


@kernel
def _apply_envelopes(
    values: Array, ranges: Array, positions: Array, weight: float, envelopes: tuple[bool, Array, float], out: Array
) -> None:
    """Stretch each value between the envelopes that its mean range and mean position give."""
    both_envelopes, floors, gain = envelopes
    for k in range(len(out)):
        span = ranges[k] * weight
        lower = values[k] - positions[k] * weight * span
        upper = max(lower + span, floors[k])
        lower = lower if both_envelopes else single(0)
        share = (values[k] - lower) / (upper - lower) if upper > lower else single(0.5 * both_envelopes)
        out[k] = np.int32(min(max(gain * share, single(0)), single(1)) * single(_FULL_LIGHT))


@kernel
def _sprayed(diagonals: Array, spray: Array, row: int, column: int, key: int) -> Array:
    """The diagonal at a random offset from a pixel. The SplitMix64 mixer turns `key` into the offset's number."""
    state = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    pick = state >> np.uint64(64 - _SPRAY_BITS)
    return _from_pixel(diagonals, row + spray[pick, 0], column + spray[pick, 1])
