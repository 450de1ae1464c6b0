"""ONNX networks, run on the calling thread alone."""

from functools import lru_cache
from typing import Any

from cellwords.arrays import Array
from cellwords.errors import CellwordsError


def run(network: bytes, image: Array) -> list[Array]:
    """The outputs of a network for a batch of 8-bit images."""
    return _session(network).run(None, {"image": image})


@lru_cache(maxsize=12)
def _session(network: bytes) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every size of tile
    options.log_severity_level = 3
    try:
        return onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise CellwordsError(f"The model's network is damaged: {error}") from error
