"""Descent on a hinge that is smoothed less and less.

With slack z = 1 − t(w·x + b), a row's loss is rounded off over a ``width`` of z, to the slope

    α(z) = clip(anchor + C z / width, 0, C).

That slope is a dual point. Each round minimises the smooth objective along given directions
with an exact line search, then moves the anchors to the slopes and narrows the width. This is
the method of multipliers (Rockafellar, 1976), which reaches the optimum at a width above zero.
A step costs one product with the rows, and one with those whose slope changed.
"""

from typing import Protocol

import numpy as np

from .._cluster import total
from .._compile import compiled
from ._certificate import Problem, Solution, Start, Tick, better, certify_linear

FIRST_WIDTH = 2.0
NARROWING = 3.0
# Below this width, rounding in z shows in α.
LEAST_WIDTH = 1e-7
# A round ends when a step promises less than this share of the gap that the smoothing leaves.
ROUND_SHARE = 0.03


class Directions(Protocol):
    """Proposes steps in (w, b), given the gradient, the rows on the curve and the width."""

    # The share of the first slope that the line search may leave.
    slope_tolerance: float
    # Whether the directions know the curvature, and so where the next round's optimum lies.
    second_order: bool

    def __call__(self, gradient: np.ndarray, curved: np.ndarray, width: float) -> np.ndarray: ...


@compiled
def _slope_along(
    slack: np.ndarray,
    fall: np.ndarray,
    anchor: np.ndarray,
    bounds: np.ndarray,
    share: np.ndarray,
    sharpness: float,
    step: float,
) -> tuple[float, float]:
    """Return the change in the loss's derivative over ``step``, and its second derivative."""
    first = second = 0.0
    for i in range(slack.size):
        new = anchor[i] + (slack[i] - step * fall[i]) * sharpness
        curved = (new > 0.0) & (new < 1.0)
        new = new if new > 0.0 else 0.0
        new = new if new < 1.0 else 1.0
        pull = bounds[i] * fall[i]
        first += pull * (share[i] - new)
        second += pull * fall[i] * curved
    return first, second * sharpness


@compiled
def _move(
    slack: np.ndarray,
    fall: np.ndarray,
    anchor: np.ndarray,
    bounds: np.ndarray,
    share: np.ndarray,
    sharpness: float,
    step: float,
    signs: np.ndarray,
    change: np.ndarray,
) -> tuple[float, float]:
    """Take the step, and write the change of αt. Return the loss and its part of the gap."""
    loss = gap = 0.0
    for i in range(slack.size):
        z = slack[i] - step * fall[i]
        new = anchor[i] + z * sharpness
        new = new if new > 0.0 else 0.0
        new = new if new < 1.0 else 1.0
        change[i] = (new - share[i]) * bounds[i] * signs[i]
        slack[i], share[i] = z, new
        hinge = z if z > 0.0 else 0.0
        loss += bounds[i] * hinge
        gap += bounds[i] * (hinge - new * z)
    return loss, gap


class _Descent:
    """The smoothed problem at the point (w, b). ``share`` and ``anchor`` are α / C."""

    def __init__(self, problem: Problem, start: Start) -> None:
        self.problem = problem
        self.point = np.zeros(problem.rows.n_features + 1)
        self.slack, self.width = np.ones_like(problem.signs), FIRST_WIDTH
        self.anchor, self.share, self.change = (np.zeros_like(self.slack) for _ in range(3))
        self.pull = np.zeros_like(self.point)  # Σ αt(x, 1)
        if start.coef is not None:
            self.point[:-1], self.point[-1] = start.coef, start.intercept * problem.fit_intercept
            self.slack -= self._fall(self.point)
        if start.alpha is not None:
            self.anchor, self.width = np.minimum(start.alpha / problem.bounds, 1.0), start.width
        self._move(self.slack, 0.0)

    def _fall(self, direction: np.ndarray) -> np.ndarray:
        fall = self.problem.rows.dot(direction[:-1])
        fall += direction[-1]
        fall *= self.problem.signs
        return fall

    def _state(self, fall: np.ndarray) -> tuple:
        return self.slack, fall, self.anchor, self.problem.bounds, self.share, 1 / self.width

    def _move(self, fall: np.ndarray, step: float) -> None:
        loss, self.gap = total(_move, *self._state(fall), step, self.problem.signs, self.change)
        self.objective = self.point[:-1] @ self.point[:-1] / 2 + loss
        self.pull += self._pull(self.change)

    def _pull(self, factors: np.ndarray) -> np.ndarray:
        pull = self.problem.rows.combine_with_ones(factors)
        pull[-1] *= self.problem.fit_intercept
        return pull

    def gradient(self) -> np.ndarray:
        gradient = -self.pull
        gradient[:-1] += self.point[:-1]
        return gradient

    def curved(self) -> np.ndarray:
        return (self.share > 0) & (self.share < 1)

    def step(self, direction: np.ndarray, slope_tolerance: float) -> float:
        """Go to the least point along ``direction``, and return the gain that it promised."""
        descent = -(self.gradient() @ direction)
        if not descent > 0:
            return 0.0
        fall = self._fall(direction)
        state, norm = self._state(fall), direction[:-1] @ direction[:-1]
        low, high, step = 0.0, np.inf, 1.0
        for _ in range(200):
            first, second = total(_slope_along, *state, step)
            slope, curvature = first + step * norm - descent, second + norm
            if abs(slope) <= slope_tolerance * descent or high - low < 1e-12 * low:
                break
            low, high = (step, high) if slope < 0 else (low, step)
            newton = step - slope / curvature if curvature > 0 else np.inf
            if low < newton < min(high, 8 * step):
                step = newton
            else:
                step = 8 * low if high == np.inf else (low + high) / 2 if low else high / 4
        self.point += step * direction
        self._move(fall, step)
        return max(step, 1.0) * descent / 2

    def narrow(self, directions: Directions) -> None:
        """Begin the next round."""
        problem, curved, gradient = self.problem, self.curved(), self.gradient()
        self.anchor = self.share.copy()
        self.width = max(self.width / NARROWING, LEAST_WIDTH)
        self._move(self.slack, 0.0)
        if directions.second_order:
            # Narrowing throws rows off the curve that will return, so aim as if they had stayed.
            change = self.slack * curved * problem.bounds * problem.signs / self.width
            gradient -= self._pull(change)
            self.step(directions(gradient, curved, self.width), directions.slope_tolerance)

    def is_stationary(self, tol: float) -> bool:
        """Whether w = Σ αtx and Σ αt = 0 hold far more closely than ``tol`` asks."""
        gradient = self.gradient()
        return bool(
            gradient[:-1] @ gradient[:-1] <= 1e-4 * tol * self.objective
            and abs(gradient[-1]) <= 1e-2 * tol * (self.share @ self.problem.bounds)
        )

    def certify(self) -> Solution:
        alpha = self.share * self.problem.bounds
        return certify_linear(self.problem, alpha, self.point[:-1], self.point[-1])

    def refresh(self) -> None:
        """Clear the rounding that the updates have gathered, as on the way from a far start."""
        self.slack = 1 - self._fall(self.point)
        self.share[:], self.pull[:] = 0.0, 0.0
        self._move(self.slack, 0.0)


def descend(
    problem: Problem,
    directions: Directions,
    tol: float,
    max_iter: int,
    start: Start,
    tick: Tick,
) -> Solution:
    """Minimise until the certified gap is at most ``tol``, or for ``max_iter`` steps."""
    descent = _Descent(problem, start)
    best = None
    for n_iter in range(1, max_iter + 1):
        direction = directions(descent.gradient(), descent.curved(), descent.width)
        gain = descent.step(direction, directions.slope_tolerance)
        tick(descent.gap / descent.objective)
        allowed = tol * descent.objective / 2
        if descent.gap > allowed:
            if gain <= ROUND_SHARE * descent.gap:
                descent.narrow(directions)
        elif descent.is_stationary(tol) or gain <= 1e-12 * allowed:
            last, best = best, better(best, descent.certify())
            if best.gap <= tol or best is last:
                return best.after(n_iter)
            descent.refresh()
    return better(best, descent.certify()).after(max_iter)
