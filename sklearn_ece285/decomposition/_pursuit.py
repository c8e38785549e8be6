"""Principal component pursuit (Candès, Li, Ma and Wright, JACM 58(3), 2011).

Minimise ``‖L‖* + λ‖S‖₁`` subject to ``L + S = X`` on the observed entries or, with a noise term,
``‖L‖* + λ‖S‖₁ + ‖X − L − S‖² / (2τ)``.

The method is the alternating direction method of multipliers, over-relaxed and with μ steered by
``_steering``. An iteration makes two passes over the row blocks: one for the singular values, and
one to shrink them and update the state, at a cost of mn·rank. It runs in single precision for as
long as rounding stays well below the residual.

Most real data has no exact low-rank part, and the residual then falls slowly long after the
objective has settled. Once the test of optimality is met, the *closing* iterations hold the rank
of ``L`` and raise μ quickly, which removes the rest of the residual. They hold its row space too,
and need no SVD, unless the recovery is nearly exact: ``S`` would then lose its zeros.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import frexp, inf, ldexp, sqrt

import numpy as np

from ._blocks import Block, Blocks
from ._device import namespace, to_host
from ._solution import Certificate, Solution, assemble, certify
from ._steering import OUTLIER_WEIGHT, Status, Steering, Sums, measure
from ._svd import SingularValues, Spectrum

# Over-relaxation speeds a slow convergence, but its overshoot would limit an exact recovery's.
_RELAXATION, _EXACT_RELAXATION = 1.6, 1.3
# The growth of μ in the closing.
_CLOSING_GROWTH, _EXACT_GROWTH = 6.0, 2.0
# An exact recovery needs no closing while its residual, over these iterations, falls at this rate.
_PATIENCE, _BRISK = 3, 0.65
# An exact recovery goes this far past tol, which takes only two or three iterations more.
_EXACT_MARGIN = 8
# It spends that margin on dropping what is too small to be sure of, up to this many residuals.
_MOST_SLACK = 16
# Detail under this share of tol may stay in the residual.
_RESOLUTION = 1e-3
# Below this size, changing precision costs more than single precision saves.
_SINGLE_ENTRIES = 30_000
# Outliers far larger than this, beside the typical entry, could overflow it.
_SINGLE_RANGE = 1e3
# Data is rescaled only if its squares could leave the range of single precision.
_SAFE_SIZES = (1e-5, 1e7)
# With a noise term, the residual needs only to vanish beside the noise.
_NOISE_SHARE = 1e-3
_EPS = {dtype: float(np.finfo(dtype).eps) for dtype in (np.float32, np.float64)}
# The least relative residual that each precision can vouch for.
_ROUNDING: dict[type, float] = {np.float32: 1e-6, np.float64: 1e-14}


@dataclass(frozen=True)
class Settings:
    """The problem and how to solve it. ``mu_growth=None`` steers μ; ``tau=0`` is no noise."""

    lam: float
    tau: float
    tol: float
    max_iter: int
    mu: float | None
    mu_growth: float | None
    svd_solver: str
    seed: int


def pursue(
    blocks: Blocks, settings: Settings, dtype: type, advance: Callable[..., None]
) -> Solution:
    """Split a tall matrix into parts of ``dtype``, calling ``advance`` after each iteration."""
    run = _Pursuit(blocks, settings, dtype)
    while not run.done and run.n_iter < settings.max_iter:
        run.iterate()
        advance(residual=run.relative_residual, rank=len(run.values))
    return run.solution(dtype)


def _survey(block: Block) -> np.ndarray:
    """Return how many entries are observed, and their mean and upper quartile times that."""
    X = block.read()
    count, total = to_host(block.kernels.survey(X))
    flat = namespace(X).reshape(X, (-1,))
    sizes = to_host(abs(flat[:: flat.shape[0] // 500 | 1]))
    sizes = np.sort(sizes[sizes > 0])
    return np.array([count, total, count * sizes[3 * len(sizes) // 4] if len(sizes) else total])


class _Pursuit:
    """The small quantities of a run. ``threshold`` is 1/μ, and sizes are in the blocks' unit."""

    def __init__(self, blocks: Blocks, settings: Settings, dtype: type) -> None:
        self.blocks, self.settings, self.lam = blocks, settings, settings.lam
        self.observed, total, quartiles = blocks.sum(_survey).tolist()
        if not self.observed:
            raise ValueError("Every entry of X is missing (NaN), so there is nothing to fit.")
        if total == inf:
            raise ValueError("The entries of X are too large: their sum overflows. Scale X down.")
        mean = total / self.observed or 1.0
        typical = min(mean, OUTLIER_WEIGHT * quartiles / self.observed) or mean
        if not _SAFE_SIZES[0] < typical < _SAFE_SIZES[1]:
            blocks.rescale(ldexp(0.5, frexp(typical)[1]))
        self.tau, self.typical = settings.tau / blocks.unit, typical / blocks.unit
        self.tol = max(settings.tol, _ROUNDING[dtype])
        self.exact_tol = max(settings.tol / _EXACT_MARGIN, _ROUNDING[dtype])
        self.resolution = max(settings.tol * _RESOLUTION, _ROUNDING[dtype] / 4)
        self.steered = settings.mu_growth is None
        entries = blocks.shape[0] * blocks.shape[1]
        self.steering = Steering(blocks.shape, settings.tol)
        self.svd = SingularValues(
            blocks, settings.svd_solver, settings.seed, exact=not self.steered
        )

        if settings.mu is not None:
            threshold = 1 / (settings.mu * blocks.unit)
        elif settings.mu_growth == 1:
            threshold = 4 * mean / blocks.unit
        else:
            threshold = self.typical * sqrt(blocks.shape[0])
        self.threshold = self.next_threshold = threshold
        single = self.steered and self.svd.allows_single and blocks.allows_single
        single = single and entries >= _SINGLE_ENTRIES
        single = single and mean < _SINGLE_RANGE * typical and settings.mu is None
        # From a state of zero, the large entries begin in S and stay out of the first spectra.
        clipped = self.steered and settings.mu is None
        blocks.load(np.float32 if single else np.float64, start_at_data=not clipped)

        self.n_iter, self.done, self.optimal, self.exact = 0, False, False, False
        self.relaxation = 1.0
        self.values, self.vectors = np.empty(0), np.empty(0)  # of L
        self.residuals: list[float] = []
        self.certificate: Certificate | None = None  # set when the closing begins

    def _clipping(self, threshold: float) -> tuple[float, float]:
        return self.lam * threshold, threshold / (threshold + self.tau)

    def iterate(self) -> None:
        dtype, old, threshold = self.blocks.dtype, self.threshold, self.next_threshold
        closing = self.certificate is not None
        ratio = threshold / old if self.n_iter else 0.0
        step: np.ndarray = np.array(
            [*self._clipping(old), ratio, *self._clipping(threshold)], dtype
        )
        if not closing or self.exact:
            most = len(self.values) if closing else None
            self.vectors = np.empty(0)  # free them before the eigensolver needs the room
            values, self.vectors = self.svd(step, threshold, most)
            self.values = values - threshold
        vectors: np.ndarray = self.vectors.astype(dtype, copy=False)
        weighted = vectors * (self.values / (self.values + threshold)).astype(dtype, copy=False)
        relaxation = 1.0 if closing else self.relaxation
        totals = self.blocks.sum(Block.advance, step, weighted, vectors, relaxation)
        sums = Sums(*totals.tolist())
        self.threshold = threshold
        self.n_iter += 1

        residual, norm = sqrt(sums.residual), sqrt(max(sums.inliers, sums.multiplier))
        self.residuals.append(residual)
        size = min(sqrt(sums.data), OUTLIER_WEIGHT * norm if self.steered else inf)
        self.relative_residual = residual / (size or 1.0)
        self.feasible = max(self.relative_residual, _ROUNDING[dtype]) <= self.tol or (
            residual < _NOISE_SHARE * self.lam * self.tau * sqrt(self.observed)
        )
        if closing:
            self.done, growth = self._close_enough(), self._closing_growth()
        else:
            self.status = measure(sums, float(self.values.sum()), self.lam, threshold, relaxation)
            growth = self._steer(self.status, sums)
        # Below this, the multiplier would be lost in the rounding of the state.
        floor = min(_EPS[np.float64] * self.typical, threshold)
        self.next_threshold = max(threshold / growth, floor)
        if not self.done:
            self._keep_precision(residual, norm)

    def _steer(self, status: Status, sums: Sums) -> float:
        """Decide whether to stop or to begin the closing, and return the growth of μ."""
        optimal = self.steering.optimal(status, self.relative_residual <= self.resolution)
        self.detail = max(self.lam * self.threshold, sums.sparse_l1 / self.observed)
        if self.settings.mu_growth is not None:
            self.optimal, self.done = self.optimal or optimal, self.feasible
            return self.settings.mu_growth
        self.optimal = optimal and self.svd.complete
        rank = len(self.values)
        # More exact entries than L has degrees of freedom are the sign of an exact recovery.
        self.exact = sums.zeros > 1.2 * rank * (sum(self.blocks.shape) - rank)
        self.relaxation = _EXACT_RELAXATION if self.exact else _RELAXATION
        if self.optimal and (self._close_enough() or self._needs_closing()):
            certificate = self._certify()
            # Subspace iteration can miss values just above the threshold. The certificate cannot.
            if self.svd.approximate and certificate.norm > 1 + self.steering.dual_limit:
                self.svd.stop_approximating()
                self.optimal = False
            else:
                self.certificate, self.done = certificate, self._close_enough()
                return self._closing_growth()
        hurry = not self.exact and self.threshold > self.tau
        return self.steering.growth(status, self.n_iter, hurry)

    def _close_enough(self) -> bool:
        further = self.exact and not self.tau and self.relative_residual > self.exact_tol
        return self.feasible and not further

    def _needs_closing(self) -> bool:
        earlier = self.residuals[-1 - _PATIENCE] if self.n_iter > _PATIENCE else inf
        brisk = self.exact and self.residuals[-1] <= earlier * _BRISK**_PATIENCE
        return not self.tau and not brisk

    def _closing_growth(self) -> float:
        return _EXACT_GROWTH if self.exact else _CLOSING_GROWTH

    def _keep_precision(self, residual: float, norm: float) -> None:
        """Move to more precise arithmetic before rounding can reach the next residual."""
        closing = self.certificate is not None
        squaring = 0.0 if closing else self.svd.squared_scale / self.next_threshold
        room = min(residual, self.next_threshold)
        if self.blocks.dtype == np.float32:
            if _EPS[np.float32] * (10 * norm + squaring) >= room:
                self.blocks.load(np.float64)
        elif _EPS[np.float64] * 10 * squaring > room:
            self.svd.stop_squaring()

    def _certify(self) -> Certificate:
        return certify(self.blocks, *self._clipping(self.threshold), self.lam, self.tau)

    def solution(self, dtype: type) -> Solution:
        bound = (self.certificate or self._certify()).bound
        spare = self.tol / max(self.relative_residual, self.tol / _MOST_SLACK) - 1
        slack = max(spare, 0) * self.residuals[-1] if self.exact and not self.tau else 0.0
        spectrum, clip = Spectrum(self.values, self.vectors), self.lam * self.threshold
        low_rank, sparse, factors, objective = assemble(
            self.blocks, spectrum, clip, self.lam, self.tau, slack, dtype
        )
        rounding = 16 * _EPS[np.float64]
        return Solution(
            low_rank=low_rank,
            sparse=sparse,
            factors=factors,
            objective=objective * self.blocks.unit,
            dual_gap=max(1 - bound / objective, 0.0) + rounding if objective else 0.0,
            n_iter=self.n_iter,
            detail=self.detail * self.blocks.unit,
            residual=self.relative_residual,
            dual_residual=self.status.dual,
            feasible=self.feasible,
            optimal=self.optimal,
        )
