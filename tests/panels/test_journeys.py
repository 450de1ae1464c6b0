"""From opening a slide to reopening the saved review."""

import shutil

import numpy as np
import pandas as pd
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QApplication

import cellwords as cw
from cellwords.plugin import layers
from tests.helpers import save_image, save_slide, share_found

CONTROL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def test_counting_mitoses(viewer, user, tmp_path, he):
    (tmp_path / "scans").mkdir()
    path = save_slide(tmp_path / "scans" / "case.ome.tif", np.tile(he.image, (2, 3, 1)), 0.25)
    (image,) = viewer.open(path, plugin="napari-cellwords")
    panel = user.open("Mitoses")
    assert (panel.header.pixel_size.value(), panel.header.source.text()) == (0.25, "from the file")
    assert viewer.canvas.overlays.scale_bar.visible
    panel.form.controls["hotspot_mm2"].value = 0.04
    user.press(panel.run_button, panel)
    review, tab = panel.view.review, panel.review_tab
    found = len(review.result.points)
    assert len(panel.view.points.data) == found > 20
    assert "unreviewed" in panel.figures.text()

    user.pick(tab.gallery, 0)
    first = panel.view.cursor
    np.testing.assert_allclose(layers.on_image(viewer.scene.camera.center, None, image), first, atol=0.01)
    user.key("R")
    assert f"Mitoses: {found - 1} " in panel.figures.text()
    assert not np.array_equal(panel.view.cursor, first)
    user.key("Z", CONTROL)
    assert len(panel.view.points.data) == found
    user.key("Z", CONTROL | SHIFT)
    assert len(panel.view.points.data) == found - 1
    user.key(Qt.Key.Key_Right)
    user.key("3")
    assert "apoptosis" in panel.view.unlisted.features["class"].tolist()
    for _ in range(40):
        if review.next_cell() is not None:
            user.key("A")
    assert f"Hotspot, reviewed: {review.result.hotspot.count} " in panel.figures.text()

    before, missed = len(review.result.points), layers.on_image(viewer.scene.camera.center, None, image) + (60, -70)
    missed = np.clip(missed, 5, (1530, 3060))
    user.click(image, missed, SHIFT)
    assert len(review.result.points) == before + 1
    assert share_found([missed], review.result.points, 21) == 1

    panel.view.show_density()
    assert panel.view.density.data.max() > 0
    tab.drag_hotspot()
    start = np.array(review.result.hotspot.centre)
    user.drag(user.canvas, *(user.on_canvas(image, at) for at in np.linspace(start, (768, 1536), 5)))
    assert review.result.hotspot_centre == pytest.approx((768, 1536), abs=15)

    decisions, account = len(review.result.decisions), review.retrained().account
    user.press(tab.learn, panel)
    assert panel.runner.message.text() == account
    user.pick(tab.gallery, 1)
    panel.explain()
    user.finish(panel)
    assert panel.explanation.isVisible()

    panel.tabs.setCurrentWidget(panel.export_tab)
    buttons = panel.export_tab.buttons
    model = user.save(buttons["model"], panel, tmp_path / "mine.cellwords")
    assert cw.load_model(model).identity == review.result.model
    user.press(buttons["script"])
    assert "mine.cellwords" in QApplication.clipboard().text()
    assert len(pd.read_csv(user.save(buttons["decisions"], panel, tmp_path / "decided.csv"))) == decisions
    assert "Hotspot" in user.save(buttons["report"], panel, tmp_path / "case.html").read_text("utf-8")
    saved, summary = user.save(buttons["review"], panel, tmp_path / "case.cwreview"), review.result.summary

    viewer.layers.clear()
    assert not panel.figures.text()
    shutil.move(tmp_path / "scans", tmp_path / "moved")
    viewer.open(saved, plugin="napari-cellwords")
    assert panel.view.review.result.summary == summary
    assert len(panel.view.points.data) == summary["mitoses"]


def test_scoring_ihc(viewer, user, tmp_path, ihc):
    (image,) = viewer.open(save_image(tmp_path / "case.png", ihc.image), plugin="napari")
    panel = user.open("IHC")
    user.press(panel.run_button, panel)
    assert "Enter the pixel size" in panel.runner.message.text()
    user.type(panel.header.pixel_size, "0.5")
    panel.form.controls["marker"].value = "er"
    viewer.reset_view()
    user.press(panel.preview_button, panel)
    assert f"{len(ihc.points)} tumour nuclei" in panel.runner.message.text()

    panel.draw(panel.exclude, "exclude")
    user.lasso(image, [(-20, 500), (-20, 660), (470, 660), (470, 500)])
    user.press(panel.run_button, panel)
    review, tab = panel.view.review, panel.review_tab
    assert review.result.summary["nuclei"] == pytest.approx((ihc.points[:, 1] < 500).sum(), abs=3)
    assert "Allred: 4 + 2 = 6" in panel.figures.text()
    assert [type(layer).__name__ for layer in viewer.layers] == ["Image", "Shapes", "Labels", "Points", "Points"]

    user.drag(tab.histogram, *(QPoint(round(tab.histogram.x_of(value)), 30) for value in (0.4, 0.5, 0.59)))
    assert "Allred: 4 + 1 = 5" in panel.figures.text()
    assert "weak" in panel.view.points.features["class"].tolist()

    blue = next(point for point in ihc.points[ihc.classes == "negative"] if 250 < point[1] < 450)
    user.click(image, blue)
    user.key("4")
    assert review.result.summary["strong"] == 1

    viewer.reset_view()
    user.press(tab.area)
    user.lasso(image, [(10, 10), (10, 150), (200, 150), (200, 10)])
    user.key("7")
    immune = review.result.table.query("`class` == 'immune'")
    assert len(immune) == review.result.summary["not_counted"] > 10
    assert immune["x"].max() < 152

    panel.tabs.setCurrentWidget(panel.export_tab)
    saved = user.save(panel.export_tab.buttons["review"], panel, tmp_path / "case.cwreview")
    panel.tabs.setCurrentWidget(tab)
    user.press(tab.signed_off)
    review.flush()
    summary = review.result.summary
    viewer.layers.clear()
    viewer.open(saved, plugin="napari-cellwords")
    assert panel.view.review.result.summary == summary
    assert summary["reviewed"]
    assert panel.form.controls["marker"].value == "er"
