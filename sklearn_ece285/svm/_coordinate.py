"""Dual coordinate descent with shrinking (Hsieh et al., ICML 2008), with a free intercept.

Each αᵢ in turn moves to its best value, at the cost of reading its row twice. The constraint
Σ αt = 0 is held by an augmented Lagrangian, whose multiplier is the intercept. Rows that press
on a bound are set aside until the next certificate. It needs no matrix but the data, and it
slows down as C‖x‖² grows.
"""

from collections.abc import Callable

import numpy as np

from ._certificate import Problem, Solution, Start, Tick, better, certify_linear
from ._row_loops import coordinate_passes

# The penalty on Σ αt, as a share of a row's mean squared length.
STIFFNESS = 0.1
# At a small C that would barely move b, so an imbalance of this share of Σ C moves it by 1.
SOFT_SHARE = 0.03
# Rows set aside are looked at again once the gap of the others has fallen by this factor,
RECHECK_GAIN = 30
# or after the work of this many full passes.
RECHECK_PASSES = 5
# The fixed cost of a pass, in multiplications.
PASS_OVERHEAD = 2e4
# Rows that press on a bound by this many times the mean violation are set aside.
CUTOFF = 2.0
# A few rows, such as near-twins with opposite labels, can need most of the steps. Those with this
# many times the mean violation get passes of their own.
STRAGGLER = 8.0


def coordinate_descent(
    problem: Problem,
    tol: float,
    max_iter: int,
    start: Start,
    tick: Tick,
    seed: int,
    patience: Callable[[Solution], float] = lambda solution: np.inf,
) -> Solution:
    """Stop at ``tol``, at ``max_iter`` passes, or after the work of ``patience`` full passes."""
    rows, signs, bounds = problem.rows, problem.signs, problem.bounds
    random = np.random.default_rng(seed)
    stiffness = problem.fit_intercept * max(
        STIFFNESS * rows.squares.mean(), 1 / (SOFT_SHARE * bounds.sum())
    )
    alpha = np.zeros(len(rows)) if start.alpha is None else np.minimum(start.alpha, bounds)
    coef, imbalance = rows.combine(alpha * signs), alpha @ signs
    intercept = start.intercept * problem.fit_intercept
    order, cutoff = np.arange(len(rows)), np.inf
    best, goal, work, checked = None, None, 0.0, 0.0

    def run(order: np.ndarray, cutoff: float, passes: int) -> tuple[np.ndarray, np.ndarray, float]:
        nonlocal imbalance, work
        work += (passes * order.size + PASS_OVERHEAD / (rows.row_length + 1)) / len(rows)
        violations = np.empty(order.size)
        kept, drift, gap = coordinate_passes(
            *(rows.matrix, rows.index, rows.squares, signs, bounds, alpha, coef, order, violations),
            *(intercept + stiffness * imbalance, stiffness, cutoff, passes),
        )
        imbalance += drift
        return order[:kept], violations[:kept], gap

    for n_iter in range(1, max_iter + 1):
        random.shuffle(order)
        order, violations, gap = run(order, cutoff, 1)
        typical = violations.sum() / max(np.count_nonzero(violations), 1)
        cutoff = CUTOFF * typical
        stragglers = order[violations > STRAGGLER * typical]
        if stragglers.size:
            run(stragglers, np.inf, min(order.size // stragglers.size // 2, 100))
        intercept += stiffness * imbalance
        tick(1.0 if best is None else best.gap)
        goal = gap / RECHECK_GAIN if goal is None else goal
        if gap > goal and work < checked + RECHECK_PASSES and n_iter < max_iter:
            continue
        solution = certify_linear(problem, alpha, None, intercept)
        best, checked = better(best, solution), work
        if best.gap <= tol or work >= patience(solution):
            break
        goal = max(gap / RECHECK_GAIN, min(tol * solution.dual, gap) / 2)
        slack = 1 - signs * (solution.scores + intercept)
        aside = ((alpha == 0) & (slack < -cutoff)) | ((alpha == bounds) & (slack > cutoff))
        order = np.flatnonzero(~aside)
    assert best is not None
    return best.after(n_iter)
