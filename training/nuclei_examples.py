"""Training examples: a crop of a field, stained anew, and the maps that the network should draw for it."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from cellwords.arrays import Array
from cellwords.stain.density import optical_density
from training.common import random_warp, refocus, warp
from training.nuclei_blood import blood
from training.nuclei_fields import SAME_NUCLEUS, Field
from training.nuclei_pigment import clumps, granules
from training.nuclei_staining import restained

SIDE = 160
OUTSIDE = 160, 255, 160  # no stain has this colour, so the network can tell a nucleus that the image's edge cuts
SIGMAS, SIGMA_SHARE = (1.8, 2.8), 0.26  # of a peak: its range in pixels, and its share of the way to a neighbour
TYPED_RADIUS = 4.0  # pixels round a nucleus's centre in which its type is judged
UNMARKED_WEIGHT = 0.03  # of tissue where a nucleus may have gone unmarked
PATCH = 21  # the side of a cut-out lymphocyte
GRAFTED = (0, 0, 1, 1.5)
GRANULAR, CLUMPED = 0.05, 0.1  # the shares of the crops that get pigment
MOST_COVERED = 0.25  # of a nucleus, beyond which pigment would decide its grade


class Example(NamedTuple):
    image: Array
    heat: Array  # at half size: the peaks of nuclei and of epithelial nuclei, then the weight of each
    types: Array  # at a quarter: the three types allowed, then the weight


class Crop(NamedTuple):
    density: Array
    masks: Array
    points: Array
    labels: Array
    is_marked: Array


def lymphocyte_patches(fields: list[Field]) -> Array:
    """Cut-out immune nuclei, shape (n, 2, PATCH, PATCH): the mask, and the darkness as a share of its mean."""
    patches = []
    for field in fields:
        darkness = optical_density(field.image).mean(axis=2)
        is_immune = (field.labels[:, :3] == (0, 0, 1)).all(axis=1)
        for row, column in np.rint(field.points[is_immune]).astype(int) - PATCH // 2:
            box = np.s_[max(row, 0) : row + PATCH, max(column, 0) : column + PATCH]
            numbers = field.masks[box]
            if numbers.shape == (PATCH, PATCH) and (number := numbers[PATCH // 2, PATCH // 2]):
                mask = numbers == number
                patches.append([mask, darkness[box] / darkness[box][mask].mean()])
    return np.array(patches, np.float32)


def examples(
    field: Field, lymphocytes: Array | None, twinned: bool, bloody: bool, rng: np.random.Generator
) -> list[Example]:
    """A random crop; and if it is `twinned`, the same again with its DAB changed.

    Some of `lymphocytes` are grafted into it, so that they are not known by their slide alone.
    If it is `bloody`, brown blood lies between its nuclei.
    """
    size = np.array(field.image.shape[:2])
    near = field.points[rng.choice(len(field.points), p=_shares(field.labels[:, 3] + 0.5))]
    centre = np.clip(near + rng.uniform(-48, 48, 2), 64, size - 64)
    matrix = random_warp(centre, SIDE, 0.13, rng, upright=rng.random() < 0.6)
    crop = _cut(field, matrix, rng)
    inside = cv2.warpAffine(np.ones(size, np.uint8), matrix, (SIDE, SIDE), flags=cv2.WARP_INVERSE_MAP)
    is_empty = cv2.blur(crop.density.max(axis=2), (5, 5))[::2, ::2] < 0.05
    if lymphocytes is not None:
        crop = _graft(crop, lymphocytes, rng)
    changes = (False, True) if twinned else (rng.random() < 0.25,)
    images = np.array([restained(crop.density, crop.masks, change_dab, rng) for change_dab in changes])
    if rng.random() < GRANULAR:
        images = np.rint(images * granules(SIDE, rng)).astype(np.uint8)
    if rng.random() < CLUMPED:
        light, is_covered = clumps(SIDE, rng)
        images = np.rint(images * light).astype(np.uint8)
        crop = _without_covered(crop, is_covered)
        is_empty |= is_covered[::2, ::2]
    if bloody:
        picture, opacity = blood(crop.masks, crop.points, rng)
        images = np.rint(images + opacity[..., None] * (picture - images.astype(np.float32))).astype(np.uint8)
        is_empty |= opacity[::2, ::2] > 0.5
    images[:, inside == 0] = OUTSIDE

    judged = cv2.dilate(inside, np.ones((3, 3), np.uint8))
    distance, nuclei = _peaks(crop.points[crop.is_marked])
    _, epithelial = _peaks(crop.points[crop.labels[:, 0] == 1])
    known = 1 if field.complete else np.where((distance < SAME_NUCLEUS) | is_empty, 1, UNMARKED_WEIGHT)
    marks_tumour_only = not field.is_marked.all()
    heat = [nuclei, epithelial, judged[::2, ::2] * known * field.teaches_finding, judged[::2, ::2] * marks_tumour_only]
    types = _type_maps(crop)
    types[3] *= judged[2::4, 2::4]
    return [Example(image, np.array(heat, np.float32), types) for image in images]


def _shares(weights: Array) -> Array:
    return weights / weights.sum()


def _cut(field: Field, matrix: Array, rng: np.random.Generator) -> Crop:
    density = optical_density(refocus(warp(field.image, matrix, SIDE), rng))
    if rng.random() < 0.15:  # as soft as a microscope's camera
        density = cv2.GaussianBlur(density, (0, 0), rng.uniform(0.7, 1.3))
    masks = cv2.warpAffine(field.masks, matrix, (SIDE, SIDE), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
    points = cv2.transform(field.points[None, :, ::-1].copy(), cv2.invertAffineTransform(matrix))[0, :, ::-1]
    near = (np.abs(points - SIDE / 2) < SIDE / 2 + 16).all(axis=1)
    return Crop(density, masks, points[near], field.labels[near], field.is_marked[near])


def _graft(crop: Crop, lymphocytes: Array, rng: np.random.Generator) -> Crop:
    """Put lymphocytes in the gaps between the nuclei, in a deeper shade of the crop's own counterstain."""
    density, masks, points, labels, is_marked = crop
    nuclear = density[masks > 0]
    blue = nuclear[nuclear[:, 0] > nuclear[:, 2]]
    if len(blue) < 100:
        return crop
    counterstain = blue.mean(axis=0)
    for row, column in rng.integers(0, SIDE - PATCH, (rng.integers(2, 16), 2)):
        mask, darkness = np.rot90(lymphocytes[rng.integers(len(lymphocytes))], rng.integers(4), axes=(1, 2))
        box, centre = np.s_[row : row + PATCH, column : column + PATCH], np.array([row, column]) + PATCH // 2
        if masks[box][mask > 0].any() or (np.hypot(*(points - centre).T) < SAME_NUCLEUS).any():
            continue
        softness = rng.uniform(0.4, 1.5)
        opacity = np.minimum(1.3 * cv2.GaussianBlur(mask.copy(), (0, 0), softness + 0.4), 1)[..., None]
        darkness = cv2.GaussianBlur(darkness.copy(), (0, 0), softness)[..., None]
        density[box] += opacity * (darkness * counterstain * rng.uniform(1.25, 2.1) - density[box])
        masks[box][mask > 0] = masks.max() + 1
        points, labels, is_marked = np.vstack([points, centre]), np.vstack([labels, GRAFTED]), np.r_[is_marked, True]
    return Crop(density, masks, points, labels, is_marked)


def _without_covered(crop: Crop, is_covered: Array) -> Crop:
    """A nucleus under pigment cannot be graded, so it is not to be found."""
    cover = cv2.blur(is_covered.astype(np.float32), (SAME_NUCLEUS, SAME_NUCLEUS))
    is_clear = cover[tuple(np.clip(crop.points, 0, SIDE - 1).astype(int).T)] <= MOST_COVERED
    return crop._replace(points=crop.points[is_clear], labels=crop.labels[is_clear], is_marked=crop.is_marked[is_clear])


def _pixel_centres(step: int) -> Array:
    """The (row, column) in the crop of each pixel of a map that is `step` times smaller."""
    along = np.arange((step - 1) / 2, SIDE, step)
    return np.dstack(np.meshgrid(along, along, indexing="ij"))


_HALF_SIZE, _QUARTER_SIZE = _pixel_centres(2), _pixel_centres(4)


def _peaks(points: Array) -> tuple[Array, Array]:
    """The distance to the nearest point; and a Gaussian on it, narrower where the points are crowded."""
    tree = KDTree(points)
    distance, nearest = tree.query(_HALF_SIZE, distance_upper_bound=10)
    sigma = np.r_[np.clip(SIGMA_SHARE * tree.query(points, [2])[0][:, 0], *SIGMAS), 1][nearest]
    return distance, np.exp(-0.5 * (distance / sigma) ** 2)


def _type_maps(crop: Crop) -> Array:
    _, nearest = KDTree(crop.points).query(_QUARTER_SIZE, distance_upper_bound=TYPED_RADIUS)
    return np.vstack([crop.labels, (1, 1, 1, 0)])[nearest].transpose(2, 0, 1).astype(np.float32)
