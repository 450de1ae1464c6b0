import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from skimage.measure import label

import cellwords as cw
from cellwords.clustering.fuzzy import project_on_simplex
from cellwords.clustering.specks import merge_specks
from tests.helpers import at


def test_simplex_projection_of_worked_examples():
    values = np.array([[0.5, 0.4, -2], [5, 1, 1], [2, 2, 2]]).T.copy()
    np.testing.assert_allclose(project_on_simplex(values).T, [[0.55, 0.45, 0], [1, 0, 0], [1 / 3] * 3])


@given(arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12), st.just(3))), st.integers(2, 5))
def test_memberships_sum_to_one(image, clusters):
    found = cw.rssfca(image, clusters)
    assert found.memberships.shape == (*image.shape[:2], clusters)
    assert found.memberships.min() >= 0
    np.testing.assert_allclose(found.memberships.sum(axis=-1), 1, atol=1e-5)


def test_three_noisy_colours_are_recovered_with_sparse_memberships():
    truth = np.arange(3).repeat(30)[None].repeat(50, axis=0)
    colours = np.array([(90, 50, 20), (110, 120, 190), (235, 235, 235)])
    found = cw.rssfca((colours[truth] + np.random.default_rng(0).normal(0, 5, (50, 90, 3))).astype(np.uint8))
    np.testing.assert_array_equal(found.labels, truth)
    assert (found.memberships == 0).mean() > 0.6


def test_the_filter_removes_specks_and_no_nucleus():
    field = cw.samples.synthetic_ihc((200, 200), radius=2.6, pixel_size=1.0)
    image = field.image.copy()
    clear = ndimage.minimum_filter(image.min(axis=2), 7) > 200
    specks = np.argwhere(clear)[::97]
    image[tuple(specks.T)] = (80, 50, 30)
    assert (at(cw.rssfca(image, filter_specks=False).labels, specks) != 2).all()
    labels = cw.rssfca(image).labels
    assert (at(labels, specks) == 2).mean() > 0.98
    assert (at(labels, field.points) != 2).all()


@pytest.mark.parametrize("limit", [1, 4, 12])
def test_only_components_up_to_the_limit_change(limit):
    labels = np.digitize(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(90, 70)), 1), (-0.2, 0.2))
    components = label(labels + 1, connectivity=2)
    small = np.bincount(components.ravel())[components] <= limit
    changed = merge_specks(labels.astype(np.uint8), limit) != labels
    assert not changed[~small].any()
    assert changed[small].mean() > 0.95
