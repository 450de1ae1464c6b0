"""What is given, what waits for the user, and what is withheld."""

import cv2
import numpy as np
import pytest
import shapely
from skimage.segmentation import expand_labels

import cellwords as cw
from cellwords.ihc.checks import staining_causes
from cellwords.samples import synthetic_ihc
from cellwords.stain.density import DAB, optical_density, transmit
from tests.helpers import glass


def side_by_side(*images):
    gap = glass((len(images[0]), 300), 244)
    return np.hstack([part for image in images for part in (gap, image)][1:])


def with_dab(image, amounts):
    return transmit(optical_density(image, 244.0) + amounts[..., None] * DAB, 244.0)


def pigmented(image, size, rarity):
    noise = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(image.shape[:2]), (0, 0), size)
    return with_dab(image, 0.9 * cv2.GaussianBlur(1.0 * (noise > rarity * noise.std()), (0, 0), 0.5))


@pytest.fixture(scope="module")
def negative():
    return synthetic_ihc((448, 448), positive=0)


@pytest.fixture(scope="module")
def with_control(negative):
    control = synthetic_ihc((448, 448), positive=0.9, dab=0.9)
    return cw.score_ihc(side_by_side(negative.image, control.image), 0.5, "er")


def test_each_piece_has_its_own_figures_and_each_nucleus_names_its_piece(with_control, negative):
    patient, control = with_control.region_summaries()
    assert (patient["region"], patient["nuclei"], patient["allred_total"]) == ("Piece 1", len(negative.points), 0)
    assert (control["region"], control["allred_total"]) == ("Piece 2", 8)
    assert control["region_x"] == pytest.approx(448 + 300 + 224, abs=40)
    table = with_control.table
    assert table["region"].tolist() == np.where(table["x"] < 600, "Piece 1", "Piece 2").tolist()


def test_the_pooled_category_waits_until_the_user_says_which_pieces_count(with_control, tmp_path):
    summary = with_control.summary
    assert (summary["asco_cap"], summary["allred_total"], summary["quality"]) == ("indeterminate", None, "ok")
    assert "Piece 1 is 0% positive and Piece 2 is 90%" in summary["notes"]
    assert with_control.with_settings(pool_pieces=True).summary["asco_cap"] == "positive"

    with_control.save(tmp_path / "a.cwresult")
    chosen = cw.load_result(tmp_path / "a.cwresult").with_pieces(["Piece 1"])
    assert (chosen.summary["asco_cap"], chosen.summary["allred_total"]) == ("negative", 0)
    assert [(row["in_slide_score"], row["allred_total"]) for row in chosen.region_summaries()] == [
        (True, 0),
        (False, 8),
    ]
    with pytest.raises(cw.CellwordsError, match="Piece 1, Piece 2"):
        with_control.with_pieces(["Piece 3"])


def test_pieces_that_agree_are_pooled():
    images = (synthetic_ihc((320, 320), positive=share).image for share in (0.4, 0.9))
    assert cw.score_ihc(side_by_side(*images), 0.5, "er").summary["asco_cap"] == "positive"


def test_a_marked_control_has_its_own_row_and_is_not_pooled(negative):
    image = np.hstack([negative.image, synthetic_ihc((448, 448), positive=0.9).image])
    drawn = cw.Region(shapely.box(0, 0, 448, 448), "", "Tumor"), cw.Region(shapely.box(448, 0, 896, 448), "", "Control")
    result = cw.score_ihc(image, 0.5, "er", regions=cw.Regions.choose(drawn))
    assert result.summary["allred_total"] == 0
    assert {row["region"]: row["asco_cap"] for row in result.region_summaries()} == {
        "Tumor": "negative",
        "Control": "positive",
    }


def test_black_nuclei_nearby_do_not_regrade_pale_ones_unless_only_dark_ones_are_asked_for():
    pale, black = (synthetic_ihc((256, 256), dab=dab, positive=0.5) for dab in (0.3, 1.8))
    result = cw.score_ihc(np.hstack([pale.image, black.image]), 0.5, "ki67")
    dark_only = result.with_settings(positive_nuclei="dark only")
    assert (result.summary["percent_positive"], dark_only.summary["percent_positive"]) == pytest.approx((50, 25), abs=1)
    assert "any brown" in dict(result.headlines())["Ki-67 positive"]
    assert "only dark nuclei" in dict(dark_only.headlines())["Ki-67 positive"]


@pytest.mark.parametrize("depth", [0.3, 0.6, 1.0])
def test_brown_cytoplasm_makes_no_positive_case(negative, depth):
    nuclei = cw.score_ihc(negative.image, 0.5).labels()[:]
    cytoplasm = cv2.GaussianBlur(((expand_labels(nuclei, 4) > 0) & (nuclei == 0)).astype(np.float32), (0, 0), 0.8)
    summary = cw.score_ihc(with_dab(negative.image, depth * cytoplasm), 0.5, "er", cells="all").summary
    assert summary["asco_cap"] in (None, "negative")
    assert summary["positive"] < 0.02 * summary["nuclei"]


@pytest.mark.parametrize(("size", "rarity"), [(0.8, 1.2)])
def test_pigment_makes_no_positive_case(negative, size, rarity):
    image = pigmented(negative.image, size, rarity)
    assert cw.score_ihc(image, 0.5, "er", cells="all").summary["asco_cap"] not in ("positive", "low positive")


def test_a_sound_control_does_not_hide_the_pigment_on_the_patients_piece(negative):
    control = synthetic_ihc((448, 2240), positive=0.9, dab=0.9)
    result = cw.score_ihc(side_by_side(pigmented(negative.image, 0.8, 1.2), control.image), 0.5, "er", cells="all")
    patient, control = result.region_summaries()
    assert (patient["quality"], patient["asco_cap"]) == ("stain is not nuclear", None)
    assert (control["quality"], control["allred_total"]) == ("ok", 8)
    assert result.with_pieces(["Piece 1"]).summary["percent_positive"] is None


@pytest.mark.parametrize(("confidence", "causes"), [(0.75, []), (0.42, ["stain is not nuclear"])])
def test_brown_that_runs_on_past_doubtful_nuclei_is_not_nuclear(confidence, causes):
    values = {"area": 30, "haematoxylin": 0.3, "haze": 0, "dab": 0.5, "centre": 0.5, "confidence": confidence}
    columns = {name: np.full(1000, value) for name, value in values.items()}
    assert staining_causes(columns | {"stray": np.repeat([0.7, 0.1], [280, 720])}) == causes


@pytest.mark.parametrize(
    ("positives", "dab", "haze"),
    [(200, 0.24, 0.0), (200, 0.9, 0.65), (990, 0.9, 0.65)],
    ids=["weak nuclei", "nuclei in haze", "hardly any negative"],
)
def test_fading_that_takes_positives_under_the_cut_off_withholds_the_score(positives, dab, haze):
    is_positive = np.arange(1000) < positives
    stains = {"haematoxylin": np.full(1000, 0.3), "dab": dab * is_positive, "haze": haze * is_positive}
    stains |= {"centre": stains["dab"], "stray": stains["haze"]}
    shapes = {"area": np.full(1000, 30), "confidence": np.full(1000, 0.75)}
    assert staining_causes(shapes | stains) == []
    assert staining_causes(shapes | {name: 0.3 * amounts for name, amounts in stains.items()}) == ["faded"]


def test_a_pixel_size_that_the_nuclei_contradict_gets_no_score(ihc):
    summary = cw.score_ihc(ihc.image, 0.25, "er", cells="all").summary
    assert (summary["quality"], summary["percent_positive"]) == ("wrong pixel size", None)


def test_a_clear_case_needs_no_checking(nuclei):
    review = cw.Review(nuclei)
    assert review.next_cell() is None
    assert "cannot change the category: it is positive" in review.guidance.message


def test_a_case_near_a_cut_off_opens_on_its_few_positives_and_ends():
    field = synthetic_ihc((512, 640), positive=0.02, dab=0.3)
    review, asked = cw.Review(cw.score_ihc(field.image, 0.5, "er")), []
    while (cell := review.next_cell()) is not None:
        asked.append(cell)
        review.decide([cell], "negative")
    brown = field.points[field.classes == "positive"]
    assert len(brown) - len(asked) == len(field.points) // 100  # it ends when those left are under 1%
    assert all(np.hypot(*(brown - cell).T).min() < 4 for cell in asked)
    assert "it is negative. Sign off" in review.guidance.message


def test_tiles_are_reported_and_a_run_resumes(ihc, nuclei, tmp_path):
    seen = []
    for _ in range(2):
        result = cw.score_ihc(ihc.image, 0.5, "er", checkpoint=tmp_path, on_tile=lambda _, names: seen.extend(names))
        assert result.summary == nuclei.summary
    assert seen.count("moderate") == 2 * nuclei.summary["moderate"]
