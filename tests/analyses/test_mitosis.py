import cv2
import numpy as np
import pytest
from scipy import ndimage

import cellwords as cw
from cellwords.mitosis import paper_features, scan
from cellwords.samples import synthetic_he
from tests.helpers import glass, in_order, share_found, tinted

NEAR = 8 / 0.25


@pytest.fixture(scope="module")
def lessons():
    return [synthetic_he((640, 640), mitoses=10, seed=seed) for seed in (10, 11, 12)]


@pytest.fixture(scope="module")
def paper(lessons):
    return cw.train_model([f.image for f in lessons], [f.points for f in lessons], 0.25, preset="paper", atoms=6)


def test_the_shipped_model_finds_generated_mitoses(he, mitoses):
    assert share_found(he.points, mitoses.points, NEAR) > 0.8
    assert share_found(mitoses.points, he.points, NEAR) > 0.8
    np.testing.assert_allclose(mitoses.table[["y", "x"]], mitoses.points, atol=0.01)


def test_candidates_hold_every_mitosis_within_the_budget(he):
    candidates = cw.extract_candidates(he.image, pixel_size=0.25)
    assert share_found(he.points, candidates, NEAR / 2) == 1
    assert len(candidates) <= 1500 * 768 * 1024 * 0.25e-3**2


def test_a_threshold_only_rereads_the_scores(mitoses):
    low, high = (mitoses.with_settings(threshold=value) for value in (0.001, 0.999))
    assert low.found is high.found
    assert len(high.points) < len(low.points)
    assert low.scores.min() >= 0.001


def test_flips_and_resolution_change_the_count_by_at_most_one(he, mitoses):
    changed = [
        (he.image[::-1], 0.25),
        (he.image.transpose(1, 0, 2), 0.25),
        (cv2.resize(he.image, None, fx=0.5, fy=0.5), 0.5),
    ]
    for image, size in changed:
        assert abs(len(cw.detect_mitoses(image, size).points) - len(mitoses.points)) <= 1


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_tiled_equals_untiled(he, paper, monkeypatch, preset):
    model = paper if preset == "paper" else None
    whole = cw.detect_mitoses(he.image, 0.25, model, workers=1)
    monkeypatch.setattr(scan, "TILE", 120)
    tiled = cw.detect_mitoses(he.image, 0.25, model, workers=3)
    np.testing.assert_array_equal(in_order(tiled.found.points), in_order(whole.found.points))
    np.testing.assert_allclose(np.sort(tiled.found.columns["score"]), np.sort(whole.found.columns["score"]), atol=2e-3)


@pytest.mark.parametrize("inset", [1, 6, 14])
def test_a_cell_at_the_edge_is_a_candidate(he, inset):
    row, column = he.points[np.argmin(he.points[:, 0])].astype(int)
    candidates = cw.extract_candidates(he.image[row - inset :], 0.25)
    assert share_found([(inset, column)], candidates, NEAR * 0.6) == 1
    detections = cw.detect_mitoses(he.image[row - inset :], 0.25, threshold=0.01).points
    assert (np.hypot(*(detections - (inset, column)).T) < NEAR).sum() <= 1


@pytest.mark.parametrize("image", [glass(), np.full((300, 400, 3), 255, np.uint8), np.zeros((300, 400, 3), np.uint8)])
def test_blank_images_have_no_mitoses_and_no_rate(image):
    summary = cw.detect_mitoses(image, 0.25).summary
    assert (summary["mitoses"], summary["per_mm2"], summary["notes"]) == (0, None, "No tissue was found.")


@pytest.mark.parametrize("ink", [(0.2, 0.8, 0.4), (0.1, 0.4, 0.9), (0.12, 0.12, 0.12)], ids=["green", "blue", "black"])
def test_ink_yields_no_mitoses(ink):
    image = synthetic_he((768, 768), mitoses=0).image
    blots = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(768, 768)), 9) > 0.055
    blots[:150] = True
    assert not len(cw.detect_mitoses(np.where(blots[..., None], tinted(image, ink), image), 0.25).points)


def test_ihc_gets_no_rate_and_cannot_be_trained_on(ihc):
    summary = cw.detect_mitoses(ihc.image, 0.5).summary
    assert summary["per_mm2"] is None
    assert "stain" in summary["quality"]
    with pytest.raises(cw.CellwordsError, match="cannot be trained on"):
        cw.train_model(ihc.image, ihc.points[:9], 0.5)


def test_blue_ratio_and_alignment():
    assert paper_features.blue_ratio(np.array([49, 50, 156])) == pytest.approx(156)
    for angle in (20, 75, 130):
        tilted = cv2.ellipse(np.zeros((121, 121), np.float32), (60, 60), (25, 8), angle, 0, 360, 100, -1)
        cv2.circle(tilted, (105, 20), 12, 100, -1)
        rows, columns = np.nonzero(paper_features.cut_patch(tilted, align=True)[20:61, 10:71] > 50)
        assert (np.ptp(rows), np.ptp(columns)) == pytest.approx((16, 50), abs=2)


def test_paper_candidates_have_a_mitosis_area_and_close_pairs_merge():
    red = np.full((200, 400), 255, np.uint8)
    for centre, radius in (((40, 40), 6), ((120, 60), 12), ((220, 100), 24)):  # 7, 27 and 109 µm²
        cv2.circle(red, centre, radius, 0, -1)
    red[120:160, 300:307], red[120:161, 310:319] = 0, 0
    assert paper_features.dark_regions(red, 100).tolist() == [[60, 120], [140, 314]]


def test_the_paper_preset_learns_generated_mitoses_and_survives_saving(he, paper, tmp_path):
    paper.save(tmp_path / "paper.cellwords")
    result = cw.detect_mitoses(he.image, 0.25, cw.load_model(tmp_path / "paper.cellwords"))
    assert min(share_found(he.points, result.points, NEAR), share_found(result.points, he.points, NEAR)) > 0.65
    assert np.abs(np.median(result.found.vectors["features"][:], axis=1)).max() == 0
    assert len(paper.history["costs"]) == len(paper.history["validation_scores"]) > 1


def test_the_paper_preset_trains_on_the_built_in_sample():
    field = synthetic_he()
    assert (
        cw.train_model(field.image, field.points, 0.25, preset="paper", atoms=3).history["labels"]["not mitosis"] >= 8
    )


def test_a_killed_run_resumes_from_its_tiles_and_tiles_announce_their_detections(he, mitoses, tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "TILE", 128)

    def stop_midway(stage, done, total):
        if stage == "Finding mitoses" and done > total // 2:
            raise cw.Cancelled

    with pytest.raises(cw.Cancelled):
        cw.detect_mitoses(he.image, 0.25, checkpoint=tmp_path, progress=stop_midway, workers=1)
    steps, announced = [], []
    resumed = cw.detect_mitoses(
        he.image,
        0.25,
        checkpoint=tmp_path,
        progress=lambda stage, done, total: stage == "Finding mitoses" and steps.append(done),
        on_tile=lambda points, classes: announced.extend(points),
    )
    assert steps[0] > 0
    np.testing.assert_array_equal(in_order(resumed.points), in_order(mitoses.points))
    assert share_found(resumed.points, np.array(announced), 1) == 1
