"""Finding the cores of a tissue microarray."""

import cv2
import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.feature import peak_local_max

from cellwords.arrays import Array
from cellwords.errors import CellwordsError
from cellwords.microarray.grid import Core, Microarray, as_point
from cellwords.microarray.lattice import arrange
from cellwords.microarray.names import name_of
from cellwords.progress import Progress, silent
from cellwords.quality.overview import take_overview
from cellwords.slide.opening import ImageLike, as_slide
from cellwords.slide.tissue import MAP_SQUARE_UM, TISSUE
from cellwords.slide.workers import Workers

# Lengths here are in squares of the tissue map, or in radii of a core.
_SMALLEST_RADIUS = 2.5  # squares
_LARGEST_CORE = 1.6  # radii: anything thicker is other tissue, such as a control
_LEAST_COVER = 0.1  # of a core's disc
_REACH = 1.4  # radii: how far from its centre a core's tissue may lie
_RIM = 1.5  # squares round a core's tissue
_FEWEST_CORES = 3
_LEAST_ON_GRID = 0.75  # of the round pieces of tissue


def find_cores(image: ImageLike, pixel_size: float | None = None, *, progress: Progress = silent) -> Microarray:
    """Find the cores of a tissue microarray, and name them from A1 at the top left.

    The grid may be tilted by up to 20°. Cores may be missing, torn or shifted.

    Parameters
    ----------
    image : Slide, path-like or array_like
        The slide, in any stain.
    pixel_size : float, optional
        In µm, if the image does not state it.
    progress : callable, optional
        Called with a stage's name, the steps done and their total.

    Returns
    -------
    Microarray
        Give its `regions()` to an analysis to get each core's figures.

    Raises
    ------
    CellwordsError
        If the tissue does not lie in a grid of cores.
    """
    slide = as_slide(image, pixel_size)
    tissue, radius = _solid_cores(take_overview(slide, Workers(), progress).squares() == TISSUE)
    centres, radii = _discs(tissue, radius)
    if len(centres) < _FEWEST_CORES:
        raise _no_grid()
    places, occupants = arrange(centres)
    if np.count_nonzero(occupants >= 0) < _LEAST_ON_GRID * len(centres):
        raise _no_grid()

    step = MAP_SQUARE_UM / slide.known_pixel_size
    cores = []
    for (row, column), occupant in np.ndenumerate(occupants):
        present = bool(occupant >= 0)
        centre, size = (centres[occupant], radii[occupant]) if present else (places[row, column], np.median(radii))
        cores.append(Core(name_of(row, column), as_point((centre + 0.5) * step), round(float(size * step), 1), present))
    return Microarray(tuple(cores))


def _no_grid() -> CellwordsError:
    return CellwordsError("The slide does not look like a tissue microarray: no grid of cores was found.")


def _solid_cores(tissue: Array) -> tuple[Array, float]:
    """The tissue that may be cores, with their holes filled; and their usual radius."""
    solid = ndimage.binary_fill_holes(tissue)
    pieces, radii = _thickness(solid)
    if np.count_nonzero(radii >= _SMALLEST_RADIUS) < _FEWEST_CORES:  # they all touch, and the holes lie between them
        pieces, radii = _thickness(tissue)
    large = radii[radii >= _SMALLEST_RADIUS]
    if not len(large):
        raise _no_grid()
    weights = np.minimum(large, 2 * np.median(large))  # neither crumbs nor a control may outvote the cores
    radius = float(np.quantile(large, 0.6, weights=weights, method="inverted_cdf"))

    # A piece that is too thick is a ring of cores that touch, or else other tissue.
    solid = np.where((radii > _LARGEST_CORE * radius)[pieces], tissue, pieces > 0)
    pieces, radii = _thickness(solid)
    return solid & (radii <= _LARGEST_CORE * radius)[pieces], radius


def _thickness(mask: Array) -> tuple[Array, Array]:
    """The numbered pieces of a mask, and the radius of the largest disc in each."""
    pieces, count = ndimage.label(mask)
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[1:-1, 1:-1]
    radii = np.zeros(count + 1, np.float32)
    np.maximum.at(radii, pieces[mask], depth[mask])
    return pieces, radii


def _discs(tissue: Array, radius: float) -> tuple[Array, Array]:
    """The centres of the discs that hold most tissue, and the radius that takes in each one's own."""
    reach = int(radius)
    distance = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) / radius
    dome = np.maximum(1 - distance**4, 0).astype(np.float32)  # unlike a flat disc, it has one best place on a fragment
    cover = cv2.filter2D(tissue.astype(np.float32), -1, dome / dome.sum(), borderType=cv2.BORDER_CONSTANT)
    peaks = peak_local_max(cover, min_distance=max(reach // 3, 1), threshold_abs=_LEAST_COVER, exclude_border=False)

    # The peaks come fullest first. Each claims the tissue round it, so that a torn core is found once.
    centres = np.empty((0, 2))
    for peak in peaks:
        if (np.hypot(*(centres - peak).T) > 1.6 * radius).all():
            centres = np.vstack([centres, peak])
    if not len(centres):
        raise _no_grid()

    squares = np.argwhere(tissue)
    distances, nearest = KDTree(centres).query(squares, distance_upper_bound=_REACH * radius)
    radii = np.full(len(centres) + 1, radius)
    np.maximum.at(radii, nearest, distances)
    return centres, radii[:-1] + _RIM
