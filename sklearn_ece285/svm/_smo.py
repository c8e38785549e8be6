"""Kernel machines by working sets, with shrinking (Joachims, 1999; Wen et al., JMLR 2018).

A round picks the few hundred rows that most violate the KKT conditions, optimises them on their
own block of the kernel matrix, and updates the gradient by matrix products on all threads. Rounds
run in phases, each on the few thousand rows that are in doubt. The gradient of the other rows is
updated once a phase, for the net change, so the certificate always covers every row.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import psutil

from ._certificate import Problem, Settings, Solution, Start, Tick, better, certify, feasible
from ._interior_point import interior_point
from ._kernel_cache import KernelCache
from ._linear import check_order
from ._smo_loops import optimise

# Rows in a round: this share of the free ones (strictly between their bounds), within limits.
WORKING_SHARE = 1 / 6
WORKING_ROWS = (256, 1024)
ROUND_STEPS_PER_ROW = 4
# A round, or a phase, ends when its violation is this share of what it was. By then the rows left
# out have moved too.
ROUND_GAIN = 0.15
PHASE_GAIN = 0.2
# Beside the free rows, a phase takes at most this many, or this share of all.
ACTIVE_ROWS = 4000
ACTIVE_SHARE = 0.1
# A row is in doubt unless it presses on its bound by this share of the worst violation.
DOUBT = 0.25
# Violators beyond this share of the worst are sampled evenly. The very worst are outliers, and a
# phase on them alone would overshoot.
OUTLYING = 0.1
# The KKT violation allowed, as a multiple of ``tol``. At the defaults it is that of libsvm.
VIOLATION_PER_TOL = 10
# Up to this many rows, the interior-point method takes over from a stalled run within seconds.
RESCUE_ROWS = 4000


def patient_steps(n_rows: int) -> int:
    """Return about as many steps as an interior-point solve would cost."""
    return 20_000 + n_rows**2 // 8


def solve_kernel(problem: Problem, start: Start, settings: Settings) -> Solution:
    n_rows, aim, tick = len(problem.rows), settings.aim, settings.tick
    limit = settings.max_iter or 5_000_000 + 500 * n_rows
    if settings.solver == "interior-point":
        check_order(problem)
        return interior_point(problem, aim, limit, tick)
    can_rescue = (
        settings.solver == "auto"
        and n_rows <= RESCUE_ROWS
        and 24 * n_rows**2 <= settings.cache_bytes  # three matrices
        and patient_steps(n_rows) < limit
        and not problem.rows.is_indefinite
    )
    solution = _smo(problem, start, settings, patient_steps(n_rows) if can_rescue else limit)
    if can_rescue and not settings.is_met(solution.gap):
        with suppress(np.linalg.LinAlgError):  # the user's own kernel is indefinite after all
            rescue = interior_point(problem, aim, limit - solution.n_iter, tick)
            solution = better(solution, rescue.after(solution.n_iter))
    return solution


@dataclass(frozen=True)
class _State:
    """β = αt between ``low`` and ``high``, and the dual's gradient ``bends`` = t − Kβ."""

    beta: np.ndarray
    bends: np.ndarray
    low: np.ndarray
    high: np.ndarray
    paired: bool

    def __getitem__(self, subset: np.ndarray) -> "_State":
        beta, bends, low, high = (a[subset] for a in (self.beta, self.bends, self.low, self.high))
        return _State(beta, bends, low, high, self.paired)

    def is_free(self) -> np.ndarray:
        return (self.beta > self.low) & (self.beta < self.high)

    def pressures(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Return by how much each β wants to rise and to fall, and the KKT violation."""
        rise = np.where(self.beta < self.high, self.bends, -np.inf)
        fall = np.where(self.beta > self.low, -self.bends, -np.inf)
        top, bottom = rise.max(), fall.max()
        if not self.paired:
            return rise, fall, max(top, bottom)
        if not np.isfinite(top + bottom):
            return rise, fall, 0.0
        free = self.bends[(rise > -np.inf) & (fall > -np.inf)]
        middle = free.mean() if free.size else (top - bottom) / 2
        return rise - middle, fall + middle, top + bottom


def _smo(problem: Problem, start: Start, settings: Settings, max_steps: int) -> Solution:
    rows, signs = problem.rows, problem.signs
    ends = signs * problem.bounds
    beta = np.zeros(len(rows)) if start.alpha is None else signs * feasible(problem, start.alpha)
    state = _State(beta, signs.copy(), ends.clip(max=0), ends.clip(min=0), problem.fit_intercept)
    _catch_up(problem, state, np.arange(len(rows)), np.zeros(len(rows)))
    room = min(settings.cache_bytes, 8 * len(rows) ** 2)
    if room > 2**30:
        room = min(room, psutil.virtual_memory().available / 2)
    memory = np.empty(int(room / 8))
    target, steps, intercept = VIOLATION_PER_TOL * settings.aim, 0, 0.0
    while True:
        steps += _phases(problem, state, target, max_steps - steps, settings.tick, memory)
        solution = certify(problem, abs(beta), signs - state.bends, intercept)
        if solution.gap <= settings.aim or target < 1e-12 or steps >= max_steps:
            break
        # The gap is about proportional to the violation.
        target *= np.clip(settings.aim / solution.gap / 2, 1e-3, 0.5)
        intercept = solution.intercept
    # Updates leave rounding in the gradient. Where that could show in the gap, start afresh.
    if 1e-13 * solution.alpha.sum() * rows.largest_square > settings.aim:
        support = np.flatnonzero(beta)
        scores = rows.weighted_sums(rows.points[support], beta[support])
        solution = certify(problem, abs(beta), scores, intercept)
    return solution.after(min(steps, max_steps))


def _catch_up(problem: Problem, state: _State, stale: np.ndarray, then: np.ndarray) -> None:
    """Update the gradient of the ``stale`` rows, which is right for β = ``then``."""
    moved = np.flatnonzero(state.beta != then)
    if moved.size:
        sources, change = problem.rows.points[moved], state.beta[moved] - then[moved]
        state.bends[stale] -= problem.rows.weighted_sums(sources, change, stale)


def _phases(
    problem: Problem, state: _State, target: float, max_steps: int, tick: Tick, memory: np.ndarray
) -> int:
    """Bring the violation of all rows to ``target``, and return the steps taken."""
    n_rows, steps, goal = len(problem.rows), 0, 0.0
    while steps < max_steps:
        rise, fall, violation = state.pressures()
        if not violation > target:
            break
        free = np.flatnonzero(state.is_free())
        doubtful = int((np.maximum(rise, fall) > -DOUBT * violation).sum()) - free.size
        size = free.size + min(doubtful + 500, max(ACTIVE_ROWS, int(ACTIVE_SHARE * n_rows)))
        if n_rows <= 1.5 * size:
            cache = KernelCache(problem.rows, memory)
            return steps + _rounds(cache, state, target, max_steps - steps, tick)
        # If the rows left out of the last phase stayed content, this one can go much further.
        goal = violation * (PHASE_GAIN**3 if violation <= 1.5 * goal else PHASE_GAIN)
        goal = target if goal < 3 * target else goal
        cap, worst = OUTLYING * violation, [rise.argmax(), fall.argmax()]
        active = _most_pressed(rise.clip(max=cap), fall.clip(max=cap), np.append(free, worst), size)
        part, then = state[active], state.beta.copy()
        cache = KernelCache(problem.rows[active], memory)
        steps += _rounds(cache, part, 0.9 * goal, max_steps - steps, tick)
        state.beta[active], state.bends[active] = part.beta, part.bends
        _catch_up(problem, state, np.delete(np.arange(n_rows), active), then)
    return steps


def _rounds(cache: KernelCache, state: _State, target: float, max_steps: int, tick: Tick) -> int:
    """Bring the violation of the cache's rows to ``target``, and return the steps taken."""
    steps, recent = 0, np.empty(0, dtype=np.intp)
    while steps < max_steps:
        rise, fall, violation = state.pressures()
        tick(violation / VIOLATION_PER_TOL)
        if not violation > target:
            break
        size = int(np.clip(WORKING_SHARE * np.count_nonzero(state.is_free()), *WORKING_ROWS))
        chosen = _most_pressed(rise, fall, recent[: size // 2], size)
        part = state[chosen]
        goal = max(target / 2, ROUND_GAIN * violation)
        limit = min(ROUND_STEPS_PER_ROW * size, max_steps - steps)
        arrays = part.beta, part.bends, part.low, part.high
        steps += optimise(cache.block(chosen), *arrays, state.paired, goal, limit)
        change = part.beta - state.beta[chosen]
        moved, is_free = change != 0, part.is_free()
        if not moved.any():
            return max_steps  # the steps have become smaller than rounding
        state.beta[chosen] = part.beta
        # A row that reaches a bound seldom moves again, so only the free ones are cached.
        state.bends[:] -= cache.weighted_sums(chosen[moved], change[moved], is_free[moved])
        # Keeping the rows that moved the most stops the rounds from zigzagging.
        free = np.flatnonzero(is_free & moved)
        recent = chosen[free[np.argsort(-abs(change[free]))]]
    return steps


def _most_pressed(rise: np.ndarray, fall: np.ndarray, given: np.ndarray, size: int) -> np.ndarray:
    """Return up to ``size`` rows: those ``given``, and the worst violators each way."""
    chosen = np.zeros(rise.size, dtype=bool)
    chosen[given] = True
    count = (size - given.size) // 2
    for pressure in (rise, fall):
        others = np.flatnonzero((pressure > -np.inf) & ~chosen)
        if others.size > count:
            values = pressure[others]
            least = np.partition(values, -count)[-count]
            above, tied = others[values > least], others[values == least]
            # At the start all are tied, and an even sample stands for them better than the first.
            spread = np.arange(count - above.size) * tied.size // (count - above.size)
            others = np.append(above, tied[spread])
        chosen[others] = True
    return np.flatnonzero(chosen)
