"""Regions keep their names and classes in napari, and the command's rule decides which are scored."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely
from qtpy.QtCore import Qt

import cellwords as cw
from cellwords.plugin import regions
from cellwords.plugin.panels import forms
from tests.helpers import save_slide

LEFT_HALF, RIGHT_HALF = shapely.box(0, 0, 300, 448), shapely.box(320, 0, 640, 448)


def write_regions(path, areas):
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(area),
            "properties": {"classification": {"name": name}},
        }
        for name, area in areas.items()
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.fixture
def panel(user, ihc, tmp_path):
    panel = user.open("IHC")
    user.open_file(panel, save_slide(tmp_path / "case.ome.tif", ihc.image, 0.5))
    return panel


def test_opened_regions_are_scored_as_the_command_would_and_each_gets_a_row(user, panel, tmp_path):
    areas = {"Tumor": LEFT_HALF, "Control": RIGHT_HALF, "Ignore*": shapely.box(0, 0, 300, 100)}
    path = write_regions(tmp_path / "drawn.geojson", areas)
    user.open_file(panel, path)
    user.press(panel.run_button, panel)
    points = panel.view.result.points
    slide = tmp_path / "case.ome.tif"
    np.testing.assert_array_equal(points, cw.score_ihc(slide, regions=cw.read_regions(path, slide)).points)
    assert points[:, 1].max() <= 300 and points[:, 0].min() >= 100

    panel.tabs.setCurrentWidget(tab := panel.regions_tab)
    user.finish(panel)
    assert [tab.table.item(row, 0).text() for row in range(tab.table.rowCount())] == ["Tumor", "Control"]
    assert tab.table.item(0, 1).text() == str(panel.view.result.summary["nuclei"])


def test_where_it_is_unclear_the_user_chooses_and_a_saved_review_remembers(viewer, user, panel, tmp_path):
    user.open_file(panel, write_regions(tmp_path / "drawn.geojson", {"Lesion": LEFT_HALF, "Nodule": RIGHT_HALF}))
    user.press(panel.run_button, panel)
    assert "Lesion or Nodule" in panel.runner.message.text()
    panel.region_table.table.item(1, 0).setCheckState(Qt.CheckState.Checked)
    user.press(panel.run_button, panel)
    assert panel.view.result.points[:, 1].min() >= 320
    assert "Nodule" in panel.view.result.summary["regions"]

    saved = panel.view.review.save(tmp_path / "case.cwreview")
    viewer.layers.clear()
    cw.plugin.open_review(saved)
    assert panel.drawn_regions().include.equals(RIGHT_HALF)


def test_a_region_that_is_classed_as_a_control_is_no_longer_scored(user, panel):
    image = panel.header.layer
    user.press(panel.draw_buttons["include"])
    for left in (20, 340):
        user.lasso(image, [(20, left), (20, left + 250), (400, left + 250), (400, left)])
    assert len(panel.drawn_regions().scored) == 2
    panel.region_table.table.item(1, 1).setText("Control")
    chosen = panel.drawn_regions()
    assert chosen.include.bounds[2] < 300
    assert [region.class_name for region in chosen.named] == ["Tumor", "Control"]


def test_a_detailed_outline_is_drawn_simply_and_analysed_exactly(viewer, ihc):
    angles = np.linspace(0, 2 * np.pi, 200_000, endpoint=False)
    radii = 150 + np.random.default_rng(0).uniform(0, 0.5, len(angles))
    traced = shapely.Polygon(np.column_stack([300 + radii * np.cos(angles), 220 + radii * np.sin(angles)]))
    image = viewer.add_image(ihc.image, scale=(0.5, 0.5), translate=(7, 9))
    outlines, options, _ = regions.regions_layer([cw.Region(traced, "A", "Tumor")], "traced", image)
    layer = viewer.add_shapes(outlines, **options)
    assert len(layer.data[0]) <= 400
    ((region, _),) = regions.drawn_in(layer, image)
    assert region.area.equals_exact(traced, 1e-6)


def test_an_outline_stays_thin_in_a_close_up(viewer, user, panel, tmp_path):
    layer = user.open_file(panel, write_regions(tmp_path / "drawn.geojson", {"Tumor": LEFT_HALF}))
    viewer.scene.camera.zoom = 20  # so a pixel of 0.5 µm spans ten of the screen's
    user.qtbot.waitUntil(lambda: 0.1 < layer.edge_width[0] < 0.4)


def with_tissue_at(shape, fields):
    """Bare glass with each field at its (row, column)."""
    image = np.full((*shape, 3), 244, np.uint8)
    for (row, column), field in fields.items():
        image[row : row + field.shape[0], column : column + field.shape[1]] = field
    return image


def test_the_user_says_which_pieces_count(viewer, user):
    pale, brown = (cw.samples.synthetic_ihc((640, 640), positive=share).image for share in (0, 0.9))
    viewer.add_image(with_tissue_at((700, 2600), {(30, 30): pale, (30, 1900): brown}), metadata={"pixel_size": 0.5})
    panel = user.open("IHC")
    user.press(panel.run_button, panel)
    panel.tabs.setCurrentWidget(tab := panel.regions_tab)
    user.finish(panel)
    tab.table.item(1, 0).setCheckState(Qt.CheckState.Unchecked)
    user.press(tab.score_ticked, panel)
    assert panel.view.result.summary["percent_positive"] == 0
    assert [forms.is_ticked(tab.table.item(row, 0)) for row in range(2)] == [True, False]


def test_strokes_become_the_scored_region_with_no_new_run(viewer, user, qtbot, tmp_path):
    large, small = (cw.samples.synthetic_ihc((640, 512), radius=radius, positive=0).image for radius in (5.5, 2.5))
    image = viewer.add_image(np.hstack([large, small]), metadata={"pixel_size": 0.5})
    review = cw.plugin.review_of(cw.plugin.score_ihc(image, cells="all"))
    found, panel = review.result.found, user.open("Paint to teach")
    for name, column in (("Tumour", 200), ("Stroma", 820)):
        user.press(panel.brushes[name])
        user.drag(user.canvas, *(user.on_canvas(image, (row, column)) for row in (100, 300, 540)))
    qtbot.waitUntil(lambda: "tissue map" in viewer.layers and not panel.runner.busy, timeout=120_000)
    user.press(panel.slide_button, panel)
    user.press(panel.use_button, panel)
    assert review.result.found is found
    assert np.mean(review.result.points[:, 1] < 512) > 0.8
    assert cw.TissueModel.of(user.save(panel.save_button, panel, tmp_path / "a.cellwords")).names == (
        "Tumour",
        "Stroma",
    )
    exported = cw.read_regions(user.save(panel.export_button, panel, tmp_path / "a.geojson"), "case.ome.tif")
    assert exported.include.area == pytest.approx(review.result.tissue.regions.include.area, rel=0.01)


def test_a_microarray_from_its_grid_to_its_cases(viewer, user, tmp_path):
    core = cw.samples.synthetic_ihc((400, 400), pixel_size=1).image
    core[np.hypot(*np.ogrid[-200:200, -200:200]) > 200] = 244
    places = [(50 + 600 * row, 50 + 600 * column) for row in range(2) for column in range(3)]
    viewer.add_image(with_tissue_at((1100, 1700), dict.fromkeys(places, core)), metadata={"pixel_size": 1.0})
    panel = user.open("Tissue microarray")
    user.press(panel.run_button, panel)
    assert panel.grid().shape == (2, 3), panel.runner.message.text()
    user.click(panel.header.layer, (250, 850))
    user.press(panel.missing_button)
    user.press(panel.use_button, panel)

    ihc_panel = user.open("IHC")
    user.press(ihc_panel.run_button, ihc_panel)
    assert list(ihc_panel.view.result.named_regions()) == ["A1", "A3", "B1", "B2", "B3"]

    user.open("Tissue microarray")
    panel.core_map.value = tmp_path / "map.csv"
    panel.core_map.value.write_text(",1,2,3\nA,x,x,x\nB,y,y,y\n")
    cases = pd.read_csv(user.save(panel.cases_button, panel, tmp_path / "cases.csv"))
    assert dict(zip(cases["case"], cases["cores"], strict=True)) == {"x": "A1 A3", "y": "B1 B2 B3"}
