"""Whether an image shows what a job needs: a section of tissue, in the right stains."""

import numpy as np

from cellwords.arrays import Array, channel_max
from cellwords.quality.measures import Measures
from cellwords.quality.squares import local_mean, shrunk
from cellwords.slide.quality import Cause
from cellwords.stain.density import optical_density
from cellwords.stain.model import STAINED, Stains, recognise_stains

_FEWEST_SQUARES = 25  # with less tissue than this, the texture and the colours of nuclei tell nothing
_LARGEST_SHAPES = {"he": 1.5, "hdab": 0.6}  # contrast at 50 to 150 µm over that of nuclei; eosin adds to it
_MOST_OTHER_CHROMOGEN, _LEAST_BROWN = 0.03, 0.005  # shares of the stained pixels
_MOST_OF_BOTH_HUES = 0.08  # a share of the squares
_MUCH_DEEP_BLUE, _MUCH_BLACK = 0.04, 0.05  # shares of the stained pixels
_SWAPPED_DAB_HUE = 1.1  # blue and 0.4 of red, over green: about 1.2 in swapped DAB, and 0.8 in haematoxylin


def identity_causes(measures: Measures, tissue: Array, pixels: Array, white: Array, stains: Stains) -> list[Cause]:
    """Why the squares of `tissue` are not what the job needs, given a sample of the slide's `pixels`."""
    if not tissue.any():
        return []
    if _is_photograph(measures, tissue, white, stains):
        return [Cause.NOT_TISSUE]
    seen = recognise_stains(pixels, white, stains)
    is_large = np.count_nonzero(tissue) >= _FEWEST_SQUARES
    if stains == "he":
        if seen != "he" or (is_large and _has_red_chromogen(measures.mean[tissue], white)):
            return [Cause.WRONG_STAIN]
        return _causes_of_red_nuclei(pixels, white) if is_large else []
    if seen != "he" and is_large:
        darkest = measures.darkest[tissue]
        if _has_dab_and_counterstain_swapped(darkest, white) or _is_counterstain_brown(darkest, pixels, white):
            return [Cause.SWAPPED_CHANNELS]
        if _is_dab_blue(pixels, white):
            return [Cause.SWAPPED_CHANNELS]
    other, brown = _chromogen_shares(pixels, white)
    if other > _MOST_OTHER_CHROMOGEN and brown > _LEAST_BROWN:
        return [Cause.SECOND_CHROMOGEN]
    return [Cause.WRONG_STAIN] if seen == "he" or other > _MOST_OTHER_CHROMOGEN else []


def _is_photograph(measures: Measures, tissue: Array, white: Array, stains: Stains) -> bool:
    """In a section most of the contrast is at the size of nuclei. In a photograph it is in the large shapes."""
    inner = shrunk(tissue)
    if np.count_nonzero(inner) < 4 * _FEWEST_SQUARES:
        return False
    lightest, mean, darkest = (
        np.minimum(optical_density(colours, white), 1.2)
        for colours in (measures.lightest, measures.mean, measures.darkest)
    )
    grey = mean.mean(axis=-1)
    shapes = abs(local_mean(grey, tissue, 3) - local_mean(grey, tissue, 9))
    contrast = np.median(measures.contrast[inner])
    has_large_shapes = np.median(shapes[inner]) > _LARGEST_SHAPES[stains] * contrast
    is_smooth = contrast < 0.22 * np.median(grey[inner])
    # Nuclei are spots on a pale ground, so a square's darkest lies much farther from its mean than its lightest.
    has_spots = np.median((darkest - mean)[inner, 0]) > 2.2 * np.median((mean - lightest)[inner, 0])
    is_featureless = stains == "hdab" and contrast < 0.08 * np.median(grey[inner])
    return bool(not has_spots and (is_featureless or (has_large_shapes and is_smooth)))


def _has_red_chromogen(means: Array, white: Array) -> bool:
    """Eosin tints all of the tissue. A chromogen makes some squares deep red, and leaves others blue."""
    red, green, _ = optical_density(means, white).T
    is_blue = (red > 0.85 * green) & (green > 0.04)
    is_deep_red = (green > 2 * red) & (green > 0.25)
    return bool(min(is_blue.mean(), is_deep_red.mean()) > _MOST_OF_BOTH_HUES)


def _causes_of_red_nuclei(pixels: Array, white: Array) -> list[Cause]:
    """In H&E the nuclei are bluer than the rest. They are picked by a measure that a swap leaves alone."""
    density = optical_density(pixels, white)
    red, green, blue = density[(density[:, 1] > STAINED) & (channel_max(density) < 1.5)].T
    if len(red) < 1000:
        return []
    blueness, haematoxylin, impurity = (red - blue) / green, red + blue - 0.8 * green, (red + blue) / green
    nuclei = np.median(blueness[haematoxylin >= np.quantile(haematoxylin, 0.95)])
    eosin = np.median(blueness[impurity <= np.median(impurity)])
    if nuclei > eosin - 0.05:
        return []
    # Nuclei that have lost their haematoxylin are a little redder than the rest too, but the eosin stays pink.
    return [Cause.FADED if nuclei > eosin - 0.15 and eosin < -0.08 else Cause.SWAPPED_CHANNELS]


def _has_dab_and_counterstain_swapped(darkest: Array, white: Array) -> bool:
    """A swap turns pale blue nuclei pale brown or pink, and dense DAB a dense greenish blue."""
    density = np.minimum(optical_density(darkest, white), 1.5)
    density = density[channel_max(density) > STAINED]
    warm = density[density[:, 2] > 1.15 * density[:, 0]]
    cool = density[density[:, 0] > 1.15 * density[:, 2]]
    mostly_warm = len(warm) > max(len(cool), len(density) / 3)
    if mostly_warm and np.median(warm[:, 2] / np.maximum(warm[:, 1], 1e-3)) < 0.87:
        return True
    if len(cool) < 3 or np.median(cool[:, 1] / cool[:, 0]) > 0.95:
        return False
    cool_depth = np.quantile(cool[:, 0], 0.75)
    if mostly_warm:
        return bool(cool_depth > max(1.8 * np.median(warm[:, 2]), 0.35))
    return bool(cool_depth > 0.8 and np.median(cool[:, 2] / cool[:, 0]) > 0.55)


def _is_counterstain_brown(darkest: Array, pixels: Array, white: Array) -> bool:
    """A swap turns a negative slide pale brown all over. True DAB that pale would leave some blue in view."""
    red, _, blue = optical_density(pixels, white).T
    if np.mean(red > 1.3 * np.maximum(blue, 0.02)) > 0.02:
        return False
    density = optical_density(darkest, white)
    red, _, blue = density[channel_max(density) > STAINED].T
    if len(red) < _FEWEST_SQUARES or np.mean(red > 1.05 * blue) > 0.05:
        return False
    return bool(np.quantile(blue, 0.9) < 0.55 and np.median(blue) > 1.5 * np.median(red))


def _is_dab_blue(pixels: Array, white: Array) -> bool:
    """A swap fills a strongly positive slide with deep blue, which is greyer or blacker than haematoxylin gets."""
    density = optical_density(pixels, white)
    stained = density[channel_max(density) > STAINED]
    depth, is_cool = channel_max(stained), stained[:, 0] > stained[:, 2]
    is_deep = (depth > 0.7) & (depth < 1.4)
    if np.count_nonzero(is_deep & is_cool) < max(_MUCH_DEEP_BLUE * len(stained), 0.8 * np.count_nonzero(is_deep), 30):
        return False
    red, green, blue = stained[is_cool & (depth > 0.45) & (depth < 1.2)].T
    if len(red) < 30 or np.median((blue + 0.4 * red) / green) < _SWAPPED_DAB_HUE:
        return False
    return bool(np.median(blue / red) > 0.52 or np.mean(stained.min(axis=1) > 1.2) > _MUCH_BLACK)


def _chromogen_shares(pixels: Array, white: Array) -> tuple[float, float]:
    """The shares of the stained pixels that are red, purple, green or yellow; and that are brown."""
    density = optical_density(pixels, white)
    red, green, blue = density[(channel_max(density) > STAINED) & (channel_max(density) < 0.85)].T
    is_red = (green > 0.2) & np.where(green > 0.95 * blue, green > 2.3 * red, green > 3 * red)
    is_green = green + 0.04 < 0.85 * np.minimum(red, blue)
    is_yellow = (blue > 3 * green) & (blue > 0.3)
    is_brown = (blue > 1.3 * red) & (blue > 1.1 * green) & (blue > 0.15) & ~is_yellow & ~is_red
    total = max(len(red), 1000)
    return np.count_nonzero(is_red | is_green | is_yellow) / total, np.count_nonzero(is_brown) / total
