"""A run of the whole recipe on a few generated images. It needs the `training` extra."""

import numpy as np
import pandas as pd
import pytest

import cellwords as cw
from cellwords.networks.runtime import run
from cellwords.samples import synthetic_he
from tests.helpers import save_image, save_labelled, save_slide

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")

from training import (  # noqa: E402
    exporting,
    mitosis,
    mitosis_assembly,
    mitosis_fitting,
    mitosis_mining,
    mitosis_networks,
    mitosis_rounds,
    mitosis_sources,
)


def test_the_recipe_makes_a_model_that_detects_and_resumes_from_its_checkpoints(tmp_path, monkeypatch):
    create_model = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained: create_model(name))  # nothing is downloaded
    monkeypatch.setattr(mitosis_fitting, "JUDGE_BATCH", 8)
    monkeypatch.setattr(mitosis_sources, "GENERATED_FIELDS", 1)
    monkeypatch.setattr(mitosis_assembly, "SCREEN_FROM", -9.0)
    for seed, name in enumerate(("A01_0", "B01_0")):
        save_labelled(tmp_path / "labelled", name, synthetic_he((640, 640), mitoses=30, pixel_size=0.2273, seed=seed))
    field = synthetic_he((640, 640), mitoses=1, seed=2)
    save_image(tmp_path / "fields" / "tumour.png", field.image)
    save_image(tmp_path / "train" / "0.png", field.image[:128, :128])
    cell = {"image": "train/0.png", "patient": "A", "atypical_votes": "2/3", "phase": "", "other_mitoses": "9:100"}
    monkeypatch.setattr(mitosis_sources, "LEFT_OUT_PATIENTS", 0.25)  # which takes in C
    pd.DataFrame([cell, cell | {"patient": "C"}]).to_csv(tmp_path / "cells.csv", index=False)
    for folder in ("tumour", "benign"):
        (tmp_path / folder).mkdir()
        save_slide(tmp_path / folder / f"{folder}.ome.tif", synthetic_he((512, 512), mitoses=0).image, 0.25)

    def trained(name):
        places = [tmp_path / part for part in ("cells.csv", "fields", "tumour", "benign")]
        mitosis.main([tmp_path / "labelled"], *places, ["B01"], tmp_path / name, tmp_path / "checkpoints", effort=0.001)
        return cw.load_model(tmp_path / name)

    first, resumed = trained("first.cellwords"), trained("resumed.cellwords")
    assert first.identity.encoder == resumed.identity.encoder
    scores = cw.detect_mitoses(field.image, 0.25, first, candidates=field.points).found.columns
    assert 0 < scores["score"][0] < 1
    assert 0 < scores["atypical"][0] < 1


def test_marked_cells_of_an_unlabelled_tumour_are_never_taught_as_other_cells(he, tmp_path, monkeypatch):
    save_image(tmp_path / "fields" / "tumour.png", he.image)
    marks = pd.DataFrame(he.points, columns=["y", "x"]).assign(image="tumour", label=["mitosis", "doubtful"] * 3)
    marks.to_csv(tmp_path / "marks.csv")
    monkeypatch.setattr(mitosis_sources, "MARKS", tmp_path / "marks.csv")
    (source,) = mitosis_sources.unlabelled(tmp_path / "fields", mitosis_sources.Origin.TUMOUR_FIELD, [])

    def only_mitoses(tile, inside):
        return he.points / 2 + inside.origin, np.zeros(len(he.points))

    pool = mitosis_mining.proposals_of(source, only_mitoses, mitosis_mining.Quota(1000, 0, 0), np.random.default_rng(0))
    assert pool.table["positive"].tolist() == [True] * 3


def test_8_bit_layers_give_what_the_network_gives(he):
    torch.manual_seed(0)
    screen, images = mitosis_networks.Screen(), np.stack([he.image[:96, :96], he.image[96:192, :96]])
    for _ in range(20):  # so that the batch norms take these images' statistics
        screen(torch.from_numpy(images))
    rounded = exporting.in_8_bits(mitosis_rounds.export_screen(screen), "layers", [images])
    expected = screen.eval()(torch.from_numpy(images)).detach().numpy()
    assert np.linalg.norm(run(rounded, images)[0] - expected) < 0.1 * np.linalg.norm(expected)
