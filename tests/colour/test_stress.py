import numpy as np
import pytest
from skimage import data

import cellwords as cw
from cellwords.colour.settings import ColourSettings
from cellwords.colour.stretching import Stretching
from cellwords.slide.window import tiles

IMAGE = data.immunohistochemistry()[:160, :200]


def by_the_equations(image, radius, both, seed, samples=5, iterations=5):
    """Every pixel with sprays of its own."""
    rng, srgb = np.random.default_rng(seed), image / 255
    light = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)
    size = iterations, samples, *image.shape[:2]
    spray = rng.uniform(0, radius, size) * np.exp(2j * np.pi * rng.random(size))
    rows, columns = np.indices(image.shape[:2]) + radius
    padded = np.pad(light, ((radius,) * 2, (radius,) * 2, (0, 0)), "symmetric")
    seen = padded[rows + np.rint(spray.real).astype(int), columns + np.rint(spray.imag).astype(int)]
    low, high = np.minimum(seen.min(axis=1), light), np.maximum(seen.max(axis=1), light)
    place = np.divide(light - low, high - low, out=np.full(low.shape, 0.5), where=high > low).mean(axis=0)
    out = place if both else light / (light + (1 - place) * (high - low).mean(axis=0))
    return 255 * np.where(out > 0.0031308, 1.055 * out ** (1 / 2.4) - 0.055, 12.92 * out)


@pytest.mark.parametrize("both", [False, True])
def test_it_has_the_mean_and_the_noise_of_independent_sprays(both):
    ours = np.array([cw.stress(IMAGE, 40, both_envelopes=both, seed=seed) for seed in range(12)], float)
    theirs = np.array([by_the_equations(IMAGE, 40, both, seed) for seed in range(12)])
    noise = theirs.std(axis=0).mean()
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.5)
    assert np.abs(ours.mean(axis=0) - theirs.mean(axis=0)).mean() < 0.45 * noise
    assert ours.std(axis=0).mean() == pytest.approx(noise, rel=0.05)


def test_its_noise_does_not_streak():
    noise = cw.stress(IMAGE, 40, seed=1)[..., 1].astype(float) - cw.stress(IMAGE, 40, seed=2)[..., 1]
    for axis in (0, 1):
        assert noise.mean(axis=axis).std() < 1.4 * noise.std() / np.sqrt(noise.shape[axis])


def test_it_repeats_exactly_whole_or_in_tiles():
    whole, level = cw.stress(IMAGE, 30), Stretching(ColourSettings(radius=30)).level(IMAGE)
    for window in tiles(IMAGE.shape, 57):
        np.testing.assert_array_equal(level[window.slices], whole[window.slices])
