"""One row's coordinates by an interior-point method.

The dual of the row problem in ``_projection`` is a quadratic programme over the box ``|y| ≤ 1``.
With ``p`` and ``q`` the positive and negative parts of the outliers, its central path is

    ``z/w = Vᵀy``,   ``x − Vz − knee·y = p − q``,   ``p(1 − y) = q(1 + y) = gap``,

where ``w = λσ``. A Newton step solves a rank×rank system, at a cost of rank² per entry. It takes
about a dozen steps, however degenerate or badly scaled the row is.
"""

import numpy as np

from .._compile import compiled

_MAX_STEPS = 100
# Each step aims at this share of the present gap, and stops this short of the boundary.
_CENTRING, _INSIDE = 0.1, 0.99
# The last gap, as a share of the row's typical residual at the start.
_GAP_LIMIT = 1e-5
_FAR = 1e7


@compiled
def _solve_in_place(H: np.ndarray, b: np.ndarray) -> None:
    """Solve by Cholesky's method, given the lower triangle of ``H``."""
    for i in range(len(b)):
        for j in range(i + 1):
            total = H[i, j]
            for k in range(j):
                total -= H[i, k] * H[j, k]
            H[i, j] = total / H[j, j] if j < i else np.sqrt(max(total, 1e-15 * H[i, i]))
        for k in range(i):
            b[i] -= H[i, k] * b[k]
        b[i] /= H[i, i]
    for i in range(len(b) - 1, -1, -1):
        b[i] /= H[i, i]
        for k in range(i):
            b[k] -= H[i, k] * b[i]


@compiled
def _subtract_rows(out: np.ndarray, basis: np.ndarray, z: np.ndarray) -> None:
    for k in range(len(z)):
        for j in range(len(out)):
            out[j] -= z[k] * basis[k, j]


@compiled
def _refine(
    x: np.ndarray, basis: np.ndarray, weights: np.ndarray, knee: float, size: float, z: np.ndarray
) -> bool:
    """Move ``z`` to the optimum, and say if it got there. ``size`` is a typical residual."""
    rank, width = basis.shape
    work, H, dz = np.zeros((8, width)), np.empty((rank, rank)), np.empty(rank)
    y, p, q, rest, ease = work[0], work[1], work[2], work[3], work[4]
    dy, dp, dq = work[5], work[6], work[7]
    for j in range(width):
        rest[j] = x[j]
    _subtract_rows(rest, basis, z)
    for j in range(width):
        # How far out an outlier lies changes nothing but the rounding.
        rest[j] = min(max(rest[j] / size, -_FAR), _FAR) if x[j] == x[j] else 0.0
        p[j], q[j] = max(rest[j], 0.0) + 1, max(-rest[j], 0.0) + 1
    knee /= size
    infeasible = 1.0
    for _ in range(_MAX_STEPS):
        gap = 0.0
        for j in range(width):
            gap += (p[j] * (1 - y[j]) + q[j] * (1 + y[j])) / (2 * width)
        if gap <= _GAP_LIMIT and infeasible <= _GAP_LIMIT:
            return True
        target = _CENTRING * gap
        for j in range(width):
            above, below = 1 / (1 - y[j]), 1 / (1 + y[j])
            ease[j] = 1 / (p[j] * above + q[j] * below + knee) if x[j] == x[j] else 0.0
            dy[j] = rest[j] - knee * y[j] - target * (above - below)
        for k in range(rank):
            total = -z[k] / weights[k]
            for j in range(width):
                total += basis[k, j] * (y[j] + ease[j] * dy[j])
            dz[k] = total
            for other in range(k + 1):
                total = size / weights[k] if other == k else 0.0
                for j in range(width):
                    total += basis[k, j] * ease[j] * basis[other, j]
                H[k, other] = total
        _solve_in_place(H, dz)
        _subtract_rows(dy, basis, dz)
        reach = _INSIDE
        for j in range(width):
            dy[j] *= ease[j]
            above, below = 1 / (1 - y[j]), 1 / (1 + y[j])
            dp[j] = (target + p[j] * dy[j]) * above - p[j]
            dq[j] = (target - q[j] * dy[j]) * below - q[j]
            reach = max(reach, dy[j] * above, -dy[j] * below, -dp[j] / p[j], -dq[j] / q[j])
        step = _INSIDE / reach
        infeasible *= 1 - step
        for j in range(width):
            y[j] += step * dy[j]
            p[j] += step * dp[j]
            q[j] += step * dq[j]
        for k in range(rank):
            dz[k] *= step
            z[k] += size * dz[k]
        _subtract_rows(rest, basis, dz)
    return False


@compiled
def refine(
    X: np.ndarray,
    basis: np.ndarray,
    weights: np.ndarray,
    knee: float,
    stretch: np.ndarray,
    sizes: np.ndarray,
    Z: np.ndarray,
) -> int:
    """Bring the rows of ``Z`` to the optimum, and return how many rows failed to reach it."""
    failed, stretched = 0, np.empty(len(weights))
    for i in range(len(X)):
        for k in range(len(weights)):
            stretched[k] = weights[k] * stretch[i]
        failed += not _refine(X[i], basis, stretched, knee * stretch[i], sizes[i], Z[i])
    return failed
