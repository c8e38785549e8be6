"""The two-class problem, and the duality gap that proves a solution.

    primal   min ½‖w‖² + Σ Cᵢ max(0, 1 − tᵢ(w·xᵢ + b))
    dual     max Σ αᵢ − ½‖Σ αᵢtᵢxᵢ‖²   over 0 ≤ αᵢ ≤ Cᵢ, with Σ αᵢtᵢ = 0 if b is free

The optimum lies between the values of any primal point and any feasible dual point.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._cluster import gather

# Sums of bounds that agree to this share are taken as equal: their difference is rounding.
TIE = 1e-12
# Up to the first number of bends, all are sorted. More than the second are never held at once.
SORTED_BENDS, MOST_BENDS = 2000, 50_000
# The gap of a solution that is exact but for rounding.
EXACT_GAP = 1e-11
# Margins this close to 1 count as met, after w is stretched.
NEGLIGIBLE_SLACK = 1e-5

# Solvers call this once an iteration, with their estimate of the gap.
Tick = Callable[[float], None]


@dataclass(frozen=True)
class Problem:
    """``signs`` holds t, and ``bounds`` each Cᵢ > 0.

    ``rows`` is a ``Rows``, a ``KernelRows``, or a ``RemoteRows``, with which every vector that has
    a value per row is a ``Remote``.
    """

    rows: Any
    signs: np.ndarray
    bounds: np.ndarray
    fit_intercept: bool

    def __getitem__(self, subset: np.ndarray) -> "Problem":
        return Problem(
            self.rows[subset], self.signs[subset], self.bounds[subset], self.fit_intercept
        )


@dataclass(frozen=True)
class Start:
    """Where a solver may begin. Neither part need be feasible, or agree with the other."""

    alpha: np.ndarray | None = None
    coef: np.ndarray | None = None
    intercept: float = 0.0
    width: float = 0.5  # about how far the margins are from their final values


@dataclass(frozen=True)
class Solution:
    """A primal point, its ``scores`` w·xᵢ on the rows, and a feasible dual point."""

    alpha: np.ndarray
    coef: np.ndarray | None
    intercept: float
    scores: np.ndarray
    squared_norm: float
    primal: float
    dual: float
    n_iter: int = 0

    @property
    def gap(self) -> float:
        return float(relative_gap(self.primal, self.dual))

    @property
    def start(self) -> Start:
        return Start(self.alpha, self.coef, self.intercept)

    def after(self, n_iter: int) -> "Solution":
        """Count ``n_iter`` more iterations."""
        return replace(self, n_iter=self.n_iter + n_iter)


def relative_gap(primal: Any, dual: Any) -> Any:
    """Return (primal − dual) / primal. Only an indefinite kernel makes the primal negative."""
    return np.maximum(primal - dual, 0.0) / (abs(primal) + 1e-300)


def better(old: Solution | None, new: Solution) -> Solution:
    return new if old is None or new.gap < old.gap or np.isnan(old.gap) else old


def feasible(problem: Problem, alpha: np.ndarray) -> np.ndarray:
    """Return a dual point near ``alpha`` that meets every constraint and has no new support."""
    signs, bounds = problem.signs, problem.bounds
    alpha = np.clip(alpha, 0.0, bounds)
    excess = alpha @ signs
    if not problem.fit_intercept or abs(excess) <= 1e-15 * alpha.sum():
        return alpha
    # Rows strictly between their bounds lie on the margin, where moving α costs the least.
    room = np.minimum(alpha, bounds - alpha)
    if room.sum() >= abs(excess):
        return np.clip(alpha - signs * room * (excess / room.sum()), 0.0, bounds)
    heavy = signs * excess > 0
    alpha[heavy] *= alpha[~heavy].sum() / alpha[heavy].sum()
    return alpha


def best_intercept(problem: Problem, scores: np.ndarray, guess: float) -> float:
    """Return the b of least loss, or the middle of the interval of them.

    The loss bends at each tᵢ − scoreᵢ, where its slope rises by Cᵢ from a start of minus the
    positive class's total. So b is a weighted quantile, and only bends near it need sorting.
    """
    bends, bounds = problem.signs - scores, problem.bounds
    target = bounds @ (problem.signs > 0)
    tie = TIE * min(target, bounds.sum() - target)

    def slope(at: float) -> float:
        return bounds @ (bends <= at) - target

    # Find an interval over which the slope turns from falling to rising.
    radius = 1e-3 if len(problem.rows) > SORTED_BENDS else np.inf
    while radius < np.inf and not (slope(guess - radius) < -tie and slope(guess + radius) > tie):
        radius = 30 * radius if radius < 1e3 else np.inf
    low, high = guess - radius, guess + radius
    for _ in range(100):
        near = np.flatnonzero((bends > low) & (bends <= high))
        if near.size <= MOST_BENDS:
            break
        least, most = bends[near].min(), bends[near].max()
        middle = least / 2 + most / 2
        if not least < middle < most:
            return float(middle)
        if abs(rise := slope(middle)) <= tie:
            return float(bends[bends <= middle].max() + bends[bends > middle].min()) / 2
        low, high = (middle, high) if rise < 0 else (low, middle)
    places, rises = gather(bends[near], bounds[near])
    order = np.argsort(places)
    ends = np.searchsorted(slope(low) + np.cumsum(rises[order]), [-tie, tie])
    return float(places[order[ends.clip(max=order.size - 1)]].mean()) if order.size else guess


def certify(
    problem: Problem,
    alpha: np.ndarray,
    scores: np.ndarray,
    guess: float = 0.0,
    coef: np.ndarray | None = None,
    dual_coef: np.ndarray | None = None,
) -> Solution:
    """Evaluate both objectives. Without ``coef``, w is Σ αᵢtᵢφ(xᵢ), which gave ``scores``."""
    intercept = best_intercept(problem, scores, guess) if problem.fit_intercept else 0.0
    slack = 1.0 - problem.signs * (scores + intercept)
    loss = problem.bounds @ np.maximum(slack, 0.0)
    if coef is None or dual_coef is None:
        squared_norm = dual_norm = float((alpha * problem.signs) @ scores)
    else:
        squared_norm, dual_norm = float(coef @ coef), float(dual_coef @ dual_coef)
    # When the classes are separated and C is large, rounding in the margins is most of the loss.
    # A slightly longer w clears them all.
    stretch, worst = 1.0, abs(slack.max())
    if worst < NEGLIGIBLE_SLACK and (alpha < problem.bounds / 2).all():
        stretch, loss = 1 + 2 * worst + 1e-12, 0.0
        alpha, scores = stretch * alpha, stretch * scores
        coef = None if coef is None else stretch * coef
    squared_norm *= stretch**2
    primal, dual = squared_norm / 2 + loss, alpha.sum() - stretch**2 * dual_norm / 2
    return Solution(alpha, coef, stretch * intercept, scores, squared_norm, primal, dual)


def certify_linear(
    problem: Problem, alpha: np.ndarray, coef: np.ndarray | None, guess: float
) -> Solution:
    """Certify from the data afresh. Without ``coef``, w is that of the dual point."""
    alpha = feasible(problem, alpha)
    dual_coef = problem.rows.combine(alpha * problem.signs)
    coef = dual_coef if coef is None else coef.copy()
    return certify(problem, alpha, problem.rows.dot(coef), guess, coef, dual_coef)


@dataclass(frozen=True)
class Settings:
    """What the user asks of a solver. ``aim`` is ``tol``, or less where more digits are cheap."""

    solver: str
    tol: float
    aim: float
    max_iter: int | None
    cache_bytes: float
    seed: int
    tick: Tick

    def is_met(self, gap: Any) -> Any:
        """Whether ``gap`` is near enough to the aim not to call on a costlier method."""
        return gap <= min(self.tol, 100 * self.aim)
