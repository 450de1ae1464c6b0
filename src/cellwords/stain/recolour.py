"""Recomposing an image from its stains, with another image's vectors and amounts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellwords.arrays import Array, kernel, single
from cellwords.stain.density import density_table, transmit
from cellwords.stain.model import STAINED, StainModel
from cellwords.stain.separation import cosine_of, unmix_pixel

_STEPS_PER_UNIT = 1024
AMOUNTS = np.arange(5 * _STEPS_PER_UNIT) / _STEPS_PER_UNIT
_DENSEST_GREY = 0.9  # no counterstain is this dense: the rest is DAB that has saturated the camera
_GAINS = {"hdab": (0.7, 1.5), "he": (0.5, 2.0)}
_BALANCE = 1.4  # haematoxylin to DAB, where the standard vectors absorb red and blue alike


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
        _recolour(np.ascontiguousarray(image).reshape(-1, 3), *self._tables, out.reshape(-1, 3))
        return out

    @cached_property
    def _tables(self) -> tuple[Array, float, float, Array]:
        """Each level's dot products with the vectors; and the light let through by each amount."""
        products = density_table(self.source.white).T[..., None] * self.source.vectors.T[:, None] * _STEPS_PER_UNIT
        balance = _balance(self.source)
        grey = np.full(3, (self.source.vectors[0] + self.source.vectors[1] / balance).mean())
        absorption = -np.log(10, dtype=np.float32) * np.vstack([self.vectors, grey], dtype=np.float32)
        light = np.exp(absorption[..., None] * np.vstack([self.curves, AMOUNTS], dtype=np.float32)[:, None])
        beyond = np.maximum(AMOUNTS * grey[0] - _DENSEST_GREY, 0)
        light[2] *= np.exp(
            np.outer(np.log(10) * (1 - self.vectors[1] / self.vectors[1].mean()), beyond), dtype=np.float32
        )
        light[0] *= self.white[:, None].astype(np.float32)
        return (
            np.ascontiguousarray(products, np.float32),
            cosine_of(self.source.vectors),
            single(balance * self.keep_grey),
            light,
        )


def _balance(source: StainModel) -> float:
    """The ratio that counts as grey. It leans, within bounds, towards the slide's own ratio of the two stains."""
    lean = (source.amounts[0] / source.amounts[1]) ** 0.75 if source.present.all() else 1
    return _BALANCE * float(np.clip(lean, 0.5, 1.3))


@kernel
def _recolour(pixels: Array, products: Array, cosine: float, balance: float, light: Array, out: Array) -> None:
    last, half = single(light.shape[2] - 1), single(0.5)
    inverse = single(1) / balance if balance else balance
    first, second, grey = np.empty((3, 512), np.float32)
    for start in range(0, len(pixels), 512):
        source, target = pixels[start : start + 512], out[start : start + 512]
        for n in range(len(source)):
            red, green, blue = source[n, 0], source[n, 1], source[n, 2]
            first[n] = products[0, red, 0] + products[1, green, 0] + products[2, blue, 0]
            second[n] = products[0, red, 1] + products[1, green, 1] + products[2, blue, 1]
        for n in range(len(source)):  # a loop of its own, so that it vectorises
            a, b = unmix_pixel(first[n], second[n], cosine)
            grey[n] = min(a, balance * b, last)
            first[n], second[n] = min(a - grey[n] + half, last), min(b - grey[n] * inverse + half, last)
        for n in range(len(source)):
            i, j, k = np.uint32(first[n]), np.uint32(second[n]), np.uint32(grey[n])
            for channel in range(3):
                target[n, channel] = np.uint8(light[0, channel, i] * light[1, channel, j] * light[2, channel, k] + half)


def scaled_curves(source: StainModel, target: StainModel, guarded: bool) -> Array:
    """Scale each stain's 99th percentile to the target's, as SPCN and Macenko's method do."""
    curves = AMOUNTS * (target.amounts / np.maximum(source.amounts, 1e-3))[:, None]
    return _bounded(curves, source, target) if guarded else curves


def khan_curves(source: StainModel, pixels: Array, target: StainModel, target_pixels: Array, guarded: bool) -> Array:
    """Monotone curves through the matching percentiles of background, other and stained pixels."""
    from scipy.interpolate import PchipInterpolator  # slow to import, and only this method needs it

    curves = np.empty((2, len(AMOUNTS)))
    for stain, pairs in enumerate(np.stack([_landmarks(source, pixels), _landmarks(target, target_pixels)], axis=1)):
        x, y = np.sort(np.minimum(pairs[:, np.isfinite(pairs).all(axis=0)], AMOUNTS[-1] - 0.1), axis=1)
        apart = np.diff(x, prepend=0) > 0.02
        curves[stain] = PchipInterpolator(np.r_[0, x[apart], AMOUNTS[-1]], np.r_[0, y[apart], AMOUNTS[-1]])(AMOUNTS)
    return _bounded(curves, source, target) if guarded else curves


def _landmarks(model: StainModel, pixels: Array) -> Array:
    """For each stain, the 5th, 50th and 95th percentile in each class of pixel; NaN for an empty class."""
    amounts = model.separate(pixels)
    kind = np.where(amounts.sum(axis=1) < STAINED, 2, amounts.argmax(axis=1))
    groups = [amounts[kind == k] for k in range(3)]
    marks = [np.quantile(g, (0.05, 0.5, 0.95), axis=0) if len(g) >= 20 else np.full((3, 2), np.nan) for g in groups]
    return np.concatenate(marks).T


def _bounded(curves: Array, source: StainModel, target: StainModel) -> Array:
    """Bound the gains, and leave alone a scarce stain and DAB, whose amount is the measurement."""
    least, most = _GAINS[source.stains]
    adjustable = source.present & target.present & (True, source.stains == "he")
    return np.where(adjustable[:, None], np.clip(curves, least * AMOUNTS, most * AMOUNTS), AMOUNTS)


def single_stain(image: Array, model: StainModel, stain: int) -> Array:
    """The image as it would look with only its first or second stain."""
    curves = AMOUNTS * (np.arange(2) == stain)[:, None]
    return Recolouring(model, curves, model.vectors, np.full(3, 255.0))(image)


def typical_pixels(model: StainModel) -> Array:
    """Colours that an image with this stain model could have: glass, and each stain from faint to full."""
    ramp = np.linspace(0.12, 1, 1000)[:, None] ** 1.5
    first, second = model.amounts[:, None] * model.vectors
    tint = 0.15 * ramp * (model.stains == "he")
    return transmit(
        np.concatenate([0.03 * ramp * first, ramp * first + tint * second, ramp * second + tint * first]), model.white
    )
