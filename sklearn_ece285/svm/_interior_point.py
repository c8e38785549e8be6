"""A predictor-corrector interior-point method (Mehrotra, 1992) on the dual.

Beside α it keeps ``room`` = C − α, each row's ``excess`` over the margin and its ``loss``, and it
drives the products α · excess and room · loss to zero. Each iteration solves

    t (X Δw + Δb) + Δα / θ = r,    Δw = Xᵀ(t Δα),    Σ t Δα = −Σ t α

twice with one factorisation, of order d + 1 or of order n, whichever is less (Ferris and Munson,
SIAM J. Optim. 2002). The number of iterations barely depends on C or on the scaling. The last
step puts each α that is heading for a bound on it, and solves for the rest.
"""

from typing import Any

import numpy as np

from ._certificate import Problem, Solution, Tick, better, certify, certify_linear, feasible
from ._cholesky import factorise
from ._kernels import KernelRows
from ._rows import Rows

# The share of the way to the boundary that a step may take.
STEP_SHARE = 0.995
# Iterations that a solve may take; few need a third of them.
MAX_STEPS = 300
# With so few features the feature-side system is always cheap, and it keeps more digits.
FEW_FEATURES = 64

Step = tuple[np.ndarray, float, np.ndarray | float]  # Δα, Δb, Δw


class _FeatureSystem:
    """The equations with Δα eliminated. w is its own variable, since Σ αtx cancels badly."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.origin = np.zeros(problem.rows.n_features)

    def scores(self, alpha: np.ndarray, coef: np.ndarray) -> np.ndarray:
        self.mismatch = self.problem.rows.combine(alpha * self.problem.signs) - coef
        return self.problem.rows.dot(coef)

    def factorise(self, theta: np.ndarray) -> None:
        moving = np.flatnonzero(theta)
        matrix = self.problem.rows[moving].gram(theta[moving])
        matrix.ravel()[: -1 : len(matrix) + 1] += 1.0
        self.has_intercept = self.problem.fit_intercept and moving.size > 0
        if not self.has_intercept:
            matrix[-1], matrix[-1, -1] = 0.0, 1.0
        self.theta, self.inverse = theta, factorise(matrix)

    def solve(self, right: np.ndarray, imbalance: float) -> Step:
        rows, signs = self.problem.rows, self.problem.signs
        pull = signs * self.theta * right
        sums = rows.combine_with_ones(pull) + np.append(self.mismatch, imbalance)
        sums[-1] *= self.has_intercept
        step = self.inverse(sums)
        return self.theta * (right - signs * (rows.dot(step[:-1]) + step[-1])), step[-1], step[:-1]

    def certify(self, alpha: np.ndarray, coef: np.ndarray, intercept: float) -> Solution:
        return certify_linear(self.problem, alpha, coef, intercept)


class _SampleSystem:
    """The equations with Δw eliminated, on the matrix of inner products. ``coef`` is unused."""

    origin = np.zeros(1)

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.products = problem.rows.inner_products()

    def scores(self, alpha: np.ndarray, coef: np.ndarray) -> np.ndarray:
        return self.products @ (alpha * self.problem.signs)

    def factorise(self, theta: np.ndarray) -> None:
        self.moving = moving = np.flatnonzero(theta)
        if moving.size:
            whole = moving.size == theta.size
            matrix = self.products.copy() if whole else self.products[np.ix_(moving, moving)]
            matrix.ravel()[:: moving.size + 1] += 1 / theta[moving]
            self.inverse = factorise(matrix)
            self.response = self.inverse(np.ones(moving.size))

    def solve(self, right: np.ndarray, imbalance: float) -> Step:
        change, shift = np.zeros_like(right), 0.0
        if self.moving.size:
            signs = self.problem.signs[self.moving]
            step = self.inverse(signs * right[self.moving])
            if self.problem.fit_intercept:
                shift = (step.sum() + imbalance) / self.response.sum()
            change[self.moving] = signs * (step - shift * self.response)
        return change, shift, 0.0

    def certify(self, alpha: np.ndarray, coef: np.ndarray, intercept: float) -> Solution:
        if isinstance(self.problem.rows, Rows):
            return certify_linear(self.problem, alpha, None, intercept)
        alpha = feasible(self.problem, alpha)
        return certify(self.problem, alpha, self.scores(alpha, coef), intercept)


System = _FeatureSystem | _SampleSystem


def system_order(problem: Problem) -> int:
    """Return the order of the matrix that is factorised."""
    rows = problem.rows
    return rows.n_features + 1 if _prefers_features(rows) else len(rows)


def _prefers_features(rows: Any) -> bool:
    if isinstance(rows, Rows):
        return rows.n_features < max(len(rows), FEW_FEATURES)
    return not isinstance(rows, KernelRows)


def interior_point(
    problem: Problem, tol: float, max_iter: int, tick: Tick, on_features: bool = False
) -> Solution:
    """Minimise until the certified gap is at most ``tol``, or rounding or ``max_iter`` ends it."""
    signs, bounds, rows = problem.signs, problem.bounds, problem.rows
    on_features |= _prefers_features(rows)
    system: System = _FeatureSystem(problem) if on_features else _SampleSystem(problem)
    alpha = feasible(problem, bounds / 2) if problem.fit_intercept else bounds / 2
    alpha = np.clip(alpha, bounds * 1e-3, bounds / 2)
    coef, intercept = system.origin, 0.0
    margins = signs * system.scores(alpha, coef) - 1
    lift = abs(margins).mean() + 1
    # The lower and the upper bound side by side: (α, room) and (excess, loss).
    primal = np.stack([alpha, bounds - alpha])
    dual = np.maximum(np.stack([margins, -margins]), 0) + lift
    best, misses = None, 0
    max_iter = min(max_iter, MAX_STEPS)
    for n_iter in range(1, max_iter + 1):
        scores = system.scores(primal[0], coef)
        slack = 1 - signs * (scores + intercept)
        system.factorise(theta := 1 / (dual / primal).sum(axis=0))
        change, dual_change, shift, coef_change = _step(system, primal, dual, slack)
        growth, dual_growth = change / primal, dual_change / dual
        length = STEP_SHARE / max(-growth.min(), -dual_growth.min(), STEP_SHARE)
        primal, dual = primal + length * change, dual + length * dual_change
        coef, intercept = coef + length * coef_change, intercept + length * shift
        objective = (primal[0].sum() + bounds @ dual[1]) / 2  # exact at the optimum
        estimate = np.vdot(primal, dual) / objective
        tick(estimate)
        if estimate <= max(tol, 1e-9) or n_iter == max_iter:
            last = best
            # A variable that falls faster than its partner is the one heading for zero.
            at_bound = growth < np.minimum(dual_growth, -0.1)
            best = better(best, _finish(system, primal[0], coef, intercept, at_bound, theta))
            misses = misses + 1 if best is last and estimate < 1e-9 else 0
            if best.gap <= tol or misses == 3 or estimate < 1e-18:
                break
    assert best is not None
    if best.gap > max(tol, 1e-8):
        best = better(best, system.certify(primal[0], coef, intercept))
    return best.after(n_iter)


def _step(system: System, primal: np.ndarray, dual: np.ndarray, slack: np.ndarray) -> tuple:
    """Return the changes of ``primal``, ``dual``, b and w, corrected by a first, bolder step."""
    bounds = system.problem.bounds
    imbalance = primal[0] @ system.problem.signs

    def toward(target: np.ndarray) -> tuple:
        """Take Newton's step to primal · dual = primal · target."""
        step, shift, coef_change = system.solve(slack + target[0] - target[1], imbalance)
        change = np.stack([step, -step])
        return change, target - dual - dual * change / primal, shift, coef_change

    change, dual_change, *_ = toward(np.zeros((2, 1)))
    length = 1 / max(-(change / primal).min(), -(dual_change / dual).min(), 1.0)
    now = np.vdot(primal, dual)
    then = np.vdot(primal + length * change, dual + length * dual_change)
    # A row's share of the barrier follows its weight, so weights act as repeats do.
    barrier = (then / now) ** 3 * now / (2 * bounds.sum()) * bounds
    return toward((barrier - change * dual_change) / primal)


def _finish(
    system: System,
    alpha: np.ndarray,
    coef: np.ndarray,
    intercept: float,
    at_bound: np.ndarray,
    theta: np.ndarray,
) -> Solution:
    """Fix the rows ``at_bound``, and put the others exactly on the margin."""
    signs = system.problem.signs
    alpha = np.where(at_bound[0], 0.0, np.where(at_bound[1], system.problem.bounds, alpha))
    system.factorise(theta * ~at_bound.any(axis=0))
    for _ in range(3):
        slack = 1 - signs * (system.scores(alpha, coef) + intercept)
        change, shift, coef_change = system.solve(slack, alpha @ signs)
        alpha, coef, intercept = alpha + change, coef + coef_change, intercept + shift
    return system.certify(alpha, coef, intercept)
