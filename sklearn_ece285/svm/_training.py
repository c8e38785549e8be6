"""Solving all the two-class problems of a data set, with a soft or a hard margin."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._threads import Team
from ._certificate import Problem, Settings
from ._kernels import KernelRows
from ._linear import solve_linear
from ._multiclass import Machines, Scheme
from ._rows import Rows
from ._small_pairs import solve_small_pairs
from ._smo import solve_kernel

# Problems with fewer entries spend their time in Python, where threads only get in the way.
PARALLEL_ENTRIES = 100_000
# The hard margin is the soft one at a C that no α reaches. These are the values of C‖x‖² tried;
# past the last, rounding hides the margin. A kernel matrix holds half the digits of its features.
LINEAR_HARDNESS = 10.0 ** np.arange(3, 22, 3)
KERNEL_HARDNESS = 10.0 ** np.arange(2, 13, 2)


class InseparableError(ValueError):
    """There is no hard margin."""


@dataclass(frozen=True)
class Training:
    """The samples of positive weight. For a kernel they are sorted by class."""

    rows: Any
    labels: np.ndarray
    scheme: Scheme
    fit_intercept: bool
    settings: Settings

    def soft_margin(self, bounds: np.ndarray, machines: Machines) -> None:
        """Solve every problem, starting from ``machines`` and writing into it."""
        rows, scheme, settings = self.rows, self.scheme, self.settings
        machines.rescale_start(scheme, self.labels, bounds)
        pending = np.arange(scheme.n_problems)
        is_kernel = isinstance(rows, KernelRows)
        if is_kernel and scheme.pairwise and settings.solver != "interior-point":
            left = _less(settings, machines.n_iter.max())
            arguments = self.labels, bounds, self.fit_intercept, scheme, machines, left
            pending = pending[~solve_small_pairs(rows, *arguments)]
        if settings.max_iter:
            pending = pending[machines.n_iter[pending] < settings.max_iter]
        entries = len(rows) * (rows.row_length + 10 if isinstance(rows, Rows) else 100)
        if scheme.pairwise:
            entries *= 2 / scheme.n_classes
        crew = Team(1)
        if pending.size > 1 and entries > PARALLEL_ENTRIES and rows.crew.size > 1:
            crew, rows = rows.crew, replace(rows, crew=crew)
            settings = replace(settings, cache_bytes=settings.cache_bytes / crew.size)

        def solve(number: int) -> None:
            slots, samples, signs = scheme.members(number, self.labels)
            part = rows if isinstance(samples, slice) else rows[samples]
            problem = Problem(part, signs, bounds[samples], self.fit_intercept)
            start = machines.start(number, (slots, samples))
            left = _less(settings, machines.n_iter[number])
            solution = (solve_kernel if is_kernel else solve_linear)(problem, start, left)
            machines.record(number, (slots, samples), signs, solution)

        crew.map(solve, pending.tolist())

    def hard_margin(self, machines: Machines) -> None:
        """Find the least ‖w‖ with every margin at least 1, or raise if there is none."""
        scheme, labels, settings = self.scheme, self.labels, self.settings
        radius = self.rows.largest_square or 1.0
        # Scaling a solution up to feasibility doubles its error.
        soft = replace(self, settings=replace(settings, tol=settings.tol / 4, aim=settings.aim / 4))
        for hardness in KERNEL_HARDNESS if isinstance(self.rows, KernelRows) else LINEAR_HARDNESS:
            soft.soft_margin(np.full_like(labels, hardness / radius, dtype=float), machines)
            is_slack = abs(machines.dual).max() < hardness / radius * (1 - 1e-9)
            is_spent = machines.n_iter.max() >= (settings.max_iter or np.inf)
            is_stuck = is_spent or not machines.gaps.max() < 0.5
            if is_stuck or (is_slack and machines.least_margin.min() > 0.5):
                break
        if not machines.least_margin.min() > 0:
            if is_spent or (is_stuck and settings.solver in ("coordinate", "gradient")):
                raise ValueError(
                    "C=inf asks for a hard margin, and the solver stopped before it had separated "
                    "the classes or shown that impossible. Use solver='auto' and max_iter='auto'."
                )
            raise InseparableError(
                "C=inf asks for a hard margin, but the classes cannot be separated, or only by a "
                "margin too thin to find. Use a finite C, or another kernel."
            )
        factors, sums = 1 / machines.least_margin, machines.alpha_sums(scheme, labels)
        machines.dual[:] *= scheme.spread(factors, labels)
        if machines.coef is not None:
            machines.coef[:] *= factors[:, None]
        machines.intercept[:] *= factors
        machines.squared_norm[:] *= factors**2
        machines.primal[:] = machines.squared_norm / 2
        machines.dual_value[:] = sums * factors - (sums - machines.dual_value) * factors**2


def _less(settings: Settings, spent: float) -> Settings:
    """Return the settings with ``spent`` iterations fewer allowed."""
    if not settings.max_iter:
        return settings
    return replace(settings, max_iter=settings.max_iter - int(spent))
