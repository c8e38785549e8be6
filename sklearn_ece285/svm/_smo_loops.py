"""Compiled sequential minimal optimisation on a kernel matrix that is wholly in memory.

The variables are β = αt, each between ``low`` and ``high``, and ``bends`` is t − Kβ, the gradient
of the dual. With an intercept, a step moves the pair that Fan, Chen and Lin (JMLR 2005) choose;
without one, the single β that gains the most. A step reads two rows of the matrix.
"""

import numpy as np

from .._compile import compiled, inlined

# A search for the largest value vectorises if the position rides in the value's last bits.
MAX_ROWS = 2**12
_POSITION = MAX_ROWS - 1
_NOTHING = -(2**63) + 1
_LEAST_CURVATURE = 1e-12


@inlined
def _key(value: float, position: int) -> np.int64:
    """Return an integer that sorts as ``value`` does."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & (2**63 - 1))) & ~_POSITION) | position


@compiled
def optimise(
    K: np.ndarray,
    beta: np.ndarray,
    bends: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    paired: bool,
    target: float,
    max_steps: int,
) -> int:
    """Step until the KKT violation is at most ``target``, and return the number of steps."""
    n = beta.size
    diagonal = np.empty(n)
    for k in range(n):
        diagonal[k] = K[k, k]
    i = j = 0
    rise = fall = 0.0
    for step in range(max_steps + 1):
        best = _NOTHING
        for k in range(n):
            bend = bends[k] - rise * K[i, k] + fall * K[j, k]
            bends[k] = bend
            flip = (not paired) & (bend < 0.0)
            can_move = (flip & (beta[k] > low[k])) | ((not flip) & (beta[k] < high[k]))
            key = _key(-bend if flip else bend, k) if can_move else _NOTHING
            best = key if key > best else best
        i = best & _POSITION
        if step == max_steps or best == _NOTHING:
            return step
        top, old = bends[i], beta[i]
        if not paired:
            if abs(top) <= target:
                return step
            new = old + top / (diagonal[i] if diagonal[i] > 0.0 else _LEAST_CURVATURE)
            beta[i] = low[i] if new < low[i] else high[i] if new > high[i] else new
            rise = beta[i] - old
            continue
        best, violators, own = _NOTHING, 0, diagonal[i]
        for k in range(n):
            difference = top - bends[k]
            curvature = own + diagonal[k] - 2.0 * K[i, k]
            curvature = curvature if curvature > 0.0 else _LEAST_CURVATURE
            helps = (beta[k] > low[k]) & (difference > 0.0)
            key = _key(difference * difference / curvature, k) if helps else _NOTHING
            best = key if key > best else best
            violators += helps & (difference > target)
        if not violators:
            return step
        j = best & _POSITION
        curvature = own + diagonal[j] - 2.0 * K[i, j]
        rise = (top - bends[j]) / curvature if curvature > 0.0 else np.inf
        room_i, room_j = high[i] - old, beta[j] - low[j]
        rise = room_i if room_i < rise else rise
        rise = fall = room_j if room_j < rise else rise
        beta[i] = high[i] if rise == room_i else old + rise
        beta[j] = low[j] if rise == room_j else beta[j] - rise
    return max_steps


@compiled
def _assess(
    K: np.ndarray,
    beta: np.ndarray,
    bends: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    paired: bool,
    figures: np.ndarray,
) -> None:
    """Compute ``bends`` afresh, and write b, ‖w‖², primal, dual and the least margin."""
    n = beta.size
    for k in range(n):
        bends[k] = 1.0 if high[k] > 0.0 else -1.0
    for i in range(n):
        weight = beta[i]
        if weight != 0.0:
            for k in range(n):
                bends[k] -= weight * K[i, k]
    top, bottom = -np.inf, np.inf
    for k in range(n):
        top = bends[k] if beta[k] < high[k] and bends[k] > top else top
        bottom = bends[k] if beta[k] > low[k] and bends[k] < bottom else bottom
    intercept = (top + bottom) / 2 if paired else 0.0
    norm = loss = total = 0.0
    worst = -np.inf
    for k in range(n):
        sign = 1.0 if high[k] > 0.0 else -1.0
        slack = sign * (bends[k] - intercept)
        norm += beta[k] * (sign - bends[k])
        total += beta[k] * sign
        loss += (high[k] - low[k]) * slack * (slack > 0.0)
        worst = slack if slack > worst else worst
    figures[0], figures[1], figures[4] = intercept, norm, 1.0 - worst
    figures[2], figures[3] = norm / 2 + loss, total - norm / 2


@compiled
def _join(
    left: np.ndarray, cross: np.ndarray, right: np.ndarray, a: int, b: int, size: int, K: np.ndarray
) -> None:
    """Fill K with ``size`` rows of ``left`` from ``a`` on, and the rest of ``right`` from ``b``."""
    rest = K.shape[0] - size
    for i in range(size):
        row, own, other = K[i], left[a + i, a:], cross[a + i, b:]
        tail = row[size:]
        for k in range(size):
            row[k] = own[k]
        for k in range(rest):
            tail[k] = other[k]
    for i in range(rest):
        row, own, other = K[size + i], right[b + i, b:], cross[a:, b + i]
        tail = row[size:]
        for k in range(size):
            row[k] = other[k]
        for k in range(rest):
            tail[k] = own[k]


@compiled
def solve_pairs(
    left: np.ndarray,
    cross: np.ndarray,
    right: np.ndarray,
    left_start: int,
    right_start: int,
    class_starts: np.ndarray,
    pairs: np.ndarray,
    bounds: np.ndarray,
    paired: bool,
    aim: float,
    target: float,
    max_steps: int,
    scratch: np.ndarray,
    dual: np.ndarray,
    figures: np.ndarray,
) -> None:
    """Solve each (first class, second class, problem) of ``pairs`` from its start in ``dual``.

    Rows are sorted by class. The first classes lie in the kernel block ``left``, the second in
    ``right``, and ``cross`` is the block between them. ``dual`` and ``figures`` are laid out as
    in ``Machines``.
    """
    for pair in range(pairs.shape[0]):
        first, second, out = pairs[pair, 0], pairs[pair, 1], figures[pairs[pair, 2]]
        a, b = class_starts[first], class_starts[second]
        size = class_starts[first + 1] - a
        n = size + class_starts[second + 1] - b
        K = scratch[: n * n].reshape(n, n)
        _join(left, cross, right, a - left_start, b - right_start, size, K)
        beta, bends, low, high = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
        ours, theirs = dual[second - 1, a:], dual[first, b:]
        positive = negative = 0.0
        for k in range(n):
            if k < size:
                beta[k], low[k], high[k] = ours[k], 0.0, bounds[a + k]
                positive += beta[k]
            else:
                beta[k], low[k], high[k] = theirs[k - size], -bounds[b + k - size], 0.0
                negative -= beta[k]
        if paired and abs(positive - negative) > 1e-13 * positive:
            for k in range(n):
                if (k < size) == (positive > negative):
                    beta[k] *= negative / positive if k < size else positive / negative
        _assess(K, beta, bends, low, high, paired, out)
        steps, violation = 0, target
        while True:
            steps += optimise(K, beta, bends, low, high, paired, violation, max_steps - steps)
            _assess(K, beta, bends, low, high, paired, out)
            if out[2] - out[3] <= aim * abs(out[2]) or steps >= max_steps or violation < 1e-12:
                break
            violation /= 10
        out[5] += steps
        for k in range(size):
            ours[k] = beta[k]
        for k in range(n - size):
            theirs[k] = beta[size + k]
