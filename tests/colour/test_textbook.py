"""Each method with no guards, against a library or a case whose answer is known."""

import numpy as np
import pytest
from scipy.optimize import nnls
from skimage import data, exposure
from sklearn.decomposition import DictionaryLearning

import cellwords as cw
from cellwords.stain.density import STANDARD_VECTORS, estimate_white, transmit, unit
from cellwords.stain.model import fit_stains
from cellwords.stain.separation import amounts_of, sparse_nmf

SOURCE_VECTORS = unit(np.array([(0.6, 0.75, 0.25), (0.33, 0.6, 0.72)]))
TARGET_VECTORS = unit(np.array([(0.72, 0.62, 0.3), (0.22, 0.52, 0.82)]))
_rng = np.random.default_rng(0)
AMOUNTS = _rng.uniform(0.15, 0.8, (90, 110, 1)) * np.eye(3)[_rng.integers(0, 3, (90, 110))][..., :2]


def test_amounts_are_non_negative_least_squares():
    density = _rng.normal(0.2, 0.4, (200, 3)).astype(np.float32)
    np.testing.assert_allclose(
        amounts_of(density, SOURCE_VECTORS), [nnls(SOURCE_VECTORS.T, row)[0] for row in density], atol=1e-4
    )


def test_sparse_nmf_agrees_with_scikit_learn():
    density, start = (AMOUNTS[:6].reshape(-1, 2) + 0.05) @ SOURCE_VECTORS, STANDARD_VECTORS["hdab"]
    options = {"positive_code": True, "positive_dict": True, "fit_algorithm": "cd", "transform_algorithm": "lasso_cd"}
    theirs = DictionaryLearning(
        2, alpha=0.05, dict_init=start.copy(), code_init=amounts_of(density, start).astype(float), **options
    )
    np.testing.assert_allclose(sparse_nmf(density, start, 0.05, 300), theirs.fit(density).components_, atol=0.01)


@pytest.mark.parametrize("method", ["spcn", "macenko", "khan"])
def test_the_same_tissue_in_other_stains_is_recovered(method):
    source, target = transmit(AMOUNTS @ SOURCE_VECTORS), transmit(AMOUNTS * (1.3, 0.7) @ TARGET_VECTORS)
    assert np.abs(source - target.astype(float)).mean() > 10
    assert np.abs(cw.normalize(source, target, method, preset="paper") - target.astype(float)).mean() < 1.5


def test_histogram_matching_agrees_with_scikit_image():
    source, target = data.immunohistochemistry()[:100, :100], data.immunohistochemistry()[-200:, -200:]
    theirs = exposure.match_histograms(source.astype(float), target.astype(float), channel_axis=-1)
    assert np.abs(cw.normalize(source, target, "histogram", preset="paper") - theirs).mean() < 1


def test_reinhard_follows_the_published_equations():
    source, target = data.immunohistochemistry()[:200, :200], data.immunohistochemistry()[200:, 200:] // 4 * 3
    cones = np.array([(0.3811, 0.5783, 0.0402), (0.1967, 0.7244, 0.0782), (0.0241, 0.1288, 0.8444)])
    axes = np.diag([3**-0.5, 6**-0.5, 2**-0.5]) @ [(1, 1, 1), (1, 1, -2), (1, -1, 0)]
    have, want = (np.log10(np.maximum(x.reshape(-1, 3) @ cones.T, 1)) @ axes.T for x in (source, target))
    moved = (have - have.mean(axis=0)) / have.std(axis=0) * want.std(axis=0) + want.mean(axis=0)
    expected = np.clip(10 ** (moved @ axes) @ np.linalg.inv(cones).T, 0, 255).reshape(source.shape)
    assert np.abs(cw.normalize(source, target, "reinhard", preset="paper") - expected).mean() < 0.7


@pytest.mark.parametrize("estimator", ["nmf", "macenko", "khan"])
@pytest.mark.parametrize(
    "vectors",
    [SOURCE_VECTORS[::-1], unit(np.array([(0.5, 0.66, 0.55), (0.49, 0.66, 0.57)]))],
    ids=["reversed", "parallel"],
)
def test_haematoxylin_is_first_and_the_vectors_stay_apart(estimator, vectors):
    first, second = fit_stains(transmit(AMOUNTS @ vectors).reshape(-1, 3), "hdab", estimator).vectors
    assert first[0] > first[2]
    assert second[2] > second[0]
    assert first @ second < 0.985


@pytest.mark.parametrize(
    ("lightest", "is_glass"), [((236, 232, 204), True), ((170, 168, 160), True), ((190, 150, 110), False)]
)
def test_a_tinted_lamp_is_glass_but_brown_haze_is_not(lightest, is_glass):
    white = estimate_white(np.array([lightest] * 50 + [(90, 50, 30)] * 50, np.uint8))
    assert np.allclose(white, lightest) if is_glass else white.min() > 200


def test_the_papers_arithmetic_does_paint_a_negative_field_brown(ihc):
    negative = cw.samples.synthetic_ihc((200, 200), positive=0, haze=0.03).image
    painted = cw.normalize(negative, ihc.image, "histogram", preset="paper")
    assert (painted[..., 0].astype(int) - painted[..., 2] > 20).mean() > 0.02
