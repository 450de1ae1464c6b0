"""The paper's features: thresholded red channel, and aligned patches of blue ratio."""

from dataclasses import asdict, dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree

from cellwords.analysis.survey import Survey
from cellwords.arrays import Array
from cellwords.formats.container import Contents
from cellwords.mitosis.extractor import Fit
from cellwords.mitosis.standardised import StandardisedExtractor, crops
from cellwords.slide.window import Window
from cellwords.stain.model import StainModel, fit_stains, reference_model
from cellwords.stain.recolour import Recolouring, khan_curves, typical_pixels

PATCH, PADDED_PATCH = 81, 121
AREAS_UM2 = 10.0, 100.0
APART_UM = 4.5
_BLUR_UM = 0.75


@dataclass(frozen=True)
class PaperFeatures(StandardisedExtractor):
    """Candidates are regions whose blurred red is under `threshold`, after Khan's normalisation."""

    NAME, SPACING, MARGIN = "paper", 0.2456, 128
    FEATURES_ARE_PIXELS = True
    screen_from, context = -np.inf, None

    threshold: int
    align: bool = True

    def fit(self, survey: Survey) -> Fit:
        source, target = fit_stains(survey.pixels, "he", "khan", white=survey.white), reference_model("he")
        curves = khan_curves(source, survey.pixels, target, typical_pixels(target), guarded=True)
        return {"white": source.white, "vectors": source.vectors, "curves": curves}

    def standardise(self, tile: Array, fit: Fit) -> Array:
        source = StainModel("he", fit["white"], fit["vectors"], np.ones(2), np.ones(2, bool))
        target = reference_model("he")
        return Recolouring(source, fit["curves"], target.vectors, target.white)(tile)

    def find(self, image: Array, inside: Window, fit: Fit) -> Array:
        return dark_regions(blurred_red(image, inside), self.threshold)

    def describe(self, image: Array, centres: Array) -> Array:
        patches = np.empty((len(centres), PATCH * PATCH), np.float32)
        for patch, crop in zip(patches, crops(image, centres, PADDED_PATCH), strict=True):
            patch[:] = cut_patch(blue_ratio(crop), self.align).ravel()
            patch -= np.median(patch)
        return patches / 1000

    def contents(self) -> Contents:
        return Contents(self.NAME, asdict(self), {})

    def identity(self) -> str:
        return f"blue ratio, {'aligned' if self.align else 'not aligned'}"


def blurred_red(image: Array, inside: Window) -> Array:
    red = np.full(image.shape[:2], 255, np.uint8)
    red[inside.slices] = cv2.GaussianBlur(cv2.extractChannel(image, 0), (0, 0), _BLUR_UM / PaperFeatures.SPACING)[
        inside.slices
    ]
    return red


def dark_regions(red: Array, threshold: int) -> Array:
    """Centroids of the regions under a threshold that have a mitosis's area. Of a close pair, the larger stays."""
    _, _, stats, centroids = cv2.connectedComponentsWithStats((red < threshold).view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA] * PaperFeatures.SPACING**2
    sized = (areas >= AREAS_UM2[0]) & (areas <= AREAS_UM2[1])
    centres, areas = np.floor(centroids[1:, ::-1][sized] + 0.5001).astype(int), areas[sized]
    first, second = KDTree(centres).query_pairs(APART_UM / PaperFeatures.SPACING, output_type="ndarray").T
    return np.delete(centres, np.where(areas[first] < areas[second], first, second), axis=0)


def blue_ratio(rgb: Array) -> Array:
    red, green, blue = np.moveaxis(rgb.astype(np.float32), -1, 0)
    return 100 * blue / (1 + red + green) * 256 / (1 + red + green + blue)


def cut_patch(padded: Array, align: bool) -> Array:
    """The middle of a padded patch; aligned, the central nucleus has its long axis along the rows."""
    angle = _nucleus_angle(padded) if align else 0.0
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    matrix = np.column_stack([rotation, PADDED_PATCH // 2 - rotation @ np.full(2, PATCH // 2)])
    return cv2.warpAffine(padded, matrix, (PATCH, PATCH), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _nucleus_angle(padded: Array) -> float:
    smooth = cv2.GaussianBlur(padded, (0, 0), 2)
    middle = slice(PADDED_PATCH // 2 - 12, PADDED_PATCH // 2 + 13)
    level = (np.quantile(smooth[middle, middle], 0.9) + np.median(smooth)) / 2
    count, labels, _, centroids = cv2.connectedComponentsWithStats((smooth > level).view(np.uint8))
    if count < 2:
        return 0.0
    central = 1 + np.linalg.norm(centroids[1:] - PADDED_PATCH // 2, axis=1).argmin()
    moments = cv2.moments((labels == central).view(np.uint8))
    return 0.5 * float(np.arctan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]))  # the first principal axis
