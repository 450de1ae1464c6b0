"""Asking for a GPU. No test machine has one, so onnxruntime's offer is faked."""

import onnxruntime
import pytest

import cellwords as cw

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


@pytest.fixture(autouse=True)
def back_to_the_processor():
    yield
    cw.use_gpu(False)


def test_a_gpu_that_is_not_offered_is_refused(monkeypatch, command, tmp_path):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CPU])
    assert "offers no GPU" in command("--gpu", "detect", tmp_path, "--out", tmp_path / "out", status=1)


def test_a_gpu_that_does_not_start_is_an_error_and_not_a_silent_slow_run(monkeypatch, he, mitoses):
    asked, start = [], onnxruntime.InferenceSession

    def falling_back(network, options, providers):
        asked.append(providers)
        return start(network, options, providers=[CPU])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "InferenceSession", falling_back)
    cw.use_gpu()
    with pytest.raises(cw.CellwordsError, match=f"could not start its {CUDA}"):
        cw.detect_mitoses(he.image, he.pixel_size)
    assert asked[0] == [CUDA, CPU]

    cw.use_gpu(False)
    assert (cw.detect_mitoses(he.image, he.pixel_size).points == mitoses.points).all()
