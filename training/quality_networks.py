"""The quality map's small networks. They take 1 µm pixels."""

from torch import Tensor, nn
from torch.nn import functional

from cellwords.quality.overlays import KINDS
from training.common import conv


def _scaled(image: Tensor) -> Tensor:
    return image.permute(0, 3, 1, 2).float() * (4 / 255) - 3


class OverlayNet(nn.Module):
    """From 8-bit RGB with white glass to the logit of each kind of overlay, in each square of the map."""

    def __init__(self) -> None:
        super().__init__()
        first = nn.Conv2d(3, 32, 4, 4, bias=False), nn.BatchNorm2d(32), nn.ReLU(True)
        self.squares = nn.Sequential(*first, conv(32, 32, 2), conv(32, 48, 2), conv(48, 48))
        self.surroundings = nn.Sequential(nn.AvgPool2d(7, 1, 3, count_include_pad=False), nn.Conv2d(48, 48, 1))
        self.head = nn.Sequential(conv(48, 48), nn.Conv2d(48, len(KINDS), 1))

    def forward(self, image: Tensor) -> Tensor:
        squares = self.squares(_scaled(image))
        return self.head(squares + self.surroundings(squares))


class BlockNet(nn.Module):
    """From a block of 8-bit RGB, averaged over `reduction` pixels, to one number. Its plainest parts weigh most."""

    def __init__(self, reduction: int = 1) -> None:
        super().__init__()
        stages = conv(3, 16, 2), conv(16, 32, 2), conv(32, 32), conv(32, 64, 2), conv(64, 64), conv(64, 64, 2)
        self.reduction, self.parts = reduction, nn.Sequential(*stages, nn.Conv2d(64, 2, 1))

    def forward(self, image: Tensor) -> Tensor:
        numbers, plainness = self.parts(functional.avg_pool2d(_scaled(image), self.reduction)).flatten(2).unbind(1)
        return (numbers * plainness.softmax(1)).sum(1)
