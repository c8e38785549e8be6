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

from .._compile import compiled, read_only
from .._threads import checkpoint, row_blocks, team
from ._interior import refine

# Past this many iterations, and one more for each component, the interior-point method is cheaper.
_ITERATIONS = 20
_BLOCK_ENTRIES, _LEAST_ROWS = 25_000, 64
# A row's size is judged from at most this many of its entries.
_SIZE_SAMPLE = 256
# A row is done when its coordinates have settled and its dual residual is small, by a limit that
# grows with the width as the fit's does with size.
_CHANGE_LIMIT = 1.5e-4
_NARROW, _NARROW_LIMIT, _WIDE_LIMIT = 30, 1.2e-2, 0.2
# Under a large offset a row looks settled before any detail shows. So λ/μ must also have come
# down to the fit's detail, and leaps there by this factor.
_LEAP = 4.0
_RELAXATION, _DRIFT, _GAIN_HALF_LIFE = 1.4, 1.3, 20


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
        if observed:
            out[i] = ordered[i, 3 * observed // 4]
    return out


def _sizes(X: np.ndarray) -> np.ndarray:
    """Return each row's upper quartile of magnitudes, which gross errors hardly move."""
    sample = np.abs(X[:, :: -(-X.shape[1] // _SIZE_SAMPLE)], dtype=np.float64, order="C")
    sample.sort(axis=1)
    return _upper_quartiles(sample)


def _cuts(X: np.ndarray) -> list[slice]:
    return row_blocks(len(X), max(_BLOCK_ENTRIES // X.shape[1], _LEAST_ROWS))


def size_range(X: np.ndarray) -> np.ndarray:
    """Return the median and the largest size of the rows of ``X``."""
    cuts = _cuts(X)
    if len(cuts) == 1:
        sizes = _sizes(X)
    else:
        with team() as members:
            sizes = np.concatenate(members.map(lambda rows: _sizes(X[rows]), cuts))
    sizes.sort()
    return np.array([sizes[len(sizes) // 2], sizes[-1]])


@compiled
def _start(X: np.ndarray, sizes: np.ndarray) -> tuple:
    """Return the first operand, and a bound on each row's multiplier: the row's size."""
    M, bounds = np.empty(X.shape), np.empty(len(X))
    for i in range(len(X)):
        total = 0.0
        for j in range(X.shape[1]):
            M[i, j] = X[i, j] if X[i, j] == X[i, j] else 0.0
            total += abs(M[i, j])
        bounds[i] = bound = sizes[i] or total / X.shape[1] or 1.0
        for j in range(X.shape[1]):
            M[i, j] = min(max(M[i, j], -2 * bound), 2 * bound)
    return M, bounds


@compiled
def _shrink(
    Z: np.ndarray, weights: np.ndarray, per_row: np.ndarray, rows: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """Shrink ``Z``, copy it to ``out[rows]``, and return each row's relative change there."""
    changes = np.empty(len(rows))
    for k in range(len(rows)):
        i = rows[k]
        change, size, scale = 0.0, 0.0, 1 / per_row[i]
        for j in range(len(weights)):
            z = Z[k, j] * weights[j] / (weights[j] + per_row[i])
            change += ((z - out[i, j]) * scale) ** 2
            size += (z * scale) ** 2
            Z[k, j] = out[i, j] = z
        changes[k] = np.sqrt(change / size) if size else 0.0
    return changes


@compiled
def _advance(
    X: np.ndarray,
    C: np.ndarray,
    M: np.ndarray,
    L: np.ndarray,
    bounds: np.ndarray,
    knees: np.ndarray,
    ceilings: np.ndarray,
    rows: np.ndarray,
    changes: np.ndarray,
    n_iter: int,
) -> int:
    """Take a step on each of ``rows``, move those not yet done to the front, and count them.

    ``C`` is the multiplier over μ, ``bounds`` is λ/μ, and ``M = X − E + C`` is the operand. The
    rows of ``M`` and ``L`` are in the order of ``rows``. The next operand replaces ``L``.
    """
    width = X.shape[1]
    relax, gain = _RELAXATION if n_iter else 1.0, 1 / (1 + n_iter / _GAIN_HALF_LIFE)
    drift = _DRIFT ** (gain * gain)
    limit = min(max(_NARROW_LIMIT * np.sqrt(width / _NARROW), _NARROW_LIMIT), _WIDE_LIMIT)
    left = 0
    for k in range(len(rows)):
        i = rows[k]
        bound = bounds[i]
        slope, scale = bound / (bound + knees[i]), 1 / bound
        dual_step = primal_step = dual = 0.0
        for j in range(width):
            x, c, low = X[i, j], C[i, j], L[k, j]
            # Holding X − E, and not E, keeps a huge outlier's rounding out of the other entries.
            kept = M[k, j] - c
            moved = kept + relax * (low - kept) - c
            new_c = min(max(slope * (x - moved), -bound), bound) if x == x else 0.0
            dual_step += ((new_c - c) * scale) ** 2
            primal_step += ((moved + new_c - kept) * scale) ** 2
            dual += (new_c * scale) ** 2
            C[i, j], M[k, j] = new_c, moved + new_c
        stationary = dual_step + primal_step <= (relax * limit) ** 2 * dual
        if stationary and changes[k] <= _CHANGE_LIMIT and bound <= ceilings[i]:
            continue
        balance = np.sqrt(np.sqrt((dual_step + 1e-60) / (primal_step + 1e-60)))
        growth = min(max(1 + gain * (balance - 1), 0.5) * drift, 3.0)
        if stationary and bound > ceilings[i]:
            growth = _LEAP
        elif stationary and bound > knees[i]:
            growth = max(growth, 1 + gain / 2)
        ratio = 1 / growth
        bounds[i] *= ratio
        for j in range(width):
            c = ratio * C[i, j]
            C[i, j], L[left, j] = c, M[k, j] + c
        rows[left] = i
        left += 1
    return left


def _stretch(sizes: np.ndarray, typical: float, largest: float) -> np.ndarray:
    """Return one within the training range, growing smoothly to a row's size over the typical."""
    if not largest:
        return np.ones_like(sizes)
    excess = sizes / largest
    return np.clip(excess**4, 1, np.maximum(sizes / (typical or largest), 1))


def _solve(X: np.ndarray, model: Model, out: np.ndarray) -> int:
    X = read_only(np.ascontiguousarray(X, np.float64))
    sizes = _sizes(X)
    stretch = _stretch(sizes, *model.sizes)
    M, bounds = _start(X, sizes)
    C, L, rows = np.zeros(X.shape), np.empty(X.shape), np.arange(len(X))
    knees, weights = model.lam * model.tau * stretch, model.lam * model.values
    ceilings = model.detail * stretch
    for n_iter in range(_ITERATIONS + len(weights)):
        checkpoint()
        Z = M[: len(rows)] @ model.basis.T
        changes = _shrink(Z, weights, bounds / stretch, rows, out)
        np.dot(Z, model.basis, out=L[: len(rows)])
        rows = rows[: _advance(X, C, M, L, bounds, knees, ceilings, rows, changes, n_iter)]
        M, L = L, M
        if not len(rows):
            return 0
    bounds = np.minimum(bounds, ceilings)
    return refine(X, model.basis, weights, model.lam * model.tau, stretch, bounds, rows, out)


def project(X: np.ndarray, model: Model) -> tuple[np.ndarray, int]:
    """Return the rows' coordinates, and how many rows did not converge."""
    coordinates = np.zeros((len(X), len(model.values)))
    if not coordinates.size:
        return coordinates, 0
    model = model._replace(basis=read_only(np.ascontiguousarray(model.basis, np.float64)))
    with team() as members:
        left = members.map(lambda rows: _solve(X[rows], model, coordinates[rows]), _cuts(X))
    return coordinates, sum(left)
