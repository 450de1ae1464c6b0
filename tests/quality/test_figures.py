"""A spoilt slide gives the right figure or none, and a normaliser leaves its artefacts as they are."""

import numpy as np
import pytest

import cellwords as cw
from benchmarks import artefacts
from cellwords.colour.settings import METHODS
from cellwords.slide.base import LazyLevel
from cellwords.slide.quality import Flaw
from cellwords.slide.window import tiles
from tests.helpers import beside_glass, glass, share_found, warmth

SIZE = 0.5


@pytest.mark.parametrize("pen", ["blue", "orange"])
def test_pen_gives_no_nuclei_and_leaves_the_percent_positive(fields, pen):
    colour = artefacts.PENS[pen]
    image = artefacts.pen_on_glass(colour, artefacts.pen(colour, fields["hdab"].image, SIZE, 1), SIZE, 1)
    result = cw.score_ihc(image, SIZE, "ki67")
    assert result.summary["percent_positive"] == pytest.approx(40, abs=3)
    assert share_found(result.points, fields["hdab"].points, 8) > 0.99
    assert 14 < result.summary["left_out_percent"] < 33


def test_clumps_of_brown_pigment_leave_a_real_ki67_alone(real_data):
    clean = cw.open_slide(real_data / "ihc/shidc/test/p1_0317_1.jpg").levels[0][:]
    spoilt = (artefacts.specks((90, 55, 25), clean, 0.2, per_mm2) for per_mm2 in (200, 300))  # 12 and 18 clumps
    before, some, more = (cw.score_ihc(image, 0.2, "ki67").summary["percent_positive"] for image in (clean, *spoilt))
    assert some == pytest.approx(before, abs=3)
    assert more is None or more == pytest.approx(before, abs=3)


def test_tissue_that_is_strewn_with_brown_pigment_is_left_out_and_the_rest_is_scored():
    field = cw.samples.synthetic_ihc((640, 5120), positive=0.02, seed=6)
    image = field.image.copy()
    image[:, :800] = artefacts.specks((90, 55, 25), image[:, :800], SIZE, 400)
    result = cw.score_ihc(image, SIZE, "er", cells="all")
    assert result.summary["quality"] == "ok"
    assert result.summary["percent_positive"] == pytest.approx(2, abs=0.7)
    assert (result.tissue.flaws[:, :24] == Flaw.PIGMENT).mean() > 0.9
    assert not result.tissue.flaws[:, 45:].any()
    assert result.tissue.contains(result.points).all()
    kept = cw.score_ihc(image, SIZE, "er", cells="all", keep="pigment")
    assert kept.summary["left_out_percent"] == 0


def test_pigment_on_one_core_does_not_mark_its_neighbour():
    negative, positive = (cw.samples.synthetic_ihc((640, 1280), positive=share, seed=6).image for share in (0.02, 0.9))
    pigmented = artefacts.specks((90, 55, 25), negative[:, :640], SIZE, 900)
    flaws = cw.score_ihc(np.hstack([pigmented, glass((640, 160), 244), negative, positive]), SIZE).tissue.flaws
    assert (flaws[:, :20] == Flaw.PIGMENT).mean() > 0.9
    assert not flaws[:, 25:].any()


@pytest.mark.parametrize("per_mm2", [300, 600])
def test_much_brown_pigment_does_not_raise_a_low_ki67(real_data, per_mm2):
    clean = cw.open_slide(real_data / "ihc/tmarker/train/kidney-7.jpg").levels[0][:]
    spoilt = artefacts.specks((90, 55, 25), clean, 0.23, per_mm2)
    before, after = (cw.score_ihc(image, 0.23, "ki67").summary["percent_positive"] for image in (clean, spoilt))
    assert after is None or after == pytest.approx(before, abs=3)


def test_pen_and_pigment_neither_hide_mitoses_nor_pass_for_them(fields):
    field = fields["he"]
    image = beside_glass(artefacts.specks((25, 25, 25), field.image, SIZE, 100))
    result = cw.detect_mitoses(artefacts.pen_on_glass(artefacts.PENS["black"], image, SIZE, 1), SIZE)
    assert share_found(field.points, result.points, 16) >= 0.8
    assert share_found(result.points, field.points, 16) >= 0.9


@pytest.mark.parametrize("depth", [0.2, 0.45])
def test_vignetting_makes_no_pale_nucleus_positive(depth):
    negative = cw.samples.synthetic_ihc((512, 512), positive=0, seed=5).image
    grey_blue = artefacts.levels(0.6 * negative + 0.4 * negative.mean(axis=-1, keepdims=True))
    clean, shaded = (cw.score_ihc(artefacts.vignette(grey_blue, SIZE, each), SIZE, "er") for each in (0, depth))
    assert (shaded.summary["quality"], shaded.summary["allred_total"]) == ("ok", 0)
    assert shaded.table["dab"].mean() == pytest.approx(clean.table["dab"].mean(), abs=0.02)


def test_deep_vignetting_hides_no_black_nuclei(real_data):
    image = cw.open_slide(real_data / "ihc/bcdata/train/5.png").levels[0][:]
    clean, shaded = (cw.score_ihc(artefacts.vignette(image, 0.25, depth), 0.25) for depth in (0, 0.5))
    positives = clean.points[(clean.table["class"] == "positive") & shaded.tissue.contains(clean.points)]
    assert len(positives) > 20
    assert share_found(positives, shaded.points, 16) >= 0.9


def test_scores_are_withheld_until_a_region_avoids_the_blur_or_the_user_overrules(fields):
    image = artefacts.patch_of_blur(fields["hdab"].image, SIZE, 0.55)
    whole = cw.score_ihc(image, SIZE, "er").summary
    assert (whole["quality"], whole["percent_positive"], whole["allred_total"]) == ("out of focus", None, None)
    sharp = cw.Regions.of([[(0, 640), (0, 1024), (768, 1024), (768, 640)]])
    part = cw.score_ihc(image, SIZE, "er", regions=sharp).summary
    assert (part["quality"], part["allred_total"]) == ("ok", 6)
    overruled = cw.score_ihc(image, SIZE, "er", score_anyway=True).summary
    assert (overruled["quality"], overruled["allred_total"]) == ("overruled: out of focus", 6)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("stains", "pen"), [("he", "green"), ("he", "black"), ("hdab", "blue"), ("hdab", "red")])
def test_a_normaliser_leaves_ink_as_it_is_and_is_not_moved_by_it(fields, method, stains, pen):
    image = beside_glass(fields[stains].image[:384, :512])
    clean, marked = (artefacts.pen_on_glass(artefacts.PENS[pen], image, SIZE, depth) for depth in (0, 1))
    is_ink = np.abs(clean.astype(int) - marked).max(axis=-1) > 100
    expected, normalised = (cw.normalize(each, method=method) for each in (clean, marked))
    assert np.mean(normalised[is_ink] == marked[is_ink]) > 0.99
    assert np.abs(normalised[:, :512].astype(int) - expected[:, :512]).mean() < 2


@pytest.mark.parametrize("method", METHODS)
def test_normalising_a_faint_field_adds_no_brown(method):
    faint = cw.samples.synthetic_ihc((384, 384), positive=0.3, dab=0.12, haze=0.02, seed=4).image
    assert np.mean(warmth(cw.normalize(faint, method=method)) > 30) < 0.002


def test_ink_on_a_large_slide_is_kept_at_every_power_without_reading_all_of_it(fields):
    tissue, read = fields["he"].image, []

    def level(step):
        def cut(window):
            read.append(np.prod(window.shape) * (step == 1))
            rows, columns = (np.arange(part.start, part.stop) * step for part in window.slices)
            pixels = tissue[rows % 768][:, columns % 1024]
            pixels[:, (columns >= 4000) & (columns < 4800)] = artefacts.PENS["blue"]
            return pixels

        return LazyLevel((16_000 // step, 16_000 // step, 3), cut)

    slide = cw.Slide([level(step) for step in (1, 8, 32)], SIZE)
    normalised = cw.Normalizer("spcn").transform(slide)
    assert (normalised.levels[0][9000:9100, 4000:4800] == artefacts.PENS["blue"]).all()
    assert (normalised.levels[2][:][:, 125:150] == artefacts.PENS["blue"]).all()
    assert (normalised.levels[0][9000:9100, :100] != slide.levels[0][9000:9100, :100]).mean() > 0.5
    assert sum(read) < 0.3 * 16_000**2


def test_scattered_tissue_is_normalised_alike_in_any_tiles(fields):
    image = glass((1300, 1500), 244)
    image[500:700, 300:600], image[1200:, 1400:] = fields["hdab"].image[:200, :300], fields["hdab"].image[:100, :100]
    level = cw.Normalizer().transform(cw.Slide([image], 1.0)).levels[0]
    whole = level[:]
    assert whole[:400].mean() > 254
    assert whole[500:700, 300:600].std() > 20
    for window in tiles(whole.shape, 550):
        np.testing.assert_array_equal(level[window.slices], whole[window.slices])
