"""Newton directions for the smoothed hinge of ``_smoothing``.

Only rows on the curved part of the loss enter the Hessian I + Σ (C / width)(x, 1)(x, 1)ᵀ, and
from step to step only those that enter or leave it are read. A step then costs a Cholesky
factorisation of order d + 1. Like any Newton method it is blind to the scale of the columns.
See Li, Sun and Toh, SIAM J. Optim. 2018, for this pairing with the method of multipliers.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from .._threads import checkpoint
from ._certificate import Problem
from ._cholesky import factorise

MAX_INNER_STEPS = 1000


class NewtonDirections:
    slope_tolerance = 0.1
    second_order = True

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.curved = np.zeros(len(problem.rows), dtype=bool)
        self.gram = np.zeros((problem.rows.n_features + 1,) * 2)
        self.updates = 0

    def _gram_of(self, subset: np.ndarray) -> np.ndarray:
        return self.problem.rows[subset].gram(self.problem.bounds[subset])

    def _update_gram(self, curved: np.ndarray) -> None:
        changed = np.flatnonzero(curved != self.curved)
        self.curved = curved
        self.updates += changed.size
        # Starting afresh costs no more than the updates did, and clears their rounding.
        if self.updates >= np.count_nonzero(curved):
            self.gram, self.updates = self._gram_of(np.flatnonzero(curved)), 0
        elif changed.size:
            entered = curved[changed]
            self.gram += self._gram_of(changed[entered])
            self.gram -= self._gram_of(changed[~entered])

    def __call__(self, gradient: np.ndarray, curved: np.ndarray, width: float) -> np.ndarray:
        self._update_gram(curved)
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
