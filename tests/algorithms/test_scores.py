from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binomtest

import cellwords as cw
from cellwords.ihc import grading
from cellwords.ihc.scores import allred_intensity, allred_proportion, asco_cap, scores, wilson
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


@pytest.mark.parametrize(("hits", "total"), [(0, 50), (7, 90), (50, 50)])
def test_the_interval_is_wilsons(hits, total):
    assert wilson(hits, total) == pytest.approx(tuple(binomtest(hits, total).proportion_ci(method="wilson")), abs=1e-6)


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


def test_grades_at_each_cut_off_and_under_haze():
    signals = grading.signal(
        np.array([0.159, 0.16, 0.399, 0.4, 0.599, 0.6, 0.35]), np.array([0, 0, 0, 0, 0, 0.2, 0.33])
    )
    assert grading.grade(signals, grading.cut_offs(signals, ER)).tolist() == [0, 1, 1, 2, 2, 3, 0]


def test_near_black_staining_raises_the_cut_off_but_not_for_receptors_or_a_speck():
    black = np.full(50, 1.9)
    assert grading.cut_offs(black, KI67)[0] == 0.48
    assert grading.cut_offs(black, ER) == grading.cut_offs(black[:3], KI67) == (0.16, 0.4, 0.6)
    assert grading.cut_offs(black, KI67.updated(weak=0.2)) == (0.2, 0.4, 0.6)
    with pytest.raises(cw.CellwordsError, match="must rise"):
        IhcSettings(weak=0.5, moderate=0.3)


def test_cnacd_classes_nuclei_and_its_neighbourhood_variant_survives_bad_pixels(ihc):
    truth, image = ihc.classes == "positive", ihc.image.copy()
    assert (cw.cnacd(image, ihc.points) == truth).all()
    image[tuple(np.rint(ihc.points[~truth][:40]).astype(int).T)] = (120, 70, 30)
    assert (cw.cnacd(image, ihc.points) != truth).sum() == 40
    assert (cw.cnacd(image, ihc.points, radius=3) == truth).all()
