"""The lasso on a Gram matrix, by two-step iterative shrinkage (TwIST)."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import eigvalsh

from cellwords.arrays import Array, fast_kernel

# TwIST is tuned to the atoms in use, which are far better conditioned than the whole dictionary.
_LEAST_EIGENVALUE_RATIO = 0.003
_LANES = 32


def solve_lasso(
    gram: Array, correlations: Array, penalty: float, start: Array | None = None, tol: float = 1e-3, steps: int = 3000
) -> Array:
    """For each row b of `correlations`, the a that minimises ``a'Ga - 2b'a + penalty * |a|_1``.

    With G = DD' and b = Dx this is ``|x - aD|² + penalty * |a|_1``, with no factor ½. A row is done
    when its optimality conditions hold to `tol` times the penalty.
    """
    eigenvalues = eigvalsh(gram)
    largest = max(eigenvalues[-1], 1e-12)
    ratio = max(eigenvalues[0] / largest, _LEAST_EIGENVALUE_RATIO)
    delta = ((1 - ratio**0.5) / (1 + ratio**0.5)) ** 2 + 1
    size, spare = len(gram), -len(gram) % _LANES  # whole SIMD registers

    def padded(matrix: Array, rows: int = 0) -> Array:
        return np.ascontiguousarray(np.pad(matrix, ((0, rows), (0, spare))), np.float32)

    codes = padded(np.zeros_like(correlations) if start is None else start)
    constants = np.array([penalty / (2 * largest), delta, 2 * delta / (1 + ratio), tol], np.float32)
    _twist(padded(gram / largest, spare), padded(correlations / largest), codes, constants, steps)
    return codes[:, :size]


@fast_kernel
def _twist(gram: Array, correlations: Array, codes: Array, constants: Array, steps: int) -> None:
    shrink, delta, beta, tol = constants[0], constants[1], constants[2], constants[3]
    size, zero, one = len(gram), np.float32(0), np.float32(1)
    # Each iterate is kept with its gradient, which is linear in it: a step costs one sparse product.
    now, before, shrunk = np.empty(size, np.float32), np.empty(size, np.float32), np.empty(size, np.float32)
    slope, slope_before, slope_shrunk = np.empty_like(now), np.empty_like(now), np.empty_like(now)
    used = np.empty(size + 4, np.int64)
    for row in range(len(codes)):
        target, scale = correlations[row], zero
        _gradient(gram, codes[row], target, used, slope)
        for k in range(size):
            now[k] = before[k] = codes[row, k]
            slope_before[k] = slope[k]
            scale += target[k] * target[k]
        enough = (tol * shrink) ** 2 + np.float32(1e-13) * scale
        for _ in range(steps):
            moved = zero
            for k in range(size):
                stepped = now[k] - slope[k]
                shrunk[k] = stepped - min(max(stepped, -shrink), shrink)
                moved += (shrunk[k] - now[k]) * (shrunk[k] - now[k])
            if moved <= enough:
                break
            _gradient(gram, shrunk, target, used, slope_shrunk)
            rise = zero
            for k in range(size):
                change = (one - delta) * (before[k] - now[k]) + beta * (shrunk[k] - now[k])
                slope_change = (one - delta) * (slope_before[k] - slope[k]) + beta * (slope_shrunk[k] - slope[k])
                before[k], slope_before[k] = now[k], slope[k]
                now[k] += change
                slope[k] += slope_change
                rise += change * (slope[k] + slope_before[k]) + (shrink + shrink) * (abs(now[k]) - abs(before[k]))
            if rise > zero:
                for k in range(size):
                    now[k], slope[k] = shrunk[k], slope_shrunk[k]
        for k in range(size):
            codes[row, k] = shrunk[k]


@fast_kernel
def _gradient(gram: Array, code: Array, target: Array, used: Array, out: Array) -> None:
    count = 0
    for k in range(len(code)):
        used[count] = k
        count += code[k] != 0
    for k in range(len(out)):
        out[k] = -target[k]
    for n in range(0, count - 1, 2):
        i, j = used[n], used[n + 1]
        first, second = code[i], code[j]
        for k in range(len(out)):
            out[k] += first * gram[i, k] + second * gram[j, k]
    if count % 2:
        i = used[count - 1]
        first = code[i]
        for k in range(len(out)):
            out[k] += first * gram[i, k]


def sparseness(codes: Array) -> float:
    """Mean Hoyer sparseness of the rows: 0 if all weights are alike, 1 for at most one weight."""
    root = np.sqrt(codes.shape[1])
    spread = np.abs(codes).sum(axis=1) / np.maximum(np.linalg.norm(codes, axis=1), 1e-30)
    return float(np.minimum((root - spread) / (root - 1), 1).mean())


def find_penalty(code: Callable[[float], Array], scale: float, target: float) -> float:
    """The penalty at which `code` gives the target sparseness, for samples of length `scale`."""
    low, high = 1e-3 * scale, 2 * scale
    for _ in range(8):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if sparseness(code(middle)) < target else (low, middle)
    return float((low * high) ** 0.5)
