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
    _table: Array

    @cached_property
    def memberships(self) -> Array:
        """Shape (rows, columns, clusters); each pixel's sum to 1."""
        return self._table.take(self._bins, axis=0)


def segment(image: Array, clusters: ColourClusters, limit: int | None = None) -> Segmentation:
    """Label an RGB image. Specks of up to `limit` pixels are merged; None finds the limit in the image."""
    bins = colour_bins(image)
    occupied = np.zeros(BINS, bool)
    occupied[bins] = True
    used = np.flatnonzero(occupied)
    table, winner = np.zeros((BINS, len(clusters.centres)), np.float32), np.zeros(BINS, np.uint8)
    table[used] = memberships = clusters.memberships(used)
    winner[used] = memberships.argmax(axis=1)
    labels = winner[bins]
    limit = speck_limit(labels) if limit is None else limit
    return Segmentation(merge_specks(labels, limit), limit, bins, table)
