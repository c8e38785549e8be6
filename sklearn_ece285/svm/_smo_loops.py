"""Compiled sequential minimal optimisation on a few thousand rows.

The variables are β = αt, each between ``low`` and ``high``, and ``bends`` is t − Kβ, the gradient
of the dual. With an intercept, a step moves the pair that Fan, Chen and Lin (JMLR 2005) choose;
without one, the single β that gains the most. A step reads two rows of the kernel matrix: row i
is ``K[slots[i]]``, and is made when first needed. The Gaussian is here because that calls it.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from .._compile import compiled, inlined

# A search for the largest value vectorises if the position rides in the value's last bits.
MAX_ROWS = 2**12
_POSITION = MAX_ROWS - 1
_NOTHING = -(2**63) + 1
_LEAST_CURVATURE = 1e-12
# 2ˣ on [−½, ½] to 2e-14, from the highest power down.
_POWER_OF_TWO = tuple(
    Chebyshev.interpolate(np.exp2, 9, (-0.5, 0.5)).convert(kind=Polynomial).coef[::-1].tolist()
)


@compiled
def gaussian(products: np.ndarray, left: np.ndarray, right: np.ndarray, gamma: float) -> None:
    """Turn inner products into exp(−γ‖x − y‖²), given the squared lengths.

    The exponential is written out so that the whole is one vectorised pass: with ``np.exp`` it
    is four passes, and most of the time of a fit.
    """
    factor = gamma / math.log(2.0)
    for i in range(left.size):
        for j in range(right.size):
            power = (2.0 * products[i, j] - left[i] - right[j]) * factor
            power = power if power > -300.0 else -300.0
            power = power if power < 0.0 else 0.0
            whole = np.rint(power)
            value = 0.0
            for coefficient in _POWER_OF_TWO:
                value = value * (power - whole) + coefficient
            bits = np.int64((np.int32(whole) + 1023) << 52)
            products[i, j] = value * bits.view(np.float64)


@inlined
def _key(value: float, position: int) -> np.int64:
    """Return an integer that sorts as ``value`` does."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & (2**63 - 1))) & ~_POSITION) | position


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
    """Step on a whole matrix until the KKT violation is at most ``target``. Return the steps."""
    slots, diagonal = np.arange(beta.size), K.diagonal().copy()
    return _steps(K, slots, diagonal, beta, bends, low, high, paired, target, max_steps)[0]


@compiled
def _steps(
    K: np.ndarray,
    slots: np.ndarray,
    diagonal: np.ndarray,
    beta: np.ndarray,
    bends: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    paired: bool,
    target: float,
    max_steps: int,
) -> tuple[int, int]:
    """Return the steps taken, and the row that the next one lacks or −1. Slot 0 must be filled."""
    n = beta.size
    slot_i = slot_j = 0
    rise = fall = 0.0
    for step in range(max_steps + 1):
        best = _NOTHING
        for k in range(n):
            bend = bends[k] - rise * K[slot_i, k] + fall * K[slot_j, k]
            bends[k] = bend
            flip = (not paired) & (bend < 0.0)
            can_move = (flip & (beta[k] > low[k])) | ((not flip) & (beta[k] < high[k]))
            key = _key(-bend if flip else bend, k) if can_move else _NOTHING
            best = key if key > best else best
        i = best & _POSITION
        if step == max_steps or best == _NOTHING:
            return step, -1
        top, old, slot_i = bends[i], beta[i], slots[i]
        if slot_i < 0:
            return step, i
        if not paired:
            if abs(top) <= target:
                return step, -1
            new = old + top / (diagonal[i] if diagonal[i] > 0.0 else _LEAST_CURVATURE)
            beta[i] = low[i] if new < low[i] else high[i] if new > high[i] else new
            rise = beta[i] - old
            continue
        best, violators, own = _NOTHING, 0, diagonal[i]
        for k in range(n):
            difference = top - bends[k]
            curvature = own + diagonal[k] - 2.0 * K[slot_i, k]
            curvature = curvature if curvature > 0.0 else _LEAST_CURVATURE
            helps = (beta[k] > low[k]) & (difference > 0.0)
            key = _key(difference * difference / curvature, k) if helps else _NOTHING
            best = key if key > best else best
            violators += helps & (difference > target)
        if not violators:
            return step, -1
        j = best & _POSITION
        slot_j = slots[j]
        if slot_j < 0:
            return step, j
        curvature = own + diagonal[j] - 2.0 * K[slot_i, j]
        rise = (top - bends[j]) / curvature if curvature > 0.0 else np.inf
        room_i, room_j = high[i] - old, beta[j] - low[j]
        rise = room_i if room_i < rise else rise
        rise = fall = room_j if room_j < rise else rise
        beta[i] = high[i] if rise == room_i else old + rise
        beta[j] = low[j] if rise == room_j else beta[j] - rise
    return max_steps, -1


@compiled
def _assess(
    K: np.ndarray,
    slots: np.ndarray,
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
        weight, slot = beta[i], slots[i]
        if weight != 0.0:
            for k in range(n):
                bends[k] -= weight * K[slot, k]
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
def _make_row(source: tuple, row: int, start: int, second: bool, out: np.ndarray) -> None:
    """Write a sample's kernel with those from ``start`` on, of the first or ``second`` class."""
    left, cross, right, left_start, right_start, columns, zeros, gamma = source
    if columns.size:
        for k in range(out.size):
            out[k] = 0.0
        for feature in range(columns.shape[0]):
            own, others = columns[feature, row], columns[feature, start:]
            for k in range(out.size):
                out[k] -= 0.5 * (others[k] - own) * (others[k] - own)
        gaussian(out.reshape(1, out.size), zeros[:1], zeros[: out.size], gamma)
        return
    if row < left_start + left.shape[0]:
        values = (
            cross[row - left_start, start - right_start :]
            if second
            else left[row - left_start, start - left_start :]
        )
    else:
        values = (
            right[row - right_start, start - right_start :]
            if second
            else cross[start - left_start :, row - right_start]
        )
    for k in range(out.size):
        out[k] = values[k]


@inlined
def _fill(
    source: tuple, a: int, b: int, size: int, k: int, K: np.ndarray, slots: np.ndarray, slot: int
) -> int:
    """Make row ``k`` of a pair whose classes begin at ``a`` and ``b``. Return the next slot."""
    row, slots[k] = a + k if k < size else b + k - size, slot
    _make_row(source, row, a, False, K[slot, :size])
    _make_row(source, row, b, True, K[slot, size:])
    return slot + 1


@compiled
def solve_pairs(
    source: tuple,
    squares: np.ndarray,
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

    Rows are sorted by class, and ``squares`` is the kernel's diagonal. ``source`` holds either the
    kernel's blocks within the first classes, between them and the second, and within the second,
    with the rows where those begin; or the features as columns, zeros and γ for the Gaussian.
    ``dual`` and ``figures`` are laid out as in ``Machines``.
    """
    for pair in range(pairs.shape[0]):
        first, second, out = pairs[pair, 0], pairs[pair, 1], figures[pairs[pair, 2]]
        a, b = class_starts[first], class_starts[second]
        size = class_starts[first + 1] - a
        n = size + class_starts[second + 1] - b
        K = scratch[: n * n].reshape(n, n)
        slots, diagonal = np.empty(n, np.intp), np.empty(n)
        beta, bends, low, high = np.empty(n), np.empty(n), np.empty(n), np.empty(n)
        ours, theirs = dual[second - 1, a:], dual[first, b:]
        positive = negative = 0.0
        for k in range(n):
            slots[k], diagonal[k] = -1, squares[a + k if k < size else b + k - size]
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
        filled = steps = 0
        for k in range(n):
            if k == 0 or beta[k] != 0.0:
                filled = _fill(source, a, b, size, k, K, slots, filled)
        _assess(K, slots, beta, bends, low, high, paired, out)
        violation = target
        while True:
            more, missing = _steps(
                K, slots, diagonal, beta, bends, low, high, paired, violation, max_steps - steps
            )
            steps += more
            if missing >= 0:
                filled = _fill(source, a, b, size, missing, K, slots, filled)
                continue
            _assess(K, slots, beta, bends, low, high, paired, out)
            if out[2] - out[3] <= aim * abs(out[2]) or steps >= max_steps or violation < 1e-12:
                break
            violation /= 10
        out[5] += steps
        for k in range(size):
            ours[k] = beta[k]
        for k in range(n - size):
            theirs[k] = beta[size + k]
