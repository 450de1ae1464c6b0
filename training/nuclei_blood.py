"""Generated pools of red blood cells that have taken up DAB. The labelled fields have too few to learn from."""

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.stain.density import DAB, HAEMATOXYLIN, transmit

_FINER = 3  # cells are drawn at this many times the resolution
_RADII = 3.0, 5.2  # pixels: red cells shrink to 3 to 5 µm in a section
_NUCLEUS_REACH = 5  # pixels round a marked point that blood leaves free


def blood(masks: Array, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A picture of blood, and its opacity: a pool that lies between the nuclei of a square crop."""
    side = len(masks)
    is_nucleus = (masks > 0).astype(np.uint8)
    for row, column in np.rint(points).astype(int).tolist():
        cv2.circle(is_nucleus, (column, row), _NUCLEUS_REACH, 1, -1)
    lie_of_the_land = cv2.resize(rng.standard_normal((3, 3)), (side, side), interpolation=cv2.INTER_CUBIC)
    is_pool = (lie_of_the_land > rng.uniform(-1.5, 0.3)) & (is_nucleus == 0)

    colour = rng.uniform(0.25, 1.0) * (DAB + rng.uniform(0, 0.45) * HAEMATOXYLIN)
    picture = transmit((_red_cells(side, rng)[..., None] * colour).astype(np.float32), 255.0)
    return picture, cv2.GaussianBlur(is_pool.astype(np.float32), (0, 0), 0.8)


def _red_cells(side: int, rng: np.random.Generator) -> Array:
    """Crowded discs with dark rims, in paler plasma."""
    radius = rng.uniform(*_RADII)
    along = np.arange(0, side + radius, radius * rng.uniform(1.7, 2.6))
    centres = np.dstack(np.meshgrid(along, along))
    centres[::2, :, 0] += along[1] / 2
    centres = centres.reshape(-1, 2) + rng.normal(0, 0.35 * radius, (centres.size // 2, 2))
    canvas = np.full((side * _FINER, side * _FINER), rng.uniform(0.05, 0.7), np.float32)
    middle, gap = rng.uniform(0.5, 1), rng.uniform(0.1, 0.8)
    for centre in rng.permutation(centres * _FINER).tolist():
        size, depth = 2 * _FINER * radius * rng.uniform((0.65, 0.85), 1.1), rng.uniform(0.8, 1.2)
        angle = rng.uniform(0, 180)
        for scale, value in ((1.2, gap), (1, depth), (0.6, depth * middle)):
            cv2.ellipse(canvas, (centre, (scale * size).tolist(), angle), value, -1)
    cells = cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA)
    grain = 1 + rng.uniform(0, 0.25) * rng.standard_normal(cells.shape)
    return cv2.GaussianBlur(cells * grain, (0, 0), rng.uniform(0.5, 1))
