"""Coordinates of new rows that their outliers do not move.

Since ``‖L‖* = min ½(‖A‖² + ‖B‖²)`` over ``L = ABᵀ``, each row of the pursuit's optimum
``L = UΣVᵀ`` has the coordinates ``z`` that minimise

    ``½ Σⱼ zⱼ²/σⱼ + λ‖x − Vz‖₁``,

with Huber's loss in place of the norm under a noise term. A new row gets the solution of the same
problem, by alternating directions with ``V`` and ``Σ`` held. Rows share the matrix products, at
4·rank operations per entry and iteration, but each steers its own μ and stops by itself.

The first term would shrink a row far larger than the training rows. Such a row is solved as if it
had an ordinary size, by *stretching* ``Σ``.
"""

from typing import NamedTuple

import numpy as np

from .._compile import compiled, read_only
from .._threads import checkpoint, row_blocks, team

MAX_ITER = 3000
_BLOCK_ENTRIES, _LEAST_ROWS = 25_000, 50
# A row's size is judged from at most this many of its entries.
_SIZE_SAMPLE = 256
# A row is done when both a step, beside its low-rank part, and its dual residual are small.
_STEP_LIMIT, _DUAL_LIMIT = 1e-4, 2e-2
_RELAXATION = 1.5


class Model(NamedTuple):
    """What the fit leaves for new rows."""

    basis: np.ndarray
    values: np.ndarray
    lam: float
    tau: float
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
def _shrink(Z: np.ndarray, weights: np.ndarray, per_row: np.ndarray, rows: np.ndarray) -> None:
    for k, i in enumerate(rows):
        for j in range(len(weights)):
            Z[k, j] *= weights[j] / (weights[j] + per_row[i])


@compiled
def _advance(
    X: np.ndarray,
    C: np.ndarray,
    M: np.ndarray,
    L: np.ndarray,
    bounds: np.ndarray,
    knees: np.ndarray,
    rows: np.ndarray,
    n_iter: int,
) -> int:
    """Take a step on each of ``rows``, move those not yet done to the front, and count them.

    ``C`` is the multiplier over μ, and ``M = X − E + C`` the operand, whose rows, like those of
    ``L``, are in the order of ``rows``. ``bounds`` is λ/μ.
    """
    relax = _RELAXATION if n_iter else 1.0
    left = 0
    for k in range(len(rows)):
        i = rows[k]
        x, c, m, low, bound = X[i], C[i], M[k], L[k], bounds[i]
        slope, scale = bound / (bound + knees[i]), 1 / bound
        dual_step = primal_step = dual = fitted = 0.0
        for j in range(len(x)):
            # The sparse part is x less `kept`, which stays small however large an outlier is.
            kept = m[j] - c[j]
            moved = kept + relax * (low[j] - kept) - c[j]
            new_c = min(max(slope * (x[j] - moved), -bound), bound) if x[j] == x[j] else 0.0
            dual_step += ((new_c - c[j]) * scale) ** 2
            primal_step += ((moved + new_c - kept) * scale) ** 2
            dual += (new_c * scale) ** 2
            fitted += (low[j] * scale) ** 2
            c[j], m[j] = new_c, moved + new_c
        step = dual_step + primal_step
        stationary = step <= (relax * _DUAL_LIMIT) ** 2 * dual
        if step <= 1e-24 * fitted or (stationary and step <= _STEP_LIMIT**2 * max(fitted, dual)):
            continue
        balance = np.sqrt((dual_step + 1e-60) / (primal_step + 1e-60)) / 0.6
        growth = min(max(1 + (np.sqrt(balance) - 1) / (1 + n_iter / 20), 0.5), 3.0)
        ratio = 1 / (max(growth, 1.5) if stationary and bound > knees[i] else growth)
        bounds[i] *= ratio
        rows[left], target = i, M[left]
        for j in range(len(x)):
            c[j] *= ratio
        for j in range(len(x)):
            low[j] = m[j] + c[j]
        for j in range(len(x)):
            target[j] = low[j]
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
    for n_iter in range(MAX_ITER):
        checkpoint()
        Z = M[: len(rows)] @ model.basis.T
        _shrink(Z, weights, bounds / stretch, rows)
        out[rows] = Z
        np.dot(Z, model.basis, out=L[: len(rows)])
        rows = rows[: _advance(X, C, M, L, bounds, knees, rows, n_iter)]
        if not len(rows):
            break
    return len(rows)


def project(X: np.ndarray, model: Model) -> tuple[np.ndarray, int]:
    """Return the rows' coordinates, and how many rows did not converge."""
    coordinates = np.zeros((len(X), len(model.values)))
    if not coordinates.size:
        return coordinates, 0
    model = model._replace(basis=model.basis.astype(np.float64, copy=False))
    with team() as members:
        left = members.map(lambda rows: _solve(X[rows], model, coordinates[rows]), _cuts(X))
    return coordinates, sum(left)
