"""The steps of ``_projection``: their formulas, compiled loops, and the same for other arrays.

All work on the transpose, a column for each row of the data, so that they vectorise across rows
however short those are. ``rows`` holds what is kept for each: λ/μ, where Huber's loss bends, the
λ/μ to come down to, the stretch, and the recent change.
"""

from typing import Any

import numpy as np

from .._compile import compiled
from ._device import namespace
from ._entrywise import choose, clip, formula, greater, keep, lesser

BOUND, KNEE, CEILING, STRETCH, CHANGE = range(5)

# A row is done when its coordinates have settled and its dual residual is small, by a limit that
# grows with the width as the fit's does with size.
_SETTLED = 2e-4
_NARROW, _NARROW_LIMIT, _WIDE_LIMIT = 30, 1.2e-2, 0.2
# Under a large offset a row looks settled before any detail shows. So λ/μ must also have come
# down to the fit's detail, and leaps there by this factor.
_LEAP = 4.0
_RELAXATION, _DRIFT, _GAIN_HALF_LIFE = 1.4, 1.3, 20


@formula
def _inlier(x: Any, size: Any) -> Any:
    return keep(x == x, clip(x, 2 * size))


@formula
def _shrunk(z: Any, earlier: Any, weight: Any, scale: Any) -> tuple:
    """Return a coordinate shrunk, then the squares of its change and of its size."""
    weight = weight * scale
    z = z * weight / (weight + 1)
    change, size = (z - earlier) * scale, z * scale
    return z, change * change, size * size


@formula
def _lingering(change: Any, size: Any, before: Any) -> Any:
    """The change passes through zero as the iteration circles, so the last ones linger."""
    return greater(keep(size > 0, (change / greater(size, 1e-300)) ** 0.5), before / 3)


@formula
def _stepped(
    x: Any, c: Any, m: Any, low: Any, bound: Any, slope: Any, scale: Any, relax: float
) -> tuple:
    """Return the new C and X − E, then the squares of their steps and of C."""
    # Holding X − E, and not E, keeps a huge outlier's rounding out of the other entries.
    kept = m - c
    state = kept + relax * (low - kept) - c
    new_c = keep(x == x, clip(slope * (x - state), bound))
    dual_step, primal_step, dual = (
        (new_c - c) * scale,
        (state + new_c - kept) * scale,
        new_c * scale,
    )
    return new_c, state + new_c, dual_step * dual_step, primal_step * primal_step, dual * dual


@formula
def _schedule(width: int, n_iter: int) -> tuple:
    """Return the relaxation, the limit on the squared steps, the gain and the drift."""
    relax, gain = _RELAXATION if n_iter else 1.0, 1 / (1 + n_iter / _GAIN_HALF_LIFE)
    limit = min(max(_NARROW_LIMIT * (width / _NARROW) ** 0.5, _NARROW_LIMIT), _WIDE_LIMIT)
    return relax, (relax * limit) ** 2, gain, _DRIFT ** (gain * gain)


@formula
def _steered(dual_step: Any, primal_step: Any, dual: Any, row: tuple, schedule: tuple) -> tuple:
    """Return whether a row is done, and its old μ over its new one."""
    (bound, knee, ceiling, change), (_, limit, gain, drift) = row, schedule
    stationary = dual_step + primal_step <= limit * dual
    balance = (((dual_step + 1e-60) / (primal_step + 1e-60)) ** 0.5) ** 0.5
    growth = lesser(greater(1 + gain * (balance - 1), 0.5) * drift, 3.0)
    growth = choose(stationary & (bound > knee), greater(growth, 1 + gain / 2), growth)
    growth = choose(stationary & (bound > ceiling), greater(growth, _LEAP), growth)
    return stationary & (bound <= ceiling) & (change <= _SETTLED), 1 / growth


@compiled
def _inliers(X: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    M = np.empty(X.shape)
    for j in range(len(X)):
        for i in range(len(sizes)):
            M[j, i] = _inlier(X[j, i], sizes[i])
    return M


def first_operand(X: Any, sizes: Any) -> Any:
    """Return ``X`` without what lies far past the size of its row."""
    return (_inliers if isinstance(X, np.ndarray) else _inlier)(X, sizes)


@compiled
def _shrink(Z: np.ndarray, earlier: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> None:
    scale = rows[STRETCH] / rows[BOUND]
    changes, sizes = np.zeros(len(scale)), np.zeros(len(scale))
    for k in range(len(weights)):
        for i in range(len(scale)):
            Z[k, i], change, size = _shrunk(Z[k, i], earlier[k, i], weights[k], scale[i])
            changes[i] += change
            sizes[i] += size
    for i in range(len(scale)):
        rows[CHANGE, i] = _lingering(changes[i], sizes[i], rows[CHANGE, i])


@compiled
def _advance(
    X: np.ndarray, C: np.ndarray, M: np.ndarray, L: np.ndarray, rows: np.ndarray, n_iter: int
) -> np.ndarray:
    width, count = X.shape
    schedule, bounds, work = _schedule(width, n_iter), rows[BOUND], np.zeros((5, count))
    for i in range(count):
        work[3, i], work[4, i] = bounds[i] / (bounds[i] + rows[KNEE, i]), 1 / bounds[i]
    for j in range(width):
        for i in range(count):
            c, m, dual_step, primal_step, dual = _stepped(
                X[j, i], C[j, i], M[j, i], L[j, i], bounds[i], work[3, i], work[4, i], schedule[0]
            )
            work[0, i] += dual_step
            work[1, i] += primal_step
            work[2, i] += dual
            C[j, i], M[j, i] = c, m
    done, ratios = np.empty(count, np.bool_), work[3]
    for i in range(count):
        row = bounds[i], rows[KNEE, i], rows[CEILING, i], rows[CHANGE, i]
        done[i], ratios[i] = _steered(work[0, i], work[1, i], work[2, i], row, schedule)
        bounds[i] *= ratios[i]
    for j in range(width):
        for i in range(count):
            C[j, i] *= ratios[i]
            M[j, i] += C[j, i]
    return done


def iterate(
    X: Any, C: Any, M: Any, L: Any, earlier: Any, rows: Any, basis: Any, weights: Any, n_iter: int
) -> tuple[Any, Any]:
    """Update ``C``, the multiplier over μ, the operand ``M = X − E + C`` and ``rows``.

    Return the new coordinates, and which rows are done. ``L`` is spare memory.
    """
    Z = basis @ M
    if isinstance(X, np.ndarray):
        _shrink(Z, earlier, weights, rows)
        return Z, _advance(X, C, M, np.dot(basis.T, Z, out=L), rows, n_iter)
    xp, schedule = namespace(X), _schedule(X.shape[0], n_iter)
    bound, knee, ceiling, stretch, before = xp.unstack(rows)
    Z, changes, sizes = _shrunk(Z, earlier, weights[:, None], stretch / bound)
    change = _lingering(xp.sum(changes, axis=0), xp.sum(sizes, axis=0), before)
    c, m, *terms = _stepped(
        X, C, M, basis.T @ Z, bound, bound / (bound + knee), 1 / bound, schedule[0]
    )
    done, ratios = _steered(
        *(xp.sum(it, axis=0) for it in terms), (bound, knee, ceiling, change), schedule
    )
    rows[BOUND, :], rows[CHANGE, :] = bound * ratios, change
    C[...] = c * ratios
    M[...] = m + C
    return Z, done
