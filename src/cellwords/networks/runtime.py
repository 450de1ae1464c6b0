"""ONNX networks, run on the calling thread alone, or on a GPU if the user asks."""

import threading
from functools import cache, lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

from cellwords.arrays import Array
from cellwords.errors import CellwordsError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

_CPU = "CPUExecutionProvider"
_GPUS = "CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider", "CoreMLExecutionProvider"
_GPU_TURN = threading.Lock()  # DirectML allows one run at a time

_provider = _CPU


def use_gpu(wanted: bool = True) -> None:
    """Run the networks of this process on a GPU from now on, or on the processor again.

    Parameters
    ----------
    wanted : bool, default True
        False goes back to the processor.

    Raises
    ------
    CellwordsError
        If the installed onnxruntime offers no GPU.
    """
    import onnxruntime

    global _provider
    offered = [name for name in _GPUS if name in onnxruntime.get_available_providers()]
    if wanted and not offered:
        raise CellwordsError(
            "This onnxruntime offers no GPU. Replace it with onnxruntime-gpu for NVIDIA's cards, "
            "or with onnxruntime-directml on Windows."
        )
    _provider = offered[0] if wanted else _CPU


@cache
def shipped_network(name: str) -> bytes:
    return (files("cellwords") / "models" / name).read_bytes()


def run(network: bytes, image: Array) -> list[Array]:
    """The outputs of a network for a batch of 8-bit images."""
    provider = _provider
    session = _session(network, provider)
    if provider == _CPU:
        return session.run(None, {"image": image})
    with _GPU_TURN:
        return session.run(None, {"image": image})


@lru_cache(maxsize=12)
def _session(network: bytes, provider: str) -> InferenceSession:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for every size of tile
    options.log_severity_level = 3
    try:
        session = onnxruntime.InferenceSession(network, options, providers=list(dict.fromkeys([provider, _CPU])))
    except Exception as error:  # onnxruntime's errors share no base class
        raise CellwordsError(f"The model's network is damaged: {error}") from error
    if provider not in session.get_providers():
        raise CellwordsError(f"onnxruntime could not start its {provider}. Check the GPU's driver and libraries.")
    return session
