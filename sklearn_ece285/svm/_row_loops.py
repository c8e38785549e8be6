"""Compiled loops over the rows of a dense or CSR matrix.

A matrix is the tuple ``(values, columns, starts, centre)``. A dense one has its rows end to end
in ``values``, no ``starts``, and ``centre`` is taken from each row as it is read. ``index``
names the rows to visit. Arithmetic is in float64, whatever the type of ``values``.
"""

import numpy as np

from .._compile import compiled, inlined

Matrix = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@inlined
def _dot(matrix: Matrix, row: int, vector: np.ndarray) -> float:
    values, columns, starts, centre = matrix
    total = 0.0
    if starts.size:
        for k in range(starts[row], starts[row + 1]):
            total += values[k] * vector[columns[k]]
    else:
        first = np.uint64(row * centre.size)
        for k in range(np.uint64(centre.size)):
            total += (values[first + k] - centre[k]) * vector[k]
    return total


@inlined
def _add(matrix: Matrix, row: int, factor: float, vector: np.ndarray) -> None:
    values, columns, starts, centre = matrix
    if starts.size:
        for k in range(starts[row], starts[row + 1]):
            vector[columns[k]] += factor * values[k]
    else:
        first = np.uint64(row * centre.size)
        for k in range(np.uint64(centre.size)):
            vector[k] += factor * (values[first + k] - centre[k])


@compiled
def dot_rows(matrix: Matrix, index: np.ndarray, vector: np.ndarray, out: np.ndarray) -> None:
    for i in range(index.size):
        out[i] = _dot(matrix, index[i], vector)


@compiled
def add_rows(matrix: Matrix, index: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    for i in range(index.size):
        if factors[i] != 0.0:
            _add(matrix, index[i], factors[i], out)


@compiled
def copy_rows(matrix: Matrix, index: np.ndarray, factors: np.ndarray, out: np.ndarray) -> None:
    """Write each row, times its factor, into a row of the zeroed ``out``."""
    for i in range(index.size):
        _add(matrix, index[i], factors[i], out[i])


@compiled
def square_rows(matrix: Matrix, index: np.ndarray, out: np.ndarray) -> None:
    values, _, starts, centre = matrix
    for i in range(index.size):
        total = 0.0
        if starts.size:
            for k in range(starts[index[i]], starts[index[i] + 1]):
                total += np.float64(values[k]) * values[k]
        else:
            first = np.uint64(index[i] * centre.size)
            for k in range(np.uint64(centre.size)):
                value = values[first + k] - centre[k]
                total += value * value
        out[i] = total


@compiled
def square_columns(matrix: Matrix, index: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    values, columns, starts, centre = matrix
    for i in range(index.size):
        if starts.size:
            for k in range(starts[index[i]], starts[index[i] + 1]):
                out[columns[k]] += weights[i] * values[k] * values[k]
        else:
            for k in range(centre.size):
                value = values[index[i] * centre.size + k] - centre[k]
                out[k] += weights[i] * value * value


@compiled
def add_sparse_gram(
    matrix: Matrix, index: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Add the lower triangle of Σ weight · (x, 1)(x, 1)ᵀ over rows with sorted columns."""
    values, columns, starts, _ = matrix
    last = out.shape[0] - 1
    for i in range(index.size):
        first = starts[index[i]]
        for k in range(first, starts[index[i] + 1]):
            column, value = columns[k], weights[i] * values[k]
            for j in range(np.uint64(first), np.uint64(k + 1)):
                out[column, columns[j]] += value * values[j]
            out[last, column] += value
        out[last, last] += weights[i]


@compiled
def coordinate_passes(
    matrix: Matrix,
    index: np.ndarray,
    squares: np.ndarray,
    signs: np.ndarray,
    bounds: np.ndarray,
    alpha: np.ndarray,
    coef: np.ndarray,
    order: np.ndarray,
    violations: np.ndarray,
    intercept: float,
    stiffness: float,
    cutoff: float,
    passes: int,
) -> tuple[int, float, float]:
    """Maximise the dual over each αᵢ in ``order``, in place; see ``_coordinate``.

    Rows that press on their bound by more than ``cutoff`` leave ``order``, and ``violations``
    gets the distance from the margin of each other row that moved. Returns the number that
    stay, the change in Σ αt, and the gap summed over the last pass.
    """
    kept = order.size
    drift = gap = 0.0
    for _ in range(passes):
        size, kept, gap = kept, 0, 0.0
        for position in range(size):
            i = order[position]
            slack = 1.0 - signs[i] * (_dot(matrix, index[i], coef) + intercept + stiffness * drift)
            old = alpha[i]
            if (old == 0.0 and slack < -cutoff) or (old == bounds[i] and slack > cutoff):
                continue
            new = old + slack / (squares[i] + stiffness + 1e-300)
            new = 0.0 if new < 0.0 else bounds[i] if new > bounds[i] else new
            order[kept], violations[kept] = i, abs(slack) * (new != old)
            kept += 1
            if new != old:
                gap += ((bounds[i] if slack > 0.0 else 0.0) - old) * slack
                alpha[i] = new
                drift += (new - old) * signs[i]
                _add(matrix, index[i], (new - old) * signs[i], coef)
    return kept, drift, gap
