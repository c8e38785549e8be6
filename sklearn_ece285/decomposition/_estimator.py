"""The scikit-learn estimator."""

import warnings
from functools import partial
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from .._base import Estimator, fitting
from .._cluster import check_matrix, is_dask, map_rows, without
from .._parameters import Interval, StrOptions
from ._device import (
    beside,
    dispatches,
    double,
    is_foreign,
    namespace,
    packed,
    place,
    plain,
    precision,
    screened,
)
from ._entrywise import clip, greater
from ._noise import estimate_noise
from ._projection import Model, project, size_range
from ._split import floats, require_room, split
from ._svd import SOLVERS

# The components of a wide Dask array come to the client only up to this size.
_BASIS_BYTES = 2**27


class RobustPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Robust principal component analysis: a matrix as a low-rank part plus sparse outliers.

    Solves principal component pursuit [1]_: minimise ``‖L‖* + λ‖S‖₁`` subject to ``L + S = X``.
    NaN marks a missing entry. All entries weigh alike, so scale a table's columns first. The data
    is not centred.

    Parameters
    ----------
    n_components : int, default=None
        The most columns that :meth:`transform` returns. It does not change the split.
    lam : float, default=None
        The weight λ of the sparse part; by default ``1/√max(n_samples, n_features)``. A larger
        value gives fewer outliers and a higher rank.
    mu : float, default=None
        The first penalty μ of the augmented Lagrangian. By default it is set from ``X``.
    mu_growth : "auto" or float, default="auto"
        "auto" steers μ so that the result is optimal. A number multiplies μ at each iteration and
        stops on the residual alone, with a warning if the result is not optimal. 1 gives the
        textbook iteration, where μ defaults to ``n_samples · n_features / (4‖X‖₁)``.
    noise : float or "auto", default=0.0
        The standard deviation of dense noise on all entries; "auto" estimates it. If it is not
        zero, the constraint becomes the penalty ``‖X − L − S‖² / (2τ)``, with
        ``τ = 3 · noise · √max(n_samples, n_features)``.
    tol : float, default=1e-7
        Bound on ``‖X − L − S‖ / ‖X‖``, less the noise if there is any; at least 1e-6 for float32
        input. The test of optimality tightens and loosens with it.
    max_iter : int or "auto", default="auto"
        The most iterations. "auto" allows from 1,000 on large matrices to 20,000 on small ones.
    svd_solver : {"auto", "gram", "full", "randomized", "arpack", "fbpca"}, default="auto"
        How singular values are found. "auto" chooses at each iteration, by the shape, the rank
        and the accuracy needed. "gram" cannot resolve values under about 1e-8 of the largest.
    random_state : int, RandomState instance or None, default=None
        Seeds the partial SVDs. With None the seed is fixed, so fits are always repeatable.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    low_rank_ : ndarray of shape (n_samples, n_features)
        ``L``, with missing entries filled in.
    sparse_ : ndarray of shape (n_samples, n_features)
        ``S``; zero at missing entries.
    components_ : ndarray of shape (n_components, n_features)
        The leading right singular vectors of ``L``. At rank 0 it is one row of zeros.
    singular_values_ : ndarray of shape (n_components,)
        Their singular values.
    rank_ : int
        The rank of ``L``.
    n_components_ : int
        The number of columns that :meth:`transform` returns.
    lam_ : float
        The λ that was used.
    noise_ : float
        The noise level that was used.
    objective_ : float
        The objective at ``L`` and the best ``S`` for it, which without noise is ``X − L``.
    dual_gap_ : float
        A proven bound on ``(objective_ − optimum) / objective_``. It is often loose.
    n_iter_ : int
        The iterations run.
    n_features_in_ : int
        The number of features seen in :meth:`fit`.
    feature_names_in_ : ndarray of shape (n_features_in,)
        Their names, if ``X`` had string column names.

    References
    ----------
    .. [1] E. J. Candès, X. Li, Y. Ma and J. Wright, "Robust principal component analysis?",
       Journal of the ACM 58(3), 2011.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ece285 import RobustPCA
    >>> rng = np.random.default_rng(0)
    >>> clean = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 100))
    >>> X = np.where(rng.random(clean.shape) < 0.05, 50.0, clean)
    >>> model = RobustPCA().fit(X)
    >>> model.rank_, np.allclose(model.low_rank_, clean, atol=1e-3)
    (3, True)
    >>> model.transform(X).shape
    (200, 3)
    """

    _parameter_constraints = {
        "n_components": [Interval(Integral, 1, None, closed="left"), None],
        "lam": [Interval(Real, 0, None, closed="neither"), None],
        "mu": [Interval(Real, 0, None, closed="neither"), None],
        "mu_growth": [Interval(Real, 1, None, closed="left"), StrOptions({"auto"})],
        "noise": [Interval(Real, 0, None, closed="left"), StrOptions({"auto"})],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "max_iter": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"})],
        "svd_solver": [StrOptions(set(SOLVERS))],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        lam: float | None = None,
        mu: float | None = None,
        mu_growth: float | str = "auto",
        noise: float | str = 0.0,
        tol: float = 1e-7,
        max_iter: int | str = "auto",
        svd_solver: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.lam = lam
        self.mu = mu
        self.mu_growth = mu_growth
        self.noise = noise
        self.tol = tol
        self.max_iter = max_iter
        self.svd_solver = svd_solver
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Split ``X`` into ``low_rank_`` and ``sparse_``.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The matrix. NaN marks a missing entry. It may be a Dask array (:ref:`cluster`), or
            one of CuPy or PyTorch (:ref:`gpu`).
        y : None
            Ignored.

        Returns
        -------
        self : RobustPCA
            The fitted estimator.
        """
        if is_dask(X):
            X = check_matrix(X, self)
        else:
            require_room(X)
            X = self._validate(X, reset=True)
        self.noise_ = estimate_noise(X) if self.noise == "auto" else float(self.noise)
        state = self.random_state
        result = split(
            X,
            lam=self.lam,
            noise=self.noise_,
            tol=self.tol,
            max_iter=None if self.max_iter == "auto" else int(self.max_iter),
            mu=self.mu,
            mu_growth=None if self.mu_growth == "auto" else float(self.mu_growth),
            svd_solver=self.svd_solver,
            seed=0 if state is None else int(check_random_state(state).randint(2**31 - 1)),
            verbose=self.verbose,
        )
        solution = result.solution
        self.low_rank_, self.sparse_ = solution.low_rank, solution.sparse
        self.objective_, self.dual_gap_ = solution.objective, solution.dual_gap
        self.n_iter_, self.lam_, self._tau = solution.n_iter, result.lam, result.tau
        self._detail, self._sizes = solution.detail, beside(size_range(X), X)
        self._set_components(result.basis, solution.factors.values)
        return self

    def _set_components(self, basis: np.ndarray, values: np.ndarray) -> None:
        self.rank_ = len(values)
        if not self.rank_:
            cause = f"lam={self.lam_:.3g} is too small"
            cause += f", noise={self.noise_:.3g} is too large," if self.noise_ else ""
            warnings.warn(
                f"The low-rank part is zero, so transform returns one column of zeros. Either "
                f"{cause} or X has no low-rank part.",
                stacklevel=4,
            )
            basis, values = (
                beside(np.zeros((1, basis.shape[1]), precision(basis)), basis),
                np.zeros(1),
            )
        # An SVD leaves each sign open. Fixing them makes every solver give the same output.
        is_remote = is_dask(basis) and basis.nbytes > _BASIS_BYTES
        if not is_remote:
            basis = plain(basis)
            xp = namespace(basis)
            flipped = -xp.min(basis, axis=1, keepdims=True) > xp.max(basis, axis=1, keepdims=True)
            basis *= 1 - 2 * xp.astype(flipped, basis.dtype)
        self._basis, self._values = None if is_remote else basis, beside(values, basis)
        self.n_components_ = min(int(self.n_components or len(values)), len(values))
        whole = self.n_components_ == len(values)
        self.components_ = basis if whole else basis[: self.n_components_, :]
        self.singular_values_ = beside(values[: self.n_components_].astype(precision(basis)), basis)

    def _validate(self, X: ArrayLike, *, reset: bool) -> np.ndarray:
        return plain(
            validate_data(
                self, screened(X), reset=reset, dtype=floats(X), ensure_all_finite="allow-nan"
            )
        )

    def _check_place(self, X: ArrayLike, method: str) -> None:
        check_is_fitted(self)
        if (given := place(X) if dispatches(X) else "numpy") != (fitted := place(self._values)):
            raise ValueError(
                f"RobustPCA.{method}() must use the same namespace and device as fit, with "
                f"array_api_dispatch set as it was then. X is taken as {given}, and the model is "
                f"of {fitted}."
            )

    def _project(self, X: ArrayLike, method: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the validated rows and their coordinates in the whole basis."""
        self._check_place(X, method)
        X = self._validate(X, reset=False)
        if self._basis is None:
            raise ValueError(
                f"The components take over {_BASIS_BYTES >> 20} MB, so they were left on the "
                "cluster and cannot split new rows. low_rank_ and sparse_ hold the training rows."
            )
        if not self.rank_:
            return X, beside(np.zeros((X.shape[0], 1)), X)
        model = Model(self._basis, self._values, self.lam_, self._tau, self._detail, self._sizes)
        coordinates, unconverged = project(X, model)
        if unconverged:
            warnings.warn(
                f"{unconverged} of {X.shape[0]} rows did not converge. "
                "Scale the columns of X to similar sizes.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return X, coordinates

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return coordinates in ``components_`` that outliers and missing entries do not move.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows. Each is solved by itself.

        Returns
        -------
        coordinates : ndarray of shape (n_samples, n_components)
            The coordinates of each row's low-rank part.
        """
        if is_dask(X):
            return map_rows(self._light().transform, X)
        X, coordinates = self._project(X, "transform")
        return packed(coordinates[:, : self.n_components_], precision(X))

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Return the low-rank rows that have the given coordinates.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)
            Coordinates, as :meth:`transform` returns them.

        Returns
        -------
        low_rank : ndarray of shape (n_samples, n_features)
            ``X @ components_``.
        """
        self._check_place(X, "inverse_transform")
        if is_dask(X):
            return map_rows(self._light().inverse_transform, X)
        coordinates = plain(check_array(screened(X), dtype=floats(X), input_name="X"))
        if coordinates.shape[1] != self.n_components_:
            raise ValueError(
                f"X has {coordinates.shape[1]} columns, but RobustPCA has "
                f"{self.n_components_} components."
            )
        return _product(coordinates, self.components_, coordinates)

    def decompose(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Split new rows as :meth:`fit` split the training rows, whatever ``n_components`` is.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        low_rank : ndarray of shape (n_samples, n_features)
            Their low-rank part, with missing entries filled in.
        sparse : ndarray of shape (n_samples, n_features)
            The rest, less the noise; zero at missing entries.
        """
        if is_dask(X):
            both = map_rows(partial(_side_by_side, self._light()), X)
            return both[:, : self.n_features_in_], both[:, self.n_features_in_ :]
        low_rank, rest = self._separate(X, "decompose")
        rest[rest != rest] = 0
        if knee := self.lam_ * self._tau:
            rest -= clip(rest, knee)
        return low_rank, rest

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Return how well each row fits the low-rank model: the lower, the more abnormal.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Minus the mean absolute difference between a row's observed entries and its low-rank
            part. A row with no observed entry scores 0.
        """
        if is_dask(X):
            return map_rows(self._light().score_samples, X)
        _, rest = self._separate(X, "score_samples")
        xp, missing = namespace(rest), rest != rest
        rest[missing] = 0
        observed = greater(_cast(xp.count_nonzero(~missing, axis=1), rest), 1.0)
        return -xp.sum(abs(rest), axis=1) / observed

    def _light(self) -> Self:
        return without(self, "low_rank_", "sparse_", "_sklearn_output_config")

    def _separate(self, X: ArrayLike, method: str) -> tuple[np.ndarray, np.ndarray]:
        X, coordinates = self._project(X, method)
        low_rank = _product(coordinates, self._basis, X)
        return low_rank, X - low_rank

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.array_api_support = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _cast(array: Any, like: Any) -> Any:
    return (
        array.astype(like.dtype)
        if is_dask(array)
        else namespace(like).astype(array, like.dtype, copy=False)
    )


def _product(left: Any, right: Any, like: Any) -> Any:
    """Another library may be set to multiply single precision with only ten bits, or seven."""
    if is_foreign(like):
        return _cast(double(left) @ double(right), like)
    return _cast(left, like) @ _cast(right, like)


def _side_by_side(model: RobustPCA, X: np.ndarray) -> np.ndarray:
    return np.hstack(model.decompose(X))
