"""RSSFCA on an image: a fit, and a labelling that can run tile by tile."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cellwords.arrays import Array
from cellwords.clustering.fuzzy import BINS, ColourClusters, colour_bins
from cellwords.clustering.specks import LARGEST_SPECK, merge_specks, speck_limit

MARGIN = 2 * LARGEST_SPECK + 2  # a speck's neighbour must be known not to be one


@dataclass(frozen=True)
class Segmentation:
    """`labels` has each pixel's cluster, darkest first, after the component filter."""

    labels: Array
    speck_limit: int
    _bins: Array
    _clusters: ColourClusters

    @cached_property
    def memberships(self) -> Array:
        """Shape (rows, columns, clusters); each pixel's sum to 1."""
        used = np.flatnonzero(np.bincount(self._bins.ravel()))
        table = np.zeros((BINS, len(self._clusters.centres)), np.float32)
        table[used] = self._clusters.memberships(used)
        return table.take(self._bins, axis=0)


def segment(image: Array, clusters: ColourClusters, limit: int | None = None) -> Segmentation:
    """Label an RGB image. Specks of up to `limit` pixels are merged; None finds the limit in the image."""
    bins = colour_bins(image)
    labels = clusters.labels(bins)
    limit = speck_limit(labels) if limit is None else limit
    return Segmentation(merge_specks(labels, limit), limit, bins, clusters)
