import json
import os
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
import shapely
import tifffile
from PIL import Image

import cellwords as cw
from tests.helpers import glass, save_image, save_labelled, save_slide


@pytest.fixture
def score(tmp_path, command):
    return lambda *arguments, status=0: command(
        "score", *arguments, "--pixel-size", 0.5, "--out", tmp_path / "out", status=status
    )


def tags(path):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(path.read_text("utf-8"))
    return found


def test_detect_writes_what_the_api_finds(tmp_path, command, he, mitoses):
    save_image(tmp_path / "in" / "a.png", he.image)
    save_image(tmp_path / "in" / "blank.png", glass())
    command("detect", tmp_path / "in", "--pixel-size", 0.25, "--out", tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out" / "a.mitoses.csv"), mitoses.table, check_dtype=False)
    assert (tmp_path / "out" / "blank.mitoses.csv").read_text().splitlines() == [",".join(mitoses.table)]
    summary = pd.read_csv(tmp_path / "out" / "mitoses-summary.csv")
    assert summary["mitoses"].tolist() == [len(mitoses.points), 0]
    assert summary["nottingham_score"].isna().all()


def test_bad_files_are_listed_and_do_not_stop_the_rest(tmp_path, score, ihc):
    whole = save_image(tmp_path / "in" / "c.png", ihc.image).read_bytes()
    (tmp_path / "in" / "a.png").write_bytes(whole[:9000])
    (tmp_path / "in" / "b.svs").write_text("not a slide")
    save_image(tmp_path / "in" / "d.png", ihc.image[..., 0])
    assert "a.png cannot be read" in score(tmp_path / "in", tmp_path / "gone.png", status=1)
    summary = pd.read_csv(tmp_path / "out" / "ihc-summary.csv")
    assert summary["status"].tolist() == ["failed", "failed", "ok", "failed", "failed"]
    assert "greyscale" in summary["error"][3]
    assert summary["nuclei"][2] == len(ihc.points)


def test_a_missing_pixel_size_names_the_option(tmp_path, command, he):
    assert "--pixel-size" in command(
        "detect", save_image(tmp_path / "a.png", he.image), "--out", tmp_path / "out", status=1
    )


def test_a_rerun_skips_only_what_has_not_changed(tmp_path, score, ihc):
    paths = [save_image(tmp_path / "in" / f"{name}.png", ihc.image[:200, :200]) for name in "abc"]
    assert "3 done" in score(tmp_path / "in")
    summary = (tmp_path / "out" / "ihc-summary.csv").read_text()
    assert "0 done, 3 already" in score(tmp_path / "in")
    assert (tmp_path / "out" / "ihc-summary.csv").read_text() == summary
    save_image(paths[0], ihc.image[200:, :200])
    (tmp_path / "out" / "b.nuclei.csv").unlink()
    assert "2 done, 1 already" in score(tmp_path / "in")
    assert "3 done" in score(tmp_path / "in", "--weak", 0.2)


def test_inputs_with_one_name_keep_their_own_results_across_runs(tmp_path, score, ihc):
    names = "one/a.png", "one/a.tif", "two/A.png", "three/a.png"
    paths = [save_image(tmp_path / name, ihc.image[: 100 * n + 100, :200]) for n, name in enumerate(names)]
    score(*paths[:3])
    score(paths[3])
    assert len({len(pd.read_csv(table)) for table in (tmp_path / "out").glob("*.nuclei.csv")}) == 4
    assert "4 already" in score(*paths[::-1])


def test_no_input_target_or_strangers_image_is_overwritten(tmp_path, command, ihc):
    image, target = (
        save_image(tmp_path / "in" / "a.png", ihc.image),
        save_image(tmp_path / "out" / "a.png", ihc.image[::-1]),
    )
    before = image.read_bytes(), target.read_bytes()
    for options in (("--out", image.parent), ("--out", target.parent, "--target", target), ("--out", target.parent)):
        assert "would overwrite" in command("normalize", image, *options, status=1)
    assert (image.read_bytes(), target.read_bytes()) == before


def test_a_full_disk_harms_no_earlier_result(tmp_path, score, ihc, monkeypatch):
    path = save_image(tmp_path / "a.png", ihc.image[:200, :200])
    score(path)
    before = {file: file.read_bytes() for file in (tmp_path / "out").glob("*.*") if file.is_file()}

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in score(path, "--weak", 0.6, status=1)
    assert {file: file.read_bytes() for file in before} == before


def test_odd_names_stay_text(tmp_path, score, ihc):
    name = "=é <script>#1" if os.name != "nt" else "=é #1"
    score(save_image(tmp_path / f"{name}.png", ihc.image), "--marker", "er")
    assert pd.read_csv(tmp_path / "out" / "ihc-summary.csv")["name"][0] == f"'{name}"
    index, report = tags(tmp_path / "out" / "ihc-index.html"), tags(tmp_path / "out" / f"{name}.nuclei.html")
    assert "script" not in {tag for tag, _ in index + report}
    assert all(attributes["src"].startswith("data:") for tag, attributes in report if tag == "img")
    assert next(attributes["href"] for tag, attributes in index if tag == "a").endswith("%231.nuclei.html")


def test_regions_from_files_and_geojson_for_qupath(tmp_path, score, ihc, nuclei):
    for name, box in (("regions/a.geojson", (0, 0, 300, 448)), ("out.geojson", (0, 0, 640, 100))):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(shapely.to_geojson(shapely.box(*box)))
    score(
        save_image(tmp_path / "a.png", ihc.image),
        "--regions",
        tmp_path / "regions",
        "--exclude",
        tmp_path / "out.geojson",
        "--geojson",
    )
    wanted = nuclei.table.query("x <= 300 and y > 100")
    features = json.loads((tmp_path / "out" / "a.nuclei.geojson").read_text())["features"]
    cells = [feature for feature in features if feature["properties"]["objectType"] == "detection"]
    assert [cell["properties"]["classification"]["name"] for cell in cells] == wanted["grade"].map(
        {"negative": "Negative", "moderate": "2+"}
    ).tolist()
    assert all(
        shapely.geometry.shape(cell["geometry"]).contains(shapely.Point(x, y))
        for cell, x, y in zip(cells, wanted.x, wanted.y, strict=True)
    )
    assert cells[0]["properties"]["measurements"]["dab"] == pytest.approx(wanted["dab"].iloc[0], abs=1e-3)


def test_normalize_writes_a_png_for_a_field_and_a_pyramid_for_a_slide(tmp_path, command, ihc):
    image = np.tile(ihc.image, (3, 2, 1))
    inputs = save_image(tmp_path / "a.png", ihc.image), save_slide(tmp_path / "b.ome.tif", image, 0.5)
    command("normalize", *inputs, "--method", "ihc", "--out", tmp_path / "out")
    np.testing.assert_array_equal(Image.open(tmp_path / "out" / "a.png"), cw.normalize(ihc.image))
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "out" / "b.ome.tif"), cw.normalize(image))
    written = cw.open_slide(tmp_path / "out" / "b.ome.tif")
    assert (written.pixel_size, len(written.levels)) == (0.5, 3)


def test_train_then_detect_and_evaluate(tmp_path, command):
    for seed in range(4):
        save_labelled(tmp_path / "in", f"one{seed}", cw.samples.synthetic_he((512, 512), mitoses=6, seed=seed))
    data, model = (tmp_path / "in", "--pixel-size", 0.25), tmp_path / "a.cellwords"
    assert "overwrite" in command("train", *data, "--out", tmp_path / "in" / "one0.csv", status=1)
    assert "Cross-validated F1" in command("train", *data, "--preset", "paper", "--atoms", 5, "--out", model)
    command("evaluate", "mitoses", *data, "--model", model, "--out", tmp_path / "out")
    figures = pd.read_csv(tmp_path / "out" / "mitosis-accuracy.figures.csv").iloc[0]
    assert figures["labelled"] == 24
    assert 0.6 < figures["f1_low"] <= figures["f1"] <= figures["f1_high"]
    assert "mean" in command("evaluate", "learning", *data)
    command("evaluate", "experiment", "alignment", *data, "--repeats", 2, "--out", tmp_path / "out")
    trials = pd.read_csv(tmp_path / "out" / "experiment-alignment.trials.csv")
    assert trials["trial"].tolist() == ["aligned", "not aligned"]
    assert trials["f1"][0] > 0.6
    assert 0 < trials["p_value"][1] <= 1


def test_evaluating_nuclei_and_normalisers(tmp_path, command, ihc):
    save_labelled(tmp_path / "in", "a", ihc)
    command("evaluate", "nuclei", tmp_path / "in", "--pixel-size", 0.5, "--out", tmp_path / "out")
    figures = pd.read_csv(tmp_path / "out" / "nucleus-accuracy.figures.csv").iloc[0]
    assert figures[["f1", "sensitivity", "specificity", "percent_positive_error"]].tolist() == [1, 1, 1, 0]
    command("evaluate", "colours", tmp_path / "in", "--out", tmp_path / "out")
    means = pd.read_csv(tmp_path / "out" / "normaliser-accuracy.means.csv", index_col="method")
    assert (len(means), means["qssim"]["original"], means["cnacd_accuracy"].min()) == (8, 1, 1)
    assert (
        len(command("evaluate", "grid", tmp_path / "in" / "a.png", "--points", tmp_path / "in" / "a.csv").splitlines())
        == 28
    )


def test_a_second_run_adds_its_rows_and_a_rerun_leaves_no_stale_file(tmp_path, score, ihc):
    first, second = (save_image(tmp_path / f"{name}.png", ihc.image[:200, :200]) for name in ("b", "a"))
    score(first, "--marker", "er", "--geojson")
    score(second, "--marker", "ki67")
    score(tmp_path / "typo.png", status=1)
    score(first, "--marker", "pr")
    summary = pd.read_csv(tmp_path / "out" / "ihc-summary.csv")
    assert summary[["name", "marker"]].to_numpy().tolist() == [["b", "pr"], ["a", "ki67"]]
    assert {"allred_total", "ki67_index"} <= set(summary)
    assert not list((tmp_path / "out").glob("*.geojson"))


def test_a_given_pixel_size_overrides_only_that_of_a_single_file(tmp_path, score, ihc):
    stated = save_slide(tmp_path / "a.ome.tif", ihc.image[:200, :200], 0.45)
    assert "not used" in score(stated, save_image(tmp_path / "b.png", ihc.image[:200, :200]))
    assert pd.read_csv(tmp_path / "out" / "ihc-summary.csv")["pixel_size"].tolist() == [0.45, 0.5]
    score(stated)
    assert pd.read_csv(tmp_path / "out" / "ihc-summary.csv")["pixel_size"].tolist() == [0.5, 0.5]


def test_an_unwritable_folder_is_refused_before_any_work(tmp_path, command, ihc):
    image = save_image(tmp_path / "a.png", ihc.image)
    assert "Nothing can be written" in command("score", image, "--out", image / "out", status=1)


def test_a_write_that_fails_midway_leaves_the_earlier_outputs_agreeing(tmp_path, score, ihc, monkeypatch):
    def outputs():
        return {file.name: file.read_bytes() for file in (tmp_path / "out").glob("a.*")}

    def fail(*arguments):
        raise OSError(28, "No space left on device")

    path = save_image(tmp_path / "a.png", ihc.image[:200, :200])
    score(path)
    before = outputs()
    monkeypatch.setattr("cellwords.batch.analysing.write_report", fail)
    assert "No space left" in score(path, "--weak", 0.6, status=1)
    assert outputs() == before
    assert not [*(tmp_path / "out").rglob("*.part"), *(tmp_path / "out").rglob("outputs")]
    assert "1 already finished" in score(path)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8_gets_its_row_and_its_review(tmp_path, score, ihc):
    save_image(tmp_path / "in" / os.fsdecode(b"caf\xe9.png"), ihc.image[:200, :200])
    score(tmp_path / "in")
    assert pd.read_csv(tmp_path / "out" / "ihc-summary.csv")["name"].tolist() == ["caf\ufffd"]
    assert cw.Study(tmp_path / "out").open("caf\ufffd").slide is not None


def test_a_stopped_run_goes_on_from_its_finished_tiles(tmp_path, ihc):
    path, study = (
        save_slide(tmp_path / "a.ome.tif", np.tile(ihc.image[:200], (1, 5, 1)), 0.5),
        cw.Study(tmp_path / "out"),
    )
    reports = []

    def stop(stage, done, total):
        if (stage, done) == ("Finding nuclei", 3):
            raise cw.Cancelled

    with pytest.raises(cw.Cancelled):
        study.analyse([path], "er", progress=stop)
    assert "not finished" in pd.read_csv(tmp_path / "out" / "ihc-summary.csv")["error"][0]
    (log,) = (tmp_path / "out").rglob("*.tiles")
    log.write_bytes(log.read_bytes() + (10**6).to_bytes(8) + b"a tile that was cut short")

    study.analyse([path], "er", progress=lambda *report: reports.append(report))
    assert min(done for stage, done, _ in reports if stage == "Finding nuclei") == 2
    resumed = cw.load_result(tmp_path / "out" / "a.nuclei.cwresult")
    assert resumed.contents().digest() == cw.score_ihc(path, marker="er").contents().digest()
    assert not log.exists()


def test_train_takes_the_reviews_of_a_results_folder(tmp_path, command, he):
    study = cw.Study(tmp_path / "out", "Ann")
    study.analyse([save_image(tmp_path / "a.png", he.image)], "he", pixel_size=0.25)
    arguments = "train", study.folder, "--out", tmp_path / "a.cellwords"
    assert "Review some slides first" in command(*arguments, status=1)
    review = study.open("a")
    review.decide(he.points[:4], "mitosis")
    review.decide(he.points[4:], "not mitosis")
    review.flush()
    command(*arguments)
    assert cw.load_model(tmp_path / "a.cellwords").history["labels"] == {"mitosis": 4, "not mitosis": 2}


def test_a_folder_that_0_2_0_wrote_keeps_its_rows(tmp_path, score, ihc):
    entry = {
        "version": 1,
        "input": "Old.png",
        "stamp": "",
        "key": "[]",
        "row": {"nuclei": 7, "report": "Old.nuclei.html"},
    }
    (tmp_path / "out/.cellwords/ihc").mkdir(parents=True)
    (tmp_path / "out/.cellwords/ihc/old.json").write_text(json.dumps(entry | {"outputs": {"Old.nuclei.html": ""}}))
    (tmp_path / "out/Old.nuclei.html").touch()
    score(save_image(tmp_path / "a.png", ihc.image[:100, :100]))
    assert pd.read_csv(tmp_path / "out/ihc-summary.csv", index_col="name")["nuclei"]["Old"] == 7


def test_a_rerun_keeps_the_quality_map_that_was_painted_on_that_image(tmp_path, command, he, mitoses):
    def rerun(threshold):
        command("detect", image, "--pixel-size", 0.25, "--threshold", threshold, "--out", tmp_path / "out")
        return cw.load_result(tmp_path / "out" / "a.mitoses.cwresult")

    image = save_image(tmp_path / "a.png", he.image)
    rerun(0.3)
    flaws = np.zeros_like(mitoses.tissue.flaws)
    flaws[:3] = 1
    review = cw.Review.open(tmp_path / "out" / "a.mitoses.cwresult")
    review.adopt(cw.detect_mitoses(image, 0.25, quality_map=flaws))
    review.flush()
    assert rerun(0.31).summary["left_out_percent"] == pytest.approx(25, abs=2)

    save_image(image, he.image[::-1])
    assert rerun(0.32).summary["left_out_percent"] == 0
