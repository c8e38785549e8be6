"""Choosing a solver for a linear two-class problem.

``"auto"`` compares costs, counted in passes of coordinate descent over the data. Where Newton's
method costs few passes it goes first. Elsewhere coordinate descent does, until it has spent a
share of what a method that ignores C and scaling would cost. The interior-point method on the
rows in doubt finishes what is left. A small problem first gets a short try of pair steps.
"""

import numpy as np

from ._certificate import (
    EXACT_GAP,
    Problem,
    Settings,
    Solution,
    Start,
    better,
    certify_linear,
    feasible,
)
from ._coordinate import coordinate_descent
from ._gradient import GradientDirections
from ._interior_point import FEW_FEATURES, interior_point, system_order
from ._newton import IterativeNewtonDirections, NewtonDirections, start_from_sample
from ._rows import BLAS_COST, Rows
from ._smo_loops import optimise
from ._smoothing import descend
from ._working_set import FIRST_ROWS, ROUGH_GAP, refine

# The largest matrix that is factorised: a few copies of it take about 1 GB.
MAX_ORDER = 6000
# Newton's method typically takes 10 to 40 steps. Past this it is finding the support row by row.
NEWTON_STEPS = 100
# Coordinate descent needs about this many passes, and this many more per unit of C‖x‖². That is a
# poor guess for classes that separate, so it is always tried if Newton's method costs the last.
LEAST_PASSES, PASSES_PER_HARDNESS, COSTLY_PASSES = 16, 5, 300
# Up to this many rows, the other solvers spend most of their time in Python.
PAIRWISE_ROWS, PAIR_STEPS = 400, 4000
# Up to this many rows, one interior-point solve is as quick as finding out what else would be.
FEW_ROWS = 150
# The share of the next method's cost that coordinate descent may spend. Once its gap is no
# longer rough it is likely to finish, and gets all of that cost.
COORDINATE_SHARE = 0.2
# Coordinate descent's passes where no matrix fits in memory, before conjugate gradients.
MANY_PASSES = 2000
DEFAULT_ITERATIONS = 100_000


def solve_linear(problem: Problem, start: Start, settings: Settings) -> Solution:
    solution = _solve(problem, start, settings)
    if start.alpha is None or not problem.fit_intercept or settings.max_iter:
        return solution
    # Where w = 0 is within the tolerance too, the gap says nothing of w's direction, which still
    # decides between classes. A cold start finds the same one whatever was fitted before.
    positive = problem.bounds @ (problem.signs > 0)
    constant = 2 * min(positive, problem.bounds.sum() - positive)
    if solution.primal < constant * (1 - settings.tol):
        return solution
    return _solve(problem, Start(), settings).after(solution.n_iter)


def _solve(problem: Problem, start: Start, settings: Settings) -> Solution:
    max_iter = settings.max_iter or DEFAULT_ITERATIONS
    tol, aim, tick = settings.tol, settings.aim, settings.tick
    if settings.solver == "coordinate":
        return coordinate_descent(problem, tol, max_iter, start, tick, settings.seed)
    if settings.solver == "gradient":
        return descend(problem, GradientDirections(problem), tol, max_iter, start, tick)
    if settings.solver == "interior-point":
        check_order(problem)
        return interior_point(problem, aim, max_iter, tick)
    if isinstance(problem.rows, Rows):
        if len(problem.rows) <= PAIRWISE_ROWS and not settings.max_iter:
            solution = _try_pair_steps(problem, start)
            if solution.gap <= aim:
                return solution
        solution = _solve_in_memory(problem, start, settings, max_iter)
    else:
        start = start_from_sample(problem, tick) if start.coef is None else start
        steps = min(max_iter, NEWTON_STEPS)
        solution = descend(problem, NewtonDirections(problem), aim, steps, start, tick)
    if solution.gap <= tol or solution.n_iter >= max_iter or problem.rows.n_features >= MAX_ORDER:
        return solution
    # The last resort keeps the most digits, which a very large C‖x‖² may need.
    last = interior_point(problem, aim, max_iter - solution.n_iter, tick, on_features=True)
    return better(solution.after(last.n_iter), last.after(solution.n_iter))


def check_order(problem: Problem) -> None:
    if (order := system_order(problem)) > MAX_ORDER:
        raise ValueError(
            f"solver='interior-point' would factorise a matrix of order {order}, and its limit is "
            f"{MAX_ORDER}. Use solver='auto'."
        )


def _try_pair_steps(problem: Problem, start: Start) -> Solution:
    """Give the kernel solver's compiled loop the time that a few steps of any other would take."""
    signs, ends = problem.signs, problem.signs * problem.bounds
    beta = np.zeros(signs.size) if start.alpha is None else signs * feasible(problem, start.alpha)
    low, high = np.minimum(ends, 0), np.maximum(ends, 0)
    products, paired = problem.rows.inner_products(), problem.fit_intercept
    steps = optimise(products, beta, signs - products @ beta, low, high, paired, 1e-13, PAIR_STEPS)
    return certify_linear(problem, abs(beta), None, 0.0).after(steps)


def _solve_in_memory(problem: Problem, start: Start, settings: Settings, max_iter: int) -> Solution:
    rows, aim, tick = problem.rows, settings.aim, settings.tick
    newton_cost = _newton_cost(rows)

    def refine_cost(solution: Solution) -> float:
        support = int((solution.alpha > 0).sum())
        return _refine_cost(
            rows, support if solution.gap <= ROUGH_GAP else (support + FIRST_ROWS) // 2
        )

    def patience(solution: Solution) -> float:
        share = COORDINATE_SHARE if solution.gap > ROUGH_GAP else 1.0
        return min(share * newton_cost, share * refine_cost(solution), MANY_PASSES)

    def newton(directions: type, last: Solution | None, steps: int) -> Solution:
        spent = last.n_iter if last else 0
        begin = last.start if last and last.gap <= ROUGH_GAP else start
        new = descend(problem, directions(problem), aim, min(steps, max_iter - spent), begin, tick)
        return better(last and last.after(new.n_iter), new.after(spent))

    def is_open(solution: Solution) -> bool:
        return not settings.is_met(solution.gap) and solution.n_iter < max_iter

    hardness = problem.bounds @ rows.squares / len(rows)
    expected = min(LEAST_PASSES + PASSES_PER_HARDNESS * hardness, COSTLY_PASSES)
    # Coordinate descent is slow to find the last digits.
    if newton_cost <= (expected if aim > EXACT_GAP else COSTLY_PASSES):
        if start.coef is None:
            start = start_from_sample(problem, tick)
        solution = newton(NewtonDirections, None, NEWTON_STEPS)
    elif len(rows) <= FEW_ROWS:
        solution = interior_point(problem, aim, max_iter, tick)
    else:
        solution = coordinate_descent(problem, aim, max_iter, start, tick, settings.seed, patience)
        if is_open(solution) and newton_cost < refine_cost(solution):
            solution = newton(NewtonDirections, solution, NEWTON_STEPS)
    if is_open(solution):
        solution = refine(problem, solution, aim, max_iter, MAX_ORDER, tick)
    if is_open(solution) and solution.gap > settings.tol and rows.n_features >= MAX_ORDER:
        solution = newton(IterativeNewtonDirections, solution, 3 * NEWTON_STEPS)
    return solution


def _passes(rows: Rows, nanoseconds: float) -> float:
    # A coordinate step also pays for a jump in memory, and a pass for the Python around it.
    return nanoseconds / (len(rows) * (2 * rows.row_cost + 25) + 3e4)


def _factorising_cost(order: int) -> float:
    return order**3 / 4 * BLAS_COST + 3 * order**2 + 1e5


def _newton_cost(rows: Rows) -> float:
    """About 25 steps, in which each row enters the Hessian twice."""
    if rows.n_features >= min(MAX_ORDER, max(len(rows), FEW_FEATURES)):
        return float("inf")
    reading = len(rows) * (2 * rows.gram_cost + 30 * rows.row_cost + 60)
    return _passes(rows, reading + 25 * _factorising_cost(rows.n_features))


def _refine_cost(rows: Rows, support: int) -> float:
    """About three rounds of 15 factorisations."""
    if support > MAX_ORDER:
        return float("inf")
    products = support**2 * rows.row_length / 2 * BLAS_COST
    return _passes(rows, 3 * (products + 15 * _factorising_cost(support)))
