"""How much of each stain a nucleus holds, and how much DAB lies round it."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.ihc import outlines
from cellwords.stain.density import DAB, HAEMATOXYLIN, density_table, look_up
from cellwords.stain.separation import amounts_of

_DARKEST = 2.0  # past this density a pixel holds only noise
DENSITIES = np.minimum(density_table(255.0), _DARKEST)
_DARKNESS_LEVELS = np.rint(np.clip(DENSITIES, 0, 1) * 255).astype(np.uint8)
_DENSEST_HAZE = 0.7  # anything denser around a nucleus is its neighbours
_DENSE_BLUE = 0.5, 0.8  # over this range of density in the blue channel, a colour comes to be dense DAB
_BLUE_OVER_RED = -0.15, 0.0  # unless its red channel is denser still, as with haematoxylin


def darkness_of(tile: Array) -> Array:
    """A smooth 8-bit image of density, whatever the stain, for tracing outlines."""
    grey = cv2.cvtColor(look_up(tile, _DARKNESS_LEVELS), cv2.COLOR_RGB2GRAY)
    return cv2.GaussianBlur(grey, (5, 5), 0.9)


def stain_amounts(density: Array, haematoxylin: Array) -> Array:
    """Haematoxylin and DAB, shape (n, 2), given the tissue's own vector of the first.

    Dense DAB is nearly grey, and a greyish counterstain would claim it. There the standard vector is used.
    """
    by_own = amounts_of(density, np.stack([haematoxylin, DAB]))
    by_standard = amounts_of(density, np.stack([HAEMATOXYLIN, DAB]))
    red, _, blue = density.T
    trust_standard = np.interp(blue, _DENSE_BLUE, (0, 1)) * np.interp(blue - red, _BLUE_OVER_RED, (0, 1))
    trust_standard[by_standard[:, 1] <= by_own[:, 1]] = 0
    return by_own + trust_standard[:, None] * (by_standard - by_own)


def stain_columns(measured: outlines.Densities, haematoxylin: Array) -> dict[str, Array]:
    """The stains of nuclei that lie on one piece of tissue.

    `haze` is the DAB that lies on nearly all sides of a nucleus. `stray` is the darkest that lies beside it and
    is not another nucleus's, and `centre` is the DAB at its middle.
    """
    counterstain, dab = stain_amounts(measured.inside, haematoxylin).T
    around = stain_amounts(measured.around.reshape(-1, 3), haematoxylin)[:, 1].reshape(-1, outlines.RAYS)
    lower_quartile = np.sort(around)[:, outlines.RAYS // 4]
    return {
        "haematoxylin": counterstain,
        "dab": dab,
        "haze": np.minimum(lower_quartile, _DENSEST_HAZE),
        "stray": np.where(measured.is_clear, around, 0).max(axis=1),
        "centre": stain_amounts(measured.centre, haematoxylin)[:, 1],
    }
