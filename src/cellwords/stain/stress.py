"""STRESS (Kolås, Farup and Rizzi, 2011): each pixel stretched between envelopes found by random sprays.

Pixels on one sparse diagonal (a row down, `_SHEAR` columns across) share a spray, so that the work
vectorises. No two pixels of a row, a column or a small neighbourhood share one, so nothing streaks.
Sprays land only on every `_SPACING`-th diagonal. That lattice covers the image evenly, and fits in the cache.
"""

from functools import cache

import numpy as np

from cellwords.arrays import Array, kernel, single

_SHEAR, _SPACING = 7, 5
SNAP = _SPACING // 2  # a sample moves along its row by up to this many pixels, to the lattice
_LANES = 64  # loops run over whole multiples of this many values, so that none has a slow remainder
_SPRAY_BITS = 14  # sprays are drawn from 2**14 offsets


@kernel
def _light(level: float) -> float:
    """The linear light, from 0 to 1, of an 8-bit level. This cubic is within 0.003 of sRGB's curve, and vectorises."""
    return level * (single(0.022 / 255) + level * (single(0.648 / 255**2) + level * single(0.330 / 255**3)))


@kernel
def _level(light: float) -> float:
    """The inverse of `_light`, to within a twentieth of a level."""
    root = np.sqrt(light + single(0.000187))
    return single(-4.324) + root * (
        single(319.435) + root * (single(-93.623) + root * (single(45.804) + root * single(-12.339)))
    )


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
    """Stretch the inside of an image that has a margin of `radius + SNAP`, in linear light.

    `origin` is where that inside lies on its slide, and keys the sprays. The upper envelope is
    raised to the 8-bit colour `least_white` where it is darker, and the result is multiplied by `gain`.
    """
    margin = radius + SNAP
    rows, columns = (side - 2 * margin for side in padded.shape[:2])
    floor = [0.0] * 3 if least_white is None else [_light(single(level)) for level in least_white]
    envelopes = both_envelopes, np.tile(np.array(floor, np.float32), columns // _SHEAR + _LANES), single(gain)

    # A diagonal is numbered by the column at which it meets the first row. The lattice is fixed to the slide.
    corner = (origin[1] - margin) - _SHEAR * (origin[0] - margin)
    shift = _SHEAR * _SPACING * (len(padded) // _SPACING + 1) + corner % _SPACING  # makes every number positive
    lattice = _lattice(padded, shift)
    first_key = origin[1] - _SHEAR * origin[0] + (seed << 32)
    out = np.empty((rows, columns, 3), np.uint8)
    _stretch(padded, lattice, shift, _spray(radius), samples, iterations, first_key, envelopes, out)
    return out


@cache
def _spray(radius: int) -> Array:
    """(row, column) offsets, uniform in angle and in distance."""
    rng = np.random.default_rng(0)
    count = 1 << _SPRAY_BITS
    offsets = rng.uniform(0, radius, count) * np.exp(2j * np.pi * rng.random(count))
    return np.rint(np.column_stack([offsets.real, offsets.imag])).astype(np.int16)


@kernel
def _lattice(image: Array, shift: int) -> Array:
    """Every `_SPACING`-th diagonal of an image, laid out along a row."""
    rows, columns = image.shape[:2]
    out = np.empty(((columns + shift) // _SPACING + 1, 3 * (columns // _SHEAR + 1) + _LANES), np.uint8)
    for row in range(rows):
        first_diagonal = shift - _SHEAR * row
        for column in range(-first_diagonal % _SPACING, columns, _SPACING):
            at = np.uint32(column)
            diagonal, place = np.uint32(first_diagonal + column) // np.uint32(_SPACING), 3 * (at // np.uint32(_SHEAR))
            for channel in range(3):
                out[diagonal, np.uint64(place + channel)] = image[row, at, channel]
    return out


@kernel
def _sprayed(lattice: Array, shift: int, spray: Array, row: int, column: int, key: int) -> Array:
    """The lattice's diagonal at a random offset from a pixel. The SplitMix64 mixer turns `key` into the offset."""
    state = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    pick = state >> np.uint64(64 - _SPRAY_BITS)
    first_diagonal = shift - _SHEAR * (row + spray[pick, 0])
    diagonal = np.uint32(first_diagonal + column + spray[pick, 1] + SNAP) // np.uint32(_SPACING)
    snapped = np.uint32(_SPACING * np.int64(diagonal) - first_diagonal)
    return lattice[diagonal, 3 * (snapped // np.uint32(_SHEAR)) :]


@kernel
def _stretch(
    padded: Array,
    lattice: Array,
    shift: int,
    spray: Array,
    samples: int,
    iterations: int,
    first_key: int,
    envelopes: tuple[bool, Array, float],
    out: Array,
) -> None:
    rows, columns = out.shape[:2]
    margin = (len(padded) - rows) // 2
    longest = 3 * (columns // _SHEAR + _LANES)
    centre, lowest, highest = np.zeros(longest, np.uint8), np.empty(longest, np.uint8), np.empty(longest, np.uint8)
    values, ranges = np.empty(longest, np.float32), np.empty(longest, np.float32)
    positions = np.empty(longest, np.float32)
    for diagonal in range(-_SHEAR * (rows - 1), columns):
        first_row = max(0, -(diagonal // _SHEAR))
        pixels = min(rows, (columns - 1 - diagonal) // _SHEAR + 1) - first_row
        length = (3 * pixels + _LANES - 1) // _LANES * _LANES
        first_column = diagonal + _SHEAR * first_row
        row, column = first_row + margin, first_column + margin
        for n in range(pixels):
            for channel in range(3):
                centre[3 * n + channel] = padded[np.uint64(row + n), np.uint64(column + _SHEAR * n), channel]
        for k in range(length):
            values[k], ranges[k], positions[k] = _light(single(centre[k])), 0, 0

        for iteration in range(iterations if pixels > 0 else 0):
            # The darkest and lightest level of each pixel's spray, which includes the pixel itself.
            key = ((diagonal + first_key) * iterations + iteration) * samples
            last = key + samples - 1
            for k in range(length):
                lowest[k] = highest[k] = centre[k]
            for sample in range(key, last + 1, 5):  # five at once, which saves loads and stores
                a = _sprayed(lattice, shift, spray, row, column, sample)
                b = _sprayed(lattice, shift, spray, row, column, min(sample + 1, last))
                c = _sprayed(lattice, shift, spray, row, column, min(sample + 2, last))
                d = _sprayed(lattice, shift, spray, row, column, min(sample + 3, last))
                e = _sprayed(lattice, shift, spray, row, column, min(sample + 4, last))
                for k in range(length):
                    low, high = min(a[k], b[k], c[k], d[k], e[k]), max(a[k], b[k], c[k], d[k], e[k])
                    lowest[k], highest[k] = min(lowest[k], low), max(highest[k], high)
            # The spray's range, and the pixel's position in it.
            for k in range(length):
                darkest = _light(single(lowest[k]))
                span = _light(single(highest[k])) - darkest
                ranges[k] += span
                positions[k] += (values[k] - darkest) / span if span > 0 else single(0.5)

        _apply_envelopes(values, ranges, positions, single(1 / iterations), envelopes, centre[:length])
        for n in range(pixels):
            for channel in range(3):
                out[np.uint64(first_row + n), np.uint64(first_column + _SHEAR * n), channel] = centre[3 * n + channel]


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
        out[k] = np.int32(_level(min(max(gain * share, single(0)), single(1))) + single(0.5))
