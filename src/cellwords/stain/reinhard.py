"""Reinhard's colour transfer: matching mean and spread in lαβ, a rotation of log cone responses."""

from dataclasses import dataclass

import numpy as np

from cellwords.arrays import Array, kernel, single

_TO_CONES = np.array([(0.3811, 0.5783, 0.0402), (0.1967, 0.7244, 0.0782), (0.0241, 0.1288, 0.8444)], np.float32)
_TO_LAB = np.array([(1, 1, 1), (1, 1, -2), (1, -1, 0)]) / np.sqrt([[3], [6], [2]])
_CONE_STEPS, _LOG_STEPS = 32, 1024  # table entries for each unit
_LOGS = np.log(np.maximum(np.arange(256 * _CONE_STEPS) / _CONE_STEPS, 1)).astype(np.float32)
_POWERS = np.exp(np.arange(6 * _LOG_STEPS) / _LOG_STEPS).astype(np.float32)


@dataclass(frozen=True)
class Transfer:
    """An affine map, shape (3, 4), of log cone responses."""

    matrix: Array

    def __call__(self, image: Array) -> Array:
        out = np.empty(image.shape, np.uint8)
        steps = np.zeros((3, 3, 4), np.float32)
        steps[0, :, :3], steps[1], steps[2, :, :3] = (
            _CONE_STEPS * _TO_CONES,
            _LOG_STEPS * self.matrix,
            np.linalg.inv(_TO_CONES),
        )
        steps[..., 3] += 0.5
        _transfer(np.ascontiguousarray(image).reshape(-1, 3), steps, _LOGS, _POWERS, out.reshape(-1, 3))
        return out


def match_moments(pixels: Array, target: Array) -> Transfer:
    """Give `pixels` the mean and spread of `target`, both of shape (n, 3)."""
    have, want = (
        _TO_LAB.astype(np.float32) @ np.log(np.maximum(_TO_CONES @ colours.T, 1)) for colours in (pixels, target)
    )
    gain = want.std(axis=1) / np.maximum(have.std(axis=1), 1e-5)
    return Transfer(
        _TO_LAB.T @ np.column_stack([gain[:, None] * _TO_LAB, want.mean(axis=1) - gain * have.mean(axis=1)])
    )


@kernel
def _transfer(pixels: Array, steps: Array, logs: Array, powers: Array, out: Array) -> None:
    values, indices = np.empty((3, 512), np.float32), np.empty((3, 512), np.int32)
    for start in range(0, len(pixels), 512):
        source, target = pixels[start : start + 512], out[start : start + 512]
        for n in range(len(source)):
            values[0, n], values[1, n], values[2, n] = source[n, 0], source[n, 1], source[n, 2]
        for step in range(2):
            table = powers if step else logs
            _mix(values, steps[step], len(source), len(table) - 1, indices)
            for channel in range(3):
                for n in range(len(source)):
                    values[channel, n] = table[np.uint32(indices[channel, n])]
        _mix(values, steps[2], len(source), 255, indices)
        for n in range(len(source)):
            target[n, 0], target[n, 1], target[n, 2] = indices[0, n], indices[1, n], indices[2, n]


@kernel
def _mix(values: Array, matrix: Array, count: int, most: int, out: Array) -> None:
    """An affine map of three rows, cut to whole numbers from 0 to `most`."""
    for row in range(3):
        a, b, c, offset = matrix[row, 0], matrix[row, 1], matrix[row, 2], matrix[row, 3]
        for n in range(count):
            mixed = a * values[0, n] + b * values[1, n] + c * values[2, n] + offset
            out[row, n] = np.int32(min(max(mixed, single(0)), single(most)))
