"""The map marks each kind of artefact where it was put, and nothing else."""

from itertools import product

import cv2
import numpy as np
import pytest
from skimage import data

import cellwords as cw
from benchmarks import artefacts
from cellwords.analysis.survey import survey
from cellwords.progress import silent
from cellwords.slide.opening import as_slide
from cellwords.slide.quality import Cause, Flaw
from cellwords.slide.tissue import is_searched
from cellwords.slide.window import Window
from cellwords.slide.workers import Workers
from cellwords.stain.density import EOSIN, HAEMATOXYLIN, optical_density, transmit
from cellwords.stain.model import fit_stains
from tests.helpers import beside_glass, tinted

SIZE, SQUARE = 0.5, 32  # µm in a pixel, and pixels along a square of the map
each_stain = pytest.mark.parametrize("stains", ["he", "hdab"])


def surveyed(image, stains, pixel_size=SIZE, **overruling):
    return survey(as_slide(image, pixel_size), stains, SIZE, 2, None, Workers(1), silent, **overruling)


def mapped(image, stains, pixel_size=SIZE, **overruling):
    return surveyed(image, stains, pixel_size, **overruling).tissue


def share_changed(before, after):
    """For each square, the share of its pixels that an artefact changed."""
    changed = np.abs(before.astype(int) - after).max(axis=-1) > 5
    return cv2.resize(changed.astype(np.float32), None, fx=1 / SQUARE, fy=1 / SQUARE, interpolation=cv2.INTER_AREA)


def assert_left_out_where_changed(clean, spoilt, stains):
    tissue, changed = mapped(spoilt, stains), share_changed(clean, spoilt)
    far = cv2.dilate(changed, np.ones((7, 7), np.uint8)) == 0
    assert is_searched(tissue.squares)[changed > 0.9].mean() < 0.05
    assert not tissue.flaws[far].any()
    return tissue


@each_stain
@pytest.mark.parametrize("lamp", [(1, 1, 1), (0.7, 0.7, 0.7), (1, 0.96, 0.85), (0.88, 0.95, 1)])
def test_a_sound_field_has_no_mark_under_any_lamp(fields, stains, lamp):
    tissue = mapped(tinted(fields[stains].image, lamp), stains)
    assert (tissue.verdict(), tissue.flaws.any()) == ("ok", False)


@each_stain
@pytest.mark.parametrize("pen", artefacts.PENS)
def test_pen_over_tissue_is_left_out(fields, stains, pen):
    clean = fields[stains].image
    tissue = assert_left_out_where_changed(clean, artefacts.pen(artefacts.PENS[pen], clean, SIZE, 1), stains)
    assert tissue.left_out_share > 1 / 7


@each_stain
@pytest.mark.parametrize("colour", np.random.default_rng(0).integers(10, 220, (8, 3)).tolist(), ids=str)
def test_pen_of_any_colour_on_the_glass_changes_no_area_and_no_fit(fields, stains, colour):
    image = beside_glass(fields[stains].image)
    clean, marked = (surveyed(artefacts.pen_on_glass(colour, image, SIZE, depth), stains) for depth in (0, 1))
    assert marked.tissue.verdict() == "ok"
    assert marked.tissue.left_out_share < 0.02
    assert marked.tissue.area == pytest.approx(clean.tissue.area, rel=0.01)
    np.testing.assert_allclose(marked.white, clean.white, atol=1)
    vectors = (fit_stains(each.pieces.pixels(0), stains, white=each.white).vectors for each in (marked, clean))
    np.testing.assert_allclose(*vectors, atol=0.02)


@each_stain
@pytest.mark.parametrize("depth", [0.6, 0.95, 1])
def test_dark_corners_are_not_tissue(fields, stains, depth):
    image = fields[stains].image
    tissue = mapped(artefacts.dark_corners(image, SIZE, depth), stains)
    assert tissue.area == pytest.approx(np.pi / 4 * mapped(image, stains).area, rel=0.08)
    assert tissue.flaws[::23, ::31].all()
    assert tissue.verdict() == "ok"


def test_a_fold_is_left_out(fields):
    clean = fields["he"].image
    tissue = assert_left_out_where_changed(clean, artefacts.fold(clean, SIZE, 80), "he")
    assert next(iter(tissue.left_out)) == Flaw.FOLD


def test_a_fold_in_real_ihc_is_left_out(real_data):
    clean = cw.open_slide(real_data / "ihc/shidc/test/p1_0317_1.jpg", pixel_size=0.2).reduced(2.5)[:480, :480]
    flaws = mapped(artefacts.fold(clean, SIZE, 60), "hdab").flaws
    cover = cv2.resize(artefacts.band(clean.shape, 60 / SIZE, 1), flaws.shape[::-1], interpolation=cv2.INTER_AREA)
    assert np.mean(flaws[cover == 1] == Flaw.FOLD) > 0.8
    assert not flaws[cv2.dilate(cover, np.ones((7, 7), np.uint8)) == 0].any()


@pytest.mark.parametrize("pen", artefacts.PENS)
def test_faint_pen_over_ihc_is_left_out(fields, pen):
    clean = fields["hdab"].image
    assert_left_out_where_changed(clean, artefacts.pen(artefacts.PENS[pen], clean, SIZE, 0.2), "hdab")


@pytest.mark.parametrize(
    ("stains", "colour"), [("he", (25, 25, 25)), ("he", (90, 55, 25)), ("he", (150, 100, 30)), ("hdab", (25, 25, 25))]
)
def test_carbon_melanin_and_haemosiderin_are_left_out(fields, stains, colour):
    clean = fields[stains].image
    spoilt = artefacts.specks(colour, clean, SIZE, 150)
    flaws, changed = mapped(spoilt, stains).flaws, share_changed(clean, spoilt)
    assert np.mean(flaws[changed > 0.1] == Flaw.PIGMENT) > (0.7 if stains == "he" else 0.5)  # beside DAB it is unsure
    assert not flaws[changed == 0].any()


@each_stain
def test_grey_dust_on_the_glass_is_not_tissue(fields, stains):
    clean = artefacts.pen_on_glass((0, 0, 0), beside_glass(fields[stains].image), SIZE, 0)
    dusty = clean.copy()
    for row in (100, 300, 500):
        cv2.line(dusty, (1300, row), (1700, row + 90), (150, 150, 150), 20)
    tissue = mapped(dusty, stains)
    assert Flaw.DUST in tissue.flaws
    assert tissue.area == pytest.approx(mapped(clean, stains).area, rel=0.005)


@each_stain
def test_a_blurred_part_is_left_out_and_the_rest_is_scored(fields, stains):
    tissue = mapped(artefacts.patch_of_blur(fields[stains].image, SIZE, 0.25), stains)
    assert np.mean(tissue.flaws[:, :5] == Flaw.BLUR) > 0.95
    assert (tissue.flaws[:, 10:].any(), tissue.verdict()) == (False, "ok")


@pytest.mark.parametrize(
    ("stains", "spoil", "severity", "cause"),
    [
        ("he", artefacts.blur, 1, Cause.OUT_OF_FOCUS),
        ("hdab", artefacts.blur, 2, Cause.OUT_OF_FOCUS),
        ("he", artefacts.fade, 0.2, Cause.FADED),
        ("hdab", artefacts.fade, 0.2, Cause.FADED),
        (
            "he",
            lambda image, *_: artefacts.expose(artefacts.fade(image, SIZE, 0.6), SIZE, 1.3),
            None,
            Cause.OVEREXPOSED,
        ),
        ("hdab", artefacts.expose, 1.4, Cause.OVEREXPOSED),
        ("he", lambda image, *_: image[..., ::-1], None, Cause.SWAPPED_CHANNELS),
    ],
)
def test_a_slide_that_is_spoilt_all_over_is_refused_by_name(fields, stains, spoil, severity, cause):
    assert cause in mapped(spoil(fields[stains].image, SIZE, severity), stains).causes


@pytest.mark.parametrize("positive", [0, 0.4])
def test_ihc_with_red_and_blue_swapped_is_refused(positive):
    assert mapped(cw.samples.synthetic_ihc((384, 384), positive=positive).image[..., ::-1], "hdab").causes


@pytest.mark.parametrize(("name", "pixel_size"), [("bcdata/train/7.png", 0.25), ("endonuke/train/481.png", 0.5)])
def test_a_strongly_positive_field_with_red_and_blue_swapped_is_refused(real_data, name, pixel_size):
    image = cw.open_slide(real_data / "ihc" / name).levels[0][:]
    assert mapped(image, "hdab", pixel_size).causes == ()
    assert mapped(image[..., ::-1], "hdab", pixel_size).causes == (Cause.SWAPPED_CHANNELS,)


@each_stain
@pytest.mark.parametrize("picture", ["astronaut", "coffee", "chelsea"])
def test_a_photograph_is_refused(picture, stains):
    assert mapped(np.tile(getattr(data, picture)(), (2, 2, 1)), stains).causes


@pytest.mark.parametrize(("stains", "job"), [("he", "hdab"), ("hdab", "he")])
def test_the_other_stain_is_refused(fields, stains, job):
    assert mapped(fields[stains].image, job).causes == (Cause.WRONG_STAIN,)


@pytest.mark.parametrize("chromogen", [(0.15, 0.85, 0.5), (0.35, 0.9, 0.2), (0.75, 0.25, 0.6), (0.05, 0.2, 0.95)])
def test_a_red_purple_green_or_yellow_chromogen_beside_dab_is_refused(fields, chromogen):
    field = fields["hdab"]
    cytoplasm = np.zeros(field.image.shape[:2], np.float32)
    for row, column in field.points[::3].astype(int):
        cv2.circle(cytoplasm, (column, row), 13, 0.5, 6)
    image = transmit(optical_density(field.image) + cytoplasm[..., None] * chromogen)
    assert mapped(image, "hdab").causes == (Cause.SECOND_CHROMOGEN,)


def test_a_black_nucleus_is_not_erased_with_the_dark_border_beside_it(fields):
    image = fields["hdab"].image[:512, :512].copy()
    row = column = 96  # 15 µm inside the field stop
    cv2.circle(image, (column, row), 8, (25, 15, 10), -1)
    tile, _ = surveyed(artefacts.dark_corners(image, SIZE, 0.95), "hdab").read(Window.of(image.shape), 0)
    assert tile[row, column].tolist() == [25, 15, 10]
    assert tile[5, 5].min() > 200


def test_a_red_chromogen_is_not_taken_for_eosin():
    counterstained = cw.samples.synthetic_ihc((512, 512), positive=0).image
    is_epithelium = artefacts.band(counterstained.shape, 180, 4)
    image = transmit(optical_density(counterstained) + 0.6 * is_epithelium * (0.21, 0.85, 0.48))
    assert mapped(image, "he").causes == (Cause.WRONG_STAIN,)


@pytest.mark.parametrize("chromogen", artefacts.CHROMOGENS.values())
def test_red_or_purple_nuclei_are_not_taken_for_he(fields, chromogen):
    assert mapped(artefacts.with_chromogen(fields["hdab"].image, chromogen), "he").causes == (Cause.WRONG_STAIN,)


def test_real_ki67_in_fast_red_is_not_taken_for_he(real_data):
    paths = sorted((real_data / "ihc/bcdata/test").glob("*.png"))
    images = [
        artefacts.with_chromogen(cw.open_slide(path).levels[0][:], artefacts.CHROMOGENS["Fast Red"]) for path in paths
    ]
    assert [mapped(image, "he", 0.25).causes for image in images] == [(Cause.WRONG_STAIN,)] * 5


@pytest.mark.parametrize("factor", [0.5, 2])
def test_the_wrong_objective_is_noticed_on_real_fields(real_data, factor):
    paths = sorted((real_data / "mitosis" / "test-new-scanner").glob("*.jpg"))[::3]
    causes = [mapped(cw.open_slide(path), "he", factor * 0.2456).causes for path in paths]
    assert sum(Cause.WRONG_PIXEL_SIZE in each for each in causes) >= 4


@each_stain
def test_nuclei_that_are_far_too_small_for_the_pixel_size_are_refused(fields, stains):
    assert mapped(fields[stains].image, stains, SIZE / 4).causes == (Cause.WRONG_PIXEL_SIZE,)


def test_he_nuclei_that_are_far_too_large_for_the_pixel_size_are_refused(he):
    assert mapped(he.image, "he", 3 * he.pixel_size).causes


def test_stroma_with_few_nuclei_is_not_faded():
    rng = np.random.default_rng(0)
    fibres = cv2.GaussianBlur(rng.standard_normal((1024, 1024), np.float32), (0, 0), sigmaX=3, sigmaY=0.8)
    eosin, haematoxylin = (0.12 + 0.03 * fibres / fibres.std()).clip(0), np.zeros_like(fibres)
    for row, column in product(range(112, 1024, 256), repeat=2):  # one square in 64
        cv2.ellipse(haematoxylin, (column, row), (10, 3), 0, 0, 360, 0.6, -1)
    tissue = mapped(transmit(eosin[..., None] * EOSIN + haematoxylin[..., None] * HAEMATOXYLIN, 244.0), "he")
    assert (tissue.verdict(), tissue.left_out) == ("ok", {})


def test_a_faded_part_of_a_slide_is_left_out(fields):
    image = fields["he"].image
    flaws = mapped(np.hstack([image, artefacts.fade(image, SIZE, 0.2)]), "he").flaws
    assert np.mean(flaws[:, -18:] == Flaw.FADING) > 0.9
    assert not flaws[:, :32].any()


def test_the_user_can_keep_a_kind_of_mark_or_paint_the_map(fields):
    folded = artefacts.fold(fields["he"].image, SIZE, 80)
    assert Flaw.FOLD not in mapped(folded, "he", keep="fold").flaws
    painted = np.zeros((24, 32), np.uint8)
    painted[:, :8] = Flaw.INK
    assert mapped(folded, "he", flaws=painted).left_out == {Flaw.INK: pytest.approx(0.25, abs=0.01)}
    for wrong, message in ((painted[1:], "shape"), (painted * 99, "numbers 0 to 8")):
        with pytest.raises(cw.CellwordsError, match=message):
            mapped(folded, "he", flaws=wrong)
    with pytest.raises(cw.CellwordsError, match="smudge is not marked"):
        cw.detect_mitoses(folded, SIZE, keep="smudge")


def test_real_mitoses_are_not_marked_and_their_fields_are_ok(real_data):
    paths = sorted((real_data / "mitosis" / "train").glob("*.jpg"))[::16]
    for path in paths:
        tissue = mapped(cw.open_slide(path), "he", 0.2273)
        mitoses = np.loadtxt(path.with_suffix(".csv"), delimiter=",", skiprows=1, usecols=(1, 0), ndmin=2)
        assert tissue.verdict() == "ok"
        assert tissue.contains(mitoses).all()
    assert len(paths) == 10
