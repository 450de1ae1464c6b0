import shlex
import shutil
from dataclasses import replace

import numpy as np
import pytest

import cellwords as cw
from cellwords.analysis.found import Found
from cellwords.review.queue import review_queue
from cellwords.review.script import as_script
from cellwords.slide.tissue import TISSUE, Tissue
from tests.helpers import save_image, share_found


def planted(result, *clusters):
    """A result on 5 by 5 mm of tissue, with each (centre, count) as detections in a ring."""
    angles = [2j * np.pi * np.arange(count) / count for _, count in clusters]
    rings = np.concatenate(
        [complex(*centre) + 900 * np.exp(angle) for (centre, _), angle in zip(clusters, angles, strict=True)]
    )
    ones, shape = np.ones(len(rings), np.int16), (20_000, 20_000)
    columns = {"score": 0.9 * ones, "class_above": ones, "class_below": 0 * ones, "distinct": ones > 0}
    found = Found(np.column_stack([rings.real, rings.imag]).astype(np.float32), columns, {}, result.found.fit)
    tissue = Tissue(np.full((313, 313), TISSUE, np.uint8), 0.25, shape, cw.Regions())
    return replace(result, found=found, tissue=tissue, source=replace(result.source, shape=shape))


@pytest.mark.parametrize(("count", "score"), [(7, 1), (8, 2), (14, 2), (15, 3)])
def test_a_nottingham_score_needs_a_reviewed_hotspot(mitoses, count, score):
    result = planted(mitoses, ((5000, 14_000), count), ((15_000, 4000), 3))
    summary = result.summary
    assert (summary["hotspot_count_unreviewed"], summary["nottingham_score"]) == (count, None)
    assert (summary["hotspot_mm2"], summary["tissue_mm2"]) == pytest.approx((2, 25), abs=0.01)
    assert replace(result, signed_off=True).summary["nottingham_score"] is None
    assert result.decide(result.points[1:count], "mitosis").summary["nottingham_score"] is None
    summary = result.decide(result.points[:count], "mitosis").summary
    assert (summary["hotspot_count_reviewed"], summary["hotspot_count_unreviewed"], summary["nottingham_score"]) == (
        count,
        None,
        score,
    )


def test_hotspots_are_ranked_again_after_rejections_unless_placed_by_hand(mitoses):
    review = cw.Review(planted(mitoses, ((5000, 14_000), 12), ((15_000, 4000), 9)))
    first = review.result.points[:12]
    review.decide(first[:6], "not mitosis")
    review.decide(first[6:], "mitosis")
    assert (review.result.summary["hotspot_count_unreviewed"], review.result.summary["nottingham_score"]) == (9, None)
    review.move_hotspot((5000, 14_000))
    assert review.result.summary["hotspot_count_reviewed"] == 6
    assert review.result.density()[0].sum() * 0.064**2 == pytest.approx(15, rel=0.01)


def test_a_field_smaller_than_the_hotspot_gets_a_count_and_an_area_but_no_score(mitoses):
    summary = mitoses.decide(mitoses.points, "mitosis").summary
    assert (summary["hotspot_count_reviewed"], summary["nottingham_score"]) == (len(mitoses.points), None)
    assert summary["hotspot_mm2"] == pytest.approx(768 * 1024 * 0.25e-3**2, abs=0.001)


def test_decisions_outlive_a_threshold_a_rerun_and_a_retrain(he, mitoses):
    review, added = cw.Review(mitoses, cw.Slide([he.image], 0.25)), (3, 500)
    rejected, accepted = mitoses.points[:1], mitoses.points[1:]
    review.decide(rejected, "not mitosis")
    review.decide([*accepted, added], "mitosis")
    steps = (
        lambda: review.change_settings(threshold=0.999),
        lambda: review.adopt(cw.detect_mitoses(he.image, 0.26)),
        review.learn,
    )
    for step in steps:
        step()
        table = review.result.table
        assert share_found([*accepted, added], table.query("decided_by == 'user'")[["y", "x"]], 20) == 1
        assert share_found(rejected, review.result.points, 20) == 0
    assert review.result.model.hash != mitoses.model.hash
    review.undo()
    assert review.result.model.hash == mitoses.model.hash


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
    review.autosave.wait()
    shutil.move(tmp_path / "old", tmp_path / "new")
    save_image(tmp_path / "a.png", ihc.image[::-1])  # the same name, but another image
    for name in ("a.nuclei.cwresult", "a.nuclei.cwreview"):
        again = cw.Review.open(tmp_path / "out" / name)
        assert (again.result.summary["not_counted"], again.slide.path.parent.name) == (4, "new")
    assert stored.read_bytes() == original


def test_unsaved_decisions_return_after_a_crash_and_leave_when_saved(tmp_path, nuclei):
    review = cw.Review.resumed(nuclei)
    review.decide(nuclei.points[:2], "immune")
    review.autosave.wait()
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
