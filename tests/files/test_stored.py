"""Models, results and reviews on disk."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cellwords as cw
from cellwords.formats.atomic import replacing
from cellwords.ihc.model import NucleusModel
from cellwords.mitosis.model import MitosisModel
from cellwords.samples import synthetic_he, synthetic_ihc

RELEASED = Path(__file__).parent / "released"
EXPECTED = json.loads((RELEASED / "expected.json").read_text())


def figures(summary, name):
    """Those that the file's release gave, but for the interval, which now takes in the model's error."""
    return {key: summary[key] for key in EXPECTED[name] if key not in ("percent_low", "percent_high")}


def rewritten(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    change(members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize("shipped", [MitosisModel.of, NucleusModel.of])
def test_a_model_saved_and_loaded_is_the_same(tmp_path, shipped):
    shipped(None).save(tmp_path / "a.cellwords")
    assert cw.load_model(tmp_path / "a.cellwords").identity == shipped(None).identity
    assert (tmp_path / "a.cellwords").stat().st_size < 15e6


@pytest.mark.parametrize("kind", ["mitoses", "nuclei"])
def test_a_result_saved_and_loaded_is_the_same(tmp_path, request, kind):
    result = request.getfixturevalue(kind)
    result = (
        result.with_class("<b>é</b>", False)
        .decide(result.points[:2], "<b>é</b>")
        .decide([(5, 6)], result.cells.names[1])
    )
    result.save(tmp_path / "a.cwresult")
    loaded = cw.load_result(tmp_path / "a.cwresult")
    assert loaded.contents().digest() == result.contents().digest()
    assert loaded.summary == result.summary
    pd.testing.assert_frame_equal(loaded.table, result.table)


def test_files_of_released_formats_open_whole():
    for name in ("v1.mitoses.cwreview", "v1.nuclei.cwreview", "v1.black.cwresult"):
        assert figures(cw.load_result(RELEASED / name).summary, name) == figures(EXPECTED[name], name)
    assert cw.load_model(RELEASED / "v1.paper.cellwords").identity.hash == EXPECTED["v1.paper.cellwords"]
    assert cw.Normalizer.load(RELEASED / "v1.cwtarget").target.stains == "hdab"


@pytest.mark.parametrize("name", ["0.2.0.nuclei.cwresult", "0.2.0.wrong-stain.cwresult"])
def test_results_of_0_2_0_keep_their_figures_also_when_saved_again(tmp_path, name):
    cw.load_result(RELEASED / name).save(tmp_path / name)
    for result in (cw.load_result(RELEASED / name), cw.load_result(tmp_path / name)):
        assert figures(result.summary, name) == figures(EXPECTED[name], name)
        assert result.summary["quality"] == ("wrong stain" if "wrong" in name else "ok")


def test_reviews_of_0_2_0_keep_their_classes_but_for_those_that_it_misread():
    result = cw.load_result(RELEASED / "0.2.0.mitoses.cwreview")
    was = EXPECTED["0.2.0.mitoses.cwreview classes"]
    assert result.table["class"].tolist() == [name for name in was if name != "false mitosis"]
    assert (result.hotspot.centre, result.signed_off, result.summary["user_decisions"]) == ((100, 120), True, 5)
    assert not result.classes.named("odd one").counts
    assert not result.tissue.regions.contains(np.array([(10, 10)]))

    result, was = cw.load_result(RELEASED / "0.2.0.nuclei.cwreview"), EXPECTED["0.2.0.nuclei.cwreview classes"]
    now = result.cells.names_of(result.listed).tolist()
    ((old, new),) = [pair for pair in zip(was, now, strict=True) if pair[0] != pair[1]]
    assert (old, result.classes.named(new).counts) == ("Positive", True)
    assert (result.signed_off, result.settings.weak) == (True, 0.2)


@pytest.mark.parametrize("name", ["v1.network.cellwords", "v2.network.cellwords"])
def test_a_released_network_model_scores_as_it_did(tmp_path, name):
    expected = EXPECTED[name]
    cw.load_model(RELEASED / name).save(tmp_path / "again.cellwords")
    model = cw.load_model(tmp_path / "again.cellwords")
    result = cw.detect_mitoses(synthetic_he((384, 384), mitoses=3, seed=3).image, 0.25, model)
    assert result.model.hash == expected["hash"]
    assert len(result.points) == expected["mitoses"]
    mean = result.found.vectors["features"][:].mean(axis=0, dtype=float)
    assert mean[::29] == pytest.approx(expected["features"], abs=3e-4)


@pytest.mark.parametrize("name", ["v1.nuclei.cellwords", "v2.nuclei.cellwords"])
def test_a_released_nucleus_model_finds_what_it_did(name):
    expected = EXPECTED[name]
    result = cw.score_ihc(synthetic_ihc((200, 200)).image[20:170, 20:170], 0.5, model=RELEASED / name)
    assert (result.model.hash, result.summary["nuclei"]) == (expected["hash"], expected["nuclei"])
    assert result.points.mean(axis=0) == pytest.approx(expected["centre"], abs=0.02)


def test_newer_damaged_and_mistaken_files_are_refused(tmp_path, nuclei, he):
    def newer(members):
        members["record.json"] = members["record.json"].replace(b'"version": ', b'"version": 9')

    path = tmp_path / "a"
    for change, cause in ((newer, "newer version"), (lambda members: members.pop("column.dab.npy"), "damaged")):
        nuclei.save(path)
        with pytest.raises(cw.CellwordsError, match=cause):
            cw.load_result(rewritten(path, change))
    NucleusModel.of(None).save(path)
    with pytest.raises(cw.CellwordsError, match="holds a nucleus model, where a mitosis model"):
        cw.detect_mitoses(he.image, 0.25, path)
    whole = path.read_bytes()
    for damaged in (whole[:5000], whole[:9000] + b"\1\2\3" + whole[9003:], b""):
        path.write_bytes(damaged)
        with pytest.raises(cw.CellwordsError, match="damaged"):
            cw.load_model(path)


def test_loading_never_unpickles(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    np.save(file := io.BytesIO(), np.array([Touch()]), allow_pickle=True)
    NucleusModel.of(None).save(tmp_path / "a")
    with pytest.raises(cw.CellwordsError, match="damaged"):
        cw.load_model(rewritten(tmp_path / "a", lambda members: members.update({"network.npy": file.getvalue()})))
    assert not (tmp_path / "ran").exists()


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a").write_text("earlier")
    with pytest.raises(OSError, match="full"), replacing(tmp_path / "a") as scratch:
        scratch.write_text("half")
        raise OSError("the disk is full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
