"""Export the encoders of paint to teach. Neither is trained here."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from training.exporting import export
from training.nuclei_network import NucleusNet


class HeEncoder(nn.Module):
    """The first four stages of MobileNetV2 with ImageNet's weights, for pixels of 1 µm."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        mobile = timm.create_model("mobilenetv2_100.ra_in1k", pretrained=pretrained)
        self.to_half = nn.Sequential(mobile.conv_stem, mobile.bn1, mobile.blocks[0])
        self.to_quarter, self.to_eighth, self.to_sixteenth = mobile.blocks[1:4]
        self.mean, self.deviation = (255 * torch.tensor(mobile.default_cfg[name]) for name in ("mean", "std"))

    def forward(self, image: Tensor) -> Tensor:
        half = self.to_half(((image.float() - self.mean) / self.deviation).permute(0, 3, 1, 2))
        quarter = self.to_quarter(half)
        eighth = self.to_eighth(quarter)
        wide = functional.interpolate(self.to_sixteenth(eighth), None, 2.0, "bilinear")
        squares = torch.cat([functional.avg_pool2d(half, 4), functional.avg_pool2d(quarter, 2), eighth, wide], 1)
        return functional.avg_pool2d(squares, 3, 1, 1).permute(0, 2, 3, 1)


class IhcEncoder(nn.Module):
    """The features by which the nucleus network finds and types nuclei, for pixels of 0.5 µm."""

    def __init__(self, network: NucleusNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> Tensor:
        _, quarter, eighth, sixteenth = self.network.finder(image)
        types = self.network.type_features(quarter, eighth, self.network.tissue(sixteenth))
        return functional.avg_pool2d(torch.cat([quarter, types], 1), 4).permute(0, 2, 3, 1)


def export_encoder(encoder: nn.Module) -> bytes:
    return export(encoder, torch.zeros(1, 64, 64, 3, dtype=torch.uint8), [1, 2], ["features"])
