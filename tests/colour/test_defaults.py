"""With defaults, no method colours glass, invents brown or erases it."""

import numpy as np
import pytest
from skimage import color

import cellwords as cw
from cellwords.colour.settings import METHODS
from cellwords.slide.opening import as_slide
from cellwords.slide.window import tiles
from cellwords.stain.density import transmit, unit
from tests.helpers import at, glass, stained, tinted, warmth

each_method = pytest.mark.parametrize("method", METHODS)


@pytest.fixture(scope="module", params=["built-in", "tinted"])
def target(request, ihc):
    return None if request.param == "built-in" else tinted(ihc.image, (0.95, 0.92, 0.85))


@each_method
def test_blank_glass_stays_blank(method, target):
    white, dusty = np.full((64, 80, 3), 255, np.uint8), glass()
    dusty[40:43, 50:54] = 90
    np.testing.assert_array_equal(cw.normalize(white, target, method), white)
    out = cw.normalize(dusty, target, method).astype(float)
    assert out.mean() > 235
    assert np.ptp(out.mean(axis=(0, 1))) < 1
    assert out[100:].std() < 3


@each_method
@pytest.mark.parametrize("cast", [(1, 1, 1), (1, 0.98, 0.85)])
def test_no_brown_is_invented(method, target, cast):
    field = cw.samples.synthetic_ihc((256, 256), positive=0)
    out = cw.normalize(tinted(field.image, cast), target, method)
    assert (warmth(out) > 12).mean() < 0.001
    assert warmth(at(out, field.points)).max() < -10


@each_method
def test_brown_survives_with_no_white_in_view(method, target):
    field = cw.samples.synthetic_ihc((256, 256), positive=1, dab=0.6)
    image = tinted(field.image, stained(0, 0.35, (255,) * 3) / 255)
    out = cw.normalize(image, target, method)
    assert warmth(at(out, field.points)).min() > 20
    assert np.median(warmth(out)) > 25


@each_method
def test_weak_brown_stays_brown_and_blue_stays_blue(method, target):
    field = cw.samples.synthetic_ihc((256, 256), dab=0.25)
    colours = at(cw.normalize(field.image, target, method), field.points)
    np.testing.assert_array_equal(warmth(colours) > 0, field.classes == "positive")


@each_method
def test_black_padding_stays_black_and_does_not_shift_the_rest(method, ihc):
    padded = np.pad(ihc.image, ((0, 300), (0, 0), (0, 0)))
    out = cw.normalize(padded, method=method)
    assert not out[448:].any()
    assert np.abs(out[:100] - cw.normalize(ihc.image, method=method)[:100].astype(float)).mean() < 2.5
    assert not cw.normalize(np.zeros((50, 60, 3), np.uint8), method=method).any()


@each_method
def test_tiles_equal_the_whole_and_runs_repeat(method, ihc):
    normalizer = cw.Normalizer(method, radius=60).fit(tinted(ihc.image, (1, 0.9, 0.9)))
    whole, lazy = normalizer.transform(ihc.image), normalizer.transform(as_slide(ihc.image)).levels[0]
    for window in tiles(whole.shape, 171):
        np.testing.assert_array_equal(lazy[window.slices], whole[window.slices])


@pytest.mark.parametrize("method", ["ihc", "spcn", "macenko", "khan"])
def test_the_blue_follows_the_target(method, ihc):
    amounts = np.random.default_rng(0).uniform(0, 0.6, (60, 60, 1)) * np.eye(3)[np.arange(60) % 3][:, :2]

    def hue(colours):
        _, a, b = color.rgb2lab(colours.reshape(-1, 3) / 255).mean(axis=0)
        return np.degrees(np.arctan2(b, a)) % 360

    for blue in ((0.78, 0.56, 0.27), (0.58, 0.77, 0.27)):
        target = transmit(amounts @ unit(np.array([blue, (0.27, 0.57, 0.78)])))
        out = cw.normalize(ihc.image, target, method)
        assert hue(at(out, ihc.points[ihc.classes == "negative"])) == pytest.approx(hue(target[:, ::3]), abs=6)


@each_method
def test_he_is_normalised_too(method, he):
    out = cw.normalize(he.image, method=method)
    assert cw.qssim(he.image, out) > 0.75
    assert np.median(out[..., 0].astype(int) - out[..., 1]) > 20


def test_a_saved_target_gives_the_same_result(tmp_path, ihc):
    normalizer = cw.Normalizer("khan", sparsity=0.2).fit(ihc.image[:200])
    normalizer.save(tmp_path / "lab.cwtarget")
    np.testing.assert_array_equal(
        cw.Normalizer.load(tmp_path / "lab.cwtarget").transform(ihc.image), normalizer.transform(ihc.image)
    )
    np.testing.assert_array_equal(
        cw.normalize(ihc.image, tmp_path / "lab.cwtarget"), cw.normalize(ihc.image, ihc.image[:200])
    )


def test_bad_targets_and_methods_are_named(he, ihc):
    with pytest.raises(cw.CellwordsError, match="target is blank"):
        cw.Normalizer().fit(glass())
    with pytest.raises(cw.CellwordsError, match="H&E, but the target like H-DAB"):
        cw.normalize(he.image, ihc.image)
    with pytest.raises(cw.CellwordsError, match=r"method.*spcn"):
        cw.Normalizer("vahadane")


def test_pen_does_not_shift_the_stain_estimate(he):
    inked = he.image.copy()
    inked[:150], inked[-100:] = tinted(inked[:150], (0.25, 0.9, 0.35)), (20, 90, 200)
    clean, marked = (cw.Normalizer("spcn").plan(as_slide(image)).source.vectors for image in (he.image, inked))
    np.testing.assert_allclose(marked, clean, atol=0.03)


def test_pale_fat_is_he_and_gets_no_brown():
    fat = tinted(glass((200, 200), 250), (0.985, 0.965, 0.94))
    fat[:12], fat[:, ::14] = 253, (232, 196, 226)
    assert cw.Normalizer("spcn").plan(as_slide(fat)).source.stains == "he"
    assert (np.diff(cw.normalize(fat)[50:, ::14, 1:].astype(int)) > 10).all()


@pytest.mark.parametrize("method", ["spcn", "khan"])
def test_two_scanners_come_twice_as_close(real_data, method):
    source, target = (
        cw.open_slide(real_data / "tiles" / "scanners" / f"paramnet_hist_{name}.png").levels[0]
        for name in ("source", "target")
    )
    before, after = (
        color.deltaE_cie76(color.rgb2lab(x), color.rgb2lab(target)).mean()
        for x in (source, cw.normalize(source, target, method))
    )
    assert after < before / 2


def test_dab_that_saturates_the_camera_comes_out_brown(ihc):
    image = ihc.image.copy()
    image[100:116, 100:116] = 5
    assert warmth(cw.normalize(image)[104:112, 104:112]).min() > 3
