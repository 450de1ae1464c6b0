from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cellwords as cw
from cellwords.ihc import grading
from cellwords.ihc.intervals import plausible_shares, wilson
from cellwords.ihc.scores import allred_intensity, allred_proportion, asco_cap, ki67_band, scores
from cellwords.ihc.settings import IhcSettings

ER, PR, KI67 = (IhcSettings(marker=marker) for marker in ("er", "pr", "Ki-67"))


@pytest.mark.parametrize(
    ("positive", "score"),
    [(0, 0), (1, 1), (29, 1), (30, 2), (300, 2), (301, 3), (1000, 3), (1001, 4), (2000, 4), (2001, 5), (3000, 5)],
)
def test_allred_proportion_at_each_boundary(positive, score):
    assert allred_proportion(Fraction(positive, 3000)) == score


@pytest.mark.parametrize(
    ("counts", "score"),
    [((9, 0, 0, 0), 0), ((0, 100, 200, 0), 1), ((0, 99, 201, 0), 2), ((0, 0, 200, 100), 2), ((0, 0, 199, 101), 3)],
)
def test_allred_intensity_at_each_boundary(counts, score):
    assert allred_intensity(counts) == score


@pytest.mark.parametrize(
    ("positive", "er", "pr"),
    [
        (9, "negative", "negative"),
        (10, "low positive", "positive"),
        (100, "low positive", "positive"),
        (101, "positive", "positive"),
    ],
)
def test_asco_cap_at_each_boundary(positive, er, pr):
    assert [asco_cap(Fraction(positive, 1000), marker) for marker in (ER, PR)] == [er, pr]


@pytest.mark.parametrize(
    ("positive", "band"), [(50, "low"), (51, "intermediate"), (299, "intermediate"), (300, "high")]
)
def test_ki67_bands_at_each_boundary(positive, band):
    assert ki67_band(Fraction(positive, 1000), KI67) == band
    assert scores((1000 - positive, positive, 0, 0), KI67)["ki67_band"] == "indeterminate"
    assert scores((1000 - positive, positive, 0, 0), KI67, reviewed=True)["ki67_band"] == band


def test_the_interval_of_a_million_nuclei_keeps_the_models_error():
    counts = 600_000, 400_000, 0, 0
    figures, sampling = scores(counts, KI67), scores(counts, KI67.updated(model_error=0))
    assert (figures["percent_low"], figures["percent_high"]) == pytest.approx((40 - 5.76, 40 + 5.76), abs=0.01)
    assert (sampling["percent_low"], sampling["percent_high"]) == pytest.approx((39.9, 40.1), abs=0.01)
    assert figures["ki67_band"] == "high"


@given(st.integers(0, 10**6), st.integers(1, 10**6))
def test_the_interval_holds_the_sampling_one(positive, negative):
    low, high = plausible_shares(positive, positive + negative, ER)
    sampled_low, sampled_high = wilson(positive, positive + negative)
    assert 0 <= low <= sampled_low + 1e-12 and sampled_high - 1e-12 <= high <= 1


@pytest.mark.parametrize("total", [100, 300])
def test_no_positive_nucleus_is_a_negative_case(total):
    figures = scores((total, 0, 0, 0), ER)
    assert [figures[name] for name in ("asco_cap", "allred_category", "allred_total")] == ["negative", "negative", 0]


def test_only_low_positive_er_gets_the_comment():
    assert "internal controls" in scores((9500, 500, 0, 0), ER)["comment"]
    assert scores((5000, 5000, 0, 0), ER)["comment"] is None
    assert "comment" not in scores((9500, 500, 0, 0), PR)


def test_a_worked_case():
    figures = scores((400, 100, 200, 300), ER)
    assert [figures[name] for name in ("percent_positive", "allred_total", "h_score", "asco_cap")] == [
        60,
        6,
        140,
        "positive",
    ]


def test_each_marker_gets_its_own_scores_and_too_few_nuclei_get_none():
    assert set(scores((400, 100, 0, 0), IhcSettings())) == {"percent_positive", "percent_low", "percent_high", "notes"}
    assert scores((400, 100, 0, 0), KI67)["ki67_index"] == 20
    assert scores((399, 100, 0, 0), KI67)["ki67_index"] is None
    assert scores((99, 0, 0, 0), ER)["allred_total"] is None
    assert "Too few" in scores((99, 0, 0, 0), ER)["notes"]
    assert scores((0, 0, 0, 0), ER)["percent_positive"] is None


def test_a_stray_nucleus_is_not_a_positive_case_until_reviewed():
    figures = scores((3000, 0, 0, 1), ER)
    assert (figures["asco_cap"], figures["allred_category"], figures["allred_total"]) == (
        "negative",
        "indeterminate",
        None,
    )
    assert scores((3000, 0, 0, 1), ER, reviewed=True)["allred_total"] == 4
    assert scores((980, 20, 0, 0), ER)["asco_cap"] == "indeterminate"
    assert scores((980, 20, 0, 0), ER, reviewed=True)["asco_cap"] == "low positive"


def test_grades_at_each_cut_off_under_haze_and_with_a_blue_middle():
    dab = np.array([0.159, 0.16, 0.399, 0.4, 0.599, 0.6, 0.35, 0.5])
    signals = grading.signal(dab, np.array([0, 0, 0, 0, 0, 0.2, 0.33, 0]), np.r_[dab[:-1], 0.05])
    assert grading.grade(signals, ER.cut_offs).tolist() == [0, 1, 1, 2, 2, 3, 0, 0]


def test_the_cut_offs_follow_the_named_choice_unless_they_are_given():
    dark = KI67.updated(positive_nuclei="dark only")
    assert (KI67.cut_offs, KI67.positive_rule) == ((0.16, 0.4, 0.6), "any brown")
    assert (dark.cut_offs, dark.positive_rule) == (pytest.approx((0.48, 0.58, 0.68)), "dark only")
    assert (dark.updated(weak=0.2).cut_offs, dark.updated(weak=0.2).positive_rule) == ((0.2, 0.4, 0.6), "DAB from 0.20")
    with pytest.raises(cw.CellwordsError, match="must rise"):
        IhcSettings(weak=0.5, moderate=0.3)


def test_cnacd_classes_nuclei_and_its_neighbourhood_variant_survives_bad_pixels(ihc):
    truth, image = ihc.classes == "positive", ihc.image.copy()
    assert (cw.cnacd(image, ihc.points) == truth).all()
    image[tuple(np.rint(ihc.points[~truth][:40]).astype(int).T)] = (120, 70, 30)
    assert (cw.cnacd(image, ihc.points) != truth).sum() == 40
    assert (cw.cnacd(image, ihc.points, radius=3) == truth).all()
