"""A study, from its manifest to its final tables."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from typer.testing import CliRunner

import cellwords as cw
from cellwords.cli.main import app
from cellwords.study.agreement import cohen_kappa, intraclass_correlation
from cellwords.study.manifest import ManifestRow, read_manifest
from tests.helpers import save_image, save_slide
from tests.simulation import planted, ring

MANIFEST = """Slide;Case;Stain;Pixel size;regions
slides\\he.png;P10;H&E;0,25;
slides/er.png;P10;ER;0,5;left.geojson

slides/ki67.ome.tif;P2;Ki-67;;
slides/gone.png;P3;pr;0,5;
"""


@pytest.fixture(scope="module")
def analysed(tmp_path_factory, he, ihc):
    folder = tmp_path_factory.mktemp("study")
    save_image(folder / "slides" / "he.png", he.image[:400, :400])
    save_image(folder / "slides" / "er.png", ihc.image)
    save_slide(folder / "slides" / "ki67.ome.tif", ihc.image[::-1], 0.5)
    (folder / "left.geojson").write_text(shapely.to_geojson(shapely.box(0, 0, 500, 448)))
    (folder / "manifest.csv").write_text(MANIFEST, "utf-8-sig")
    words = ["run", str(folder / "manifest.csv"), "--out", str(folder / "out"), "--fewest-ki67", "50"]
    outcome = CliRunner().invoke(app, words, catch_exceptions=False)
    assert "3 done, 0 already finished, 1 failed" in outcome.output
    return folder


@pytest.fixture
def out(tmp_path, analysed):
    return shutil.copytree(analysed, tmp_path / "copy") / "out"


def table(path, index):
    return pd.read_csv(path, index_col=index)


def review_mitoses(study, name, accepted):
    review = study.open(name)
    review.decide(review.result.points[:accepted], "mitosis")
    while (cell := review.next_cell()) is not None:
        review.decide(cell, "not mitosis")
    review.flush()


def test_the_worklist_is_in_natural_order_and_follows_the_reviews(out):
    study = cw.Study(out)
    first, failed, *_ = entries = study.worklist()
    assert [(entry.case, entry.stain) for entry in entries] == [
        ("P2", "ki67"),
        ("P3", "pr"),
        ("P10", "er"),
        ("P10", "he"),
    ]
    assert (first.status, first.quality, first.thumbnail.exists(), failed.status) == ("to review", "ok", True, "failed")
    review = study.open(first)
    review.change_settings(weak=0.2)
    review.flush()
    assert study.worklist()[0].status == "in review"
    review.sign_off()
    review.flush()
    assert (study.worklist()[0].status, cw.Study(out, "Ann").worklist()[0].status) == ("reviewed", "to review")
    assert (study.next_after(first).name, study.next_after(entries[-1]).name) == ("er", "er")


def test_a_moved_study_is_not_analysed_again(out, command):
    printed = command("run", out.parent / "manifest.csv", "--out", out, "--fewest-ki67", 50, status=1)
    assert "0 done, 3 already finished, 1 failed" in printed
    assert len(cw.Study(out).worklist()) == 4


def test_collect_keeps_the_models_and_the_reviewed_figures_apart(out, command):
    review = cw.Study(out).open("ki67")
    before = review.result.summary["ki67_index"]
    review.decide(review.result.points[review.result.table["class"] == "negative"][:30], "strong")
    review.sign_off()
    review.flush()
    after = review.result.summary["ki67_index"]
    assert "gone has no figures" in command("collect", out)
    case, slide = table(out / "cases.csv", "case").loc["P2"], table(out / "slides.csv", "slide").loc["ki67"]
    for row in (case, slide):
        assert row[["ki67_index", "model_ki67_index", "reviewed_ki67_index"]].tolist() == [after, before, after]
    assert after > before
    assert table(out / "cases.csv", "case")["status"].to_dict() == {
        "P2": "reviewed",
        "P3": "failed",
        "P10": "to review",
    }
    region = table(out / "regions.csv", "slide").loc["er"]
    assert (region["case"], region["nuclei"]) == ("P10", table(out / "ihc-summary.csv", "name")["nuclei"]["er"])


@pytest.mark.parametrize(("accepted", "tubules", "grade"), [(3, 2, 1), (9, 2, 2), (16, 2, 2), (16, 3, 3)])
def test_the_nottingham_grade_needs_all_three_scores(out, mitoses, accepted, tubules, grade):
    planted(mitoses, ring((5000, 5000), 16), 0.9).save(out / "he.mitoses.cwresult")
    study = cw.Study(out)
    study.assess("P10", tubules=tubules, comment="<script>")
    study.assess("P10", pleomorphism=2, her2="1+")
    assert study.case_row("P10")["nottingham_grade"] is None
    review_mitoses(study, "he", accepted)
    row = table(study.collect()["cases"], "case").loc["P10"]
    assert (row["nottingham_grade"], row["her2"]) == (grade, "1+")
    page = study.write_case_report("P10").read_text("utf-8")
    assert f"{grade} (tubules {tubules}, pleomorphism 2" in page
    assert row["review_date"] in page
    assert "<script>" not in page


def test_a_slide_of_the_wrong_stain_gives_its_case_no_figures(tmp_path, ihc):
    study = cw.Study(tmp_path / "out")
    study.analyse([save_image(tmp_path / "a.png", ihc.image)], "he", pixel_size=0.5)
    (entry,) = study.worklist()
    assert (entry.quality, entry.headline, study.case_row("a")["hotspot_detections"]) == ("wrong stain", "", None)


def test_an_unstained_control_withholds_er(out):
    study = cw.Study(out)
    assert study.case_row("P10")["er_percent_positive"] > 0
    study.assess("P10", er_control="negative")
    assert study.case_row("P10")["er_percent_positive"] is None
    with pytest.raises(cw.CellwordsError, match="no case"):
        study.assess("P11", tubules=1)


def test_observers_get_their_agreement_and_a_disputed_score_is_left_out(tmp_path, mitoses):
    accepted = {"Ann": (2, 9, 9, 16), "Bo": (2, 9, 16, 16)}
    for number in range(4):
        planted(mitoses, ring((5000, 5000), 16), 0.9).save(tmp_path / f"{number}.mitoses.cwresult")
        for observer, counts in accepted.items():
            review_mitoses(cw.Study(tmp_path, observer), str(number), counts[number])
    paths = cw.Study(tmp_path).collect()
    assert table(paths["cases"], "case")["nottingham_score"].fillna(0).tolist() == [1, 2, 0, 3]
    assert len(pd.read_csv(paths["observers"])) == 8
    by_chance = (1 * 1 + 2 * 1 + 1 * 2) / 16
    kappa = table(paths["agreement"], "figure")["value"]["nottingham_score"]
    assert kappa == pytest.approx((3 / 4 - by_chance) / (1 - by_chance), abs=1e-3)


def test_the_intraclass_correlation_of_shrout_and_fleiss():
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    assert intraclass_correlation(ratings) == pytest.approx(0.29, abs=0.005)
    assert cohen_kappa([[1, 1], [1, 1]]) is None


def test_a_case_waits_for_a_slide_that_may_score_higher(tmp_path, out, mitoses):
    study = cw.Study(out)
    study.analyse(
        [shutil.copy(out.parent / "slides" / "he.png", tmp_path / "he2.png")], "he", case="P10", pixel_size=0.25
    )
    for name in ("he", "he2"):
        planted(mitoses, ring((5000, 5000), 16), 0.9).save(out / f"{name}.mitoses.cwresult")
    review_mitoses(study, "he", 2)
    assert study.case_row("P10")["nottingham_score"] is None
    review_mitoses(study, "he2", 9)
    assert (study.case_row("P10")["nottingham_score"], study.case_row("P10")["he_slide"]) == (2, "he2")


def test_a_damaged_review_costs_only_its_own_slide_and_old_files_are_collected(out):
    (out / "er.nuclei.cwreview").write_bytes(b"half")
    shutil.copy(Path(__file__).parents[1] / "files/released/0.2.0.nuclei.cwreview", out / "old.nuclei.cwreview")
    slides = table(cw.Study(out).collect()["slides"], "slide")
    assert slides["status"][["ki67", "er", "old"]].tolist() == ["to review", "failed", "reviewed"]
    assert "damaged" in slides["error"]["er"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("slide,stain\na.png,he", "has no case"),
        ("slide,case,stain\na.png,1,he\nb.png,1,her2", "Row 3: The stain 'her2'"),
        ("slide,case,stain,pixel_size\na.png,1,he,0,25", "more cells"),
        ("slide,case,stain,pixel_size\na.png,1,he,nan", "number above 0"),
        ("slide,case,stain\na.png,p1,he\nb.png,P1,er", "same as p1"),
        ("slide,case,stain\n", "lists no slide"),
    ],
)
def test_a_faulty_manifest_is_refused_with_its_row(tmp_path, command, text, cause):
    (tmp_path / "a.csv").write_text(text)
    assert cause in command("run", tmp_path / "a.csv", "--out", tmp_path / "out", status=1)


@pytest.mark.parametrize(
    "text",
    [
        "Study 7, all cases\n\nSlide;Case;Stain;Pixel size (µm)\na.svs;Müller 1;er;0,5",
        "sep=;\nslide;case;stain;MPP;block\na.svs;Mu\u0308ller\xa01;ER;0.5;B2",
        'slide, case, stain, pixel_size, note\na.svs, "Müller 1", er, 0.5, "one;two;\nthree;four;five;six"',
    ],
)
def test_a_manifest_as_people_save_it(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    assert read_manifest(tmp_path / "a.csv") == [ManifestRow(tmp_path / "a.svs", "Müller 1", "er", 0.5)]


def test_a_manifests_regions_are_not_lost_under_another_heading(tmp_path):
    (tmp_path / "a.csv").write_text("slide,case,stain,ROI\na.svs,1,er,a.geojson")
    with pytest.raises(cw.CellwordsError, match="Row 2: Its column roi names an annotation file"):
        read_manifest(tmp_path / "a.csv")


@pytest.mark.parametrize(("name", "text"), [("slides.csv", MANIFEST), ("cases.csv", "case,age,status\nP2,61,alive")])
def test_collect_overwrites_no_table_of_the_users(out, name, text):
    (out / name).write_text(text)
    with pytest.raises(cw.CellwordsError, match="is a manifest or another table of yours"):
        cw.Study(out).collect()
    assert (out / name).read_text() == text


def test_a_case_report_has_the_methods_of_its_slides(out):
    page = cw.Study(out).write_case_report("P10").read_text("utf-8")
    assert all(
        words in page
        for words in ("scored by convolutional networks", "Elston and Ellis", "Ruifrok", "except fewest_ki67 = 50.")
    )


def test_a_result_shows_itself_and_writes_its_files(tmp_path, out, nuclei, ihc):
    assert "<img" in cw.load_result(out / "er.nuclei.cwresult")._repr_html_()
    assert "Allred" in nuclei._repr_html_()
    for image in (None, ihc.image):
        nuclei.write_report(tmp_path / "a.html", image)
        page = (tmp_path / "a.html").read_text("utf-8")
        assert ("<img" in page, "Ruifrok" in page) == (image is not None, True)
    nuclei.write_geojson(tmp_path / "a.geojson")
    assert len(cw.read_annotations(tmp_path / "a.geojson")) == len(nuclei.points)


def test_a_microarrays_cores_are_pooled_for_each_case(tmp_path, command):
    fields = [cw.samples.synthetic_ihc((300, 300), positive=share, seed=1).image for share in (0, 0.9, 0.9)]
    save_slide(tmp_path / "array.ome.tif", np.hstack(fields), 0.5)
    grid = [f"A{number + 1},{150 + 300 * number},150,140" for number in range(3)]
    (tmp_path / "array.cores.csv").write_text("\n".join(["core,x,y,radius", *grid]))
    (tmp_path / "map.csv").write_text("core,case\nA1,P1\nA2,P2\nA3,P2")
    options = "--marker", "er", "--fewest-nuclei", 10, "--core-map", tmp_path / "map.csv"
    command("score", tmp_path / "array.ome.tif", *options, "--out", tmp_path / "out")
    paths = cw.Study(tmp_path / "out").collect()
    assert table(paths["regions"], "region")["case"].to_dict() == {"A1": "P1", "A2": "P2", "A3": "P2"}
    percent = table(paths["cases"], "case")["er_percent_positive"]
    assert percent.to_dict() == pytest.approx({"P1": 0, "P2": 90}, abs=10)
    assert cw.Study(tmp_path / "out").cases() == ["P1", "P2"]


def test_a_corrected_stain_and_a_deleted_slide_leave_nothing_stale(tmp_path, ihc):
    for name in "ab":
        save_image(tmp_path / f"{name}.png", ihc.image[:150, :150])
    study = cw.Study(tmp_path / "out")
    (tmp_path / "list.csv").write_text("slide,case,stain,pixel_size\na.png,1,he,0.5\nb.png,1,pr,0.5")
    study.run(tmp_path / "list.csv")
    for file in study.folder.glob("b.*"):
        file.unlink()
    (tmp_path / "list.csv").write_text("slide,case,stain,pixel_size\na.png,1,er,0.5")
    study.run(tmp_path / "list.csv")
    assert [(entry.name, entry.stain) for entry in study.worklist()] == [("a", "er")]
    assert pd.read_csv(study.folder / "ihc-summary.csv")["name"].tolist() == ["a"]
    assert not list(study.folder.glob("*mitoses*"))
