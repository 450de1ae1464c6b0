import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from skimage import data
from skimage.metrics import structural_similarity

import cellwords as cw
from cellwords.metrics.colours import colour_distance, colour_histogram
from cellwords.metrics.detection import Curve, hits_by_score, pair_points, rates_with_intervals


def test_qssim_of_grey_images_is_the_size_of_ssim():
    grey = data.camera()[:200, :150]
    noisy = np.clip(grey + np.random.default_rng(0).normal(0, 12, grey.shape), 0, 255).astype(np.uint8)
    _, ssim = structural_similarity(
        grey, noisy, data_range=256, gaussian_weights=True, use_sample_covariance=False, full=True
    )
    assert cw.qssim(np.dstack([grey] * 3), np.dstack([noisy] * 3)) == pytest.approx(
        np.abs(ssim[5:-5, 5:-5]).mean(), abs=2e-4
    )


def test_qssim_of_two_flat_colours_by_hand():
    a, b = np.array([200.0, 40, 40]), np.array([40.0, 40, 100])
    constant = 1e-4 * 3 * 256**2
    expected = np.hypot(2 * a @ b + constant, 2 * np.linalg.norm(np.cross(a, b))) / (a @ a + b @ b + constant)
    assert cw.qssim(*(np.full((20, 20, 3), colour, np.uint8) for colour in (a, b))) == pytest.approx(expected, abs=1e-3)


def test_downsampling_forgives_fine_noise():
    image = data.immunohistochemistry()
    noisy = np.clip(image + np.random.default_rng(0).normal(0, 15, image.shape), 0, 255).astype(np.uint8)
    assert cw.qssim(image, noisy) > cw.qssim(image, noisy, downsample=False) + 0.1
    with pytest.raises(cw.CellwordsError, match="one size"):
        cw.qssim(image, noisy[1:])


@given(st.integers(0, 25), st.integers(0, 25), st.integers(0, 99))
def test_pairing_finds_as_many_as_the_hungarian_method(labelled, found, seed):
    rng = np.random.default_rng(seed)
    truth, points = rng.integers(0, 30, (labelled, 2)), rng.integers(0, 30, (found, 2))
    far = cdist(truth, points) >= 5
    rows, columns = pair_points(truth, points, 5)
    assert len(rows) == len(set(columns)) == (~far[linear_sum_assignment(far)]).sum()
    assert not far[rows, columns].any()


def test_rates_and_curves_of_a_worked_example():
    figures = rates_with_intervals(np.array([[3, 4, 5], [1, 1, 3]]))
    assert (figures["precision"], figures["recall"], figures["f1"]) == pytest.approx((0.8, 0.5, 8 / 13))
    assert (figures["f1_low"], figures["f1_high"]) == pytest.approx((0.5, 2 / 3))
    points, scores = np.array([(0, 1), (0, 2), (50, 50), (9, 9)]), np.array([0.6, 0.9, 0.2, 0.8])
    hits = hits_by_score(np.array([(0, 0), (9, 9)]), points, scores, 3)
    assert hits.tolist() == [False, True, False, True]
    assert Curve.of(scores, hits, 2).best_threshold() == pytest.approx(0.7)


def test_colour_distance_and_histogram():
    black, white = np.zeros((10, 3), np.uint8), np.full((30, 3), 255, np.uint8)
    assert colour_distance(black, white) == pytest.approx(100, abs=0.1)
    colours, shares = colour_histogram(np.concatenate([black, white]))
    assert (colours.tolist(), shares.tolist()) == ([[0] * 3, [255] * 3], [0.25, 0.75])
