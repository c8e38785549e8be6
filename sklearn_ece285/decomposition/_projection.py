"""Coordinates of new rows that their outliers do not move.

Since ``‖L‖* = min ½(‖A‖² + ‖B‖²)`` over ``L = ABᵀ``, each row of the pursuit's optimum
``L = UΣVᵀ`` has the coordinates ``z`` that minimise

    ``½ Σⱼ zⱼ²/σⱼ + λ‖x − Vz‖₁``,

with Huber's loss in place of the norm under a noise term. A new row gets the solution of the same
problem, by alternating directions with ``V`` and ``Σ`` held. Rows share the matrix products, at
4·rank operations per entry and iteration, but each steers its own μ and stops by itself.
The few rows that are slow to converge are finished by ``_interior``.

The first term would shrink a row far larger than the training rows. Such a row is solved as if it
had an ordinary size, by *stretching* ``Σ``.
"""

from typing import NamedTuple

import numpy as np

from .._cluster import is_dask, map_rows
from .._compile import compiled, read_only
from .._extras import require
from .._threads import checkpoint, row_blocks, team
from ._interior import refine

# Past this many iterations, the interior-point method is cheaper.
_ITERATIONS, _ITERATIONS_PER_COMPONENT = 24, 5
_BLOCK_ENTRIES, _LEAST_ROWS = 25_000, 64
# A row's size is judged from at most this many of its entries.
_SIZE_SAMPLE = 256
# The upper quartile of normal magnitudes is 1.7 times their median.
_QUARTILE_OVER_MEDIAN = 4.0
# A row is done when its coordinates have settled and its dual residual is small, by a limit that
# grows with the width as the fit's does with size.
_SETTLED = 2e-4
_NARROW, _NARROW_LIMIT, _WIDE_LIMIT = 30, 1.2e-2, 0.2
# Under a large offset a row looks settled before any detail shows. So λ/μ must also have come
# down to the fit's detail, and leaps there by this factor.
_LEAP = 4.0
_RELAXATION, _DRIFT, _GAIN_HALF_LIFE = 1.4, 1.3, 20
# What is kept for each row: λ/μ, where Huber's loss bends, and so on.
_BOUND, _KNEE, _CEILING, _STRETCH, _CHANGE = range(5)


class Model(NamedTuple):
    """What the fit leaves for new rows."""

    basis: np.ndarray
    values: np.ndarray
    lam: float
    tau: float
    detail: float  # the size of entry that the fit had to resolve
    sizes: np.ndarray  # the median and the largest size of a training row


@compiled
def _upper_quartiles(ordered: np.ndarray) -> np.ndarray:
    out = np.zeros(len(ordered))
    for i in range(len(ordered)):
        observed = ordered.shape[1]
        while observed and np.isnan(ordered[i, observed - 1]):
            observed -= 1
        zeros = 0
        while zeros < observed and not ordered[i, zeros]:
            zeros += 1
        if zeros < observed:
            median = ordered[i, (zeros + observed - 1) // 2]
            out[i] = min(ordered[i, 3 * observed // 4], _QUARTILE_OVER_MEDIAN * median)
    return out


def _sizes(X: np.ndarray) -> np.ndarray:
    """Return each row's upper quartile of magnitudes, or less if that is itself a gross error."""
    sample = np.abs(X[:, :: -(-X.shape[1] // _SIZE_SAMPLE)], dtype=np.float64, order="C")
    sample.sort(axis=1)
    return _upper_quartiles(sample)


def _cuts(X: np.ndarray) -> list[slice]:
    return row_blocks(len(X), max(_BLOCK_ENTRIES // X.shape[1], _LEAST_ROWS))


def size_range(X: np.ndarray) -> np.ndarray:
    """Return the median and the largest size of the rows of ``X``."""
    if is_dask(X):
        lazy = map_rows(_sizes, X[:, :: -(-X.shape[1] // _SIZE_SAMPLE)])
        some, largest = require("dask", "dask").compute(lazy[:: len(X) // 10**6 + 1], lazy.max())
        return np.array([np.sort(some)[len(some) // 2], largest])
    cuts = _cuts(X)
    if len(cuts) == 1:
        sizes = _sizes(X)
    else:
        with team() as members:
            sizes = np.concatenate(members.map(lambda rows: _sizes(X[rows]), cuts))
    sizes.sort()
    return np.array([sizes[len(sizes) // 2], sizes[-1]])


@compiled
def _start(X: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Return the first operand, without what lies far past ``bounds``, which are made positive."""
    M = np.empty(X.shape)
    for i in range(len(bounds)):
        if not bounds[i]:
            for j in range(len(X)):
                bounds[i] += abs(X[j, i]) / len(X) if X[j, i] == X[j, i] else 0.0
            bounds[i] = bounds[i] or 1.0
    for j in range(len(X)):
        for i in range(len(bounds)):
            x = X[j, i]
            M[j, i] = min(max(x, -2 * bounds[i]), 2 * bounds[i]) if x == x else 0.0
    return M


@compiled
def _shrink(Z: np.ndarray, earlier: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> None:
    """Shrink ``Z``, and note each row's relative change since ``earlier``."""
    scale = rows[_STRETCH] / rows[_BOUND]
    change, size = np.zeros(len(scale)), np.zeros(len(scale))
    for k in range(len(weights)):
        for i in range(len(scale)):
            weight = weights[k] * scale[i]
            Z[k, i] = z = Z[k, i] * weight / (weight + 1)
            change[i] += ((z - earlier[k, i]) * scale[i]) ** 2
            size[i] += (z * scale[i]) ** 2
    for i in range(len(scale)):
        # The change passes through zero as the iteration circles, so the last ones linger.
        now = np.sqrt(change[i] / size[i]) if size[i] else 0.0
        rows[_CHANGE, i] = max(now, rows[_CHANGE, i] / 3)


@compiled
def _advance(
    X: np.ndarray, C: np.ndarray, M: np.ndarray, L: np.ndarray, rows: np.ndarray, n_iter: int
) -> np.ndarray:
    """Update ``C``, the multiplier over μ, and the operand ``M = X − E + C``. Say who is done."""
    width, count = X.shape
    relax, gain = _RELAXATION if n_iter else 1.0, 1 / (1 + n_iter / _GAIN_HALF_LIFE)
    bounds, work = rows[_BOUND], np.zeros((5, count))
    for i in range(count):
        work[3, i], work[4, i] = bounds[i] / (bounds[i] + rows[_KNEE, i]), 1 / bounds[i]
    for j in range(width):
        for i in range(count):
            x, c, bound, slope, scale = X[j, i], C[j, i], bounds[i], work[3, i], work[4, i]
            # Holding X − E, and not E, keeps a huge outlier's rounding out of the other entries.
            kept = M[j, i] - c
            state = kept + relax * (L[j, i] - kept) - c
            clipped = min(max(slope * (x - state), -bound), bound)
            new_c = clipped if x == x else 0.0
            work[0, i] += ((new_c - c) * scale) ** 2
            work[1, i] += ((state + new_c - kept) * scale) ** 2
            work[2, i] += (new_c * scale) ** 2
            C[j, i], M[j, i] = new_c, state + new_c

    limit = min(max(_NARROW_LIMIT * np.sqrt(width / _NARROW), _NARROW_LIMIT), _WIDE_LIMIT)
    drift, done, ratios = _DRIFT ** (gain * gain), np.empty(count, np.bool_), work[3]
    for i in range(count):
        dual_step, primal_step, dual = work[0, i], work[1, i], work[2, i]
        stationary = dual_step + primal_step <= (relax * limit) ** 2 * dual
        coarse = bounds[i] > rows[_CEILING, i]
        done[i] = stationary & (not coarse) & (rows[_CHANGE, i] <= _SETTLED)
        balance = np.sqrt(np.sqrt((dual_step + 1e-60) / (primal_step + 1e-60)))
        growth = min(max(1 + gain * (balance - 1), 0.5) * drift, 3.0)
        least = _LEAP if coarse else 1 + gain / 2 if bounds[i] > rows[_KNEE, i] else 0.0
        ratios[i] = 1 / max(growth, least if stationary else 0.0)
        bounds[i] *= ratios[i]
    for j in range(width):
        for i in range(count):
            C[j, i] *= ratios[i]
            M[j, i] += C[j, i]
    return done


def _stretch(sizes: np.ndarray, typical: float, largest: float) -> np.ndarray:
    """Return one within the training range, growing smoothly to a row's size over the typical."""
    if not largest:
        return np.ones_like(sizes)
    excess = sizes / largest
    return np.clip(excess**4, 1, np.maximum(sizes / (typical or largest), 1))


def _solve(X: np.ndarray, model: Model, out: np.ndarray) -> int:
    """Work on the transpose, so that the kernels vectorise across rows, however short."""
    basis, weights, knee = model.basis, model.lam * model.values, model.lam * model.tau
    rows = np.zeros((5, len(X)))
    rows[_BOUND] = _sizes(X)
    rows[_STRETCH] = _stretch(rows[_BOUND], *model.sizes)
    rows[_KNEE], rows[_CEILING] = knee * rows[_STRETCH], model.detail * rows[_STRETCH]
    X = np.array(X.T, np.float64, order="C")
    C, M, L = np.zeros(X.shape), _start(X, rows[_BOUND]), np.empty(X.shape)
    Z, index, live = np.zeros(out.T.shape), np.arange(len(out)), np.ones(len(out), bool)
    for n_iter in range(_ITERATIONS + _ITERATIONS_PER_COMPONENT * len(weights)):
        checkpoint()
        earlier, Z = Z, basis @ M
        _shrink(Z, earlier, weights, rows)
        done = _advance(X, C, M, np.dot(basis.T, Z, out=L), rows, n_iter) & live
        if not done.any():
            continue
        out[index[done]] = Z.T[done]
        live &= ~done
        if not (left := np.count_nonzero(live)):
            return 0
        if 2 * left <= len(live):
            X, C, M, Z, rows = (array.compress(live, axis=1) for array in (X, C, M, Z, rows))
            L, index, live = np.empty(X.shape), index[live], live[live]
    X, Z, rows = X.T[live], Z.T[live], rows.compress(live, axis=1)
    sizes = np.minimum(rows[_BOUND], rows[_CEILING])
    X, Z = np.ascontiguousarray(X), np.ascontiguousarray(Z)
    failed = refine(X, basis, weights, knee, rows[_STRETCH], sizes, Z)
    out[index[live]] = Z
    return failed


def project(X: np.ndarray, model: Model) -> tuple[np.ndarray, int]:
    """Return the rows' coordinates, and how many rows did not converge."""
    coordinates = np.zeros((len(X), len(model.values)))
    if not coordinates.size:
        return coordinates, 0
    model = model._replace(basis=read_only(np.ascontiguousarray(model.basis, np.float64)))
    with team() as members:
        left = members.map(lambda rows: _solve(X[rows], model, coordinates[rows]), _cuts(X))
    return coordinates, sum(left)
