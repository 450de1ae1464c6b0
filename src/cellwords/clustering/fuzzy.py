"""Robust self-sparse fuzzy clustering (RSSFCA; Jia, Lei, Du, Liu, Meng and Nandi, 2020) of colours.

A membership depends on colour alone, so the work is done on a histogram of 64 levels a channel.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cellwords.arrays import Array, kernel

_LEVELS = 64  # in each channel
BINS = _LEVELS**3
_UNSEEN = 255  # a bin whose cluster has not been worked out yet
_MOST_ROUNDS = 50
_BIN_VARIANCE = 0.2  # in CIELAB, of the colours that one bin stands for


@dataclass(frozen=True)
class ColourClusters:
    """Gaussians in CIELAB, darkest first, and the weight of the term that makes memberships sparse.

    `as_printed` follows the equations of the IHC paper, and not the demonstration code of RSSFCA's authors.
    """

    centres: Array
    covariances: Array
    gamma: float
    as_printed: bool = False

    def memberships(self, bins: Array) -> Array:
        """The memberships of histogram bins, shape (bins, clusters)."""
        return self._weigh(_lab(bins))[0].T

    def labels(self, bins: Array) -> Array:
        """The cluster in which each histogram bin has its largest membership."""
        labels = self._winners.take(bins)
        unseen = np.flatnonzero(labels == _UNSEEN)
        if len(unseen):
            bins = bins.take(unseen)
            new = np.flatnonzero(np.bincount(bins))
            self._winners[new] = self.memberships(new).argmax(axis=1)
            labels.put(unseen, self._winners.take(bins))
        return labels

    @cached_property
    def _winners(self) -> Array:
        """Each bin's cluster. It is filled as colours are met, so the tiles of a slide share the work."""
        return np.full(BINS, _UNSEEN, np.uint8)

    def _weigh(self, lab: Array) -> tuple[Array, Array]:
        """Memberships and distances -ln(density), each of shape (clusters, colours)."""
        whitened = np.linalg.inv(np.linalg.cholesky(self.covariances)) @ (lab - self.centres[..., None])
        constants = np.linalg.slogdet(2 * np.pi * self.covariances)[1][:, None]
        distances = 0.5 * (np.einsum("cdn,cdn->cn", whitened, whitened) + constants)
        if self.as_printed:
            distances -= min(distances.min(), 0)  # Equation 20; a shift leaves the memberships as they are
            return project_on_simplex(-distances / (2 * self.gamma)), distances
        # Each covariance is at least the identity, so the distance is positive and needs no shift.
        return project_on_simplex(-np.sqrt(distances) / (2 * self.gamma)), distances


def fit_clusters(pixels: Array, n_clusters: int, gamma: float, as_printed: bool = False) -> ColourClusters:
    """Cluster 8-bit RGB pixels of shape (n, 3), starting from fuzzy c-means."""
    bins, weights = np.unique(colour_bins(pixels), return_counts=True)
    lab = _lab(bins)
    clusters = ColourClusters(*_moments(lab, _c_means(lab, weights, n_clusters) * weights, 1.0), gamma, as_printed)
    ridge = _BIN_VARIANCE if as_printed else 1.0
    previous = np.inf
    for _ in range(_MOST_ROUNDS):
        memberships, distances = clusters._weigh(lab)
        cost = float((memberships * (distances + gamma * memberships)).sum(axis=0) @ weights)
        if abs(previous - cost) <= 1e-4 * cost:
            break
        previous, clusters = cost, ColourClusters(*_moments(lab, memberships * weights, ridge), gamma, as_printed)
    order = np.argsort(clusters.centres[:, 0], kind="stable")
    return ColourClusters(clusters.centres[order], clusters.covariances[order], gamma, as_printed)


def _c_means(lab: Array, weights: Array, n_clusters: int) -> Array:
    """Fuzzy c-means memberships, from centres spread evenly over the range of lightness."""
    dark, light = np.quantile(lab[0], (0.1, 0.9))
    centres = lab.T[np.abs(lab[0] - np.linspace(dark, light, n_clusters)[:, None]).argmin(axis=1)]
    for _ in range(15):
        offsets = lab - centres[..., None]
        closeness = 1 / (np.einsum("cdn,cdn->cn", offsets, offsets) + 1e-6)
        memberships = closeness / closeness.sum(axis=0)
        pull = memberships**2 * weights
        centres = pull @ lab.T / pull.sum(axis=1, keepdims=True)
    return memberships


def _moments(lab: Array, weights: Array, ridge: float) -> tuple[Array, Array]:
    """Each cluster's centre, and its covariance with `ridge` added along the diagonal."""
    weights = weights + 1e-12  # an emptied cluster keeps a finite shape
    weights /= weights.sum(axis=1, keepdims=True)
    centres = weights @ lab.T
    offsets = lab - centres[..., None]
    return centres, (offsets * weights[:, None]) @ offsets.transpose(0, 2, 1) + ridge * np.eye(3)


@kernel
def project_on_simplex(values: Array) -> Array:
    """For each column, the nearest one that is non-negative and sums to 1 (Michelot's method)."""
    out = np.empty_like(values)
    for column in range(values.shape[1]):
        shift, kept = -np.inf, -1
        while True:
            total, count = 0.0, 0
            for row in range(len(values)):
                if values[row, column] > shift:
                    total, count = total + values[row, column], count + 1
            if count == kept:
                break
            shift, kept = max(shift, (total - 1) / count), count
        for row in range(len(values)):
            out[row, column] = max(values[row, column] - shift, 0.0)
    return out


def colour_bins(rgb: Array) -> Array:
    """The histogram bin of each colour."""
    return _bins(np.ascontiguousarray(rgb).reshape(-1, 3)).reshape(rgb.shape[:-1])


@kernel
def _bins(pixels: Array) -> Array:
    out = np.empty(len(pixels), np.intp)
    for n in range(len(pixels)):
        red, green, blue = pixels[n, 0] // 4, pixels[n, 1] // 4, pixels[n, 2] // 4
        out[n] = (red * _LEVELS + green) * _LEVELS + blue
    return out


def _lab(bins: Array) -> Array:
    """The CIELAB colour of each bin's middle, shape (3, bins)."""
    levels = np.column_stack(np.unravel_index(bins, (_LEVELS,) * 3))
    rgb = (4 * levels + 1.5).astype(np.float32) / 255
    return cv2.cvtColor(rgb[None], cv2.COLOR_RGB2Lab)[0].T.astype(np.float64, order="C")
