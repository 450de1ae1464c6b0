import os
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import cellwords as cw
from cellwords.analysis.fingerprint import fingerprint, grid_sample
from cellwords.review.identity import is_same_image
from cellwords.review.learning import Learning
from cellwords.review.queue import review_queue
from cellwords.review.script import as_script
from tests.helpers import save_image, share_found


def test_a_field_smaller_than_the_hotspot_gets_a_count_and_an_area_but_no_score(mitoses):
    summary = mitoses.decide(mitoses.points, "mitosis").summary
    assert (summary["hotspot_count_reviewed"], summary["nottingham_score"]) == (len(mitoses.points), None)
    assert summary["hotspot_mm2"] == pytest.approx(768 * 1024 * 0.25e-3**2, abs=0.001)


def test_decisions_outlive_a_threshold_a_rerun_and_a_retrain(he, mitoses):
    review, added = cw.Review(mitoses, cw.Slide([he.image], 0.25)), (3, 500)
    rejected, accepted = mitoses.points[:1], mitoses.points[1:]
    review.decide(rejected, "not mitosis")
    review.decide([*accepted, added], "mitosis")
    other = replace(review.model, threshold=0.6)  # so few decisions seldom give a better model
    steps = (
        lambda: review.change_settings(threshold=0.999),
        lambda: review.adopt(cw.detect_mitoses(he.image, 0.26)),
        review.learn,
        lambda: review.apply_learning(Learning(other, review.result.rescored(other), "")),
    )
    for step in steps:
        step()
        table = review.result.table
        assert share_found([*accepted, added], table.query("decided_by == 'user'")[["y", "x"]], 20) == 1
        assert share_found(rejected, review.result.points, 20) == 0
    assert review.result.model == other.identity
    review.undo()
    assert review.result.model != other.identity


def test_undo_and_redo_and_a_later_decision_replaces_an_earlier_one(nuclei):
    review, point = cw.Review(nuclei), nuclei.points[nuclei.table["class"] == "negative"][0]
    before = nuclei.summary["positive"]
    review.decide(point, "strong")
    review.decide(point + 1, "positive")
    assert (len(review.result.decisions), review.result.summary["weak"], review.result.summary["positive"]) == (
        1,
        1,
        before + 1,
    )
    for weak in (0.3, 0.5, 0.9):
        review.change_settings(weak=weak)
    assert review.result.summary["positive"] == 1
    review.undo()
    review.undo()
    assert review.result.summary["strong"] == 1
    review.redo()
    assert review.result.table.query("decided_by == 'user'")[["grade", "model_class"]].to_numpy().tolist() == [
        ["weak", "negative"]
    ]


def test_sign_off_lapses_with_a_new_cut_off(nuclei):
    review = cw.Review(nuclei)
    review.sign_off()
    assert review.result.summary["reviewed"]
    review.change_settings(weak=0.2)
    assert not review.result.summary["reviewed"]


def test_the_queue_has_near_misses_in_the_order_asked_for(mitoses):
    result = mitoses.with_settings(threshold=float(np.median(mitoses.scores)))
    by_score, by_doubt = (result.values("score", review_queue(result, by_doubt=doubt)) for doubt in (False, True))
    assert by_score.min() < result.threshold
    assert (np.diff(by_score) <= 0).all()
    assert (np.diff(np.abs(by_doubt - result.threshold)) >= 0).all()


def test_a_commands_result_is_reviewed_beside_it_and_finds_its_moved_slide(tmp_path, ihc):
    path, stored = save_image(tmp_path / "old" / "a.png", ihc.image), tmp_path / "out" / "a.nuclei.cwresult"
    cw.score_ihc(path, 0.5).save(stored)
    original = stored.read_bytes()
    review = cw.Review.open(stored)
    review.decide(ihc.points[:4], "immune")
    review.flush()
    shutil.move(tmp_path / "old", tmp_path / "new")
    save_image(tmp_path / "a.png", ihc.image[::-1])  # the same name, but another image
    for name in ("a.nuclei.cwresult", "a.nuclei.cwreview"):
        again = cw.Review.open(tmp_path / "out" / name)
        assert (again.result.summary["not_counted"], again.slide.path.parent.name) == (4, "new")
    assert stored.read_bytes() == original


def test_unsaved_decisions_return_after_a_crash_and_leave_when_saved(tmp_path, nuclei):
    review = cw.Review.resumed(nuclei)
    review.decide(nuclei.points[:2], "immune")
    review.flush()
    assert len(cw.Review.resumed(nuclei).result.decisions) == 2
    assert len(cw.load_result(review.save(tmp_path / "case 1.2")).decisions) == 2
    assert not len(cw.Review.resumed(nuclei).result.decisions)


def test_the_script_and_its_command_repeat_the_run(tmp_path, ihc, command, monkeypatch):
    result = cw.score_ihc(save_image(tmp_path / "it's $a.png", ihc.image), 0.5, "pr", weak=0.49)
    script, names = as_script(result), {}
    exec(script, names)
    assert names["result"].summary == result.summary
    monkeypatch.chdir(tmp_path)
    command(*shlex.split(script.splitlines()[-1].removeprefix("# cellwords")))
    assert cw.load_result(tmp_path / "results" / "it's $a.nuclei.cwresult").summary == result.summary


@pytest.fixture
def stored(tmp_path, nuclei):
    nuclei.save(tmp_path / "a.cwresult")
    return tmp_path / "a.cwresult"


def test_two_windows_on_one_review_keep_each_others_changes(stored, nuclei):
    first, second = cw.Review.open(stored), cw.Review.open(stored)
    first.decide(nuclei.points[:20], "immune")
    first.flush()
    second.change_settings(weak=0.3)
    second.decide(nuclei.points[19:22], "stromal")
    second.flush()
    assert second.result.summary["user_decisions"] == 22
    second.undo()  # takes back its own decision, and not the other window's
    second.flush()
    first.decide(nuclei.points[30], "immune")
    first.flush()
    for result in (first.result, cw.load_result(first.path)):
        assert result.settings.weak == 0.3
        assert (result.labelled.labels == "immune").sum() >= 20
        assert "stromal" not in result.labelled.labels


def test_file_times_decide_nothing(stored):
    review = cw.Review.open(stored)
    review.change_settings(weak=0.39)
    review.sign_off()
    review.flush()
    os.utime(stored, (2e9, 2e9))
    summary = cw.Review.open(stored).result.summary
    assert (summary["weak_from"], summary["reviewed"]) == (0.39, True)


def test_a_new_run_gets_the_decisions_and_own_settings_and_the_finished_review_is_kept(tmp_path, stored, nuclei):
    review = cw.Review.open(stored)
    review.decide(nuclei.points[:3], "immune")
    review.change_settings(weak=0.39)
    review.sign_off()
    review.flush()
    nuclei.with_settings(marker="pr").save(stored)
    os.utime(stored, (1e9, 1e9))
    again = cw.Review.open(stored)
    summary = again.result.summary
    assert [summary[key] for key in ("marker", "weak_from", "user_decisions", "reviewed")] == ["pr", 0.39, 3, False]
    again.decide(nuclei.points[3], "immune")
    again.flush()
    (kept,) = (tmp_path / "earlier-reviews").iterdir()
    assert cw.load_result(kept).summary == review.result.summary


def test_observers_do_not_see_each_other(stored, nuclei):
    for observer, count in (("Ann Lee", 2), ("Bo", 5), (None, 1)):
        review = cw.Review.open(stored, observer=observer)
        assert not len(review.result.decisions)
        review.decide(nuclei.points[:count], "immune")
        review.flush()
    review = cw.Review.open(stored, observer="ann lee")
    assert (len(review.result.decisions), review.observer) == (2, "Ann Lee")
    with pytest.raises(cw.SaveError, match="review of Bo"):
        review.save(stored.parent / "observers" / "Bo" / "a.cwreview")
    with pytest.raises(cw.CellwordsError, match="cannot name an observer"):
        cw.Review.open(stored, observer="../Bo")


def test_a_failed_autosave_is_raised_and_loses_nothing(tmp_path, nuclei):
    (tmp_path / "file").touch()
    review, failures = cw.Review(nuclei, path=tmp_path / "file" / "a.cwreview"), []
    review.save_failed.connect(failures.append)
    with pytest.raises(cw.SaveError, match="somewhere else"):
        review.decide(nuclei.points[:2], "immune")
    assert failures == [review.save_error]
    assert len(cw.load_result(review.save(tmp_path / "b")).decisions) == 2
    assert review.save_error is None


def sparse_slide(tissue, side):
    """Tissue where none of the fixed places of a grid falls."""
    image = np.full((side, side, 3), 255, np.uint8)
    image[side // 9 + 64 : side // 9 + 64 + 300, 100:740] = tissue[:300]
    return cw.Slide([image], 0.5)


@pytest.mark.parametrize("side", [3600, 5200])
def test_sparse_slides_are_told_apart_by_their_tissue(ihc, side):
    first, second = sparse_slide(ihc.image, side), sparse_slide(ihc.image[::-1], side)
    assert grid_sample(first) == grid_sample(second)
    assert fingerprint(first) != fingerprint(second)


def test_a_review_that_knows_only_a_blank_grid_goes_to_its_own_slide_alone(nuclei):
    def known_by(fingerprint, result):
        source = replace(result.source, fingerprint=fingerprint, grid_fingerprint="blank", grid_is_blank=True)
        return replace(result, source=source)

    other = cw.score_ihc(cw.samples.synthetic_ihc((448, 640), seed=2).image, 0.5)
    assert is_same_image(known_by("blank", nuclei), known_by("own", nuclei))
    assert not is_same_image(known_by("blank", nuclei), known_by("other", other))


def test_a_review_of_0_2_0_finds_its_image_and_its_new_run(tmp_path):
    image = cw.Slide([cw.samples.synthetic_ihc((200, 200)).image], 0.5)
    shutil.copy(Path(__file__).parents[1] / "files/released/0.2.0.nuclei.cwreview", tmp_path / "a.cwreview")
    assert cw.Review.open(tmp_path / "a.cwreview", image).result.signed_off
    cw.score_ihc(image).save(tmp_path / "a.cwresult")
    assert len(cw.Review.open(tmp_path / "a.cwresult").result.decisions) == 7


def test_learning_keeps_a_copy_of_a_finished_review(tmp_path, stored, nuclei):
    review, is_brown = cw.Review.open(stored), (nuclei.table["class"] == "positive").to_numpy()
    review.decide(nuclei.points[is_brown][:12], "immune")
    review.decide(nuclei.points[~is_brown][:12], "tumour")
    review.sign_off()
    finished = review.result.summary
    review.learn()
    review.flush()
    assert review.result.model != nuclei.model
    (kept,) = (tmp_path / "earlier-reviews").iterdir()
    assert cw.Review.open(kept).result.summary == finished
    assert cw.Review.open(stored).result.summary == review.result.summary


def test_an_indeterminate_category_is_finished_only_by_a_sign_off(nuclei):
    share = nuclei.summary["percent_positive"]
    review = cw.Review(nuclei.with_settings(marker="ki67", fewest_ki67=50, ki67_high_from=share - 0.2))
    review.decide(nuclei.points[nuclei.table["class"] == "positive"][0], "positive")
    while (cell := review.next_cell()) is not None:
        review.decide(cell, review.result.cells.names_of(review.guidance.rows[:1])[0])
    assert (review.result.summary["ki67_band"], review.is_finished) == ("indeterminate", False)
    review.sign_off()
    assert (review.result.summary["ki67_band"], review.is_finished) == ("high", True)
