"""The two networks of the mitosis model: the screen that proposes cells, and the judge that scores them."""

import timm
import torch
from torch import Tensor, nn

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
        self.layers = nn.Sequential(*layers, nn.Conv2d(inputs, 3, 1))

    def forward(self, image: Tensor) -> Tensor:
        return self.layers(_channels_first(image))


class Judge(nn.Module):
    """ResNet-18 to its third stage, from 8-bit crops to logits (mitosis, atypical, each phase) and features."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        whole = timm.create_model("resnet18.tv_in1k", pretrained=pretrained)
        stem = whole.conv1, whole.bn1, whole.act1, whole.maxpool
        self.trunk = nn.Sequential(*stem, whole.layer1, whole.layer2, whole.layer3)
        width = 2 * whole.layer3[-1].bn2.num_features
        self.norm = nn.BatchNorm1d(width)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(width, 2 + len(PHASES)))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.trunk(_channels_first(image))
        middle = maps[:, :, 1:-1, 1:-1].mean((2, 3))
        features = self.norm(torch.cat([middle, maps.mean((2, 3))], 1))
        return self.head(features), features
