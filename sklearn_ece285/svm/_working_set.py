"""The interior-point method on the rows still in doubt, then a check of all rows.

Rows well beyond the margin have α = 0 and can be left out. Each round solves the problem on the
support and the rows nearest to it; the dual value rises from round to round, and the last
round is the one that leaves no row inside the margin.
"""

from dataclasses import replace

import numpy as np

from ._certificate import Problem, Solution, Tick, better, certify_linear
from ._interior_point import interior_point, system_order

# Rows outside the margin that a round takes in, because the margin will move.
SPARE_ROWS = 100
# Rows inside it that a round takes in, at most, as a share of the support.
NEWCOMER_SHARE = 0.6
# The support of a solution with a gap above this is mostly wrong, and too large;
ROUGH_GAP = 0.5
# the first round then keeps only this many rows of it.
FIRST_ROWS = 400


def refine(
    problem: Problem,
    solution: Solution,
    tol: float,
    max_iter: int,
    max_order: int,
    tick: Tick,
) -> Solution:
    """Improve ``solution`` until ``tol``, ``max_iter`` in all, or a system past ``max_order``."""
    best, n_iter = solution, solution.n_iter
    kept = np.zeros(len(problem.rows), dtype=bool)
    if solution.gap > ROUGH_GAP:
        alpha = solution.alpha.copy()
        alpha[np.argsort(-alpha, kind="stable")[FIRST_ROWS:]] = 0.0
        solution = replace(solution, alpha=alpha)
    while best.gap > tol and n_iter < max_iter:
        chosen = _choose(problem, solution, kept)
        if chosen.size == np.count_nonzero(kept) or system_order(problem[chosen]) > max_order:
            break
        part = interior_point(problem[chosen], tol / 10, max_iter - n_iter, tick)
        n_iter += part.n_iter
        alpha = np.zeros(len(problem.rows))
        alpha[chosen] = part.alpha
        last, solution = solution, certify_linear(problem, alpha, part.coef, part.intercept)
        best = better(best, solution)
        if solution.gap <= 2 * part.gap:
            break  # rounding, not a row left out, is what remains
        # Where the dual value stalls, the set may only grow, so that the rounds end.
        # So too past as many rows as features, where more rows cost little.
        kept[:] = False
        if solution.dual <= last.dual * (1 + tol) or chosen.size > problem.rows.n_features:
            kept[chosen] = True
    return best.after(n_iter - best.n_iter)


def _choose(problem: Problem, solution: Solution, kept: np.ndarray) -> np.ndarray:
    slack = 1 - problem.signs * (solution.scores + solution.intercept)
    sure = kept | (solution.alpha > 0)
    for sign in (-1, 1):
        sure[np.where(problem.signs == sign, slack, -np.inf).argmax()] = True
    n_sure = int(sure.sum())
    newcomers = min(int(((slack > 0) & ~sure).sum()), int(NEWCOMER_SHARE * n_sure))
    size = min(n_sure + newcomers + SPARE_ROWS, slack.size)
    return np.sort(np.argpartition(np.where(sure, -np.inf, -slack), size - 1)[:size])
