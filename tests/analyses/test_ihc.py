import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

import cellwords as cw
from cellwords.ihc import scoring
from cellwords.ihc.staining import stain_amounts
from cellwords.samples import synthetic_ihc
from cellwords.stain.density import DAB, HAEMATOXYLIN, transmit, unit
from cellwords.stain.model import fit_stains
from tests.helpers import at, glass, in_order, share_found, stained, tinted


def test_a_generated_field_gets_its_known_score(ihc, nuclei):
    summary, table = nuclei.summary, nuclei.table
    assert (summary["nuclei"], summary["allred_total"], summary["asco_cap"]) == (len(ihc.points), 6, "positive")
    assert summary["h_score"] == pytest.approx(80, abs=1)
    distances, rows = KDTree(table[["y", "x"]]).query(ihc.points)
    assert distances.max() < 4
    assert table["class"][rows].tolist() == ihc.classes.tolist()
    assert table.query("grade == 'moderate'")["dab"].mean() == pytest.approx(0.5, abs=0.03)
    assert table["area_um2"].mean() == pytest.approx(np.pi * 16, rel=0.15)


def test_the_labels_image_has_each_nucleus_under_its_point(nuclei):
    labels = nuclei.labels()
    assert at(labels[:], nuclei.points).tolist() == (nuclei.listed + 1).tolist()
    assert (labels[100:200, 50:300] == labels[:][100:200, 50:300]).mean() > 0.995


@pytest.mark.parametrize(("dab", "grade"), [(0.23, "weak"), (0.3, "weak"), (0.9, "strong"), (1.8, "strong")])
@pytest.mark.parametrize("marker", [None, "er"])
def test_positives_get_their_grade(dab, grade, marker):
    field = synthetic_ihc((256, 256), dab=dab, positive=0.5)
    summary = cw.score_ihc(field.image, 0.5, marker).summary
    assert summary[grade] == summary["positive"] == (field.classes == "positive").sum()


@pytest.mark.parametrize(("haze", "cast"), [(0, (1, 1, 1)), (0, (1, 0.98, 0.84)), (0.3, (1, 1, 1))])
def test_blue_nuclei_are_allred_0_under_a_cast_or_haze(haze, cast):
    summary = cw.score_ihc(tinted(synthetic_ihc((400, 400), positive=0, haze=haze).image, cast), 0.5, "er").summary
    assert (summary["positive"], summary["allred_total"]) == (0, 0)


def test_solid_brown_with_no_white_is_positive():
    field = synthetic_ihc((400, 400), positive=1, dab=0.6)
    summary = cw.score_ihc(tinted(field.image, stained(0, 0.35, (255,) * 3) / 255), 0.5, "er").summary
    assert summary["positive"] == summary["nuclei"] == pytest.approx(len(field.points), abs=2)


def test_a_greyish_counterstain_keeps_its_own_nuclei_but_not_black_dab():
    greyish = unit(np.array([0.61, 0.64, 0.46]))
    black, pale, dark = stain_amounts(np.array([(1.0, 1.14, 1.19), 0.4 * greyish, 2 * greyish]), greyish)
    assert black[1] == pytest.approx(
        np.linalg.lstsq(np.array([HAEMATOXYLIN, DAB]).T, (1.0, 1.14, 1.19))[0][1], abs=0.01
    )
    assert (pale, dark) == (pytest.approx((0.4, 0), abs=0.01), pytest.approx((2, 0), abs=0.01))


def test_a_warm_lamp_does_not_turn_a_real_sheet_of_black_nuclei_negative(real_data):
    image = cv2.imread(str(real_data / "ihc/endonuke/train/501.png"))[..., ::-1]
    result = cw.score_ihc(tinted(image, (1, 0.93, 0.8)), 0.5, "er", cells="all")
    black = at(image, result.points)[:, 2] < 30
    assert black.sum() > 50
    assert set(result.table["class"][black]) == {"positive"}


def test_one_brown_speck_is_not_a_positive_case():
    image = np.tile(synthetic_ihc((512, 512), positive=0).image, (3, 3, 1))
    cv2.circle(image, (512, 512), 8, (90, 50, 25), -1)
    summary = cw.score_ihc(image, 0.5, "er").summary
    assert (summary["positive"], summary["asco_cap"], summary["allred_total"]) == (1, "negative", None)


@pytest.mark.parametrize("image", [glass(), np.full((300, 400, 3), 255, np.uint8), np.zeros((300, 400, 3), np.uint8)])
def test_blank_images_have_no_nuclei_and_no_score(image):
    result = cw.score_ihc(image, 0.5, "er")
    assert (len(result.table), result.summary["allred_total"], result.summary["tissue_mm2"]) == (0, None, 0)
    assert "No nuclei" in result.summary["notes"]


@pytest.mark.parametrize("transparent", [False, True])
def test_padding_is_not_dab_nuclei_or_area(ihc, nuclei, transparent):
    image = np.dstack([ihc.image, np.full(ihc.image.shape[:2], 255, np.uint8)]) if transparent else ihc.image
    summary = cw.score_ihc(np.pad(image, ((128, 32), (256, 0), (0, 0))), 0.5, "er").summary
    assert (summary["nuclei"], summary["positive"]) == (nuclei.summary["nuclei"], nuclei.summary["positive"])
    assert summary["tissue_mm2"] == pytest.approx(nuclei.summary["tissue_mm2"], rel=0.06)


def test_he_gets_no_score(he):
    summary = cw.score_ihc(he.image, 0.25, "er").summary
    assert (summary["percent_positive"], summary["allred_total"]) == (None, None)
    assert "stain looks wrong" in summary["notes"]


@pytest.mark.parametrize("gains", [(0.75,) * 3, (1, 0.93, 0.8), (0.85, 0.92, 1), (1.1,) * 3])
def test_the_lamp_moves_percent_positive_by_under_2_points(gains):
    image = synthetic_ihc((400, 400), dab=0.25).image
    assert cw.score_ihc(tinted(image, gains), 0.5).summary["percent_positive"] == pytest.approx(40, abs=2)


def test_flips_and_resolution_change_the_count_by_under_1_percent(ihc, nuclei):
    changed = [
        (ihc.image[::-1], 0.5),
        (ihc.image.transpose(1, 0, 2), 0.5),
        (cv2.resize(ihc.image, None, fx=2, fy=2), 0.25),
    ]
    for image, size in changed:
        assert cw.score_ihc(image, size).summary["nuclei"] == pytest.approx(nuclei.summary["nuclei"], rel=0.01)


@pytest.mark.parametrize(("side", "workers"), [(96, 1), (200, 3)])
def test_tiled_equals_untiled(ihc, monkeypatch, side, workers):
    whole = cw.score_ihc(ihc.image, 0.43)
    monkeypatch.setattr(scoring, "TILE", side)
    tiled = cw.score_ihc(ihc.image, 0.43, workers=workers)
    np.testing.assert_allclose(in_order(tiled.points), in_order(whole.points), atol=0.05)
    assert tiled.summary == whole.summary


def test_nuclei_cut_by_the_edge_are_found_once(ihc):
    result = cw.score_ihc(ihc.image[100:300, 100:400], 0.5)
    truth = ihc.points - 100
    inside = truth[((truth > 0) & (truth < (199, 299))).all(axis=1)]
    assert share_found(inside, result.points, 8) == 1
    assert not KDTree(result.points).query_pairs(12)


def test_only_nuclei_in_the_regions_count(ihc, nuclei):
    left, hole = (
        np.array([(-50, -50), (-50, 300), (900, 300), (900, -50)]),
        np.array([(100, 100), (100, 200), (200, 200), (200, 100)]),
    )
    regions = cw.Regions.of([left, left / 2], [hole])
    result = cw.score_ihc(ihc.image, 0.5, regions=regions)
    np.testing.assert_array_equal(result.points, nuclei.points[regions.contains(nuclei.points)])
    assert result.tissue.area == pytest.approx(nuclei.tissue.area * (300 * 448 - 100**2) / (640 * 448), rel=0.12)
    with pytest.raises(cw.CellwordsError, match="outside the image"):
        cw.score_ihc(ihc.image, 0.5, regions=cw.Regions.of([hole + 5000]))


def test_the_ki67_hotspot_lies_in_the_busy_part():
    quiet, busy = (synthetic_ihc((640, 800), positive=share).image for share in (0.05, 0.6))
    summary = cw.score_ihc(np.hstack([quiet, quiet, busy]), 0.5, "ki67", fewest_ki67=200).summary
    assert summary["ki67_index"] == pytest.approx(70 / 3, abs=1)
    assert summary["ki67_hotspot"] == pytest.approx(63, abs=6)
    assert summary["hotspot_x"] > 1600


def test_a_few_marks_sort_the_other_nuclei(tmp_path):
    large, small = synthetic_ihc((300, 300), radius=5), synthetic_ihc((300, 200), radius=2.8, positive=0)
    image = np.hstack([large.image, small.image])
    review = cw.Review(cw.score_ihc(image, 0.5))
    review.decide(large.points[::9], "tumour")
    with pytest.raises(cw.CellwordsError, match="Too few labels"):
        review.learn()
    review.decide(small.points[:6] + (0, 300), "immune")
    review.learn().save(tmp_path / "types.cellwords")
    for result in (review.result, cw.score_ihc(image, 0.5, model=tmp_path / "types.cellwords")):
        assert np.mean((result.table["class"] == "immune") == (result.table["x"] > 300)) > 0.97
    assert review.result.with_settings(cells="all").summary["nuclei"] == len(review.result.table)


def test_real_fields_with_their_dab_removed_have_no_positive_nucleus(real_data):
    for name, size in (
        ("bcdata/train/0.png", 0.25),
        ("shidc/train/p1_0299_1.jpg", 0.2),
        ("endonuke/train/321.png", 0.5),
    ):
        image = cw.open_slide(real_data / "ihc" / name).levels[0]
        model = fit_stains(image[::3, ::3].reshape(-1, 3), "hdab")
        blue = transmit(model.separate(image)[..., :1] * model.vectors[0], model.white)
        summary = cw.score_ihc(blue, size, cells="all").summary
        assert (summary["positive"], summary["nuclei"] > 20) == (0, True)


def test_real_glass_has_no_nuclei(real_data):
    for path in (real_data / "tiles" / "blank").iterdir():
        assert len(cw.score_ihc(path, 0.5).table) == len(cw.detect_mitoses(path, 0.25).table) == 0
