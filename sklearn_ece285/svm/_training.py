"""Solving all the two-class problems of a data set, with a soft or a hard margin."""

from dataclasses import dataclass, replace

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


@dataclass(frozen=True)
class Training:
    """The samples of positive weight. For a kernel they are sorted by class."""

    rows: Rows | KernelRows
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
        if isinstance(rows, KernelRows) and scheme.pairwise and settings.solver != "interior-point":
            arguments = self.labels, bounds, self.fit_intercept, scheme, machines, settings
            pending = pending[~solve_small_pairs(rows, *arguments)]
        entries = len(rows) * (rows.row_length + 10 if isinstance(rows, Rows) else 100)
        if scheme.pairwise:
            entries *= 2 / scheme.n_classes
        crew = Team(1)
        if pending.size > 1 and entries > PARALLEL_ENTRIES:
            crew, rows = rows.crew, replace(rows, crew=crew)
            settings = replace(settings, cache_bytes=settings.cache_bytes / crew.size)

        def solve(number: int) -> None:
            slots, samples, signs = scheme.members(number, self.labels)
            part = rows if isinstance(samples, slice) else rows[samples]
            problem = Problem(part, signs, bounds[samples], self.fit_intercept)
            start = machines.start(number, (slots, samples))
            solution = (solve_kernel if is_kernel else solve_linear)(problem, start, settings)
            machines.record(number, (slots, samples), signs, solution)

        crew.map(solve, pending.tolist())

    def hard_margin(self, machines: Machines) -> None:
        """Find the least ‖w‖ with every margin at least 1, or raise if there is none."""
        scheme, labels, settings = self.scheme, self.labels, self.settings
        radius = self.rows.largest_square or 1.0
        # Scaling a solution up to feasibility doubles its error.
        soft = replace(self, settings=replace(settings, tol=settings.tol / 4, aim=settings.aim / 4))
        n_iter = np.zeros(scheme.n_problems)
        for hardness in LINEAR_HARDNESS if isinstance(self.rows, Rows) else KERNEL_HARDNESS:
            soft.soft_margin(np.full(labels.size, hardness / radius), machines)
            n_iter += machines.n_iter
            is_slack = abs(machines.dual).max() < hardness / radius * (1 - 1e-9)
            if (is_slack and machines.least_margin.min() > 0.5) or not machines.gaps.max() < 0.5:
                break
        if not machines.least_margin.min() > 0:
            raise ValueError(
                "C=inf asks for a hard margin, but the classes cannot be separated, or only by a "
                "margin too thin to find. Use a finite C, or another kernel."
            )
        factors, sums = 1 / machines.least_margin, machines.alpha_sums(scheme, labels)
        machines.dual[:] *= factors[scheme.problem_of[:, labels]]
        if machines.coef is not None:
            machines.coef[:] *= factors[:, None]
        machines.intercept[:] *= factors
        machines.squared_norm[:] *= factors**2
        machines.primal[:] = machines.squared_norm / 2
        machines.dual_value[:] = sums * factors - (sums - machines.dual_value) * factors**2
        machines.n_iter[:] = n_iter
