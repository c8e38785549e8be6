"""Choosing C by cross-validation along a path of warm starts."""

from collections.abc import Callable
from inspect import signature
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import check_array, column_or_1d

from .._base import fitting
from .._cluster import is_dask
from .._parameters import Interval
from .._progress import progress
from .._threads import Team, team
from ._classifier import HingeLossSVC
from ._estimator import BaseHingeLossSVC
from ._training import PARALLEL_ENTRIES, InseparableError
from ._validation import check_training_data, check_weights, class_factors

# Mean scores this close are tied: they differ by the order of a sum.
TIED_SCORES = 1e-12


class HingeLossSVCCV(BaseHingeLossSVC):
    """:class:`HingeLossSVC` with ``C`` chosen by cross-validation.

    In each fold it walks the values from the least to the greatest, and starts each fit from
    the one before. It then fits all the data at the best. The parameters and attributes that are
    not listed here are those of :class:`HingeLossSVC`. ``class_weight="balanced"`` is worked
    out once, on all the data, so that every fold solves the problem of the final fit.

    Parameters
    ----------
    Cs : int or array-like of float, default=10
        The values to try, or their number, spaced evenly in the logarithm from 1e-4 to 1e4
        for the linear kernel and from 1e-2 to 1e3 for the others.
    cv : int, splitter or iterable of (train, test), default=None
        As in ``GridSearchCV``: five stratified folds by default.
    scoring : str or callable, default=None
        As in ``GridSearchCV``: accuracy by default.

    Attributes
    ----------
    C_ : float
        The value with the best mean score; of several, the first in ``Cs_``.
    Cs_ : ndarray of shape (n_Cs,)
        The values tried, in the order given.
    scores_ : ndarray of shape (n_folds, n_Cs)
        The score of each value in each fold; NaN where a hard margin does not exist.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ece285 import HingeLossSVCCV
    >>> model = HingeLossSVCCV([1e-3, 100.0]).fit(*load_iris(return_X_y=True))
    >>> model.C_, model.scores_.shape
    (100.0, (5, 2))
    """

    _parameter_constraints = {
        **BaseHingeLossSVC._parameter_constraints,
        "Cs": [Interval(Integral, 2, None, closed="left"), "array-like"],
        "cv": ["cv_object"],
        "scoring": [str, callable, None],
    }

    __metadata_request__fit = {"groups": True}

    def __init__(
        self,
        Cs: Any = 10,
        *,
        cv: Any = None,
        scoring: str | Callable | None = None,
        scale_C: bool = False,
        kernel: str | Callable = "linear",
        gamma: str | float = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        fit_intercept: bool = True,
        class_weight: dict | str | None = None,
        multi_class: str = "auto",
        solver: str = "auto",
        tol: float = 1e-4,
        max_iter: int | str = "auto",
        cache_size: float = 500,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.Cs = Cs
        self.cv = cv
        self.scoring = scoring
        self.scale_C = scale_C
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.multi_class = multi_class
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.cache_size = cache_size
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Score each C, and fit all the data at the best.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples, or the square matrix of a precomputed kernel.
        y : array-like of shape (n_samples,)
            Their classes.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights for the fits, and for the scores if the scorer takes them.
        groups : array-like of shape (n_samples,), default=None
            Passed to the splitter.

        Returns
        -------
        self
            The fitted classifier.
        """
        if is_dask(X):
            raise ValueError(
                "HingeLossSVCCV copies its folds, so it does not take a Dask array. Fit "
                "HingeLossSVC(warm_start=True) at each C instead."
            )
        data = check_training_data(self, X, y, sample_weight)
        X, y = data.X, column_or_1d(y)
        weights = check_weights(sample_weight, y.size)
        self.Cs_ = self._values()
        folds = list(check_cv(self.cv, y, classifier=True).split(X, y, groups))
        if not folds:
            raise ValueError("cv gave no folds.")
        if not all(weights[test].any() for _, test in folds):
            raise ValueError("A test fold has no sample of positive weight.")
        shared = {name: getattr(self, name) for name in BaseHingeLossSVC._parameter_constraints}
        if self.class_weight == "balanced":
            sums = np.bincount(data.labels, weights[data.kept])
            factors = class_factors("balanced", data.classes, sums)
            shared["class_weight"] = dict(zip(data.classes.tolist(), factors, strict=True))
        scorer = _accuracy if self.scoring is None else check_scoring(None, self.scoring)
        is_weighted = sample_weight is not None and _takes_weights(scorer)
        title, n_fits = type(self).__name__, len(folds) * self.Cs_.size

        with team() as crew, progress(self.verbose, title, n_fits, "fit") as advance:
            is_large = X.size > PARALLEL_ENTRIES or self.kernel != "linear"
            crew = crew if is_large else Team(1)
            shared |= {"verbose": 0, "cache_size": self.cache_size / crew.size}

            def walk(fold: tuple) -> np.ndarray:
                train, test = fold
                X_train, X_test = X[train], X[test]
                if self.kernel == "precomputed":
                    X_train, X_test = X_train[:, train], X_test[:, train]
                extra = {"sample_weight": weights[test]} if is_weighted else {}
                model, scores = HingeLossSVC(warm_start=True, **shared), np.empty(self.Cs_.size)
                for place in np.argsort(self.Cs_):
                    model.C = self.Cs_[place]
                    try:
                        model.fit(X_train, y[train], weights[train])
                        scores[place] = scorer(model, X_test, y[test], **extra)
                    except InseparableError:
                        scores[place] = np.nan
                    advance()
                return scores

            self.scores_ = np.array(crew.map(walk, folds))
        means = self.scores_.mean(axis=0)
        if np.isnan(means).all():
            raise ValueError(f"The score ({self.scoring}) is NaN in some fold for every C.")
        self.C_ = float(self.Cs_[np.argmax(means >= np.nanmax(means) - TIED_SCORES)])
        self._solve(data, self.C_, None)
        return self

    def _values(self) -> np.ndarray:
        if isinstance(self.Cs, Integral):
            low, high = (-4, 4) if self.kernel == "linear" else (-2, 3)
            return np.logspace(low, high, int(self.Cs))
        values = check_array(
            self.Cs, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, copy=True
        )
        if values.ndim != 1 or not (values > 0).all():
            raise ValueError(f"Cs must be a flat list of positive values, got {self.Cs}.")
        return values


def _accuracy(model: HingeLossSVC, X: Any, y: np.ndarray, sample_weight: Any = None) -> float:
    """``model.score`` without its checks of the labels, which cost as much as a small fit."""
    return float(np.average(model.predict(X) == y, weights=sample_weight))


def _takes_weights(scorer: Any) -> bool:
    if hasattr(scorer, "get_metadata_routing"):
        return scorer.get_metadata_routing().score.requests.get("sample_weight", False) is not False
    return "sample_weight" in signature(scorer).parameters
