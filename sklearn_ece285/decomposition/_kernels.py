"""Compiled entry-by-entry steps of the pursuit.

With ``E`` the current guess at ``X − L``, and ``C = Y / μ`` the scaled multiplier, the iteration
keeps one array: the state ``T = X − E − C``. Clipping ``X − T`` gives ``C`` back, and with it
``X − E``. Nothing is ever as large as an outlier, so even a huge one costs no precision.

A ``step`` holds five numbers, in the precision of the arrays:

- ``bound`` and ``slope``, with which the state was written: ``C = clip(slope · (X − T), ±bound)``.
  The slope is one unless there is a noise term;
- ``ratio``, the old μ over the new one;
- the bound and the slope at the new μ.

NaN in ``X`` is a missing entry, which has no multiplier.
"""

import numpy as np

from .._compile import compiled


@compiled
def _multiplier(x: float, state: float, bound: float, slope: float, zero: float) -> float:
    clipped = min(max(slope * (x - state), -bound), bound)
    return clipped if x == x else zero


@compiled
def survey(X: np.ndarray) -> np.ndarray:
    """Return the count of observed entries and the sum of their sizes."""
    count, total = 0.0, 0.0
    for x in X.ravel():
        count += 1.0 if x == x else 0.0
        total += abs(x) if x == x else 0.0
    return np.array([count, total])


@compiled
def operand(X: np.ndarray, T: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Return ``X − E + Y/μ``, the matrix whose singular values are to be shrunk."""
    bound, slope, ratio, zero = step[0], step[1], step[2], X.dtype.type(0)
    out = np.empty(X.shape, X.dtype)
    xs, states, flat = X.ravel(), T.ravel(), out.ravel()
    for i in range(xs.size):
        c = _multiplier(xs[i], states[i], bound, slope, zero)
        flat[i] = states[i] + c + ratio * c
    return out


@compiled
def deflate(M: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Return the rows of ``M`` less their part along ``direction``, which goes in a last column."""
    n = M.shape[1]
    out = np.empty((M.shape[0], n + 1), M.dtype)
    for i in range(M.shape[0]):
        along = M.dtype.type(0)
        for j in range(n):
            along += M[i, j] * direction[j]
        for j in range(n):
            out[i, j] = M[i, j] - along * direction[j]
        out[i, n] = along
    return out


@compiled
def advance(
    X: np.ndarray, T: np.ndarray, L: np.ndarray, step: np.ndarray, relaxation: float
) -> np.ndarray:
    """Update the state for the new ``L``, and return the sums that ``Sums`` names."""
    bound, slope, ratio, new_bound, new_slope = step[0], step[1], step[2], step[3], step[4]
    zero, one, relax = X.dtype.type(0), X.dtype.type(1), X.dtype.type(relaxation)
    residual = residual_l1 = sparse_l1 = zeros = data = inliers = zero
    multiplier = multiplier_step = sparse_step = alignment = zero
    xs, states, lows = X.ravel(), T.ravel(), L.ravel()
    for i in range(xs.size):
        x, low = xs[i], lows[i]
        # Selecting and multiplying, where a branch would do, lets the loop vectorise.
        seen, value = one if x == x else zero, x if x == x else zero
        c = _multiplier(x, states[i], bound, slope, zero)
        kept = states[i] + c
        c *= ratio
        states[i] = state = kept + relax * (low - kept) - c
        new_c = _multiplier(x, state, new_bound, new_slope, zero)
        new_kept = state + new_c
        r = seen * (new_kept - low)
        residual += r * r
        residual_l1 += abs(r)
        sparse_l1 += seen * abs(value - new_kept)
        zeros += seen if abs(new_c) < new_bound else zero
        data += value * value
        inliers += new_kept * new_kept
        multiplier += new_c * new_c
        multiplier_step += (new_c - c) * (new_c - c)
        sparse_step += (new_kept - kept) * (new_kept - kept)
        alignment += (kept - low + c - new_c) * low
    sums = np.empty(10)
    sums[0], sums[1], sums[2], sums[3], sums[4] = residual, residual_l1, sparse_l1, zeros, data
    sums[5], sums[6], sums[7], sums[8] = inliers, multiplier, multiplier_step, sparse_step
    sums[9] = alignment
    return sums


@compiled
def multiplier(X: np.ndarray, T: np.ndarray, bound: float, slope: float) -> tuple:
    """Return ``C`` in double precision, and its inner product with ``X``."""
    out = np.empty(X.shape)
    xs, states, flat = X.ravel(), T.ravel(), out.ravel()
    product = 0.0
    for i in range(xs.size):
        x = xs[i]
        flat[i] = _multiplier(x, states[i], bound, slope, 0.0)
        product += flat[i] * x if x == x else 0.0
    return out, product


@compiled
def settle(
    X: np.ndarray, T: np.ndarray, L: np.ndarray, bound: float, knee: float, crumb: float
) -> np.ndarray:
    """Replace the state by the sparse part. Return the loss of ``X − L``, and the sum of squares
    of the sparse entries that are no larger than ``crumb``.

    The loss is the sum of absolute values, rounded off as Huber's is within ``knee`` of zero.
    """
    xs, states, lows = X.ravel(), T.ravel(), L.ravel()
    bound = knee if knee > 0 else bound
    loss = crumbs = 0.0
    for i in range(xs.size):
        x = xs[i]
        error = x - lows[i] if x == x else 0.0
        excess = error if knee > 0 else x - states[i]
        states[i] = sparse = excess - min(max(excess, -bound), bound) if x == x else 0.0
        crumbs += sparse * sparse if abs(sparse) <= crumb else 0.0
        size = abs(error)
        loss += size - knee / 2 if size >= knee else size * size / (2 * knee)
    return np.array([loss, crumbs])
