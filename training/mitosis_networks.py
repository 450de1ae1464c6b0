"""The networks of the mitosis model: the screen that proposes cells, and the two judges that score them."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellwords.mitosis.network_features import JUDGE_SIDE
from training.common import HAS_BFLOAT16
from training.mitosis_sources import PHASES

SCREEN_LAYERS = (16, 4, 2), (24, 3, 2), (24, 3, 1), (48, 3, 2), (48, 3, 1), (64, 2, 1)  # width, kernel, stride


def _channels_first(image: Tensor) -> Tensor:
    return image.permute(0, 3, 1, 2).float() * (4 / 255) - 2.25


class Screen(nn.Module):
    """From 8-bit RGB to three maps: a logit, and the way down and across to the cell's centre.

    No layer pads its input, so an output is the same in a training view as in a tile.
    """

    def __init__(self) -> None:
        super().__init__()
        layers, inputs = [], 3
        for width, kernel, stride in SCREEN_LAYERS:
            layers += [nn.Conv2d(inputs, width, kernel, stride, bias=False), nn.BatchNorm2d(width), nn.ReLU(True)]
            inputs = width
        self.layers, self.head = nn.Sequential(*layers), nn.Conv2d(inputs, 3, 1)

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.layers(_channels_first(image)))


class Judge(nn.Module):
    """From 8-bit crops, reduced to `side`, to logits (mitosis, atypical, each phase) and features."""

    def __init__(self, trunk: nn.Module, width: int, side: int, in_bfloat16: bool) -> None:
        super().__init__()
        self.trunk, self.side, self.in_bfloat16 = trunk, side, in_bfloat16
        self.norm = nn.BatchNorm1d(2 * width)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, 2 + len(PHASES)))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        image = _channels_first(image)
        if self.side != JUDGE_SIDE:
            image = functional.interpolate(image, self.side, mode="bilinear")
        with torch.autocast("cpu", torch.bfloat16, enabled=self.in_bfloat16 and not torch.jit.is_tracing()):
            maps = self.trunk(image).float()
        middle = maps[:, :, 1:-1, 1:-1].mean((2, 3))
        features = self.norm(torch.cat([middle, maps.mean((2, 3))], 1))
        return self.head(features), features


def new_quick_judge() -> Judge:
    """MobileNetV3 to its fifth stage, with ImageNet's weights. It is quick even without 8-bit instructions."""
    whole = timm.create_model("mobilenetv3_large_100.ra_in1k", pretrained=True)
    trunk = nn.Sequential(whole.conv_stem, whole.bn1, *whole.blocks[:5])
    return Judge(trunk, width=112, side=80, in_bfloat16=False)


def new_second_judge() -> Judge:
    """ResNet-18 to its third stage, with ImageNet's weights."""
    whole = timm.create_model("resnet18.tv_in1k", pretrained=True)
    stem = whole.conv1, whole.bn1, whole.act1, whole.maxpool
    trunk = nn.Sequential(*stem, whole.layer1, whole.layer2, whole.layer3)
    return Judge(trunk, width=256, side=JUDGE_SIDE, in_bfloat16=HAS_BFLOAT16)
