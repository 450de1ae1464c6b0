"""The network that finds nuclei and tells their types, and its loss."""

import numpy as np
import onnx
import timm
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from cellwords.ihc.maps import FEATURES
from training.common import HAS_BFLOAT16, conv
from training.nuclei_examples import Example

HEAT_WEIGHT, EPITHELIAL_HEAT_WEIGHT, TYPE_WEIGHT, TWIN_WEIGHT = 10.0, 10.0, 2.0, 4.0


class InFullPrecision(nn.Sequential):
    """Layers that stay in 32 bits while the rest are trained in 16."""

    def forward(self, maps: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(maps.float())


class Finder(nn.Module):
    """A U-Net from 8-bit RGB (n, rows, columns, 3) to a heat map of nuclei. Its encoder is MobileNetV2's start."""

    def __init__(self, mobile: nn.Module) -> None:
        super().__init__()
        self.to_half = nn.Sequential(mobile.conv_stem, mobile.bn1, mobile.blocks[0])
        self.to_quarter, self.to_eighth, self.to_sixteenth = mobile.blocks[1], mobile.blocks[2], mobile.blocks[3][:2]
        self.up_eighth = nn.Sequential(nn.Conv2d(96, 64, 1), conv(64, 64), nn.Conv2d(64, FEATURES, 1))
        self.across, self.up_quarter = nn.Conv2d(24, FEATURES, 1), conv(FEATURES, FEATURES)
        self.narrow, self.up_half = nn.Conv2d(FEATURES, 16, 1), conv(16, 16)
        self.heat = nn.Conv2d(16, 1, 3, padding=1)
        nn.init.constant_(self.heat.bias, -2.5)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The heat map at half size, and features at a quarter, an eighth and a sixteenth."""
        half = self.to_half(image.permute(0, 3, 1, 2).float() * (4 / 255) - 2.5)
        quarter = self.to_quarter(half)
        eighth = self.to_eighth(quarter)
        sixteenth = self.to_sixteenth(eighth)
        eighth = self.up_eighth(torch.cat([eighth, _enlarged(sixteenth, 2)], 1))
        quarter = self.up_quarter(self.across(quarter) + _enlarged(eighth, 2))
        heat = self.heat(self.up_half(half + _enlarged(self.narrow(quarter), 2)))
        return heat.float().sigmoid(), quarter, eighth, sixteenth


class NucleusNet(nn.Module):
    """The finder, and a branch that sees 100 µm of tissue to tell epithelial, stromal and immune nuclei apart."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        mobile = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=pretrained, act_layer="relu")
        for stage in mobile.blocks[1:4]:  # strided depthwise layers train ten times slower in 16 bits
            stage[0].conv_dw = InFullPrecision(stage[0].conv_dw)
        self.finder = Finder(mobile)
        self.tissue = nn.Sequential(mobile.blocks[3][2], _pointwise(64, 96))
        self.surroundings = nn.AvgPool2d(5, 1, 2, count_include_pad=False)
        self.context = nn.Sequential(_pointwise(192, 64), nn.Dropout2d(0.1), nn.Conv2d(64, FEATURES, 1))
        self.nucleus = nn.Sequential(conv(FEATURES, FEATURES), nn.Conv2d(FEATURES, FEATURES, 1))
        self.chromatin = nn.Conv2d(FEATURES, FEATURES, 1)
        self.types = nn.Conv2d(FEATURES, 3, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The heat map at half size; at a quarter, each type's probability and the features that it is read from."""
        heat, quarter, eighth, sixteenth = self.finder(image)
        features = self.type_features(quarter, eighth, self.tissue(sixteenth))
        return heat, self.types(features).float().softmax(1), features

    def type_features(self, quarter: Tensor, eighth: Tensor, tissue: Tensor) -> Tensor:
        context = _enlarged(self.context(torch.cat([tissue, self.surroundings(tissue)], 1)), 2)
        nucleus = self.nucleus(eighth + context) + context
        return functional.relu(self.chromatin(quarter) + _enlarged(nucleus, 2))


def _pointwise(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


def _enlarged(maps: Tensor, times: int) -> Tensor:
    return functional.interpolate(maps, None, float(times), "bilinear")


def as_tensors(examples: list[Example]) -> list[Tensor]:
    return [torch.from_numpy(np.stack(part)) for part in zip(*examples, strict=True)]


def loss(network: NucleusNet, examples: list[Example], twins: int) -> Tensor:
    """The first `twins` examples are the last ones with other DAB, and should get the same types."""
    images, peaks, labels = as_tensors(examples)
    with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16):
        heat, types, _ = network(images)
    epithelial_heat = heat * _enlarged(types[:, :1], 2)
    drawn = torch.cat([heat, epithelial_heat], 1).clamp(1e-6, 1 - 1e-6)
    weights = peaks[:, 2:] * torch.tensor([HEAT_WEIGHT, EPITHELIAL_HEAT_WEIGHT])[:, None, None]
    allowed = (types * labels[:, :3]).sum(1)
    type_loss = -(labels[:, 3] * torch.log(allowed + 0.01)).mean()  # the offset bounds what a wrong label costs
    disagreement = (types[:twins] - types[-twins:]).square().sum(1)
    twin_loss = (disagreement * (labels[:twins, 3] > 0)).mean()
    heat_loss = functional.binary_cross_entropy(drawn, peaks[:, :2], weights)
    return heat_loss + TYPE_WEIGHT * type_loss + TWIN_WEIGHT * twin_loss


@torch.no_grad()
def start_from(finder: Finder, exported: bytes, images: Tensor) -> None:
    """Give the finder an exported network's weights.

    The export folded each batch norm into its convolution, so they are parted again by the statistics of `images`.
    """
    graph = onnx.load_from_string(exported).graph
    stored = {item.name.removesuffix(".half"): numpy_helper.to_array(item) for item in graph.initializer}
    folded = (node.input[1:] for node in graph.node if node.op_type == "Conv")
    hooks = []
    for layer in finder.modules():
        if isinstance(layer, nn.Conv2d):
            weight, bias = (torch.tensor(stored[name]).float() for name in next(folded))
            if layer.bias is None:
                length = weight.flatten(1).norm(dim=1).clamp(min=1e-4)
                layer.weight.copy_(weight / length[:, None, None, None])
            else:
                layer.weight.copy_(weight)
                layer.bias.copy_(bias)
        elif isinstance(layer, nn.BatchNorm2d):
            layer.weight.copy_(length)
            layer.bias.copy_(bias)
            hooks.append(layer.register_forward_pre_hook(_adopt_statistics))
    finder.eval()(images)
    for hook in hooks:
        hook.remove()


def _adopt_statistics(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
    """Make a batch norm that holds a plain scale and shift do the same to inputs with these statistics."""
    variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance)
    norm.bias += norm.weight * mean
    norm.weight *= (variance + norm.eps).sqrt()
