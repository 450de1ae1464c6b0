"""Generated melanin, haemosiderin and precipitate. They are as brown as DAB, so only their shape tells them apart."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.stain.density import DAB, unit

_FINER = 4  # granules are drawn at this many times the resolution
_GRANULE_RADII, _CLUMP_SPREADS = (0.8, 2.5), (2.5, 6.0)  # pixels


def granules(side: int, rng: np.random.Generator) -> Array:
    """The share of the light that passes through patches of fine grains."""
    grains = cv2.GaussianBlur(rng.standard_normal((side, side), np.float32), (0, 0), rng.uniform(0.6, 1.6))
    patches = cv2.resize(rng.standard_normal((12, 12), np.float32), (side, side), interpolation=cv2.INTER_CUBIC)
    is_grain = (grains > rng.uniform(0.4, 1.6) * grains.std()) & (patches > rng.uniform(-1, 1))
    return _light(cv2.GaussianBlur(is_grain.astype(np.float32), (0, 0), 0.6), rng)


def clumps(side: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The share of the light that passes through clumps of coarse granules, and a mask of what they cover."""
    canvas = np.zeros((side * _FINER, side * _FINER), np.float32)
    radius, spread = rng.uniform(*_GRANULE_RADII), rng.uniform(*_CLUMP_SPREADS)
    unevenness = max(rng.uniform(-0.2, 0.5), 0)
    for centre in rng.uniform(0, side, (rng.integers(3, 14), 2)):
        count = round(rng.uniform(2.5, 7) * (spread / radius) ** 2)
        for x, y in (_FINER * rng.normal(centre, spread, (min(count, 60), 2))).astype(int).tolist():
            size, depth = 1 + unevenness * rng.uniform(-1, 1, 2)
            cv2.circle(canvas, (x, y), round(_FINER * radius * size), depth, -1)
    amounts = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA)
    return _light(cv2.GaussianBlur(amounts, (0, 0), rng.uniform(0.3, 0.8)), rng), amounts > 0.3


def _light(amounts: Array, rng: np.random.Generator) -> Array:
    """From golden to nearly black."""
    colour = rng.uniform(0.45, 1.6) * unit(DAB + rng.uniform(-0.15, 0.4) * np.array([1, 0.3, -0.5]))
    return 10 ** -(amounts[..., None] * colour.astype(np.float32))
