"""What the recipes share: layers, warps and the training loop."""

import logging
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from cellwords.arrays import Array

log = logging.getLogger("training")

HAS_BFLOAT16 = torch.cpu.get_capabilities().get("avx512_bf16", False)


def conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


def random_warp(centre: Array, side: int, zoom: float, rng: np.random.Generator, upright: bool = False) -> Array:
    """The matrix from (x, y) in a rotated, flipped and stretched crop to (x, y) in its image."""
    angle = np.pi / 2 * (rng.integers(4) if upright else rng.uniform(0, 4))
    rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = rotation * np.exp(rng.uniform(-zoom, zoom) + rng.uniform(-0.08, 0.08, 2)) * (rng.choice((-1, 1)), 1)
    return np.column_stack([linear, centre[::-1] - linear @ np.full(2, (side - 1) / 2)])


def warp(image: Array, matrix: Array, side: int) -> Array:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)


def refocus(crop: Array, rng: np.random.Generator) -> Array:
    """Blur or sharpen, as another scanner would."""
    blurred = cv2.GaussianBlur(crop, (0, 0), rng.uniform(0.6, 1.3))
    share = rng.uniform(-1.0, 1.0)
    return cv2.addWeighted(crop, 1 - share, blurred, share, 0)


def optimise(
    network: nn.Module,
    loss_of: Callable[[int], Tensor],
    steps: int,
    rate: float,
    checkpoint: Path,
    method: type[torch.optim.AdamW] = torch.optim.AdamW,
) -> nn.Module:
    """Train with AdamW for one cycle and return the averaged weights. Resumes from `checkpoint`."""
    network.to(memory_format=torch.channels_last)
    optimiser = method(network.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(1 - 30 / max(steps, 60)), use_buffers=True)
    parts = (network, optimiser, schedule, average)
    if checkpoint.exists():
        for part, state in zip(parts, torch.load(checkpoint, weights_only=True), strict=True):
            part.load_state_dict(state)
    losses = []
    for step in range(schedule.last_epoch, steps):
        network.train()
        loss = loss_of(step)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        if step % 4 == 0:
            average.update_parameters(network)
        losses.append(loss.item())
        if (step + 1) % 500 == 0 or step + 1 == steps:
            log.info("%s: step %d of %d, loss %.4f", checkpoint.stem, step + 1, steps, np.mean(losses[-500:]))
            torch.save([part.state_dict() for part in parts], checkpoint.with_suffix(".part"))
            checkpoint.with_suffix(".part").replace(checkpoint)
    return average.module.eval()
