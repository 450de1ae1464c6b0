"""The review of mitoses comes to an end, with the score that a full review would give."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import cellwords as cw
from cellwords.mitosis.chances import chance_of_at_least, rarity
from tests.simulation import full_review_score, guided_review, planted, random_slide, ring

HERE, THERE = (5000, 14_000), (15_000, 4000)


def clusters(result, here, there, scores=0.9):
    return planted(result, np.concatenate([ring(HERE, here), ring(THERE, there)]), scores)


def decide_all(review, label):
    cells = []
    while (cell := review.next_cell()) is not None:
        cells.append(cell)
        review.decide(cell, label)
    return cells


@pytest.mark.parametrize(("count", "score"), [(7, 1), (8, 2), (14, 2), (15, 3)])
def test_a_score_needs_a_review_of_all_that_could_change_it(mitoses, count, score):
    result = clusters(mitoses, count, 3)
    summary = result.summary
    assert (summary["hotspot_count_unreviewed"], summary["nottingham_score"]) == (count, None)
    assert (summary["hotspot_mm2"], summary["tissue_mm2"]) == pytest.approx((2, 25), abs=0.01)
    one_undecided = result.decide(result.points[1:count], "mitosis").summary
    assert one_undecided["nottingham_score"] == (None if count in (8, 15) else score)
    summary = result.decide(result.points[:count], "mitosis").summary
    assert (summary["hotspot_count_reviewed"], summary["nottingham_score"]) == (count, score)


def test_signing_off_gives_no_score_that_undecided_cells_could_change(mitoses):
    assert replace(clusters(mitoses, 9, 3), signed_off=True).summary["nottingham_score"] is None


def test_the_review_stops_at_the_highest_score_and_the_count_is_optional(mitoses):
    review = cw.Review(clusters(mitoses, 20, 19))
    assert len(decide_all(review, "mitosis")) == 15
    assert (review.result.summary["nottingham_score"], review.result.summary["hotspot_count_reviewed"]) == (3, None)
    review.finish_counting()
    assert len(decide_all(review, "mitosis")) == 5
    assert review.result.summary["hotspot_count_reviewed"] == 20


def test_sixteen_accepted_in_one_disc_give_the_score_wherever_the_ranking_points(mitoses):
    result = clusters(mitoses, 16, 30)
    assert result.decide(result.points[:16], "mitosis").summary["nottingham_score"] == 3


def test_rejections_do_not_send_the_user_elsewhere_until_the_disc_is_settled(mitoses):
    review = cw.Review(clusters(mitoses, 13, 12))
    for label in ["not mitosis"] * 3 + ["mitosis"] * 8:
        assert np.linalg.norm(np.subtract(review.next_cell(), HERE)) < 1000
        review.decide(review.next_cell(), label)
    assert (review.next_cell(), review.result.summary["nottingham_score"]) == (None, 2)


def test_no_score_is_given_while_a_likelier_disc_waits(mitoses):
    result = clusters(mitoses, 14, 9, scores=[0.3] * 3 + [0.99] * 7 + [0.19] * 4 + [0.9] * 9)
    result = result.decide(result.points[:3], "not mitosis")
    assert result.hotspot.contains(np.array([HERE])).all()  # its near misses keep the review here
    assert result.summary["nottingham_score"] is None


def test_a_disc_that_may_score_higher_is_offered_with_its_reason(mitoses, tmp_path):
    review = cw.Review(clusters(mitoses, 13, 12))
    review.decide(review.result.points[:7], "mitosis")
    review.decide(review.result.points[7:13], "not mitosis")
    assert np.linalg.norm(np.subtract(review.next_cell(), THERE)) < 1000
    assert "chance of scoring higher" in review.guidance.message
    assert review.result.summary["nottingham_score"] is None
    assert cw.Review.open(review.save(tmp_path / "a")).next_cell() == review.next_cell()
    review.sign_off()
    assert (review.next_cell(), review.result.summary["nottingham_score"]) == (None, 1)
    review.undo()
    review.move_hotspot(HERE)
    assert (review.next_cell(), review.result.summary["hotspot_count_reviewed"]) == (None, 7)
    assert review.result.density()[0].sum() * 0.064**2 == pytest.approx(19, rel=0.01)


def test_discs_rank_by_expected_count_and_near_misses_can_raise_the_score(mitoses):
    result = clusters(mitoses, 9, 12, scores=[0.9] * 7 + [0.15] * 2 + [0.25] * 12)
    review = cw.Review(result)
    assert len(decide_all(review, "mitosis")) == 8
    assert review.result.summary["nottingham_score"] == 2


@pytest.mark.parametrize(("area", "cut_offs"), [(2, (8, 15)), (1, (4, 8)), (3.74, (14, 28))])
def test_the_cut_offs_follow_the_hotspots_area(area, cut_offs):
    assert cw.MitosisSettings(hotspot_mm2=area).score_cut_offs == cut_offs


def test_the_chance_of_a_count_is_binomial_where_the_chances_are_equal():
    assert chance_of_at_least(4, np.full(10, 0.3)) == pytest.approx(stats.binom.sf(3, 10, 0.3))


def test_more_near_misses_are_offered_where_one_would_raise_the_score(mitoses):
    def near_misses_asked(confirmed):
        result = clusters(mitoses, confirmed + 13, 0, scores=[0.9] * confirmed + [0.15] * 13)
        return len(result.decide(result.points, "mitosis").search.stage.near_misses)

    assert [near_misses_asked(confirmed) for confirmed in (6, 7, 14)] == [3, 12, 12]


def test_the_scores_alone_tell_how_rare_mitoses_are():
    rng = np.random.default_rng(0)
    scores = rng.choice([0.1, 0.86], 100_000)  # with the usual share of mitoses
    is_mitosis = rng.random(len(scores)) < scores
    with_a_third = scores[~is_mitosis | (rng.random(len(scores)) < 1 / 3)]
    assert [rarity(scores), rarity(with_a_third)] == pytest.approx([0, np.log(1 / 3)], abs=0.05)


@pytest.mark.parametrize(("per_mm2", "most_decisions"), [(1, 50), (5, 40), (12, 40)])
def test_a_simulated_review_is_short_and_right(mitoses, per_mm2, most_decisions):
    """At 1 per mm² the busiest disc is close to a cut-off, so the median of a few reviews varies widely."""
    slides = [random_slide(mitoses, per_mm2, seed) for seed in range(5)]
    decisions, _, scores = np.transpose([guided_review(*slide) for slide in slides])
    assert np.median(decisions) <= most_decisions
    assert sum(scores == [full_review_score(*slide, with_near_misses=True) for slide in slides]) >= 4
