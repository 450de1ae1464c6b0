from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import cellwords as cw
from cellwords.analysis.classes import CellClass
from cellwords.mitosis.calibration import Calibration, Opinion, fit_logistic, inherited, updated
from cellwords.mitosis.corrections import errors_spared, may_harm
from cellwords.mitosis.examples import from_decisions
from cellwords.mitosis.explanation import explain
from cellwords.mitosis.model import MitosisModel
from cellwords.mitosis.settings import TrainingSettings
from cellwords.mitosis.training import train_on
from cellwords.samples import synthetic_he
from tests.helpers import share_found

NEAR = 8 / 0.25


@pytest.fixture(scope="module")
def lessons():
    return [synthetic_he((640, 640), mitoses=10, seed=seed) for seed in (10, 11, 12)]


@pytest.fixture(scope="module")
def crowded():
    field = synthetic_he((1024, 1024), mitoses=40, seed=3)
    return field, cw.detect_mitoses(field.image, 0.25)


def opinion_of(verdicts, margins):
    return Opinion(verdicts, margins, *np.zeros((2, len(verdicts)), int))


def test_the_logistic_fit_is_scikit_learns():
    rng = np.random.default_rng(0)
    design = rng.normal(size=(200, 3))
    truth = rng.random(200) < expit(design @ (1, -2, 0))
    expected = LogisticRegression(alpha=1, fit_intercept=False, tol=1e-8).fit(design, truth).coef_[0]
    np.testing.assert_allclose(fit_logistic(design, truth)[0], expected, atol=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_shift_is_learnt_only_from_cells_that_were_not_picked_for_their_class(seed):
    rng = np.random.default_rng(seed)
    opinion = opinion_of(rng.normal(1, 1.5, 600), rng.normal(size=600))
    truth = rng.random(600) < expit(opinion.verdicts - 1.5)
    prior = inherited(opinion, opinion.verdicts)
    assert prior.calibration == pytest.approx(Calibration(0, 0, 1), abs=1e-6)
    in_order, gain = updated(prior, opinion, truth, np.ones(600, bool))
    assert in_order.intercept == pytest.approx(-1.5, abs=0.35)
    assert gain > 50
    picked, gain = updated(prior, opinion.of_rows(truth), truth[truth], np.zeros(truth.sum(), bool))
    assert picked == pytest.approx(prior.calibration, abs=0.1)
    assert gain < 1


def test_unmarked_cells_are_negatives_only_where_the_user_says(lessons):
    field = lessons[0]
    marked = field.points[np.argsort(field.points[:, 0])[2:-2]]  # two are left unmarked at the top and the bottom
    top = cw.Regions.of([np.array([(0, 0), (0, 640), (320, 640), (320, 0)])])
    negatives = [
        cw.train_model([field.image], [marked], 0.25, fully_labelled=said).history["labels"].get("not mitosis", 0)
        for said in (None, [top], True)
    ]
    assert 0 == negatives[0] < negatives[1] < negatives[2]


def with_bodies(field):
    image = field.image.copy()
    for row, column in field.points[5:].astype(int):
        cv2.circle(image, (column, row), 30, (235, 90, 130), -1)
        cv2.circle(image, (column, row), 11, (40, 10, 50), -1)
    return image


@pytest.mark.parametrize("name", ["Apoptosis", "Hyaline body"])
def test_training_learns_a_new_class_which_survives_saving(lessons, name, tmp_path):
    cw.train_model(
        [with_bodies(field) for field in lessons[:2]],
        [field.points for field in lessons[:2]],
        0.25,
        classes=[["Mitose"] * 5 + [name] * 5] * 2,
        class_map={"mitose": "mitosis"},
        own_classes=[CellClass("Hyaline body", counts=False)],
        fully_labelled=True,
    ).save(tmp_path / "own.cellwords")
    model = cw.load_model(tmp_path / "own.cellwords")
    assert [each.lower() for each in model.classes] == ["not mitosis", "mitosis", name.lower()]
    assert "before" in model.accuracy
    result = cw.detect_mitoses(with_bodies(lessons[2]), 0.25, model, candidates=lessons[2].points)
    assert share_found(lessons[2].points[5:], result.cells.points[result.cells.among(model.classes[2])], NEAR) >= 0.8
    assert share_found(lessons[2].points[:5], result.points, NEAR) >= 0.8
    assert share_found(lessons[2].points[5:], result.points, NEAR) == 0


def test_too_few_stray_or_unknown_labels_are_refused(he):
    with pytest.raises(cw.CellwordsError, match="Too few labels"):
        cw.train_model(he.image, he.points[:2], 0.25)
    with pytest.raises(cw.CellwordsError, match="outside"):
        cw.train_model(he.image, he.points + 2000, 0.25)
    with pytest.raises(cw.CellwordsError, match=r"likely mitosis.*class_map"):
        cw.train_model(he.image, he.points, 0.25, classes="likely mitosis")


def test_decisions_that_agree_with_the_model_leave_it_as_it_is(crowded):
    review = cw.Review(crowded[1])
    review.decide(review.result.points[np.argsort(-review.result.scores)[:12]], "mitosis")
    review.learn()
    assert review.result.model == crowded[1].model
    assert "kept as it was" in review.account


def test_rejecting_the_likeliest_detections_removes_others_and_says_how_many(crowded):
    result = crowded[1]
    review = cw.Review(result)
    review.decide(result.points[np.argsort(-result.scores)[:25]], "not mitosis")
    before = len(review.result.points)
    review.learn()
    assert len(review.result.points) < before
    assert f"{before - len(review.result.points)} fewer detections, 0 new" in review.account
    assert "25 decisions" in review.account


def test_doubtful_new_detections_count_as_harm_unless_false_ones_go():
    assert errors_spared(dropped=np.array([0.0, 0.25]), added=np.array([])) == 1.5
    assert errors_spared(dropped=np.array([]), added=np.array([0.4, 0.55])) < 0
    assert errors_spared(dropped=np.array([0.0]), added=np.array([0.4, 0.55])) > 0


def test_dropping_a_few_borderline_cells_may_harm_but_dropping_many_does_not():
    assert may_harm(dropped=np.full(4, 0.25), added=np.array([]))  # a gain of 2, give or take 1.7
    assert not may_harm(dropped=np.full(16, 0.25), added=np.array([]))  # 8, give or take 3.5


def test_cells_picked_by_eye_or_added_by_hand_are_not_representative(crowded):
    field, result = crowded
    by_score = result.points[np.argsort(-result.scores)]
    away = np.mgrid[8:1016:16, 8:1016:16].reshape(2, -1).T
    added = away[result.found.tree.query(away)[0].argmax()]
    decided = result.decide(by_score[[0, -1]], "not mitosis").decide([added], "mitosis")
    examples = from_decisions(decided, cw.Slide([field.image], 0.25), MitosisModel.of(None).extractor)
    is_likeliest = (decided.labelled.points == by_score[0]).all(axis=1)
    np.testing.assert_array_equal(examples.representative, is_likeliest)
    with pytest.raises(cw.CellwordsError, match="needs its slide"):
        from_decisions(decided, None, MitosisModel.of(None).extractor)


def test_reviews_train_a_model_as_they_teach_one(crowded):
    result = crowded[1]
    decided = result.decide(result.points[np.argsort(-result.scores)[:25]], "not mitosis")
    model = train_on([], TrainingSettings(), reviewed=[(decided, None)])
    assert model.history["labels"] == {"not mitosis": 25}
    assert np.median(logit(result.rescored(model).values("score", result.listed)) - logit(result.scores)) < -1


def test_an_explanation_leads_with_the_probability_and_the_most_alike_decisions(mitoses):
    model, row = MitosisModel.of(None), mitoses.listed[mitoses.scores.argmax()]
    point, others = mitoses.found.points[row], mitoses.found.points[mitoses.listed[mitoses.listed != row]]
    decided = mitoses.decide(others[:2], "mitosis").decide(others[2:3], "not mitosis").decide([point], "mitosis")
    explanation = explain(decided, model, point, words=99)
    assert explanation.sentence.startswith(f"{mitoses.scores.max():.0%}")
    assert "Of your 3 most alike decisions, 2 said mitosis" in explanation.sentence
    similarities = [cell.similarity for cell in explanation.alike]
    assert similarities == sorted(similarities, reverse=True)
    rebuilt = sum(use.weight * model.words.atoms[use.word] for use in explanation.words)
    assert np.linalg.norm(rebuilt - model.extractor.samples(mitoses.found.vectors["features"][[row]])[0]) < 0.8
    assert not (explanation.words[0].examples == point).all(axis=1).any()
    with pytest.raises(cw.CellwordsError, match="another model"):
        explain(mitoses, replace(model, threshold=0.9), point)
