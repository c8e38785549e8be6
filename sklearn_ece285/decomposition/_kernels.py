"""The entry-by-entry steps of the pursuit: their formulas, and compiled loops over them.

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

from typing import Any

import numpy as np

from .._compile import compiled
from ._entrywise import choose, clip, formula, keep


@formula
def multiplier_of(x: Any, state: Any, bound: Any, slope: Any) -> Any:
    return keep(x == x, clip(slope * (x - state), bound))


@formula
def operand_of(x: Any, state: Any, bound: Any, slope: Any, ratio: Any) -> Any:
    c = multiplier_of(x, state, bound, slope)
    return state + c + ratio * c


@formula
def advanced(
    x: Any,
    state: Any,
    low: Any,
    bound: Any,
    slope: Any,
    ratio: Any,
    new_bound: Any,
    new_slope: Any,
    relax: Any,
    one: Any,
) -> tuple:
    """Return the new state, and the terms of the sums that ``Sums`` names."""
    seen = keep(x == x, one)  # multiplying by this is faster than selecting each term
    c = multiplier_of(x, state, bound, slope)
    kept = state + c
    c = c * ratio
    state = kept + relax * (low - kept) - c
    new_c = multiplier_of(x, state, new_bound, new_slope)
    new_kept = state + new_c
    value, residual = keep(x == x, x), seen * (new_kept - low)
    c_step, kept_step = new_c - c, new_kept - kept
    return state, (
        residual * residual,
        abs(residual),
        seen * abs(value - new_kept),
        keep(abs(new_c) < new_bound, seen),
        value * value,
        new_kept * new_kept,
        new_c * new_c,
        c_step * c_step,
        kept_step * kept_step,
        (kept - low - c_step) * low,
    )


@formula
def settled(x: Any, state: Any, low: Any, bound: float, knee: float, crumb: float) -> tuple:
    """Return the sparse part, the loss of ``x − low``, and the sparse part's square if a crumb.

    The loss is the absolute value, rounded off as Huber's is within ``knee`` of zero.
    """
    error = keep(x == x, x - low)
    loss, excess = abs(error), x - state
    if knee > 0:
        loss, excess = choose(loss >= knee, loss - knee / 2, loss * loss / (2 * knee)), error
        bound = knee
    sparse = keep(x == x, excess - clip(excess, bound))
    return sparse, loss, keep(abs(sparse) <= crumb, sparse * sparse)


@compiled
def survey(X: np.ndarray) -> np.ndarray:
    """Return the count of observed entries and the sum of their sizes."""
    count, total = 0.0, 0.0
    for x in X.ravel():
        count += 1.0 if x == x else 0.0
        total += abs(x) if x == x else 0.0
    return np.array([count, total])


@compiled
def operand(X: np.ndarray, T: np.ndarray, step: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Return ``X − E + Y/μ``, the matrix whose singular values are to be shrunk."""
    bound, slope, ratio = step[0], step[1], step[2]
    xs, states, flat = X.ravel(), T.ravel(), out.ravel()
    for i in range(xs.size):
        flat[i] = operand_of(xs[i], states[i], bound, slope, ratio)
    return out


@compiled
def deflate(M: np.ndarray, direction: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Return the rows of ``M`` less their part along ``direction``, which goes in a last column."""
    n = M.shape[1]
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
    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = s8 = s9 = zero  # in registers, as an array's are not
    xs, states, lows = X.ravel(), T.ravel(), L.ravel()
    for i in range(xs.size):
        states[i], t = advanced(
            xs[i], states[i], lows[i], bound, slope, ratio, new_bound, new_slope, relax, one
        )
        s0, s1, s2, s3, s4 = s0 + t[0], s1 + t[1], s2 + t[2], s3 + t[3], s4 + t[4]
        s5, s6, s7, s8, s9 = s5 + t[5], s6 + t[6], s7 + t[7], s8 + t[8], s9 + t[9]
    return np.array((s0, s1, s2, s3, s4, s5, s6, s7, s8, s9), np.float64)


@compiled
def multiplier(X: np.ndarray, T: np.ndarray, bound: float, slope: float, out: np.ndarray) -> tuple:
    """Return ``C`` in double precision, and its inner product with ``X``."""
    xs, states, flat = X.ravel(), T.ravel(), out.ravel()
    product = 0.0
    for i in range(xs.size):
        x = xs[i]
        flat[i] = multiplier_of(x, states[i], bound, slope)
        product += keep(x == x, flat[i] * x)
    return out, product


@compiled
def settle(
    X: np.ndarray, T: np.ndarray, L: np.ndarray, bound: float, knee: float, crumb: float
) -> np.ndarray:
    """Replace the state by the sparse part. Return the loss, and the crumbs' sum of squares."""
    xs, states, lows = X.ravel(), T.ravel(), L.ravel()
    losses = crumbs = 0.0
    for i in range(xs.size):
        states[i], loss, square = settled(xs[i], states[i], lows[i], bound, knee, crumb)
        losses += loss
        crumbs += square
    return np.array([losses, crumbs])
