"""Floors a little under the model card's figures, on images that the model has not seen."""

import numpy as np
import pandas as pd
import pytest

import cellwords as cw


@pytest.mark.parametrize(
    ("folder", "pixel_size", "floor"), [("test-new-scanner", 0.2456, 0.7), ("test-new-hospital", 0.25, 0.5)]
)
def test_f1_on_other_scanners_and_hospitals(real_data, folder, pixel_size, floor):
    assert cw.evaluation.evaluate_mitoses(real_data / "mitosis" / folder, pixel_size).table[0]["f1"] >= floor


def test_recall_and_atypia_on_other_patients(real_data):
    folder = real_data / "mitosis-cells"
    cells = pd.read_csv(folder / "cells.csv").query("image.str.startswith('test/')")
    atypia = []
    for image in cells["image"]:
        table = cw.detect_mitoses(folder / image, 0.25).table
        atypia.append(table["atypical"][np.hypot(table["x"] - 64, table["y"] - 64) < 32].max())
    cells = cells.assign(found=np.isfinite(atypia), right=(np.array(atypia) >= 0.5) == cells["atypical"])
    assert cells["found"].mean() >= 0.85
    assert cells.groupby("scanner")["found"].mean().min() >= 0.75
    assert cells[cells["found"]].groupby("atypical")["right"].mean().mean() >= 0.75


def test_normal_skin_has_almost_no_detections(real_data):
    summary = cw.detect_mitoses(real_data / "slides" / "CMU-1-Small-Region.svs").summary
    assert summary["tissue_mm2"] > 0.4
    assert summary["mitoses"] <= 1
