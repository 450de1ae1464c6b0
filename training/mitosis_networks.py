"""The networks that judge a candidate's crop."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellwords.mitosis.blobs import CROP
from training.common import conv

_HIDDEN = 64


class Judge(nn.Module):
    """From 8-bit crops (n, 64, 64, 3), enlarged to `side`, to a logit and the trunk's features of their middle."""

    def __init__(self, trunk: nn.Module, width: int, side: int, pretrained: bool) -> None:
        super().__init__()
        self.trunk, self.side = trunk, side
        self.norm = nn.BatchNorm1d(2 * width) if pretrained else nn.Identity()
        self.features = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * width, _HIDDEN), nn.ReLU())
        self.logit = nn.Linear(_HIDDEN, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        image = image.permute(0, 3, 1, 2).float() * (4 / 255) - 2
        maps = self.trunk(image if self.side == CROP else functional.interpolate(image, self.side, mode="bilinear"))
        middle = maps[:, :, 1:-1, 1:-1].mean((2, 3))
        return self.logit(self.features(self.norm(torch.cat([middle, maps.mean((2, 3))], 1))))[:, 0], middle


class Verdict(nn.Module):
    """The mean logit of some judges."""

    def __init__(self, *judges: nn.Module) -> None:
        super().__init__()
        self.judges = nn.ModuleList(judges)

    def forward(self, image: Tensor) -> Tensor:
        return torch.stack([judge(image)[0] for judge in self.judges]).mean(0)


def small() -> Judge:
    layers = [conv(3, 16, 2), conv(16, 32, 2), conv(32, 32), conv(32, 48, 2), conv(48, 48), conv(48, 96, 2)]
    return Judge(nn.Sequential(*layers, conv(96, 96)), 96, CROP, pretrained=False)


def mobilenet() -> Judge:
    return _five_stages("mobilenetv3_large_100.ra_in1k")


def efficientnet() -> Judge:
    return _five_stages("efficientnet_b0.ra_in1k")


def resnet() -> Judge:
    whole = timm.create_model("resnet18.tv_in1k", pretrained=True)
    stem = whole.conv1, whole.bn1, whole.act1, whole.maxpool
    return Judge(nn.Sequential(*stem, whole.layer1, whole.layer2, whole.layer3), 256, CROP, pretrained=True)


def _five_stages(name: str) -> Judge:
    whole = timm.create_model(name, pretrained=True)
    return Judge(nn.Sequential(whole.conv_stem, whole.bn1, *whole.blocks[:5]), 112, 80, pretrained=True)
