"""When the pursuit is done, and how it chooses μ on the way.

A small residual does not prove much: a μ that grows too fast freezes a split that is feasible and
wrong. The test of optimality therefore looks at how far the multiplier is from being a
subgradient at ``L``. It is measured against the multiplier itself, whose entries are at most λ,
so that neither the scale of ``X``, nor an offset, nor a huge outlier can loosen it.
"""

from math import prod, sqrt
from typing import NamedTuple

DEFAULT_TOL = 1e-7
# In the sizes that tolerances are relative to, neither part counts for more than this many times
# the other.
OUTLIER_WEIGHT = 20.0

# Limits on the dual residual at the default tol. The first keeps small problems within 1e-4 of an
# interior-point solver's optimum. On large ones the same residual is spread over many more
# entries and costs less, while an iteration costs more. A narrow matrix counts as small.
_SMALL_LIMIT, _SMALL_ENTRIES, _SMALL_SIDE = 3e-3, 2e4, 15
_LARGE_LIMIT = 4e-2
# The dual residual's part along L shows a slow drift that its norm hides, so it weighs more.
_ALIGNMENT_WEIGHT = 15.0
# The share of the objective that the primal residual may be worth, likewise. The closing
# iterations win most of it back.
_SMALL_COST, _LARGE_COST = 4e-5, 1.2e-4
# μ is steered so that the multiplier and the sparse part move alike. At first it also drifts up by
# this factor per iteration, which brings in the smaller singular values sooner.
_DRIFT = 1.3
# After this many iterations the steering has half its first gain, so μ settles.
_GAIN_HALF_LIFE = 20


class Sums(NamedTuple):
    """Sums over all entries after an iteration, in the terms of ``_kernels``."""

    residual: float  # ‖X − L − E‖²
    residual_l1: float
    sparse_l1: float
    zeros: float  # how many observed entries are not outliers
    data: float  # ‖X‖²
    inliers: float  # ‖X − E‖²
    multiplier: float  # ‖C‖²
    multiplier_step: float  # ‖change in C‖²
    sparse_step: float  # ‖change in E‖²
    alignment: float  # ⟨dual residual, L⟩ / μ


class Status(NamedTuple):
    """The relative residuals of an iteration."""

    multiplier_step: float
    sparse_step: float
    dual: float
    cost: float
    unresolved: float


def measure(sums: Sums, nuclear: float, lam: float, threshold: float, relaxation: float) -> Status:
    """Turn an iteration's sums into relative residuals."""
    objective = nuclear + lam * (sums.sparse_l1 + sums.residual_l1)
    objective = min(objective, OUTLIER_WEIGHT * (nuclear + threshold)) or 1.0
    size = relaxation * sqrt(sums.multiplier) or threshold
    multiplier_step, sparse_step = sqrt(sums.multiplier_step) / size, sqrt(sums.sparse_step) / size
    alignment = _ALIGNMENT_WEIGHT * abs(sums.alignment) / (threshold * objective)
    dual = max(sparse_step, alignment, multiplier_step / 2)
    # Under a large offset, all the detail can sit in the residual and cost next to nothing.
    unresolved = sums.residual_l1 / (OUTLIER_WEIGHT * (sums.sparse_l1 + sums.residual_l1) or 1.0)
    cost = lam * sums.residual_l1 / objective
    return Status(multiplier_step, sparse_step, dual, cost, unresolved)


class Steering:
    """The test of optimality for a problem's size and ``tol``, and the growth of μ."""

    def __init__(self, shape: tuple[int, ...], tol: float) -> None:
        looseness = tol / DEFAULT_TOL
        size = max(min(sqrt(prod(shape) / _SMALL_ENTRIES), min(shape) / _SMALL_SIDE), 1)
        self.dual_limit = min(min(_SMALL_LIMIT * size, _LARGE_LIMIT) * looseness**0.25, 0.2)
        self._cost_limit = min(_SMALL_COST * size, _LARGE_COST) * sqrt(looseness)

    def optimal(self, status: Status, negligible: bool) -> bool:
        """A ``negligible`` residual is too small to hide any detail."""
        cost = status.cost if negligible else max(status.cost, status.unresolved)
        return status.dual <= self.dual_limit and cost <= self._cost_limit

    def growth(self, status: Status, n_iter: int, hurry: bool) -> float:
        """Return the next μ over this one. To ``hurry`` is to spend the dual residual's slack."""
        gain = 1 / (1 + n_iter / _GAIN_HALF_LIFE)
        balance = (status.multiplier_step + 1e-30) / (status.sparse_step + 1e-30)
        growth = min(max(balance ** (gain / 2) * _DRIFT ** (gain**2), 0.5), 3.0)
        if hurry and status.dual <= self.dual_limit:
            return max(growth, min(1.1 * sqrt(self.dual_limit / (status.dual + 1e-30)), 2.0))
        return growth
