import threading

import numpy as np
import pytest
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QTabBar, QTableWidget

import cellwords as cw
from cellwords.plugin.panels import mitosis_tools
from cellwords.plugin.task import Task
from tests.helpers import save_labelled

PANELS = ["Mitoses", "IHC", "Normalise colour", "Compare normalisers", "Extract candidates", "Train Cell Words"]
PANELS += ["Paint to teach", "Tissue microarray"]
MICRONS = {"rgb": True, "units": ("um", "um")}


@pytest.mark.parametrize("name", PANELS)
def test_a_panel_fits_a_laptop_has_tooltips_and_explains_an_empty_viewer(user, name):
    panel = user.open(name)
    assert panel.minimumSizeHint().height() < 600
    assert panel.minimumSizeHint().width() < 400
    controls = [c for kind in (QAbstractButton, QAbstractSpinBox, QComboBox) for c in panel.findChildren(kind)]
    assert not [c for c in controls if not c.toolTip() and not isinstance(c.parent(), QTabBar | QTableWidget)]
    user.press(panel.run_button, panel)
    assert "Choose" in panel.runner.message.text()


def choose_in_plugins_menu(user, name):
    user.window.activateWindow()
    menu = next(action.menu() for action in user.window.menuBar().actions() if "Plugins" in action.text())
    menu.aboutToShow.emit()
    ours = next(action.menu() for action in menu.actions() if action.text() == "Cell Words")
    next(action for action in ours.actions() if action.text().startswith(name)).trigger()
    user.qtbot.wait(50)


def test_the_plugins_menu_brings_forward_the_one_panel_and_the_window_keeps_its_size(viewer, user):
    user.window.resize(1440, 860)
    mitoses, _ = user.open("Mitoses"), user.open("IHC")
    size = user.window.size()
    for name in ("Study", "Paint to teach", "Mitoses"):
        choose_in_plugins_menu(user, name)
    assert user.window.findChildren(type(mitoses)) == [mitoses]
    assert not mitoses.visibleRegion().isEmpty()
    assert user.window.size() == size


@pytest.mark.parametrize("how", ["cancel", "delete the layer", "close the viewer"])
def test_long_work_runs_off_the_ui_thread_and_stops(viewer, user, qtbot, he, how):
    image, panel = viewer.add_image(he.image), user.open("Mitoses")
    stopped, shown = threading.Event(), []

    def work(progress):
        try:
            for step in range(6000):
                progress("Working", step, 6000)
                stopped.wait(0.01)
        finally:
            stopped.set()

    panel.runner.start(lambda: Task(work, shown.append, (image,)))
    qtbot.waitUntil(lambda: "left" in panel.runner.message.text())
    assert not panel.run_button.isEnabled()
    {
        "cancel": panel.runner.cancel_button.click,
        "delete the layer": viewer.layers.clear,
        "close the viewer": viewer.close,
    }[how]()
    qtbot.waitUntil(stopped.is_set, timeout=20_000)
    qtbot.wait(100)
    assert not shown


def test_candidates_training_and_classifying(viewer, user, tmp_path, he):
    viewer.add_image(he.image, scale=(0.25, 0.25), **MICRONS)
    marks = viewer.add_points(he.points * 0.25, units=("um", "um"))
    panel = user.open("Extract candidates")
    user.press(panel.run_button, panel)
    candidates = viewer.layers[-1]
    np.testing.assert_array_equal(candidates.data, cw.extract_candidates(he.image, 0.25))

    panel = user.open("Train Cell Words")
    panel.points.choose(marks)
    panel.out.value = tmp_path / "mine"
    user.press(panel.complete)
    user.press(panel.run_button, panel)
    assert cw.load_model(tmp_path / "mine.cellwords").history["labels"]["mitosis"] == 6
    assert [layer.name for layer in viewer.layers[-2:]] == ["cell words", "training curves"]

    panel = user.open("Mitoses")
    panel.model.value = tmp_path / "mine.cellwords"
    panel.candidates.choose(marks)
    user.press(panel.run_button, panel)
    assert panel.view.points.features["class"].tolist() == ["mitosis"] * 6
    assert panel.view.points.features["score"].between(0.1, 1).all()


def test_training_from_a_folder(viewer, user, tmp_path):
    for seed in range(2):
        save_labelled(tmp_path / "in", str(seed), cw.samples.synthetic_he((512, 512), mitoses=6, seed=seed))
    panel = user.open("Train Cell Words")
    panel.folder.value, panel.out.value = tmp_path / "in", tmp_path / "a.cellwords"
    panel.form.controls["preset"].value, panel.form.controls["atoms"].value = "paper", 4
    user.type(panel.folder_pixel_size, "0.25")
    user.press(panel.complete)
    user.press(panel.run_button, panel)
    assert cw.load_model(tmp_path / "a.cellwords").words.atoms.shape == (8, 81 * 81)


def test_training_asks_what_an_unknown_class_means(viewer, user, tmp_path, he, monkeypatch):
    viewer.add_image(he.image, metadata={"pixel_size": 0.25})
    viewer.add_points(he.points, features={"class": ["Teilung"] * len(he.points)})
    asked = []
    monkeypatch.setattr(mitosis_tools, "ask_meaning", lambda _, label, classes: asked.append(label) or "mitosis")
    panel = user.open("Train Cell Words")
    panel.out.value = tmp_path / "mine.cellwords"
    user.press(panel.complete)
    user.press(panel.run_button)
    user.qtbot.waitUntil(lambda: panel.runner.message.text().startswith("Saved"), timeout=180_000)
    assert asked == ["Teilung"]
    assert cw.load_model(panel.out.value).history["labels"]["mitosis"] == len(he.points)


def test_normalising_and_exporting(viewer, user, tmp_path, ihc):
    target = viewer.open_sample("napari-cellwords", "real_ihc")[0]
    viewer.add_image(ihc.image, name="a", scale=(0.5, 0.5), **MICRONS)
    panel = user.open("Normalise colour")
    panel.target_layer.choose(target)
    for button in (panel.stretched, panel.each_stain, panel.run_button):
        user.press(button, panel)
    assert [layer.name for layer in viewer.layers[2:]] == [
        "a stretched",
        "a haematoxylin",
        "a DAB",
        "a normalised",
        "a clusters",
    ]
    expected = cw.normalize(ihc.image, target.data)
    np.testing.assert_array_equal(viewer.layers["a normalised"].data, expected)
    assert viewer.layers["a clusters"].data[tuple(ihc.points.astype(int).T)].all()
    exported = cw.open_slide(user.save(panel.export_button, panel, tmp_path / "a.ome.tif"))
    np.testing.assert_array_equal(exported.levels[0][:], expected)
    assert exported.pixel_size == 0.5
    with pytest.raises(cw.CellwordsError, match="original pixels"):
        cw.plugin.score_ihc(viewer.layers["a normalised"])


def test_comparing(viewer, user):
    _, truth = viewer.open_sample("napari-cellwords", "synthetic_ihc")
    panel = user.open("Compare normalisers")
    panel.points.choose(truth)
    user.press(panel.run_button, panel)
    assert not panel.runner.message.text()
    assert (panel.table.rowCount(), panel.table.columnCount(), panel.table.item(0, 3).text()) == (8, 5, "1")
    user.press(panel.cubes_button)
    assert (panel.cubes.dims.ndisplay, panel.cubes.layers["khan"].data.shape[1]) == (3, 3)


def test_closing_the_image_while_its_result_appears_leaves_no_layer_behind(user, ihc):
    viewer, panel = user.viewer, user.open("IHC")
    image = viewer.add_image(ihc.image, scale=(0.5, 0.5), **MICRONS)
    viewer.layers.events.inserted.connect(
        lambda _: QTimer.singleShot(0, lambda: image in viewer.layers and viewer.layers.remove(image))
    )
    user.press(panel.run_button, panel)
    assert (list(viewer.layers), panel.runner.message.text()) == ([], "Cancelled.")
