"""Muon (Jordan and others, 2024) for convolutions. PyTorch's own takes only matrices."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from training.common import HAS_BFLOAT16

_PRECISION = torch.bfloat16 if HAS_BFLOAT16 else torch.float32
_MOMENTUM = 0.9
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5
_ADAMS_STEP = 0.2  # the usual size of AdamW's updates, so that both take the same rate
_FEWEST_CHANNELS = 16


class Muon(torch.optim.AdamW):
    """Orthogonal steps for the convolutions that mix channels, and AdamW for all other weights."""

    def __init__(self, parameters: Iterable[nn.Parameter], rate: float, weight_decay: float, fused: bool) -> None:
        weights = list(parameters)
        self.mixing = [w for w in weights if w.ndim == 4 and min(w.shape[:2]) >= _FEWEST_CHANNELS]
        super().__init__(weights, rate, weight_decay=weight_decay, fused=fused)
        self.velocities = [torch.zeros_like(w) for w in self.mixing]

    @torch.no_grad()
    def step(self) -> None:
        rate, decay = (self.param_groups[0][name] for name in ("lr", "weight_decay"))
        for weights, velocity in zip(self.mixing, self.velocities, strict=True):
            velocity.lerp_(weights.grad, 1 - _MOMENTUM)
            update = _orthogonalised(weights.grad.lerp(velocity, _MOMENTUM).flatten(1).to(_PRECISION))
            length = rate * _ADAMS_STEP * math.sqrt(max(update.shape))
            weights.mul_(1 - rate * decay).sub_(update.reshape(weights.shape), alpha=length)
            weights.grad = None  # so that AdamW passes over it
        super().step()


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all of its singular values brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
