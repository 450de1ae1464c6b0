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
    result = result.decide(result.points[:2], "<b>é</b>").decide([(5, 6)], result.cells.names[1])
    result.save(tmp_path / "a.cwresult")
    loaded = cw.load_result(tmp_path / "a.cwresult")
    assert loaded.contents().digest() == result.contents().digest()
    assert loaded.summary == result.summary
    pd.testing.assert_frame_equal(loaded.table, result.table)


def test_files_of_released_formats_open_whole():
    expected = json.loads((RELEASED / "expected.json").read_text())
    for name in ("v1.mitoses.cwreview", "v1.nuclei.cwreview", "v1.black.cwresult"):
        summary = cw.load_result(RELEASED / name).summary
        assert {key: summary[key] for key in expected[name]} == expected[name]
    assert cw.load_model(RELEASED / "v1.paper.cellwords").identity.hash == expected["v1.paper.cellwords"]
    assert cw.Normalizer.load(RELEASED / "v1.cwtarget").target.stains == "hdab"


def test_a_network_model_of_format_1_scores_as_it_did(tmp_path):
    expected = json.loads((RELEASED / "expected.json").read_text())["v1.network.cellwords"]
    cw.load_model(RELEASED / "v1.network.cellwords").save(tmp_path / "again.cellwords")
    model = cw.load_model(tmp_path / "again.cellwords")
    result = cw.detect_mitoses(synthetic_he((384, 384), mitoses=3, seed=3).image, 0.25, model)
    assert result.model.hash == expected["hash"]
    assert len(result.points) == expected["mitoses"]
    mean = result.found.vectors["features"][:].mean(axis=0, dtype=float)
    assert mean[::29] == pytest.approx(expected["features"], abs=3e-4)


def test_a_nucleus_model_of_format_1_finds_what_it_did():
    expected = json.loads((RELEASED / "expected.json").read_text())["v1.nuclei.cellwords"]
    result = cw.score_ihc(synthetic_ihc((200, 200)).image[20:170, 20:170], 0.5, model=RELEASED / "v1.nuclei.cellwords")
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
