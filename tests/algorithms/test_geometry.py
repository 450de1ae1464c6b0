import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import peak_local_max

import cellwords as cw
from cellwords.formats.spool import Spool
from cellwords.networks.peaks import find_peaks
from cellwords.slide.base import LazyLevel
from cellwords.slide.grid import Grid
from cellwords.slide.hotspot import find_hotspot
from cellwords.slide.window import Window, tiles
from cellwords.slide.workers import Workers

NOISE = np.random.default_rng(0).integers(0, 256, (60, 90, 3), dtype=np.uint8)


@pytest.mark.parametrize(
    ("step", "how"), [(1, cv2.INTER_AREA), (1.5, cv2.INTER_AREA), (3, cv2.INTER_AREA), (0.5, cv2.INTER_LINEAR)]
)
def test_resampling_agrees_with_opencv(step, how):
    grid = Grid(NOISE, step)
    np.testing.assert_allclose(
        grid.read(Window.of(grid.shape)), cv2.resize(NOISE, grid.shape[::-1], interpolation=how), atol=1
    )


@given(st.floats(0.4, 5), st.integers(3, 40))
def test_a_resampled_pixel_does_not_depend_on_its_tile(step, side):
    grid = Grid(NOISE, step)
    whole = grid.read(Window.of(grid.shape).grown(4))
    for window in tiles(grid.shape, side)[::5]:
        np.testing.assert_array_equal(grid.read(window.grown(4)), whole[window.grown(4).moved(4, 4).slices])


@pytest.mark.parametrize(
    "key", [np.s_[:], np.s_[5:20, 7:], np.s_[3], np.s_[::7, ::-3], np.s_[-1, 2:9, 0], np.s_[9:9], np.s_[..., 1]]
)
def test_a_lazy_level_is_indexed_like_an_array(key):
    np.testing.assert_array_equal(LazyLevel(NOISE.shape, lambda window: NOISE[window.slices])[key], NOISE[key])


def test_a_spool_is_indexed_like_an_array():
    rows, spool = np.random.default_rng(0).random((90_000, 20)).astype(np.float32), Spool(20, np.float32)
    for part in np.array_split(rows, 7):
        spool.append(part)
    for key in (np.s_[:], np.s_[5:5], [89_999, 3, 3, 40_000], rows[:, 0] > 0.99):
        np.testing.assert_array_equal(spool[key], rows[key])


def test_peaks_agree_with_scikit_image_and_a_plateau_gives_one():
    response = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(80, 120)).astype(np.float32), (0, 0), 3)
    disc = np.hypot(*np.ogrid[-4:5, -4:5]) <= 4
    theirs = peak_local_max(response, footprint=disc, threshold_abs=0, exclude_border=4)
    assert sorted(find_peaks(response, 0, 4, np.s_[:, :]).tolist()) == sorted(theirs.tolist())
    assert len(find_peaks(np.pad(np.ones((2, 3), np.float32), 9), 0, 4, np.s_[:, :])) == 1


def test_regions_with_overlaps_crossings_and_holes():
    square = np.array([(0, 0), (0, 10), (10, 10), (10, 0)])
    regions = cw.Regions.of([square, square + (0, 5), square[[0, 1, 3, 2]] + 20], [square / 5 + 4])
    assert regions.include.area == 150 + 50
    assert regions.contains(np.array([(1, 14), (14, 1), (5, 5), (21, 25), (25, 21)])).tolist() == [
        True,
        False,
        False,
        True,
        False,
    ]
    assert cw.Regions.from_record(regions.to_record()) == regions


@pytest.mark.parametrize("width", [300, 20])
def test_the_hotspot_holds_a_planted_cluster_and_its_full_area(width):
    base = np.argwhere(np.ones((300, width))) + 0.5
    rng = np.random.default_rng(0)
    cluster = rng.normal((200, width / 2), 3, (25, 2))
    spot = find_hotspot(
        np.vstack([cluster, rng.uniform(0, (300, width), (12, 2))]), base, np.ones(len(base)), 2000, 25.2
    )
    assert spot.contains(cluster).all()
    assert spot.contains(base).sum() == pytest.approx(2000, rel=0.01)


def test_workers_keep_order_and_stop_when_cancelled():
    assert list(Workers(3).map(lambda n: n * n, range(50), "")) == [n * n for n in range(50)]
    started = []

    def cancel(stage, done, total):
        if done == 2:
            raise cw.Cancelled

    with pytest.raises(cw.Cancelled):
        list(Workers(2).map(started.append, range(1000), "", cancel))
    assert len(started) < 10
