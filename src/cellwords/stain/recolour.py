"""Recomposing an image from its stains, with another image's vectors and amounts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cellwords.arrays import Array, kernel, single
from cellwords.stain.density import DAB, density_table, optical_density, transmit, unit
from cellwords.stain.model import STAINED, StainModel
from cellwords.stain.separation import amounts_of, cosine_of, unmix_pixel

_STEPS_PER_UNIT = 1024
AMOUNTS = np.arange(5 * _STEPS_PER_UNIT) / _STEPS_PER_UNIT  # the amounts of stain at which curves are tabulated
_DENSEST_GREY = 0.9  # no counterstain is this dense: the rest is DAB that has saturated the camera
_GAINS = {"hdab": (0.7, 1.5), "he": (0.5, 2.0)}
_GREY_RATIO = 1.4  # haematoxylin to DAB, where the standard vectors absorb red and blue alike
_RUN = 512  # pixels at a time, which stay in the cache
_DEEP_DAB = 1.0  # the amount from which an image's DAB shows its true hue
_VISIBLE_DAB, _MOST_NEW_BROWN = 0.16, 1.1  # the amount that shows, and how far its area may grow
_BACKGROUND = 2  # Khan's third class of pixel, after the two stains


@dataclass(frozen=True)
class Recolouring:
    """Separates by `source`, sends each stain through its row of `curves`, and recomposes.

    With `keep_grey`, the part of a pixel in which haematoxylin and DAB balance stays grey, and only
    the excess of either takes the new colour. So no target can turn blue to brown, or brown to blue.
    """

    source: StainModel
    curves: Array  # the new amount for each of AMOUNTS
    vectors: Array
    white: Array
    keep_grey: bool = False

    def __call__(self, image: Array) -> Array:
        out = np.empty(image.shape, np.uint8)
        pixels = np.ascontiguousarray(image).reshape(-1, 3)
        grey_ratio = single(self._grey_ratio if self.keep_grey else 0)
        _recolour(
            pixels, self._projections, cosine_of(self.source.vectors), grey_ratio, self._light, out.reshape(-1, 3)
        )
        return out

    @cached_property
    def _grey_ratio(self) -> float:
        """The ratio of the stains that counts as grey. It leans, within bounds, towards the slide's own."""
        haematoxylin, dab = self.source.amounts
        lean = (haematoxylin / dab) ** 0.75 if self.source.present.all() else 1
        return _GREY_RATIO * float(min(max(lean, 0.5), 1.3))

    @cached_property
    def _projections(self) -> Array:
        """What a level adds to a pixel's dot product with a source vector, by (channel, level, stain), in steps."""
        density = density_table(self.source.white).T
        return np.ascontiguousarray(density[..., None] * self.source.vectors.T[:, None] * _STEPS_PER_UNIT, np.float32)

    @cached_property
    def _light(self) -> Array:
        """The light let through, by (part, channel, amount). The parts are the first stain, the second and grey."""
        density = np.zeros((3, 3, len(AMOUNTS)), np.float32)
        density[:2] = self.vectors.astype(np.float32)[..., None] * self.curves.astype(np.float32)[:, None]
        if self.keep_grey:
            haematoxylin, dab = self.source.vectors
            grey = (AMOUNTS * (haematoxylin + dab / self._grey_ratio).mean()).astype(np.float32)
            brownness = (self.vectors[1] / self.vectors[1].mean() - 1).astype(np.float32)
            density[2] = grey + brownness[:, None] * np.maximum(grey - _DENSEST_GREY, 0)
        light = np.exp(density * single(-np.log(10)))
        light[0] *= self.white[:, None].astype(np.float32)
        return light


@kernel
def _recolour(pixels: Array, projections: Array, cosine: float, grey_ratio: float, light: Array, out: Array) -> None:
    """Each step is a loop of its own over a run of pixels, so that the middle one vectorises."""
    most, half = single(light.shape[2] - 1), single(0.5)
    second_per_grey = single(1) / grey_ratio if grey_ratio else grey_ratio
    first, second, grey = np.empty((3, _RUN), np.float32)
    for start in range(0, len(pixels), _RUN):
        source, target = pixels[start : start + _RUN], out[start : start + _RUN]
        # Project each pixel's density on the two source vectors.
        for n in range(len(source)):
            red, green, blue = source[n, 0], source[n, 1], source[n, 2]
            first[n] = projections[0, red, 0] + projections[1, green, 0] + projections[2, blue, 0]
            second[n] = projections[0, red, 1] + projections[1, green, 1] + projections[2, blue, 1]
        # Unmix it, and split the amounts into a grey part and the excess of either stain.
        for n in range(len(source)):
            first_amount, second_amount = unmix_pixel(first[n], second[n], cosine)
            grey[n] = min(first_amount, grey_ratio * second_amount, most)
            first[n] = min(first_amount - grey[n] + half, most)
            second[n] = min(second_amount - grey[n] * second_per_grey + half, most)
        # Multiply the light that the three parts let through.
        for n in range(len(source)):
            i, j, k = np.uint32(first[n]), np.uint32(second[n]), np.uint32(grey[n])
            for channel in range(3):
                target[n, channel] = np.uint8(light[0, channel, i] * light[1, channel, j] * light[2, channel, k] + half)


def without_new_brown(recolouring: Recolouring, pixels: Array) -> Recolouring:
    """Correct a recolouring of H-DAB so that it gives some `pixels` hardly more brown than they have.

    Faint DAB always lies over haematoxylin, so the vector fitted to it is a mixture, and drawing that
    as pure DAB adds brown. The vector is moved towards the standard one as far as is needed.
    """
    source = recolouring.source
    if source.amounts[1] >= _DEEP_DAB:
        return recolouring
    haematoxylin, fitted = source.vectors
    allowed = _MOST_NEW_BROWN * _brown_share(pixels, source.white, haematoxylin) + 0.002
    for weight in (1 / 3, 2 / 3, 1):
        if _brown_share(recolouring(pixels), recolouring.white, recolouring.vectors[0]) <= allowed:
            break
        vectors = np.stack([haematoxylin, unit(fitted + weight * (DAB - fitted))])
        recolouring = replace(recolouring, source=replace(source, vectors=vectors))
    return recolouring


def _brown_share(pixels: Array, white: Array, haematoxylin: Array) -> float:
    """The share of pixels with visible DAB, measured as scoring does: by the standard vector."""
    dab = amounts_of(optical_density(pixels, white), np.stack([haematoxylin, DAB]))[:, 1]
    return np.count_nonzero(dab > _VISIBLE_DAB) / len(dab)


def scaled_curves(source: StainModel, target: StainModel, guarded: bool) -> Array:
    """Scale each stain's 99th percentile to the target's, as SPCN and Macenko's method do."""
    curves = AMOUNTS * (target.amounts / np.maximum(source.amounts, 1e-3))[:, None]
    return _bounded(curves, source, target) if guarded else curves


def khan_curves(source: StainModel, pixels: Array, target: StainModel, target_pixels: Array, guarded: bool) -> Array:
    """Monotone curves through the matching percentiles of background, other and stained pixels."""
    from scipy.interpolate import PchipInterpolator  # slow to import, and only this method needs it

    curves = np.empty((2, len(AMOUNTS)))
    landmarks, new_landmarks = _landmarks(source, pixels), _landmarks(target, target_pixels)
    end = AMOUNTS[-1]
    for stain in range(2):
        in_both = np.isfinite(landmarks[stain] + new_landmarks[stain])
        old, new = (np.sort(np.minimum(marks[stain, in_both], end - 0.1)) for marks in (landmarks, new_landmarks))
        distinct = np.diff(old, prepend=0) > 0.02
        curves[stain] = PchipInterpolator([0, *old[distinct], end], [0, *new[distinct], end])(AMOUNTS)
    return _bounded(curves, source, target) if guarded else curves


def _landmarks(model: StainModel, pixels: Array) -> Array:
    """For each stain, the 5th, 50th and 95th percentile in each class of pixel; NaN for an empty class."""
    amounts = model.separate(pixels)
    classes = np.where(amounts.sum(axis=1) < STAINED, _BACKGROUND, amounts.argmax(axis=1))
    groups = [amounts[classes == n] for n in range(3)]
    marks = [np.quantile(g, (0.05, 0.5, 0.95), axis=0) if len(g) >= 20 else np.full((3, 2), np.nan) for g in groups]
    return np.concatenate(marks).T


def _bounded(curves: Array, source: StainModel, target: StainModel) -> Array:
    """Bound the gains, and leave alone a scarce stain and DAB, whose amount is the measurement."""
    least, most = _GAINS[source.stains]
    adjustable = source.present & target.present
    adjustable[1] &= source.stains == "he"
    bounded = np.minimum(np.maximum(curves, least * AMOUNTS), most * AMOUNTS)
    return np.where(adjustable[:, None], bounded, AMOUNTS)


def single_stain(image: Array, model: StainModel, stain: int) -> Array:
    """The image as it would look with only its first or second stain."""
    curves = AMOUNTS * (np.arange(2) == stain)[:, None]
    return Recolouring(model, curves, model.vectors, np.full(3, 255.0))(image)


def typical_pixels(model: StainModel) -> Array:
    """Colours that an image with this stain model could have: glass, and each stain from faint to full."""
    ramp = np.linspace(0.12, 1, 1000)[:, None] ** 1.5
    first, second = model.amounts[:, None] * model.vectors
    overlap = 0.15 * ramp if model.stains == "he" else 0.0  # eosin and haematoxylin each tint the other's places
    glass, nuclei, rest = 0.03 * ramp * first, ramp * first + overlap * second, ramp * second + overlap * first
    return transmit(np.concatenate([glass, nuclei, rest]), model.white)
