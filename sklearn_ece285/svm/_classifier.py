"""The maximum-margin classifier."""

from collections.abc import Callable
from contextlib import nullcontext
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils import check_array

from .._base import fitting
from .._cluster import is_dask
from .._parameters import Interval
from ._attributes import orientation
from ._estimator import BaseHingeLossSVC
from ._multiclass import Machines
from ._on_cluster import data_on_cluster
from ._validation import Data, check_training_data


class HingeLossSVC(BaseHingeLossSVC):
    """Support vector classifier with a free intercept, solved to a certified duality gap.

    With labels t = ±1 and f(x) = w·φ(x) + b, it minimises ½‖w‖² + C Σ max(0, 1 − tᵢ f(xᵢ)),
    the problem of :class:`sklearn.svm.SVC`. See :ref:`the guide <svm>`.

    Parameters
    ----------
    C : float, default=1.0
        The weight of the loss. ``np.inf`` asks for the hard margin, and raises an error if the
        classes cannot be separated.
    scale_C : bool, default=False
        Minimise ‖w‖² + (C/N) Σ hinge instead, where N is the sum of the weights.
    kernel : {"linear", "poly", "rbf", "sigmoid", "precomputed"} or callable, default="linear"
        As in ``SVC``. A callable takes two matrices of samples and returns the kernel's value
        for every pair. It is called on blocks, from several threads.
    gamma : {"scale", "auto"} or float, default="scale"
        As in ``SVC``: ``"scale"`` is 1 / (n_features · X.var()), whatever the weights, and
        ``"auto"`` is 1 / n_features.
    degree : int, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    fit_intercept : bool, default=True
        Whether b is free or zero. It is never penalised.
    class_weight : dict or "balanced", default=None
        Multiplies the weight of each sample of a class, in every two-class problem.
    multi_class : {"auto", "ovr", "ovo"}, default="auto"
        One-vs-rest or one-vs-one. ``"auto"`` is the first for the linear kernel, else the second.
    solver : {"auto", "interior-point", "coordinate", "gradient", "smo"}, default="auto"
        ``"auto"`` chooses by the problem's shape and by progress. ``"coordinate"`` and
        ``"gradient"`` need the linear kernel.
    tol : float, default=1e-4
        The largest ``dual_gap_`` accepted without a ``ConvergenceWarning``.
    max_iter : int or "auto", default="auto"
        The most iterations for one two-class problem: steps, passes over the data for
        coordinate descent, or updates of a pair for kernels. −1 is ``"auto"``, a generous bound.
    warm_start : bool, default=False
        Start from the last fit, if it had the same classes and features.
    cache_size : float, default=500
        Megabytes of kernel values to keep, over all threads.
    random_state : int, RandomState or None, default=None
        Seeds the order of coordinate descent. ``None`` is a fixed order, so that fits repeat.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The classes that have positive weight.
    coef_ : ndarray of shape (n_problems, n_features)
        w, for the linear kernel only. There is one problem for two classes, else one per class
        or one per pair of classes.
    intercept_ : ndarray of shape (n_problems,)
        b. Where an interval of them is optimal, its middle.
    support_ : ndarray of shape (n_support,)
        The rows of ``X`` whose α is not zero in some problem, grouped by class.
    support_vectors_ : {ndarray, sparse matrix} of shape (n_support, n_features)
        Those rows. Empty for a precomputed kernel.
    n_support_ : ndarray of shape (n_classes,)
        Their number in each class.
    dual_coef_ : ndarray of shape (n_classes - 1, n_support) or (n_classes, n_support)
        αt, laid out as in ``SVC``. Under one-vs-rest it has a row per class.
    margin_ : float or ndarray of shape (n_problems,)
        1 / ‖w‖.
    objective_ : float or ndarray of shape (n_problems,)
        The value of the function minimised.
    dual_gap_ : float
        (primal − dual) / primal of the worst problem, which bounds the relative distance of
        ``objective_`` from the optimum. NaN for a kernel that is seen not to be positive
        semidefinite, such as the sigmoid.
    n_iter_ : int
        The most iterations that a problem took.
    multi_class_ : {"ovr", "ovo"}
        The layout of the attributes above.
    shape_fit_ : tuple of int
        The shape of the training ``X``.
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of str
        Their names, if ``X`` had any.

    Examples
    --------
    >>> from sklearn_ece285 import HingeLossSVC
    >>> model = HingeLossSVC(C=10).fit([[0, 0], [0, 1], [4, 0], [4, 1]], ["a", "a", "b", "b"])
    >>> round(model.margin_, 6), model.dual_gap_ < 1e-9
    (2.0, True)
    >>> model.predict([[1, 5], [3, -5]]).tolist()
    ['a', 'b']
    """

    _parameter_constraints = {
        **BaseHingeLossSVC._parameter_constraints,
        "C": [Interval(Real, 0, np.inf, closed="right")],
        "warm_start": ["boolean"],
    }

    def __init__(
        self,
        C: float = 1.0,
        *,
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
        warm_start: bool = False,
        cache_size: float = 500,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.C = C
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
        self.warm_start = warm_start
        self.cache_size = cache_size
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        coef_init: Any = None,
        intercept_init: Any = None,
    ) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The samples, or the square matrix of a precomputed kernel. The linear kernel also
            takes a Dask array; see :ref:`cluster`.
        y : array-like of shape (n_samples,)
            Their classes.
        sample_weight : array-like of shape (n_samples,), default=None
            A weight acts as a number of repeats, and zero as removal.
        coef_init : array-like of shape (n_problems, n_features), default=None
            The w from which the gradient solver, and the Newton steps of ``"auto"``, start.
            The other solvers work on α and reach the same optimum without it.
        intercept_init : float or array-like of shape (n_problems,), default=None
            The b from which they start.

        Returns
        -------
        self
            The fitted classifier.
        """
        if is_dask(X):
            source: Any = data_on_cluster(self, X, y, sample_weight)
        else:
            source = nullcontext(check_training_data(self, X, y, sample_weight))
        with source as data:
            self._solve(data, self.C, self._start(data, coef_init, intercept_init))
        return self

    def _start(self, data: Data, coef: Any, intercept: Any) -> Machines | None:
        scheme, is_linear = self._scheme(data.classes.size), self.kernel == "linear"
        is_warm = (
            self.warm_start
            and hasattr(self, "classes_")
            and np.array_equal(self.classes_, data.classes)
            and self._fitted_scheme() == scheme
            and self.shape_fit_[1] == data.X.shape[1]
        )
        if coef is None and intercept is None:
            if not is_warm:
                return None
            if is_linear and hasattr(self, "coef_"):
                coef, intercept = self.coef_, self.intercept_
        elif not is_linear:
            raise ValueError("coef_init and intercept_init need kernel='linear'.")
        else:
            is_warm = False
        n_rows, n_features = data.X.shape
        # α carries over only between fits of as many rows in memory.
        has_alpha = is_warm and self.shape_fit_[0] == n_rows and data.blocks is None
        has_alpha = has_alpha and isinstance(getattr(self, "support_", None), np.ndarray)
        labels = np.full(n_rows * has_alpha, -1)
        start, sign = (
            Machines.blank(scheme, labels, n_features if is_linear else None),
            orientation(scheme),
        )
        if coef is not None and start.coef is not None:
            start.coef[:] = sign * _shaped(coef, start.coef.shape, "coef_init")
        if intercept is not None:
            start.intercept[:] = sign * _shaped(intercept, start.intercept.shape, "intercept_init")
        if has_alpha:
            labels[data.kept] = data.labels
            # And only to rows that are still in their class.
            is_same = labels[self.support_] == np.arange(scheme.n_classes).repeat(self.n_support_)
            start.dual[:, self.support_] = sign * self.dual_coef_ * is_same
            start.squared_norm[:] = np.nan_to_num(np.power(self.margin_, -2.0))
        return start


def _shaped(given: Any, shape: tuple[int, ...], name: str) -> np.ndarray:
    array = check_array(np.atleast_1d(given), ensure_2d=False, dtype=np.float64, input_name=name)
    if array.shape != shape and not (shape[0] == 1 and array.size == np.prod(shape)):
        raise ValueError(f"{name} has shape {array.shape}, expected {shape}.")
    return array.reshape(shape)
