"""Newton directions for the smoothed hinge of ``_smoothing``.

Only rows on the curved part of the loss enter the Hessian I + Σ (C / width)(x, 1)(x, 1)ᵀ, and
from step to step only those that enter or leave it are read. A step then costs a Cholesky
factorisation of order d + 1. Like any Newton method it is blind to the scale of the columns.
See Li, Sun and Toh, SIAM J. Optim. 2018, for this pairing with the method of multipliers.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from .._cluster import total
from .._threads import checkpoint
from ._certificate import Problem, Start, Tick
from ._cholesky import factorise
from ._smoothing import descend

MAX_INNER_STEPS = 1000
# The first rounds are the costly ones, with most rows on the curve. One row in this many can do
# them instead, if that leaves enough rows, and enough of each class per feature.
SAMPLE_STRIDE = 10
SAMPLE_ROWS = 1500
SAMPLE_ROWS_PER_FEATURE = 3


def start_from_sample(problem: Problem, tick: Tick) -> Start:
    """Return the rough solution of a sample of a tall problem, or no start at all."""
    rows, signs, bounds = problem.rows.sample(SAMPLE_STRIDE, problem.signs, problem.bounds)
    sample = Problem(rows, signs, bounds, problem.fit_intercept)
    n_rows, positive = len(sample.rows), np.count_nonzero(sample.signs > 0)
    enough = SAMPLE_ROWS_PER_FEATURE * problem.rows.n_features
    if n_rows < SAMPLE_ROWS or min(positive, n_rows - positive) < enough:
        return Start()
    sample = replace(sample, bounds=sample.bounds * (len(problem.rows) / n_rows))
    rough = descend(
        sample, NewtonDirections(sample), 0.01, 30, start_from_sample(sample, tick), tick
    )
    return Start(problem.bounds / 2, rough.coef, rough.intercept, width=0.08)


def _count(*masks: np.ndarray) -> tuple:
    return tuple(map(np.count_nonzero, masks))


class NewtonDirections:
    slope_tolerance = 0.1
    second_order = True

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.curved = np.zeros_like(problem.signs, dtype=bool)
        self.gram = np.zeros((problem.rows.n_features + 1,) * 2)
        self.updates = 0

    def _update_gram(self, curved: np.ndarray, width: float) -> None:
        rows, bounds = self.problem.rows, self.problem.bounds
        changed = curved != self.curved
        n_changed, n_curved = total(_count, changed, curved)
        self.curved, self.updates = curved, self.updates + n_changed
        # Starting afresh now and then costs less than the updates did, and clears their rounding.
        if max(n_changed, self.updates / 8) < n_curved:
            if not n_changed:
                return
            moved, before = np.flatnonzero(changed), self.gram.diagonal().copy()
            self.gram += rows[moved].gram(bounds[moved] * (2.0 * curved[moved] - 1))
            # A wild row that leaves can leave behind more rounding than the rest amounts to.
            if (1e-9 * before <= self.gram.diagonal() + width).all():
                return
        inside = np.flatnonzero(curved)
        self.gram, self.updates = rows[inside].gram(bounds[inside]), 0

    def __call__(self, gradient: np.ndarray, curved: np.ndarray, width: float) -> np.ndarray:
        self._update_gram(curved, width)
        hessian = self.gram / width
        hessian.ravel()[: -1 : gradient.size + 1] += 1.0
        if not (self.problem.fit_intercept and hessian[-1, -1] > 0):
            hessian[-1] = 0.0
            hessian[-1, -1] = self.problem.bounds.mean() / width
        return factorise(hessian)(-gradient)


class IterativeNewtonDirections:
    """The same directions by conjugate gradients, where the Hessian is too large to hold."""

    slope_tolerance = 0.1
    second_order = True

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def __call__(self, gradient: np.ndarray, curved: np.ndarray, width: float) -> np.ndarray:
        part = self.problem[np.flatnonzero(curved)]
        weights = part.bounds / width
        has_intercept = part.fit_intercept and weights.size > 0

        def times_hessian(vector: np.ndarray) -> np.ndarray:
            checkpoint()
            pull = weights * (part.rows.dot(vector[:-1]) + has_intercept * vector[-1])
            last = pull.sum() if has_intercept else vector[-1]
            return np.append(vector[:-1] + part.rows.combine(pull), last)

        diagonal = np.append(1 + part.rows.column_squares(weights), max(weights.sum(), 1.0))
        hessian = LinearOperator((gradient.size,) * 2, times_hessian, dtype=float)
        # Halfway to Jacobi scaling, which alone would scatter the many eigenvalues that are 1.
        scaling = sparse.diags_array(1 / (diagonal + diagonal.mean()))
        return cg(hessian, -gradient, rtol=0.01, maxiter=MAX_INNER_STEPS, M=scaling)[0]
