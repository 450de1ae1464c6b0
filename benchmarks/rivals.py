"""How each peer is called."""

import importlib
import importlib.util
import subprocess
import sys
import types
from collections.abc import Callable
from pathlib import Path
from unittest.mock import MagicMock

import cv2
import numpy as np
import torch
from skimage import exposure

from cellwords.arrays import Array
from cellwords.formats.writing import write_png
from training.common import conv
from training.exporting import export

Transform = Callable[[Array], Array]


def normalisers(method: str, target: Array) -> dict[str, Transform]:
    """The peers that have this method, fitted to the target."""
    if method == "spcn":
        return {"tiatoolbox": _tiatoolbox("vahadane", target)}
    if method == "histogram":
        matched = lambda image: exposure.match_histograms(image, target, channel_axis=-1)  # noqa: E731
        return {"scikit-image": matched, "stainx": _stainx("HistogramMatching", target)}
    both = {"tiatoolbox": _tiatoolbox(method, target), "stainx": _stainx(method.capitalize(), target)}
    return both | ({"torchstain": _torchstain(target)} if method == "macenko" else {})


def _tiatoolbox(method: str, target: Array) -> Transform:
    if "tiatoolbox" not in sys.modules:  # its packages import far more than the normalisers need
        root = Path(importlib.util.find_spec("tiatoolbox").origin).parent
        for name, folder in (
            ("tiatoolbox", root),
            ("tiatoolbox.tools", root / "tools"),
            ("tiatoolbox.utils", root / "utils"),
        ):
            sys.modules[name] = types.ModuleType(name)
            sys.modules[name].__path__, sys.modules[name].logger = [str(folder)], MagicMock()
        sys.modules["tiatoolbox.annotation"] = sys.modules["tiatoolbox.annotation.storage"] = MagicMock()
    normaliser = importlib.import_module("tiatoolbox.tools.stainnorm").get_normalizer(method)
    normaliser.fit(target.copy())
    return lambda image: normaliser.transform(image.copy())


def _stainx(name: str, target: Array) -> Transform:
    import stainx

    def tensor(image: Array) -> torch.Tensor:
        return torch.from_numpy(image).permute(2, 0, 1)[None].contiguous()

    normaliser = getattr(stainx, name)(device="cpu")
    normaliser.fit(tensor(target))
    return lambda image: normaliser.transform(tensor(image))[0].permute(1, 2, 0).numpy()


def _torchstain(target: Array) -> Transform:
    import torchstain

    normaliser = torchstain.normalizers.MacenkoNormalizer(backend="numpy")
    normaliser.fit(target)
    return lambda image: normaliser.normalize(image, stains=False)[0]


def gegl(image: Array, folder: Path, *operation: str) -> Callable[[], Array]:
    write_png(folder / "in.png", image)

    def run() -> Array:
        subprocess.run(
            ["gegl", "-i", folder / "in.png", "-o", folder / "out.png", "--", *operation],
            check=True,
            capture_output=True,
        )
        return cv2.imread(str(folder / "out.png"))[..., ::-1]

    return run


def c_means(image: Array) -> Array:
    from skfuzzy.cluster import cmeans

    centres, memberships = cmeans(image.reshape(-1, 3).T.astype(float), 3, 2, error=1e-4, maxiter=300, seed=0)[:2]
    return np.argsort(np.argsort(centres.sum(axis=1)))[memberships.argmax(axis=0)].reshape(image.shape[:2])


class Block(torch.nn.Module):
    """ResNet's basic block."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = torch.nn.Sequential(conv(inputs, outputs, stride), conv(outputs, outputs)[:2])
        self.shortcut = torch.nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else torch.nn.Identity()

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return (self.body(maps) + self.shortcut(maps)).relu()


class ResNet18(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        widths = 64, 64, 64, 128, 128, 256, 256, 512, 512
        stem = torch.nn.Conv2d(3, 64, 7, 2, 3), torch.nn.ReLU(), torch.nn.MaxPool2d(3, 2, 1)
        self.layers = torch.nn.Sequential(*stem, *map(Block, widths, widths[1:], strict=False))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return self.layers(image.permute(0, 3, 1, 2).float())


def resnet_onnx() -> bytes:
    return export(ResNet18(), torch.zeros(1, 64, 64, 3, dtype=torch.uint8), [1, 2], ["features"])
