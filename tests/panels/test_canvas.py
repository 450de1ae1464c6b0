"""What the canvas and the panel show while the user reviews."""

import numpy as np
import pytest
from matplotlib.colors import to_hex
from qtpy.QtCore import QPoint, Qt

import cellwords as cw
from cellwords.plugin import camera, layers
from cellwords.plugin.controller import controller_of
from cellwords.plugin.panels.gallery import KEPT, REJECTED

ENTER = Qt.Key.Key_Return


def add(viewer, field, name, **options):
    return viewer.add_image(field.image, name=name, scale=(field.pixel_size,) * 2, units=("um", "um"), **options)


def in_sight(viewer):
    return [layer for layer in viewer.layers if layer.visible]


def test_the_gallery_and_the_canvas_always_show_the_same_slide(viewer, user):
    panel, images = user.open("Mitoses"), []
    for seed in range(3):
        images.append(add(viewer, cw.samples.synthetic_he((384, 384), mitoses=2, seed=seed), f"slide {seed}"))
        cw.plugin.detect_mitoses(images[-1])
    assert in_sight(viewer) == [images[2], panel.view.unlisted, panel.view.points]

    panel.header.chooser.choose(images[0])
    user.pick(panel.review_tab.gallery, 0)
    user.key("R")
    assert in_sight(viewer) == [images[0], panel.view.unlisted, panel.view.points]
    assert [len(cw.plugin.review_of(image).result.decisions) for image in images] == [1, 0, 0]

    images[1].visible = True
    assert panel.view.image is images[1]
    assert in_sight(viewer) == [images[1], panel.view.unlisted, panel.view.points]

    viewer.layers.remove(images[1])
    assert in_sight(viewer) == [images[2], panel.view.unlisted, panel.view.points]


def test_slides_that_lie_side_by_side_stay_in_sight(viewer, ihc):
    controller_of(viewer)
    left, right = add(viewer, ihc, "left"), add(viewer, ihc, "right", translate=(0, 1000))
    assert in_sight(viewer) == [left, right]


def test_a_new_slide_does_not_inherit_a_region(viewer, user, ihc):
    panel, first = user.open("IHC"), add(viewer, ihc, "first")
    user.press(panel.draw_buttons["include"])
    user.lasso(first, [(10, 10), (10, 150), (200, 150), (200, 10)])
    drawn = panel.include.layer
    assert len(drawn.data) == 1
    second = add(viewer, ihc, "second")
    assert (panel.header.layer, panel.include.layer, in_sight(viewer)) == (second, None, [second])
    panel.header.chooser.choose(first)
    assert (panel.include.layer, in_sight(viewer)) == (drawn, [first, drawn])


def test_the_keys_follow_the_review_and_nothing_in_the_panel_moves(viewer, user, he):
    panel = user.open("Mitoses")
    cw.plugin.detect_mitoses(add(viewer, he, "a"), hotspot_mm2=0.04)
    tab, review = panel.review_tab, panel.view.review
    user.qtbot.wait(30)
    places = [button.mapToGlobal(QPoint()) for button in (tab.accept, tab.reject, tab.learn)]
    user.key(ENTER)
    for key in "RAAAAAAAAAAA":
        if (expected := review.next_cell()) is not None:
            np.testing.assert_allclose(
                layers.on_image(viewer.scene.camera.center, None, panel.view.image), expected, atol=0.1
            )
            user.key(key)
    user.qtbot.wait(30)
    assert "Hotspot, reviewed: 5" in panel.figures.text()
    assert [button.mapToGlobal(QPoint()) for button in (tab.accept, tab.reject, tab.learn)] == places
    assert [tab.gallery.item(index).text()[0] for index in range(2)] == [REJECTED, KEPT]


def test_one_key_switches_atypical(viewer, user, he):
    panel = user.open("Mitoses")
    cw.plugin.detect_mitoses(add(viewer, he, "a"))
    gallery = panel.review_tab.gallery
    user.pick(gallery, 0)
    captions = set()
    for _ in range(2):
        user.key("T")
        captions.add(gallery.currentItem().text().splitlines()[-1])
    assert captions == {"atypical", "not atyp."}


def test_a_corrected_nucleus_changes_its_outline_and_the_view_stays(viewer, user, ihc):
    panel, image = user.open("IHC"), add(viewer, ihc, "a")
    cw.plugin.score_ihc(image)
    view, scene = panel.view, viewer.scene.camera

    def colours_round(point, reach):
        row, column = np.rint(point).astype(int)
        labels = view.outlines.data[0][row - reach : row + reach + 1, column - reach : column + reach + 1]
        return {to_hex(view.outlines.get_color(label)).upper() for label in np.unique(labels[labels > 0])}

    blue = next(point for point in ihc.points[ihc.classes == "negative"] if 150 < min(point) < 300)
    assert (colours_round(blue, 2), colours_round(blue, 9)) == (set(), {"#0072B2"})  # outlined, not covered
    before = scene.center, scene.zoom
    user.click(image, blue)
    user.key("4")
    assert colours_round(blue, 9) == {"#D55E00"}
    assert (scene.center, scene.zoom) == before


def test_a_click_on_the_overview_moves_the_canvas(viewer, user, qtbot, ihc):
    user.open("IHC")
    image, overview = add(viewer, ihc, "a"), viewer.window.dock_widgets["overview"]
    qtbot.waitUntil(lambda: overview.picture is not None)
    camera.centre_on(viewer, image, (0, 0), 100)
    qtbot.mouseClick(overview, Qt.MouseButton.LeftButton, pos=overview.rect().center())
    assert layers.on_image(viewer.scene.camera.center, None, image) == pytest.approx((224, 320), abs=6)


def test_a_failed_autosave_stays_in_sight_until_the_review_is_saved(viewer, user, qtbot, he, tmp_path):
    panel = user.open("Mitoses")
    cw.plugin.detect_mitoses(add(viewer, he, "a"))
    panel.view.review.save(tmp_path / "drive" / "a.cwreview")
    (tmp_path / "drive").rename(tmp_path / "unplugged")
    (tmp_path / "drive").touch()
    user.pick(panel.review_tab.gallery, 0)
    user.key("R")
    qtbot.waitUntil(panel.warning.isVisible)
    user.key(Qt.Key.Key_Right)
    assert panel.warning.isVisible()
    panel.tabs.setCurrentWidget(panel.export_tab)
    saved = user.save(panel.export_tab.buttons["review"], panel, tmp_path / "b.cwreview")
    assert not panel.warning.isVisible()
    assert cw.load_result(saved).summary["user_decisions"] == 1


def test_what_the_user_paints_on_the_quality_map_is_left_out(viewer, user, he, tmp_path):
    panel, image = user.open("Mitoses"), add(viewer, he, "a")
    user.press(panel.run_button, panel)
    panel.tabs.setCurrentIndex(0)
    user.press(panel.quality_button)
    user.drag(user.canvas, *(user.on_canvas(image, he.points[0] + (0, step)) for step in (0, 10, 20)))
    user.press(panel.run_button, panel)
    result = panel.view.result
    assert result.summary["left_out_percent"] > 10
    assert np.linalg.norm(result.points - he.points[0], axis=1).min() > 100

    # The corrections come back with the image, and with a saved review.
    panel.view.review.flush()
    viewer.layers.clear()
    add(viewer, he, "again")
    user.press(panel.run_button, panel)
    np.testing.assert_array_equal(panel.view.result.tissue.flaws, result.tissue.flaws)
    saved = panel.view.review.save(tmp_path / "painted")
    viewer.layers.remove(panel.view.points)
    cw.plugin.open_review(saved)
    panel.tabs.setCurrentIndex(0)
    user.press(panel.run_button, panel)
    np.testing.assert_array_equal(panel.view.result.tissue.flaws, result.tissue.flaws)
