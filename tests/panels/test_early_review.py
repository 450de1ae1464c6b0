"""A review that starts while its run goes on."""

import threading

import numpy as np
import pytest
from qtpy.QtCore import Qt

import cellwords as cw
from cellwords.mitosis.scan import Scan
from cellwords.plugin import arrivals
from tests.helpers import in_order


@pytest.fixture
def held_run(viewer, user, he, monkeypatch):
    """The Mitoses panel, with a run that waits after its first tile; and the event that lets it go on."""
    go_on, everywhere = threading.Event(), Scan.everywhere

    def held(scan, progress, on_tile, checkpoint):
        def wait_after(tile):
            if on_tile:
                on_tile(tile)
            go_on.wait(120)

        return everywhere(scan, progress, wait_after, checkpoint)

    monkeypatch.setattr(Scan, "everywhere", held)
    monkeypatch.setattr(arrivals, "SMALLEST_MM2", 0)
    viewer.add_image(np.tile(he.image, (1, 4, 1)), metadata={"pixel_size": 0.25})
    panel = user.open("Mitoses")
    panel.form.controls["hotspot_mm2"].value = 0.1
    panel.form.controls["score_anyway"].value = True
    user.press(panel.run_button)
    user.qtbot.waitUntil(lambda: panel.view is not None, timeout=120_000)
    yield panel, go_on
    go_on.set()


def test_early_decisions_reach_the_whole_result_and_undo_does_not_take_the_run_back(user, held_run):
    panel, go_on = held_run
    review = panel.view.review
    early = len(review.result.points)
    user.key(Qt.Key.Key_Return)
    user.key("R")
    rejected = review.result.decisions.points[0]
    assert panel.figures.text().startswith("Found so far")

    go_on.set()
    user.finish(panel)
    whole = cw.detect_mitoses(panel.view.image.data, 0.25)
    assert 0 < early < len(whole.points)
    assert panel.view.review is review and not panel.warning.text()
    np.testing.assert_array_equal(
        in_order(review.result.points), in_order(whole.decide(rejected, "not mitosis").points)
    )
    review.undo()
    np.testing.assert_array_equal(review.result.points, whole.points)
    assert not review.can_undo


def test_a_cancelled_run_gives_no_score_and_its_decisions_come_back(viewer, user, held_run):
    panel, go_on = held_run
    review = panel.view.review
    user.key(Qt.Key.Key_Return)
    for _ in review.guidance.rows:
        user.key("A")
    user.key("S")
    panel.runner.cancel()
    go_on.set()
    user.finish(panel)
    summary, decided = review.result.summary, len(review.result.decisions)
    assert (summary["nottingham_score"], summary["per_mm2"], summary["quality"]) == (None, None, "run not finished")
    assert decided and not review.is_finished

    review.flush()
    viewer.layers.remove(panel.view.points)
    user.press(panel.run_button, panel)
    assert (len(panel.view.result.decisions), panel.view.result.summary["quality"]) == (decided, "ok")
