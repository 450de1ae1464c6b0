"""Putting scattered centres into rows and columns."""

from itertools import pairwise

import numpy as np
import scipy  # its slow parts load when they are first used, and most commands never need them
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from cellwords.arrays import Array

_TILTS = np.radians(sorted(np.arange(-20, 20.1, 0.25), key=abs))  # of equally good ones, the least wins
_BINS = 40  # along one pitch
_SCATTER = 0.14  # of a line's cores about it, in pitches
_CLOSEST_LINES = 0.65  # in pitches
_LOST_LINE_FROM = 1.75  # a gap of this many pitches has lost a whole line of cores
_OFF_PITCH = 0.25  # a lone core this far from where the next line would be is not in the grid
_FARTHEST_SHIFT = 0.65  # in pitches


def arrange(centres: Array) -> tuple[Array, Array]:
    """Fit a grid that may be tilted, sheared and unevenly spaced to (row, column) centres.

    Returns where each place of the grid lies, shape (rows, columns, 2); and the index of the centre that
    is there, or -1.
    """
    pitch = float(np.median(KDTree(centres).query(centres, [2])[0]))
    normals = np.stack([_normal_of_lines(centres, axis, pitch) for axis in (0, 1)])
    offsets = [_lines(centres @ normal, pitch) for normal in normals]
    places = np.dstack(np.meshgrid(*offsets, indexing="ij")) @ np.linalg.inv(normals).T

    spacing = max(pitch, *(np.median(np.diff(lines)) for lines in offsets if len(lines) > 1))
    farthest = _FARTHEST_SHIFT * spacing
    distances = np.minimum(cdist(places.reshape(-1, 2), centres), farthest)
    at, chosen = scipy.optimize.linear_sum_assignment(distances**2)
    is_near = distances[at, chosen] < farthest
    occupants = np.full(len(distances), -1)
    occupants[at[is_near]] = chosen[is_near]
    return places, occupants.reshape(places.shape[:2])


def _normal_of_lines(centres: Array, axis: int, pitch: float) -> Array:
    """The direction near an axis along which the centres bunch most."""
    normals = np.roll(np.column_stack([np.cos(_TILTS), np.sin(_TILTS)]), axis, axis=1)
    bunching = [np.square(_profile(centres @ normal, pitch)[1]).sum() for normal in normals]
    return normals[np.argmax(bunching)]


def _profile(offsets: Array, pitch: float) -> tuple[Array, Array]:
    """Positions along a direction, and how densely the centres lie at each."""
    edges = np.arange(offsets.min() - pitch, offsets.max() + pitch, pitch / _BINS)
    counts = np.histogram(offsets, edges)[0].astype(float)
    return (edges[:-1] + edges[1:]) / 2, gaussian_filter1d(counts, _SCATTER * _BINS)


def _lines(offsets: Array, pitch: float) -> Array:
    """Where the rows, or the columns, cross a direction. Those with no core left are filled in."""
    positions, density = _profile(offsets, pitch)
    lone_core = _profile(offsets[:1], pitch)[1].max()  # lower peaks are ripples between two lines
    lines = positions[scipy.signal.find_peaks(density, height=lone_core / 2, distance=_CLOSEST_LINES * _BINS)[0]]
    if len(lines) < 2:
        return lines
    spacing = np.quantile(np.diff(lines), 0.4, method="lower")
    counts = np.bincount(np.abs(offsets[:, None] - lines).argmin(axis=1), minlength=len(lines))
    is_stray = np.zeros(len(lines), bool)
    if np.median(counts) > 2:
        for end, inner in ((0, 1), (-1, -2)):
            is_stray[end] = counts[end] == 1 and abs(abs(lines[end] - lines[inner]) / spacing - 1) > _OFF_PITCH
    lines = lines[~is_stray]

    filled = [lines[0]]
    for start, end in pairwise(lines):
        steps = round((end - start) / spacing) if end - start >= _LOST_LINE_FROM * spacing else 1
        filled += [*np.linspace(start, end, steps + 1)[1:]]
    return np.array(filled)
