"""Floors a little under the model card's figures, on images that the model has not seen."""

import cv2
import numpy as np
import pytest
from imagecodecs import jpeg8_decode, jpeg8_encode

import cellwords as cw
from benchmarks import artefacts
from benchmarks.mitosis_patches import atypia_accuracy, outcomes
from tests.helpers import share_found


@pytest.mark.parametrize(
    ("folder", "pixel_size", "floor"),
    [("test-new-scanner", 0.2456, 0.68), ("test-new-hospital", 0.25, 0.71), ("test-new-slides", 0.2273, 0.66)],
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
    assert atypia_accuracy(cells) >= 0.85


def test_normal_skin_has_almost_no_detections(real_data):
    summary = cw.detect_mitoses(real_data / "slides" / "CMU-1-Small-Region.svs").summary
    assert summary["tissue_mm2"] > 0.4
    assert summary["mitoses"] <= 1


def test_mitoses_are_found_in_a_compressed_20x_scan_too(real_data):
    found = []
    for image in sorted((real_data / "mitosis-cells" / "test").glob("*.jpg")):
        halved = cv2.resize(cw.open_slide(image).levels[0][:], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        points = cw.detect_mitoses(jpeg8_decode(jpeg8_encode(halved, 80)), 0.5).points
        found.append(share_found([(31.5, 31.5)], points, 16))
    assert np.mean(found) >= 0.86


@pytest.mark.parametrize(("spoil", "severity"), [(artefacts.blur, 0.5), (artefacts.fade, 0.5)])
def test_blur_or_fading_that_is_too_mild_to_refuse_leaves_the_count(real_data, spoil, severity):
    images = [cw.open_slide(path).levels[0][:] for path in (real_data / "mitosis/test-new-scanner").glob("A0[23]*.jpg")]
    before = sum(len(cw.detect_mitoses(image, 0.2456).points) for image in images)
    after = sum(len(cw.detect_mitoses(spoil(image, 0.2456, severity), 0.2456).points) for image in images)
    assert before > 20
    assert after == pytest.approx(before, rel=0.2)


def test_mitoses_of_large_cells_are_found(real_data):
    images = sorted((real_data / "mitosis-cells" / "test").glob("*.jpg"))
    found = [share_found([(63.5, 63.5)], cw.detect_mitoses(image, 1.4 * 0.25).points, 23) for image in images]
    assert np.mean(found) >= 0.9
