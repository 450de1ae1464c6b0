"""Ways to spoil an image. Each takes the image, its pixel size in µm, and a severity."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from cellwords.arrays import Array
from cellwords.stain.density import DAB, EOSIN, HAEMATOXYLIN, estimate_white, optical_density, spread_sample, transmit
from cellwords.stain.model import recognise_stains
from cellwords.stain.separation import amounts_of

Spoiler = Callable[[Array, float, float], Array]

PENS = {
    "blue": (40, 70, 165),
    "black": (35, 35, 40),
    "green": (30, 140, 90),
    "red": (205, 40, 50),
    "purple": (110, 40, 150),
    "orange": (240, 140, 30),
}
CHROMOGENS = {"Fast Red": (0.21, 0.85, 0.48), "AEC": (0.27, 0.68, 0.68), "purple": (0.40, 0.88, 0.25)}
_GLASS = 240.0


def levels(image: Array) -> Array:
    return np.clip(np.rint(image), 0, 255).astype(np.uint8)


def band(shape: tuple[int, ...], width: float, softness: float) -> Array:
    """How much of each pixel a slanting stroke covers, shape (rows, columns, 1). Lengths are in pixels."""
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    distance = abs(columns - 0.4 * shape[1] - 0.2 * rows)
    return np.clip((width / 2 - distance) / softness + 0.5, 0, 1).astype(np.float32)[..., None]


def pen(colour: tuple[int, int, int], image: Array, pixel_size: float, depth: float) -> Array:
    """A streaky stroke over a seventh of the image, through which light passes. At `depth` 1, glass has `colour`."""
    streaks = cv2.resize(np.random.default_rng(0).normal(1, 0.08, (6, 40)).astype(np.float32), image.shape[1::-1])
    amount = depth * band(image.shape, image.shape[1] / 7, 4 / pixel_size) * streaks[..., None]
    return levels(image * (np.array(colour, np.float32) / _GLASS) ** amount)


def pen_on_glass(colour: tuple[int, int, int], image: Array, pixel_size: float, depth: float) -> Array:
    """The same stroke on a strip of glass beside the image."""
    glass = np.maximum(np.percentile(image[::4, ::4], 99, axis=(0, 1)), estimate_white(spread_sample(image, 30_000)))
    strip = np.broadcast_to(levels(glass), (len(image), round(500 / pixel_size), 3))
    return np.hstack([image, pen(colour, strip, pixel_size, depth)])


def dark_corners(image: Array, pixel_size: float, depth: float) -> Array:
    """A round field stop that takes the share `depth` of the light outside it."""
    radius = np.hypot(*np.ogrid[-1 : 1 : image.shape[0] * 1j, -1 : 1 : image.shape[1] * 1j])
    return levels(image * (1 - depth * np.clip((radius - 1) * 30, 0, 1)).astype(np.float32)[..., None])


def vignette(image: Array, pixel_size: float, depth: float) -> Array:
    """Light that falls off smoothly, by the share `depth` in the corners."""
    rows, columns = np.ogrid[-1 : 1 : image.shape[0] * 1j, -1 : 1 : image.shape[1] * 1j]
    return levels(image * (1 - depth * (rows**2 + columns**2) / 2).astype(np.float32)[..., None])


def fold(image: Array, pixel_size: float, width: float) -> Array:
    """A band, `width` µm wide, in which two more layers of the tissue lie on it."""
    layers = np.minimum(np.roll(image, 150, axis=1) / _GLASS * np.roll(image, 90, axis=0) / _GLASS, 1)
    return levels(image * layers.astype(np.float32) ** band(image.shape, width / pixel_size, 3 / pixel_size))


def specks(colour: tuple[int, int, int], image: Array, pixel_size: float, per_mm2: float) -> Array:
    """Clusters of granules, each about as wide as a nucleus."""
    rng = np.random.default_rng(0)
    count = round(per_mm2 * image.shape[0] * image.shape[1] * (pixel_size / 1000) ** 2)
    cover = np.zeros(image.shape[:2], np.float32)
    for centre in rng.uniform(0, image.shape[1::-1], (count, 2)):
        for x, y in centre + rng.normal(0, 1.6 / pixel_size, (14, 2)):
            cv2.circle(cover, (round(x), round(y)), round(1 / pixel_size), 1.0, -1)
    cover = cv2.GaussianBlur(cover, (0, 0), 0.3 / pixel_size)[..., None]
    return levels(image * (np.array(colour, np.float32) / _GLASS) ** cover)


def blur(image: Array, pixel_size: float, sigma: float) -> Array:
    """A Gaussian of `sigma` µm, and then the camera's noise."""
    noise = np.random.default_rng(0).standard_normal(image.shape, np.float32)
    return levels(cv2.GaussianBlur(image, (0, 0), sigma / pixel_size) + noise)


def patch_of_blur(image: Array, pixel_size: float, share: float) -> Array:
    """A blur of 2 µm on a share of the image."""
    edge = round(share * image.shape[1])
    return np.hstack([blur(image[:, :edge], pixel_size, 2), image[:, edge:]])


def fade(image: Array, pixel_size: float, share_left: float) -> Array:
    return cv2.LUT(image, levels(_GLASS * (np.arange(256) / _GLASS) ** share_left))


def fade_haematoxylin(image: Array, pixel_size: float, share_left: float) -> Array:
    """The nuclei's stain fades, and the other one stays."""
    density = optical_density(image, _GLASS)
    second = EOSIN if recognise_stains(spread_sample(image, 30_000), np.full(3, _GLASS)) == "he" else DAB
    amount = amounts_of(density.reshape(-1, 3), np.stack([HAEMATOXYLIN, second]))[:, 0].reshape(*image.shape[:2], 1)
    return transmit(density - (1 - share_left) * amount * HAEMATOXYLIN.astype(np.float32), _GLASS)


def with_chromogen(image: Array, chromogen: tuple[float, float, float]) -> Array:
    """IHC with its DAB redrawn in a chromogen of these densities."""
    white = estimate_white(spread_sample(image, 30_000))
    amounts = amounts_of(optical_density(image, white).reshape(-1, 3), np.stack([HAEMATOXYLIN, DAB]))
    amounts[:, 0] *= np.exp(-1.5 * amounts[:, 1])  # dense DAB is grey, and so passes in part for haematoxylin
    return transmit((amounts @ np.stack([HAEMATOXYLIN, chromogen])).reshape(image.shape).astype(np.float32), white)


def expose(image: Array, pixel_size: float, gain: float) -> Array:
    return cv2.LUT(image, levels(gain * np.arange(256)))


SWEEPS: dict[str, tuple[Spoiler, tuple[float, ...]]] = {
    "blur, µm": (blur, (0.3, 0.5, 0.75, 1, 1.5, 3)),
    "blur on a share": (patch_of_blur, (0.2, 0.5)),
    "share of stain left": (fade, (0.8, 0.65, 0.5, 0.4, 0.3)),
    "share of haematoxylin left": (fade_haematoxylin, (0.7, 0.5, 0.3)),
    "exposure": (expose, (0.6, 1.1, 1.2, 1.3, 1.4, 1.7)),
    "dark corners": (dark_corners, (0.2, 0.5, 0.95)),
    "vignetting": (vignette, (0.15, 0.3, 0.5)),
    "fold, µm": (fold, (30, 80)),
    "carbon, per mm²": (partial(specks, (25, 25, 25)), (100, 600)),
    "brown pigment, per mm²": (partial(specks, (90, 55, 25)), (100, 600)),
    **{f"{name} pen on tissue": (partial(pen, colour), (0.2, 0.5, 1)) for name, colour in PENS.items()},
    **{f"{name} pen on glass": (partial(pen_on_glass, colour), (0.3, 1)) for name, colour in PENS.items()},
    "red and blue swapped": (lambda image, pixel_size, _: image[..., ::-1], (1,)),
}
