"""A study with mouse and keys, from its manifest to cases.csv."""

import shutil

import pandas as pd
import pytest
from qtpy.QtCore import Qt
from qtpy.QtGui import QDesktopServices

import cellwords as cw
from cellwords.plugin import launch
from cellwords.samples.study import synthetic_he_slide
from tests.helpers import save_slide


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    cw.save_image(synthetic_he_slide(mitoses=20), folder / "a-he.tif")
    for name, positive in (("a-ki67", 0.4), ("b-ki67", 0.1)):
        save_slide(folder / f"{name}.ome.tif", cw.samples.synthetic_ihc((900, 1000), positive=positive).image, 0.5)
    (folder / "broken.tif").write_text("not a slide")
    rows = ["b-ki67.ome.tif,case10,ki67", "broken.tif,case3,he", "a-he.tif,case2,he", "a-ki67.ome.tif,case2,ki67"]
    (folder / "manifest.csv").write_text("\n".join(["slide,case,stain", *rows]))
    cw.Study(folder / "results").run(folder / "manifest.csv")
    return folder / "results"


@pytest.fixture
def results(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "results")


def open_study(user, folder, observer=None):
    panel = user.open("Study")
    panel.open_folder(folder, observer)
    user.finish(panel)
    return panel


def go_on(user, panel):
    user.key("N")
    user.finish(panel)
    return panel.controller.views[-1]


def test_from_the_worklist_to_the_table_of_cases(viewer, user, results, monkeypatch):
    height = user.window.height()
    panel = open_study(user, results)
    assert [entry.case for entry in panel.entries] == ["case2", "case2", "case3", "case10"]

    review = go_on(user, panel).review
    user.key(Qt.Key.Key_Return)
    for _ in range(15):
        user.key("A")
    assert (review.next_cell(), review.result.summary["nottingham_score"]) == (None, 3)
    panel.tabs.setCurrentWidget(form := panel.case_form)
    form.form.controls["tubules"].value = 3
    user.qtbot.mouseClick(box := form.form.controls["pleomorphism"].native, Qt.MouseButton.LeftButton)
    box.setCurrentText("2")
    box.hidePopup()
    assert user.window.focusWidget() is not box  # or N would choose "not chosen"
    assert "Nottingham grade: 3" in form.figures.text()
    shown = []
    monkeypatch.setattr(QDesktopServices, "openUrl", shown.append)
    user.press(form.report_button, panel)
    assert shown[0].fileName() == "case2.html"

    for name in ("a-ki67", "b-ki67"):  # the slide that failed is passed over
        view = go_on(user, panel)
        assert set(viewer.layers) - {view.hotspot} == {view.image, *view.layers} - {view.hotspot}
        assert (view.image.name, len(view.points.data)) == (name, len(view.result.points))
        user.key("S")
    assert form.form.values()["tubules"] is None

    user.press(panel.collect_button, panel)
    cases = pd.read_csv(results / "cases.csv", index_col="case")
    assert cases.loc["case2", ["nottingham_score", "nottingham_grade"]].tolist() == [3, 3]
    assert cases.loc[["case2", "case10"], "reviewed_ki67_index"].tolist() == pytest.approx([40, 10], abs=3)
    user.qtbot.waitUntil(lambda: panel.tally.text() == "3 of 4 slides reviewed")
    assert user.window.height() <= height + 60

    viewer.add_image(cw.samples.synthetic_ihc((100, 100)).image)
    assert not form.isEnabled()  # since this tissue is not the case's


def test_an_observer_does_not_see_anothers_decisions(user, results):
    panel = open_study(user, results, "AB")
    go_on(user, panel)
    user.key(Qt.Key.Key_Return)
    user.key("R")
    mitoses = user.open("Mitoses")
    mitoses.tabs.setCurrentWidget(mitoses.export_tab)
    user.save(mitoses.export_tab.buttons["review"], mitoses, results.parent / "copy.cwreview")
    mitoses.take_keys()
    user.key("R")  # still goes to the study's own file
    panel.observer.setEditText("CD")
    user.qtbot.keyClick(panel.observer.lineEdit(), Qt.Key.Key_Return)
    user.finish(panel)
    assert len(go_on(user, panel).result.decisions) == 0
    assert len(cw.Study(results, "AB").open("a-he").result.decisions) == 2


def test_a_slide_stays_open_while_its_decisions_cannot_be_saved(user, results):
    panel = open_study(user, results, "AB")
    view = go_on(user, panel)
    (results / "observers").touch()  # where their folder should go
    user.key(Qt.Key.Key_Return)
    user.key("R")
    assert go_on(user, panel) is view
    assert "⚠" in panel.runner.message.text()
    (results / "observers").unlink()
    assert go_on(user, panel) is not view
    assert len(cw.Study(results, "AB").open("a-he").result.decisions) == 1


def test_a_folder_of_new_slides_is_analysed_in_the_background(user, tmp_path, ihc):
    save_slide(tmp_path / "new.ome.tif", ihc.image, 0.5)
    panel = open_study(user, tmp_path)
    assert "1 new" in panel.runner.message.text()
    panel.analyse([tmp_path], "er")
    user.qtbot.waitUntil(lambda: [entry.status for entry in panel.entries] == ["to review"], timeout=120_000)
    assert go_on(user, panel).result.settings.marker == "er"


def test_the_command_refuses_what_it_cannot_open(tmp_path):
    (tmp_path / "notes.docx").touch()
    for inputs, cause in (([tmp_path / "gone"], "not exist"), ([tmp_path / "notes.docx"], "not an image")):
        with pytest.raises(cw.CellwordsError, match=cause):
            launch.open_viewer(inputs)
