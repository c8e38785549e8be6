"""Decision values of fitted machines, a block of samples at a time."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._compile import compiled
from .._threads import row_blocks, team
from ._kernels import Kernel
from ._multiclass import Scheme

# Entries of a block of samples, or of its decision values.
BLOCK_ENTRIES = 2**19
# Samples in a block of kernel values.
KERNEL_ROWS = 512


@compiled
def _add_support(
    block: np.ndarray, starts: np.ndarray, problems: np.ndarray, dual: np.ndarray, out: np.ndarray
) -> None:
    """Add each support vector's row of kernel values to the problems that it supports."""
    for vector in range(block.shape[0]):
        for entry in range(starts[vector], starts[vector + 1]):
            problem, weight = problems[entry], dual[entry]
            for k in range(block.shape[1]):
                out[problem, k] += weight * block[vector, k]


@compiled
def _vote(values: np.ndarray, out: np.ndarray) -> None:
    n_classes = out.shape[1]
    votes, confidence = np.empty(n_classes), np.empty(n_classes)
    for row in range(out.shape[0]):
        for label in range(n_classes):
            votes[label] = confidence[label] = 0.0
        pair = 0
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                value = values[row, pair]
                votes[first] += value > 0.0
                votes[second] += value <= 0.0
                confidence[first] += value
                confidence[second] -= value
                pair += 1
        winner = surest = 0
        for label in range(n_classes):
            out[row, label] = votes[label] + confidence[label] / (3 * abs(confidence[label]) + 3)
            winner = label if votes[label] > votes[winner] else winner
            surest = label if out[row, label] > out[row, surest] else surest
        out[row, winner], out[row, surest] = out[row, surest], out[row, winner]


def class_scores(values: np.ndarray, scheme: Scheme) -> np.ndarray:
    """Turn a column per problem into a column per class, or into one vector for two classes.

    One-vs-one scores are votes plus a confidence under a third, as in ``SVC``. ``SVC.predict``
    gives a tied vote to the first class, so that class gets the highest of the tied scores.
    """
    if scheme.n_classes == 2:
        return values[:, 0]
    if not scheme.pairwise:
        return values
    out = np.empty((len(values), scheme.n_classes))
    _vote(np.ascontiguousarray(values), out)
    return out


def in_blocks(function: Callable[[Any], np.ndarray], X: Any, block_rows: int) -> np.ndarray:
    """Apply ``function`` to blocks of rows on all threads, and join the results."""
    if X.shape[0] <= block_rows:
        return function(X)
    with team() as crew:
        blocks = row_blocks(X.shape[0], block_rows)
        return np.concatenate(crew.map(lambda block: function(X[block]), blocks))


class LinearDecision:
    def __init__(self, coef: np.ndarray, intercept: np.ndarray, X: Any) -> None:
        self.weights, self.intercept = coef.T, intercept
        # Slicing a sparse matrix copies it, which costs as much as a product with one vector.
        width = len(coef) / 8 if sparse.issparse(X) else max(coef.shape)
        self.block_rows = max(int(BLOCK_ENTRIES / width), 16)

    def __call__(self, X: Any) -> np.ndarray:
        values = X @ self.weights
        values += self.intercept
        return values


class KernelDecision:
    """The support vectors made ready for the kernel, and their non-zero dual coefficients."""

    def __init__(
        self,
        kernel: Kernel,
        support: Any,
        dual: np.ndarray,
        problems: np.ndarray,
        intercept: np.ndarray,
    ) -> None:
        """``support`` holds the vectors, or their row numbers if the kernel is precomputed."""
        self.given, self.support, self.intercept = kernel, support, intercept
        used = dual.T != 0
        self.starts = np.concatenate([[0], used.sum(axis=1).cumsum()])
        self.problems, self.dual = problems.T[used], dual.T[used]
        self.block_rows = max(min(KERNEL_ROWS, BLOCK_ENTRIES // intercept.size), 16)

    @cached_property
    def _ready(self) -> tuple[Kernel, Any]:
        """A float64 copy of the support vectors, made at the first prediction."""
        if self.given.function == "precomputed":
            return self.given, None
        kernel = self.given.suited_to(self.support, np.arange(self.support.shape[0]))
        return kernel, kernel.points(self.support)

    def __call__(self, X: Any) -> np.ndarray:
        values = np.zeros((self.intercept.size, X.shape[0]))
        kernel, points = self._ready
        samples = None if points is None else kernel.points(X)
        for tile in kernel.tiles(self.starts.size - 1, X.shape[0]):
            if samples is None:
                block = X[:, self.support[tile]].T.astype(np.float64, order="C")
            else:
                block = kernel(points[tile], samples)
            _add_support(block, self.starts[tile.start :], self.problems, self.dual, values)
        return values.T + self.intercept
