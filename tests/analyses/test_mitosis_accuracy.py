"""Floors a little under the model card's figures, on images that the model has not seen."""

import pytest

import cellwords as cw
from benchmarks.mitosis_patches import atypia_accuracy, outcomes


@pytest.mark.parametrize(
    ("folder", "pixel_size", "floor"),
    [("test-new-scanner", 0.2456, 0.72), ("test-new-hospital", 0.25, 0.6), ("test-new-slides", 0.2273, 0.62)],
)
def test_f1_on_other_scanners_hospitals_and_patients(real_data, folder, pixel_size, floor):
    assert cw.evaluation.evaluate_mitoses(real_data / "mitosis" / folder, pixel_size).table[0]["f1"] >= floor


def test_recall_and_atypia_on_other_patients(real_data, tmp_path):
    folder = real_data / "mitosis-cells"
    for image in (folder / "test").glob("*.jpg"):
        cw.detect_mitoses(image, 0.25).table.to_csv(tmp_path / f"{image.stem}.mitoses.csv")
    cells = outcomes(folder / "cells.csv", tmp_path)
    assert cells["found"].mean() >= 0.92
    assert cells.groupby("scanner")["found"].mean().min() >= 0.75
    assert atypia_accuracy(cells) >= 0.84


def test_normal_skin_has_almost_no_detections(real_data):
    summary = cw.detect_mitoses(real_data / "slides" / "CMU-1-Small-Region.svs").summary
    assert summary["tissue_mm2"] > 0.4
    assert summary["mitoses"] <= 1
