"""Coordinates of new rows that their outliers do not move.

Since ``‖L‖* = min ½(‖A‖² + ‖B‖²)`` over ``L = ABᵀ``, each row of the pursuit's optimum
``L = UΣVᵀ`` has the coordinates ``z`` that minimise

    ``½ Σⱼ zⱼ²/σⱼ + λ‖x − Vz‖₁``,

with Huber's loss in place of the norm under a noise term. A new row gets the solution of the same
problem, by alternating directions with ``V`` and ``Σ`` held. Rows share the matrix products, at
4·rank operations per entry and iteration, but each steers its own μ and stops by itself.
The few rows that are slow to converge are finished by ``_interior``, always on the CPU.

The first term would shrink a row far larger than the training rows. Such a row is solved as if it
had an ordinary size, by *stretching* ``Σ``.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._cluster import is_dask, map_rows
from .._compile import read_only
from .._extras import require
from .._threads import checkpoint, row_blocks, team
from ._device import beside, double, is_foreign, namespace, packed, rewrapped, to_host, unwrapped
from ._entrywise import choose, greater, keep, lesser
from ._interior import refine
from ._row_steps import BOUND, CEILING, STRETCH, first_operand, iterate

# Past this many iterations, the interior-point method is cheaper.
_ITERATIONS, _ITERATIONS_PER_COMPONENT = 24, 5
_BLOCK_ENTRIES, _LEAST_ROWS = 64_000, 64
_DEVICE_ENTRIES = 2**23
# Sizes take one pass, so their blocks need not stay in cache.
_SIZE_ENTRIES = 100_000
# A row's size is judged from at most this many of its entries.
_SIZE_SAMPLE = 256
# The upper quartile of normal magnitudes is 1.7 times their median.
_QUARTILE_OVER_MEDIAN = 4.0


class Model(NamedTuple):
    """What the fit leaves for new rows."""

    basis: np.ndarray
    values: np.ndarray
    lam: float
    tau: float
    detail: float  # the size of entry that the fit had to resolve
    sizes: np.ndarray  # the median and the largest size of a training row


def _sizes(X: Any) -> Any:
    """Return each row's upper quartile of magnitudes, or less if that is itself a gross error."""
    xp = namespace(X)
    sample = abs(packed(X[:, :: -(-X.shape[1] // _SIZE_SAMPLE)], np.float64))
    count, width = sample.shape
    if xp.min(sample) > 0:  # false if any is missing
        ordered = xp.sort(sample, axis=1, stable=False)
        median, quartile = ordered[:, (width - 1) // 2], ordered[:, 3 * width // 4]
    else:
        # Missing entries sort as zeros. The median is that of the others, and is counted down to.
        seen = sample == sample
        ordered = xp.reshape(xp.sort(keep(seen, sample), axis=1, stable=False), (-1,))
        observed, nonzero = xp.count_nonzero(seen, axis=1), xp.count_nonzero(sample > 0, axis=1)
        ends = xp.arange(width - 1, count * width, width, device=X.device)
        median = xp.take(ordered, ends - nonzero // 2)
        quartile = xp.take(ordered, ends - abs(observed - 1) // 4)
    return lesser(quartile, _QUARTILE_OVER_MEDIAN * median)


def _each(function: Callable[[slice], Any], X: Any, entries: int) -> list[Any]:
    """Map over blocks of rows. A device is chosen thread by thread, and needs no more than one."""
    entries = _DEVICE_ENTRIES if is_foreign(X) else entries
    cuts = row_blocks(X.shape[0], max(entries // X.shape[1], _LEAST_ROWS))
    if is_foreign(X) or len(cuts) == 1:
        return list(map(function, cuts))
    with team() as members:
        return members.map(function, cuts)


def _all_sizes(X: Any) -> Any:
    return namespace(X).concat(_each(lambda rows: _sizes(X[rows, :]), X, _SIZE_ENTRIES))


def size_range(X: np.ndarray) -> np.ndarray:
    """Return the median and the largest size of the rows of ``X``."""
    if is_dask(X):
        lazy = map_rows(_sizes, X[:, :: -(-X.shape[1] // _SIZE_SAMPLE)])
        some, largest = require("dask", "dask").compute(lazy[:: len(X) // 10**6 + 1], lazy.max())
        return np.array([np.sort(some)[len(some) // 2], largest])
    sizes = np.sort(to_host(_all_sizes(unwrapped(X))))
    return np.array([sizes[len(sizes) // 2], sizes[-1]])


def _figures(X: Any, model: Model) -> Any:
    """Return what ``_row_steps`` keeps for each row, as it is at the start."""
    xp, sizes = namespace(X), _all_sizes(X)
    stretch, (typical, largest) = xp.ones_like(sizes), model.sizes
    if largest and xp.max(sizes) > largest:
        # One within the training range, growing smoothly to a row's size over the typical.
        stretch = lesser(
            greater((sizes / largest) ** 4, 1.0), greater(sizes / (typical or largest), 1.0)
        )

    def mean_size(rows: slice) -> Any:
        values = double(X[rows, :])
        return xp.mean(abs(keep(values == values, values)), axis=1)

    if not xp.all(sizes > 0):
        sizes = choose(sizes > 0, sizes, xp.concat(_each(mean_size, X, _SIZE_ENTRIES)))
        sizes = choose(sizes > 0, sizes, 1.0)
    knee, ceiling = model.lam * model.tau * stretch, model.detail * stretch
    return xp.reshape(xp.concat([sizes, knee, ceiling, stretch, 0 * stretch]), (5, -1))


def _solve(X: Any, rows: Any, model: Model) -> tuple[Any, int]:
    """Return the coordinates of some rows, and how many did not converge."""
    xp, basis, weights = namespace(X), model.basis, model.lam * model.values
    X, rows = packed(X.T, np.float64), packed(rows, np.float64)
    X = X if is_foreign(X) else read_only(X)
    M = first_operand(X, rows[BOUND, :])
    rank, count = basis.shape[0], X.shape[1]
    C, Z = xp.zeros_like(M), xp.zeros((rank, count), dtype=X.dtype, device=X.device)
    # A row's answer is held from when it is done. Each time that half are, they leave the arrays.
    index, live, finished = np.arange(count), np.ones(count, bool), []
    L, held = xp.empty_like(M), Z

    def among(chosen: np.ndarray, *arrays: Any) -> list[Any]:
        columns = beside(chosen.nonzero()[0], X)
        return [xp.take(array, columns, axis=1) for array in arrays]

    for n_iter in range(_ITERATIONS + _ITERATIONS_PER_COMPONENT * rank):
        checkpoint()
        Z, done = iterate(X, C, M, L, Z, rows, basis, weights, n_iter)
        if not (done := to_host(done) & live).any():
            continue
        held = xp.where(beside(done, X), Z, held)
        live &= ~done
        if not (left := np.count_nonzero(live)):
            break
        if 2 * left <= len(live):
            finished.append((index[~live], *among(~live, held)))
            X, C, M, Z, rows = among(live, X, C, M, Z, rows)
            X = X if is_foreign(X) else read_only(X)
            L, held, index, live = xp.empty_like(M), Z, index[live], live[live]
    finished.append((index[~live], *among(~live, held)))
    failed = 0
    if live.any():
        slow, found, figures = map(to_host, among(live, X, Z, rows))
        slow, found = np.array(slow.T, order="C"), np.array(found.T, order="C")
        sizes, knee = np.minimum(figures[BOUND], figures[CEILING]), model.lam * model.tau
        model_here = read_only(to_host(basis)), to_host(weights)
        failed = refine(slow, *model_here, knee, figures[STRETCH], sizes, found)
        finished.append((index[live], beside(found.T, X)))
    indices, parts = zip(*finished, strict=True)
    order = np.empty(count, int)
    order[np.concatenate(indices)] = np.arange(count)
    return xp.take(xp.concat(parts, axis=1), beside(order, X), axis=1).T, failed


def project(X: Any, model: Model) -> tuple[Any, int]:
    """Return the rows' coordinates, and how many rows did not converge."""
    if (shared := unwrapped(X)) is not X:
        coordinates, failed = project(shared, Model(*map(unwrapped, model)))
        return rewrapped(coordinates, X), failed
    xp, basis = namespace(X), packed(model.basis, np.float64)
    coordinates = xp.zeros((X.shape[0], basis.shape[0]), dtype=xp.float64, device=X.device)
    if 0 in coordinates.shape:
        return coordinates, 0
    model = model._replace(
        basis=basis, values=double(model.values), sizes=to_host(model.sizes).tolist()
    )

    figures = _figures(X, model)

    def solve(rows: slice) -> int:
        coordinates[rows, :], failed = _solve(X[rows, :], figures[:, rows], model)
        return failed

    return coordinates, sum(_each(solve, X, _BLOCK_ENTRIES))
