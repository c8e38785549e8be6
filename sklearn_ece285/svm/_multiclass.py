"""How several classes become two-class problems, and the record of all their solutions."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from .._cluster import each
from ._certificate import Solution, Start, relative_gap


@dataclass(frozen=True)
class Scheme:
    """One-vs-one or one-vs-rest, with dual coefficients laid out as libsvm has them.

    Under one-vs-one a sample is in k − 1 problems, and has a slot for each other class. The
    first class of a pair is the positive one. Two classes are one pair.
    """

    n_classes: int
    pairwise: bool

    @cached_property
    def pairs(self) -> np.ndarray:
        """A row (first class, second class, problem) for each pair."""
        first, second = np.triu_indices(self.n_classes, 1)
        return np.column_stack([first, second, np.arange(first.size)])

    @property
    def n_problems(self) -> int:
        return len(self.pairs) if self.pairwise else self.n_classes

    @cached_property
    def problem_of(self) -> np.ndarray:
        """The problem that each slot (row) holds for a sample of each class (column)."""
        if not self.pairwise:
            return np.arange(self.n_classes)[:, None].repeat(self.n_classes, axis=1)
        table = np.empty((self.n_classes - 1, self.n_classes), dtype=np.intp)
        first, second, problem = self.pairs.T
        table[second - 1, first] = table[first, second] = problem
        return table

    def spread(self, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Lay out a value for each problem as ``dual`` is laid out."""
        return each(np.take, values[self.problem_of], labels, 1)

    def members(self, problem: int, labels: np.ndarray) -> tuple:
        """Return a problem's slots and samples, which index ``dual``, and their signs."""
        if not self.pairwise or self.n_classes == 2:
            return problem, slice(None), np.where(labels == problem, 1.0, -1.0)
        first, second, _ = self.pairs[problem]
        samples = np.flatnonzero((labels == first) | (labels == second))
        is_first = labels[samples] == first
        return np.where(is_first, second - 1, first), samples, np.where(is_first, 1.0, -1.0)


@lru_cache(maxsize=8)
def scheme_for(n_classes: int, pairwise: bool) -> Scheme:
    return Scheme(n_classes, pairwise or n_classes == 2)


def _zeros(n_slots: int, labels: np.ndarray) -> np.ndarray:
    return np.zeros((n_slots, len(labels)))


@dataclass(frozen=True)
class Machines:
    """All two-class machines. Solvers start from these arrays and write their results into them.

    ``dual`` holds αt by slot and sample. ``figures`` has a row per problem: b, ‖w‖², primal value,
    dual value, least margin and iterations. Kernel machines have no ``coef``.
    """

    dual: np.ndarray
    coef: np.ndarray | None
    figures: np.ndarray

    @classmethod
    def blank(cls, scheme: Scheme, labels: np.ndarray, n_features: int | None) -> "Machines":
        coef = None if n_features is None else np.zeros((scheme.n_problems, n_features))
        dual = each(_zeros, len(scheme.problem_of), labels)
        return cls(dual, coef, np.zeros((scheme.n_problems, 6)))

    intercept = property(lambda self: self.figures[:, 0])
    squared_norm = property(lambda self: self.figures[:, 1])
    primal = property(lambda self: self.figures[:, 2])
    dual_value = property(lambda self: self.figures[:, 3])
    least_margin = property(lambda self: self.figures[:, 4])
    n_iter = property(lambda self: self.figures[:, 5])

    @property
    def gaps(self) -> np.ndarray:
        return relative_gap(self.primal, self.dual_value)

    def load(self, given: "Machines", kept: np.ndarray, centre: np.ndarray | None) -> None:
        """Start from machines over all the caller's rows, which were not less ``centre``."""
        self.figures[:] = given.figures
        if given.dual.any():
            self.dual[:] = given.dual[:, kept]
        if self.coef is not None and given.coef is not None:
            self.coef[:] = given.coef
            self.intercept[:] += given.coef @ centre

    def start(self, problem: int, place: tuple) -> Start:
        alpha = abs(self.dual[place])
        coef = None if self.coef is None else self.coef[problem]
        is_given = coef is not None and (coef.any() or self.intercept[problem])
        return Start(
            alpha if alpha.any() else None, coef if is_given else None, self.intercept[problem]
        )

    def record(self, problem: int, place: tuple, signs: np.ndarray, it: Solution) -> None:
        self.dual[place] = it.alpha * signs
        if self.coef is not None:
            self.coef[problem] = it.coef
        n_iter = self.n_iter[problem] + it.n_iter
        least = (signs * (it.scores + it.intercept)).min()
        self.figures[problem] = it.intercept, it.squared_norm, it.primal, it.dual, least, n_iter

    def alpha_sums(self, scheme: Scheme, labels: np.ndarray) -> np.ndarray:
        problems = scheme.spread(np.arange(scheme.n_problems), labels).ravel()
        return np.bincount(problems, abs(self.dual).ravel(), scheme.n_problems)

    def rescale_start(self, scheme: Scheme, labels: np.ndarray, bounds: np.ndarray) -> None:
        """Scale each α found at another C to its best dual value within ``bounds``."""
        fullest = (abs(self.dual) / bounds).max()
        if fullest > 0:
            best = self.alpha_sums(scheme, labels) / np.maximum(self.squared_norm, 1e-200)
            factors = np.minimum(np.maximum(best, 1.0), 1 / fullest)
            scaled = self.dual * scheme.spread(factors, labels)
            is_full = abs(scaled) > bounds * (1 - 1e-14)
            self.dual[:] = np.where(is_full, np.copysign(bounds, scaled), scaled)
