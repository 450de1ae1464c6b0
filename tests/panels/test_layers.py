"""The console's functions, readers and the writer."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from npe2 import PluginManager, PluginManifest

import cellwords as cw
from cellwords.analysis.fingerprint import fingerprint
from cellwords.plugin import views
from cellwords.plugin.layers import slide_layer, slide_reader
from cellwords.plugin.opening import open_path
from cellwords.slide.base import LazyLevel, Stage
from tests.helpers import save_slide

PLUGIN = "napari-cellwords"


def in_world(layer, points):
    return np.array([layer.data_to_world(point) for point in points])


@pytest.mark.parametrize(
    "place",
    [
        {"scale": (0.5, 0.5), "translate": (100, -40), "rotate": 30},
        {"affine": [[0, 0.5, 7], [0.5, 0, 9], [0, 0, 1]], "units": ("um", "um")},
        {"multiscale": True, "scale": (2, 2)},
    ],
)
def test_outputs_lie_on_the_tissue_at_full_resolution(viewer, ihc, nuclei, place):
    image = viewer.add_image(
        [ihc.image, ihc.image[::4, ::4]] if "multiscale" in place else ihc.image, rgb=True, **place
    )
    if "units" not in place:
        with pytest.raises(cw.CellwordsError, match="pixel size"):
            cw.plugin.score_ihc(image)
    points = cw.plugin.score_ihc(image, None if "units" in place else 0.5)
    cw.plugin.normalize(image)
    np.testing.assert_array_equal(points.data, nuclei.points)
    for layer in viewer.layers:
        np.testing.assert_allclose(in_world(layer, nuclei.points[:3]), in_world(image, nuclei.points[:3]), atol=1e-3)
        assert layer.units == image.units


def test_a_rerun_in_the_console_keeps_decisions_and_layers(viewer):
    image, truth = viewer.open_sample(PLUGIN, "synthetic_he")
    points = cw.plugin.detect_mitoses(image)
    cw.plugin.review_of(points).decide(truth.data[0], "apoptosis")
    count = len(viewer.layers)
    assert cw.plugin.detect_mitoses(image, threshold=0.1) is points
    assert (len(viewer.layers), cw.plugin.review_of(points).result.summary["user_decisions"]) == (count, 1)


def test_a_slide_is_shown_and_normalised_without_reading_it_all(viewer, qtbot, ihc):
    read = []

    def level(step):
        def cut(window):
            read.append(np.prod(window.shape) * (step == 1))
            rows, columns = (np.arange(part.start, part.stop) * step for part in window.slices)
            return ihc.image[np.ix_(rows % 448, columns % 640)]

        return LazyLevel((80_000 // step, 100_000 // step, 3), cut)

    data, options, _ = slide_layer(cw.Slide([level(step) for step in (1, 8, 64)], 0.5), "large")
    image = viewer.add_image(data, **options)
    qtbot.wait(100)
    assert not sum(read)
    normalised = cw.plugin.normalize(image)
    assert normalised.data[0][50_000:50_100, 70_000:70_100].max() == 255
    assert sum(read) < 0.02 * 8e9  # samples for the fit, and a bounded number of blocks for the artefacts


def test_with_many_nuclei_the_layer_holds_those_in_view(viewer, qtbot, ihc, monkeypatch, tmp_path):
    monkeypatch.setattr(views, "MOST_DRAWN", 120)
    points = cw.plugin.score_ihc(viewer.add_image(ihc.image), 0.5)
    assert (len(points.data) <= 120, points.name.endswith("(in view)")) == (True, True)
    viewer.scene.camera.zoom, viewer.scene.camera.center = 20, (50, 50)
    qtbot.waitUntil(lambda: points.data.max() < 200)
    assert len(points.data) >= (ihc.points < 140).all(axis=1).sum()
    with pytest.raises(Exception, match="only the cells in view"):
        viewer.layers.save(str(tmp_path / "a.csv"), selected=True, plugin=PLUGIN)


@pytest.mark.parametrize("suffix", [".csv", ".geojson"])
@pytest.mark.parametrize("rows", ["", "600,20,=odd,0.5\n30,400,mitosis,0.25\n"])
def test_points_open_on_the_image_and_save_in_its_pixels(viewer, tmp_path, ihc, suffix, rows):
    image = viewer.add_image(ihc.image, scale=(0.5, 0.5), translate=(9, 9))
    (tmp_path / "in.csv").write_text("x,y,class,score\n" + rows)
    open_path(tmp_path / "in.csv", viewer)
    points = viewer.layers[-1]
    expected = np.array([(20, 600), (400, 30)])[: len(points.data)]
    np.testing.assert_allclose(in_world(points, points.data), in_world(image, expected))
    viewer.layers.save(str(tmp_path / f"out{suffix}"), selected=True, plugin=PLUGIN)
    saved = cw.read_annotations(tmp_path / f"out{suffix}")
    assert (saved.points.tolist(), saved.labels.tolist()) == (expected.tolist(), ["=odd", "mitosis"][: len(expected)])
    points.add((5, 5))
    assert pd.isna(points.features.get("score", pd.Series([None])).iloc[-1])


def test_points_placed_in_world_units_save_in_the_images_pixels(viewer, tmp_path, ihc):
    viewer.add_image(ihc.image, scale=(0.5, 0.5))
    viewer.add_points([(10, 300)])
    viewer.layers.save(str(tmp_path / "a.csv"), selected=True, plugin=PLUGIN)
    assert (tmp_path / "a.csv").read_text() == "x,y\n600.0,20.0\n"


@pytest.mark.parametrize(
    ("name", "claimed"),
    [(name, False) for name in ("a.png", "a.jpg", "a.csv", "a.txt", "a.json", "folder")]
    + [(name, True) for name in ("a.svs", "a.ome.tif", "a.geojson", "a.mitoses.csv", "a.mitoses.cwresult")],
)
def test_only_files_that_we_read_better_than_napari_are_claimed(tmp_path, name, claimed):
    (tmp_path / "folder").mkdir()
    plugins = PluginManager()
    plugins.register(PluginManifest.from_file(Path(cw.__file__).with_name("napari.yaml")))
    assert bool(list(plugins.iter_compatible_readers([str(tmp_path / name)]))) == claimed


def test_a_layer_gives_back_the_slide_that_the_commands_read(viewer, ihc, tmp_path):
    path = save_slide(tmp_path / "case 7.ome.tif", ihc.image, 0.5)
    stage = Stage((10.0, 20.0), (500.0, 500.0))
    slide = replace(cw.open_slide(path), stage=stage, unconverted=ihc.image[::-1])
    data, options, _ = slide_layer(slide, "renamed")
    image = viewer.add_image(data, **options)
    back = slide_reader(image)()
    assert (back.name, back.stage, fingerprint(back)) == ("case 7", stage, fingerprint(slide))
    image.data = 255 - image.data
    assert fingerprint(slide_reader(image)()) != fingerprint(slide)
