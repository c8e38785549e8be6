"""The split of a matrix of any shape, with the defaults and warnings that users meet."""

import warnings
from contextlib import ExitStack
from dataclasses import dataclass, replace
from math import prod, sqrt
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array

from .._cluster import check_matrix, is_dask
from .._memory import require_memory
from .._parameters import Interval, validate_params
from .._progress import progress
from .._threads import team
from ._blocks import Blocks, RowBlocks
from ._device import (
    beside,
    dispatches,
    is_foreign,
    namespace,
    plain,
    precision,
    rewrapped,
    screened,
    unwrapped,
)
from ._on_cluster import ClusterBlocks
from ._on_device import DeviceBlocks
from ._pursuit import Settings, pursue
from ._solution import Solution
from ._steering import DEFAULT_TOL

# An outlier is this many standard deviations out, at the default λ. That also puts τ at least half
# as much again above the spectral norm of the noise, which so stays out of L.
_NOISE_MARGIN = 3.0
# Small matrices can need thousands of iterations, and can afford them.
_ITERATION_BUDGET, _ITERATION_RANGE = 1e9, (1_000, 20_000)
# The solver's arrays and the results, in double-precision copies of the input.
_COPIES = 3


@dataclass(frozen=True)
class Split:
    """A solution in the caller's orientation, with the problem's weights and the row space."""

    solution: Solution
    basis: np.ndarray
    lam: float
    tau: float


def floats(X: Any) -> list[Any]:
    """Return the dtypes that validation keeps. It converts any other to the first."""
    xp = namespace(X) if dispatches(X) else np
    return [xp.float64, xp.float32]


def require_room(X: ArrayLike) -> None:
    """Refuse an array that is too large, before validation reads or copies it."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    # A device has memory of its own, and its library says when that runs out.
    is_here = not dispatches(X) or "cpu" in str(getattr(X, "device", "")).lower()
    if len(shape) == 2 and is_here and not issparse(X):
        job = f"Robust PCA of a {shape[0]}×{shape[1]} matrix"
        copies = _COPIES + (getattr(X, "dtype", object) not in floats(X))
        require_memory(copies * 8 * shape[0] * shape[1], job, "Fit a sample, then transform.")


def split(
    X: np.ndarray,
    *,
    lam: float | None = None,
    noise: float = 0.0,
    tol: float = DEFAULT_TOL,
    max_iter: int | None = None,
    mu: float | None = None,
    mu_growth: float | None = None,
    svd_solver: str = "auto",
    seed: int = 0,
    verbose: int = 0,
) -> Split:
    """Solve the pursuit for a finite or NaN matrix. The result is float32 unless X is float64."""
    given, X = X, unwrapped(X)
    wide = X.shape[0] < X.shape[1]
    dtype = precision(X)
    least, most = _ITERATION_RANGE
    settings = Settings(
        lam=1 / sqrt(max(X.shape)) if lam is None else float(lam),
        tau=_NOISE_MARGIN * float(noise) * sqrt(max(X.shape)),
        tol=float(tol),
        max_iter=max_iter or int(min(max(_ITERATION_BUDGET / prod(X.shape), least), most)),
        mu=None if mu is None else float(mu),
        mu_growth=None if mu_growth is None else float(mu_growth),
        svd_solver=svd_solver,
        seed=seed,
    )
    with team() as members, progress(verbose, "RobustPCA") as advance, ExitStack() as exits:
        blocks: Blocks
        tall = X.T if wide else X
        if is_dask(X):
            blocks = ClusterBlocks(tall)
            exits.enter_context(blocks.shards)
        else:
            blocks = DeviceBlocks(tall) if is_foreign(X) else RowBlocks(tall, members)
        solution = pursue(blocks, settings, dtype, advance)
        values, vectors, turn = solution.factors
        if wide:
            basis = blocks.scores_times(turn * (blocks.unit / values), dtype)
            solution = replace(solution, low_rank=solution.low_rank.T, sparse=solution.sparse.T)
        else:
            del blocks  # their scores make room for the basis
            basis = beside((vectors @ turn).astype(dtype, copy=False), X)
    if X is not given:
        parts = solution.low_rank, solution.sparse, basis
        low_rank, sparse, basis = (rewrapped(it, given) for it in parts)
        solution = replace(solution, low_rank=low_rank, sparse=sparse)
    _warn_unless_converged(solution, settings)
    return Split(solution, basis.T, settings.lam, settings.tau)


def _warn_unless_converged(solution: Solution, settings: Settings) -> None:
    if solution.feasible and solution.optimal:
        return
    advice = "Raise max_iter" if solution.n_iter == settings.max_iter else "μ was too large"
    if settings.mu_growth is not None:
        advice += '; mu_growth="auto" steers it' if "μ" in advice else ', or set mu_growth="auto"'
    warnings.warn(
        f"Robust PCA stopped after {solution.n_iter} iterations without converging: the residual "
        f"is {solution.residual:.1e} (tol={settings.tol:g}), the dual residual is "
        f"{solution.dual_residual:.1e}, and the objective is within {solution.dual_gap:.1e} of "
        f"the optimum. {advice}.",
        ConvergenceWarning,
        stacklevel=4,
    )


@validate_params(
    {
        "X": "no_validation",
        "delta": [Interval(Real, 0, None, closed="neither")],
        "mu": [Interval(Real, 0, None, closed="neither"), None],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
    },
    prefer_skip_nested_validation=True,
)
def robust_pca(
    X: ArrayLike, delta: float = DEFAULT_TOL, mu: float | None = None, max_iter: int = 500
) -> tuple[np.ndarray, np.ndarray]:
    """Split a matrix into a low-rank and a sparse part.

    Minimises ``‖L‖* + λ‖S‖₁`` subject to ``L + S = X``, with ``λ = 1/√max(X.shape)``.
    :class:`~sklearn_ece285.RobustPCA` has more options, and transforms new rows.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The matrix. NaN marks a missing entry.
    delta : float, default=1e-7
        Bound on ``‖X − L − S‖ / ‖X‖``.
    mu : float, default=None
        The first penalty μ of the augmented Lagrangian. By default it is set from ``X``.
    max_iter : int, default=500
        The most iterations. Reaching it raises a ``ConvergenceWarning``.

    Returns
    -------
    L : ndarray of shape (n_samples, n_features)
        The low-rank part, with missing entries filled in.
    S : ndarray of shape (n_samples, n_features)
        The sparse part.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ece285.decomposition import robust_pca
    >>> X = np.ones((20, 10))
    >>> X[3, 4] = 9
    >>> L, S = robust_pca(X)
    >>> print(L[3, 4].round(4), S[3, 4].round(4), np.count_nonzero(S))
    1.0 8.0 1
    """
    if is_dask(X):
        checked = check_matrix(X)
    else:
        require_room(X)
        checked = plain(
            check_array(screened(X), dtype=floats(X), ensure_all_finite="allow-nan", input_name="X")
        )
    solution = split(checked, tol=delta, mu=mu, max_iter=max_iter).solution
    return solution.low_rank, solution.sparse
