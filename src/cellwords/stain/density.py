"""Optical density (log10), the standard stain vectors, and the colour of bare glass."""

import numpy as np

from cellwords.arrays import Array, kernel


def unit(vectors: Array) -> Array:
    """Scale each row to length 1; a row of zeros stays as it is."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


HAEMATOXYLIN = unit(np.array([0.65, 0.70, 0.29]))
EOSIN = unit(np.array([0.21, 0.90, 0.38]))
DAB = unit(np.array([0.27, 0.57, 0.78]))
STANDARD_VECTORS = {"hdab": np.stack([HAEMATOXYLIN, DAB]), "he": np.stack([HAEMATOXYLIN, EOSIN])}

_LOG_LEVELS = np.log10(np.maximum(np.arange(256), 1))[:, None].repeat(3, axis=1)

USUAL_WHITE = 242.0
DARKEST_GLASS = 110.0
_BLACK, _PURE_WHITE = 24, 3 * 255  # sums of the three channels
_GLASS_SHARE = 0.04  # the lightest pixels, whose mean is taken for the glass
# The lightest pixels may look like this much of a stain and still be glass under a tinted lamp.
_LAMP_TINTS = ((DAB, 0.15), (EOSIN, 0.06), (HAEMATOXYLIN, 0.12))
_MOST_MAGENTA = 0.85  # green over red and blue; no lamp has less


def optical_density(rgb: Array, white: Array | float = 255.0) -> Array:
    """Log10 density of 8-bit colours against `white`; negative where they are lighter."""
    return look_up(rgb, density_table(white))


def look_up(rgb: Array, table: Array) -> Array:
    """Send each channel of 8-bit colours through its column of a table of shape (256, 3)."""
    out = np.empty(rgb.shape, table.dtype)
    _look_up(_writable(rgb).reshape(-1), np.ascontiguousarray(table.T), out.reshape(-1))
    return out


def _writable(rgb: Array) -> Array:
    """The one kind of array that the kernels are compiled for."""
    return np.array(rgb, np.uint8, order="C", copy=None if rgb.flags.writeable else True)


@kernel
def _look_up(levels: Array, table: Array, out: Array) -> None:
    red, green, blue = table[0], table[1], table[2]
    for pixel in range(len(levels) // 3):
        at = np.uint64(3 * pixel)
        first, second, third = levels[at], levels[at + np.uint64(1)], levels[at + np.uint64(2)]
        out[at], out[at + np.uint64(1)], out[at + np.uint64(2)] = red[first], green[second], blue[third]


def transmit(density: Array, white: Array | float = 255.0) -> Array:
    """The 8-bit colours that a density lets through."""
    return np.clip(np.rint(white * 10.0**-density), 0, 255).astype(np.uint8)


def density_table(white: Array | float = 255.0) -> Array:
    """The density of each 8-bit level in each channel, shape (256, 3)."""
    return (np.log10(np.maximum(white, 1)) - _LOG_LEVELS).astype(np.float32)


def spread_sample(image: Array, count: int) -> Array:
    """About `count` pixels from an even lattice over the image, shape (n, 3)."""
    step = max(1, int(np.sqrt(image.shape[0] * image.shape[1] / count)))
    return image[::step, ::step].reshape(-1, 3)


def estimate_white(pixels: Array) -> Array:
    """The colour of glass, from pixels of shape (n, 3), also where none of them is glass."""
    white, filler_share = _lightest(_writable(pixels))
    # Pure white is a scanner's filler if there is other glass, and is the glass if there is none.
    if white.max() >= DARKEST_GLASS and (white.mean() > 200 or filler_share < 0.02):
        return _without_stain(white)
    return np.full(3, 255.0 if filler_share else USUAL_WHITE)


@kernel
def _lightest(pixels: Array) -> tuple[Array, float]:
    """The mean of the lightest pixels that are neither black nor pure white; and the share that is pure white."""
    by_lightness = np.zeros((_PURE_WHITE + 1, 4))  # the sums of red, green and blue, and the count
    for n in range(len(pixels)):
        red, green, blue = pixels[n, 0], pixels[n, 1], pixels[n, 2]
        for column, value in enumerate((red, green, blue, np.uint8(1))):
            by_lightness[red + green + blue, column] += value
    usable = by_lightness[_BLACK + 1 : _PURE_WHITE]
    wanted, taken = _GLASS_SHARE * usable[:, 3].sum(), np.zeros(4)
    for row in usable[::-1]:
        if taken[3] > wanted:
            break
        taken += row
    return taken[:3] / max(taken[3], 1), by_lightness[_PURE_WHITE, 3] / max(len(pixels), 1)


def _without_stain(white: Array) -> Array:
    """Take from a colour the stain that no lamp would explain."""
    for vector, tolerated in _LAMP_TINTS:
        density = np.log10(255 / np.maximum(white, 1))
        if (density / vector).min() <= tolerated:
            continue
        weakest = vector.argmin()
        excess = vector - vector[weakest]  # what the stain absorbs beyond a grey
        absorbed = excess > 0.2
        tint = ((density - density[weakest])[absorbed] / excess[absorbed]).min()
        amount = min(tint, (density / vector).min())
        share_removed = min(max(2 * (amount - tolerated) / tolerated, 0), 1)
        white = white * 10 ** (vector * amount * share_removed)
    is_magenta = white[1] < _MOST_MAGENTA * min(white[0], white[2])
    return np.full(3, white.max()) if is_magenta else white
