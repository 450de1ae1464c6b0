"""Things that lie on a slide: ink, dark borders, folds, pigment and dust.

Sound tissue has gaps through which light passes, and nuclei that give it texture. What has no gaps is a
veil, and what has no texture is flat. Neither test depends on a pen's colour.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cellwords.arrays import Array, channel_max, channel_min
from cellwords.quality.measures import Measures
from cellwords.quality.overlays import find_overlays
from cellwords.quality.shadows import DEEPEST_SHADOW
from cellwords.quality.squares import component_areas, component_means, from_nearest, grown, local_mean, shrunk
from cellwords.slide.quality import Flaw
from cellwords.stain.artefacts import is_ink
from cellwords.stain.density import optical_density
from cellwords.stain.model import Stains

FEWEST_SQUARES = 16  # a smaller image, such as the picture of one cell, gives too little to judge by
FLAT = 0.004  # the contrast under which a square has no texture

# A veil's density is that of a square's lightest spot. Sound tissue has under 0.06, but for its own stains' hues.
_FAINTEST_VEIL = 0.11  # of a hue that no tissue has
_DENSEST_COUNTERSTAIN = 0.2  # as in a thick section
_DENSEST_HAZE = 0.35
_LEAST_VEIL = 1.3  # density times squares: a dense stroke may be smaller than a faint one
_DENSEST_GAP = {"he": 0.5, "hdab": 0.6}  # in green light, of any hue
_FAINTEST_INK = 0.08  # the density of something flat on the glass
_HALF_DARK = 0.4  # the density of a square of tissue that is half black
_BLACK_BORDER = 0.75
_LEAST_PIGMENT = 4 / 256  # of a square: 4 µm²


@dataclass(frozen=True)
class Marks:
    """A `Flaw` for each square, and which of the marked squares lie on bare glass."""

    flaws: Array
    on_glass: Array


def find_marks(
    measures: Measures, tissue: Array, padding: Array, white: Array, stains: Stains, *, borders: bool = True
) -> Marks:
    """`tissue` is a mask of all that is not glass, and `padding` the share of each square that is black filler.

    Without `borders`, they are marked as ink. That suits a block, whose corners are not the image's.
    """
    colour = optical_density(measures.mean, white)
    is_padding, near_padding = padding == 1, grown(padding > 0)
    flaws = np.zeros(tissue.shape, np.uint8)
    flaws[(measures.pigment >= _LEAST_PIGMENT) & ~near_padding] = Flaw.PIGMENT

    # A veil is found in the squares that it fills, and it also touches the ring beyond.
    veil = optical_density(measures.lightest, white)
    foreign_veil = _is_foreign(veil, colour, stains) & ~is_padding
    dense_veil = grown(shrunk(veil[..., 1] > _DENSEST_GAP[stains]) & ~is_padding)
    flat = grown(shrunk((measures.contrast < FLAT) & (channel_max(colour) > _FAINTEST_INK) & ~is_padding), 2)
    off_hue = is_ink(colour, stains) & tissue
    ink = grown(foreign_veil) | grown(shrunk(off_hue), 2) | off_hue
    fold = grown(dense_veil)
    if stains == "he":
        fold |= _is_dark_ridge(colour, veil, tissue)
    else:
        overlays = find_overlays(measures.overlays)
        overlays *= _with_edges((overlays != Flaw.NONE) & ~near_padding, veil, _is_faint_grey(veil) | _is_haze(veil))
        by_fold = grown(overlays == Flaw.FOLD)  # a fold fills the gaps as ink does
        fold |= (overlays == Flaw.FOLD) | (ink & by_fold)
        ink = (ink & ~by_fold) | (overlays == Flaw.INK)
    dust = _is_grey_island(measures, tissue & ~ink & (padding == 0), white)

    covered = ink | fold | flat | dust | is_padding
    if not covered.any():
        return Marks(flaws, (flaws > 0) & ~tissue)
    on_tissue = measures.contrast >= FLAT if covered.all() else from_nearest(tissue, ~covered)
    flaws[dust] = Flaw.DUST
    flaws[fold] = Flaw.FOLD
    # Colloid, mucin and collagen can be flat too, so flatness alone marks only what lies on the glass.
    flaws[ink | ((flat | fold) & ~on_tissue) | (fold & flat)] = Flaw.INK

    # The squares that a black border only touches are kept, since `cover_border` clears them.
    near_border = _is_border((flaws == Flaw.INK) & borders, colour)
    border = near_border & (foreign_veil | dense_veil | shrunk(flat) | (channel_min(colour) > _HALF_DARK))
    if border.any():
        is_black = np.median(channel_min(colour)[border]) > _BLACK_BORDER
        border = border if is_black else near_border
        flaws[near_border | grown(border)] = Flaw.NONE
    flaws[border | is_padding] = Flaw.BORDER
    return Marks(flaws, (flaws > 0) & (~on_tissue | (flaws == Flaw.BORDER) | (flaws == Flaw.DUST)))


def _is_foreign(veil: Array, colour: Array, stains: Stains) -> Array:
    """Where the gaps are filled by something of another hue than cytoplasm's: eosin in H&E, or a haze of DAB."""
    depth = channel_max(veil)
    if depth.max() <= _FAINTEST_VEIL:
        return np.zeros(depth.shape, bool)
    red, green, blue = veil[..., 0], veil[..., 1], veil[..., 2]
    if stains == "he":
        is_own = (red < 0.9 * green) & (blue < 1.1 * green)
    else:
        is_counterstain = (red > 1.2 * blue) & (red < 3.5 * blue + 0.02) & (green > blue) & (green < 1.3 * red)
        # Where blue nuclei lie in a haze, they are lightest in one channel and it is in another.
        is_in_haze = _is_haze(colour) & (depth < _DENSEST_HAZE)
        is_own = _is_haze(veil) | is_in_haze | (is_counterstain & (depth < _DENSEST_COUNTERSTAIN))
    foreign = (depth > _FAINTEST_VEIL) & ~is_own
    if not foreign.any():
        return foreign
    foreign &= component_areas(foreign) * component_means(depth, foreign) >= _LEAST_VEIL
    return _with_edges(foreign, veil, _is_faint_grey(veil))


def _with_edges(marked: Array, veil: Array, may_be_sound: Array) -> Array:
    """Uneven light and background stain set in gradually. Ink and folds have edges."""
    if not marked.any():
        return marked
    depth = channel_max(veil)
    is_edge = depth - cv2.erode(depth, np.ones((3, 3), np.uint8)) > _FAINTEST_INK
    return marked & ~(may_be_sound & (component_means(is_edge, marked) < 0.05))


def _is_faint_grey(veil: Array) -> Array:
    depth = channel_max(veil)
    return (channel_min(veil) > 0.7 * depth) & (depth < DEEPEST_SHADOW)


def _is_haze(density: Array) -> Array:
    """Brown, but neither orange nor red."""
    red, green, blue = density[..., 0], density[..., 1], density[..., 2]
    is_brown = (blue > 1.25 * red) & (blue > 0.95 * green) & (green > red)
    return is_brown & (blue < 2.6 * green) & (green < 4 * red + 0.2)


def _is_dark_ridge(colour: Array, veil: Array, tissue: Array) -> Array:
    """A narrow fold: a run of squares with no gaps, far darker than the tissue beside it. A tumour's nest is wider."""
    green = colour[..., 1]
    dense = (green > 0.8) & (veil[..., 1] > 0.35)
    if not dense.any():
        return dense
    ridge = dense & (green > 1.4 * local_mean(green, tissue, 15)) & ~grown(shrunk(dense, 3), 4)
    return ridge & (component_areas(ridge) >= 5)


def _is_grey_island(measures: Measures, tissue: Array, white: Array) -> Array:
    """Dust, bubbles and the coverslip's edge: areas with hardly a coloured square, and no textured inside."""
    darkest = optical_density(measures.darkest, white)
    most, least = channel_max(darkest), channel_min(darkest)
    coloured = component_means(most - least > 0.15 * most + 0.01, tissue)
    solid = component_means(shrunk(tissue & (measures.contrast > 2 * FLAT)), tissue)
    return tissue & (coloured < 0.1) & (solid < 0.15)


def _is_border(ink: Array, colour: Array) -> Array:
    """Grey or black areas that reach a corner of the image: a camera's field stop, or its shadow."""
    corners = np.zeros(ink.shape, bool)
    corners[[0, 0, -1, -1], [0, -1, 0, -1]] = True
    corners &= channel_min(colour) > 0.8 * channel_max(colour)
    return component_means(corners, ink) > 0 if (corners & ink).any() else np.zeros_like(ink)
