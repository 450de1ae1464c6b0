"""From a trained network to the ONNX that a model holds."""

import copy
import io
import tempfile
from collections.abc import Iterable
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from cellwords.arrays import Array

_IN_8_BITS = ["Conv", "Relu", "Add", "MaxPool"]


def export(network: nn.Module, example: Tensor, free_axes: list[int], outputs: list[str]) -> bytes:
    """The network as ONNX, in 32 bits."""
    file = io.BytesIO()
    torch.onnx.export(
        copy.deepcopy(network).to(memory_format=torch.contiguous_format).eval(),
        (example,),
        file,
        input_names=["image"],
        output_names=outputs,
        dynamic_axes={"image": {axis: f"size{axis}" for axis in free_axes}},
        opset_version=17,
        dynamo=False,
    )
    return file.getvalue()


class _Batches(quantization.CalibrationDataReader):
    def __init__(self, batches: Iterable[Array]) -> None:
        self._batches = ({"image": batch} for batch in batches)

    def get_next(self) -> dict[str, Array] | None:
        return next(self._batches, None)


def in_8_bits(network: bytes, module: str, batches: Iterable[Array]) -> bytes:
    """An exported network whose `module` computes with whole numbers. Some `batches` of images set their ranges."""
    model = onnx.load_from_string(network)
    nodes = [node.name for node in model.graph.node if f"/{module}/" in node.name and node.op_type in _IN_8_BITS]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.onnx")
        quantization.quantize_static(
            model,
            path,
            _Batches(batches),
            nodes_to_quantize=nodes,
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # or sums overflow on processors without VNNI, which would give other results
        )
        return path.read_bytes()
