"""The networks of the mitosis model: the screen that proposes cells, and the two judges that score them."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from cellwords.mitosis.network_features import JUDGE_SIDE
from training.common import HAS_BFLOAT16
from training.mitosis_sources import PHASES

TRUNK_WIDTH = 256
QUICK_SIDE = 64  # the quick judge sees coarser crops, which halves its time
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
    """From 8-bit crops, reduced to `side`, to logits (mitosis, atypical, each phase) and features.

    Its trunk is ResNet-18 to the third stage, and starts from ImageNet's weights.
    """

    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side
        resnet = timm.create_model("resnet18.tv_in1k", pretrained=True)
        stem = resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool
        self.trunk = nn.Sequential(*stem, resnet.layer1, resnet.layer2, resnet.layer3)
        self.norm = nn.BatchNorm1d(2 * TRUNK_WIDTH)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(2 * TRUNK_WIDTH, 2 + len(PHASES)))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        image = _channels_first(image)
        if self.side != JUDGE_SIDE:
            image = functional.interpolate(image, self.side, mode="bilinear")
        with torch.autocast("cpu", torch.bfloat16, enabled=HAS_BFLOAT16 and not torch.jit.is_tracing()):
            maps = self.trunk(image).float()
        middle = maps[:, :, 1:-1, 1:-1].mean((2, 3))
        features = self.norm(torch.cat([middle, maps.mean((2, 3))], 1))
        return self.head(features), features
