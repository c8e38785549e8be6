"""What ``HingeLossSVC`` and ``HingeLossSVCCV`` share: a fit at one C, and prediction."""

import warnings
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator
from .._cluster import is_dask, like_rows, map_rows, without
from .._parameters import Interval, Options, StrOptions
from .._progress import progress
from .._threads import Team, checkpoint, team
from ._attributes import fitted_attributes
from ._centring import centre_of
from ._certificate import EXACT_GAP, Settings, Tick
from ._kernels import Kernel, KernelRows, named_gamma
from ._multiclass import Machines, Scheme, scheme_for
from ._on_cluster import RemoteRows
from ._prediction import KernelDecision, LinearDecision, class_scores, in_blocks
from ._rows import Rows
from ._training import Training
from ._validation import Data, check_finite, check_samples

# Problems up to these sizes are solved exactly, whatever ``tol``: it costs a millisecond or so.
SMALL_LINEAR_ENTRIES = 30_000
SMALL_KERNEL_ROWS = 99


class BaseHingeLossSVC(ClassifierMixin, Estimator):
    _parameter_constraints: dict[str, list] = {
        "scale_C": ["boolean"],
        "kernel": [StrOptions({"linear", "poly", "rbf", "sigmoid", "precomputed"}), callable],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "degree": [Interval(Integral, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "fit_intercept": ["boolean"],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "multi_class": [StrOptions({"auto", "ovr", "ovo"})],
        "solver": [StrOptions({"auto", "interior-point", "coordinate", "gradient", "smo"})],
        "tol": [Interval(Real, 0, 1, closed="neither")],
        "max_iter": [
            StrOptions({"auto"}),
            Options(Integral, {-1}),
            Interval(Integral, 1, None, closed="left"),
        ],
        "cache_size": [Interval(Real, 0, None, closed="neither")],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def _scheme(self, n_classes: int) -> Scheme:
        is_auto = self.multi_class == "auto"
        return scheme_for(
            n_classes, self.kernel != "linear" if is_auto else self.multi_class == "ovo"
        )

    def _uses_kernel_solver(self) -> bool:
        if self.kernel != "linear" and self.solver in ("coordinate", "gradient"):
            raise ValueError(f"solver={self.solver!r} needs kernel='linear'. Use solver='auto'.")
        return self.kernel != "linear" or self.solver == "smo"

    def _settings(self, data: Data, tick: Tick) -> Settings:
        if self._uses_kernel_solver():
            is_small = data.kept.size <= SMALL_KERNEL_ROWS
        else:
            is_small = data.X.size * data.kept.size <= SMALL_LINEAR_ENTRIES * data.X.shape[0]
        seed = 0
        if self.random_state is not None:
            is_seed = isinstance(self.random_state, Integral)
            seed = (
                self.random_state
                if is_seed
                else check_random_state(self.random_state).randint(2**31 - 1)
            )
        return Settings(
            solver=self.solver,
            tol=float(self.tol),
            aim=float(min(self.tol, EXACT_GAP) if is_small else self.tol),
            max_iter=None if self.max_iter in ("auto", -1) else int(self.max_iter),
            cache_bytes=self.cache_size * 2.0**20,
            seed=seed,
            tick=tick,
        )

    def _kernel(self) -> Kernel:
        return Kernel(*self._kernel_parameters)

    def _rows(self, data: Data, crew: Team) -> Any:
        X, is_centred = data.X, bool(self.fit_intercept)  # a free intercept allows any origin
        if data.blocks is not None:
            return RemoteRows.of(data, is_centred)
        if self._uses_kernel_solver():
            kernel = self._kernel().suited_to(X, data.kept, is_centred)
            return KernelRows(kernel, kernel.points(X, data.kept), crew)
        centre = centre_of(X, data.kept) if is_centred else np.zeros(X.shape[1])
        return Rows.of(X, data.kept, centre, crew)

    def _solve(self, data: Data, C: float, start: Machines | None) -> None:
        """Fit at ``C``. ``start`` covers all the caller's rows."""
        scheme, is_kernel = self._scheme(data.classes.size), self._uses_kernel_solver()
        if is_kernel:
            data = data.sorted_by_class()
        with team() as crew, progress(self.verbose, type(self).__name__) as advance:

            def tick(gap: float) -> None:
                checkpoint()
                advance(gap=gap)

            is_scaled = self.kernel in ("rbf", "poly", "sigmoid")
            gamma = named_gamma(self.gamma, data.X) if is_scaled else 1.0
            self._kernel_parameters = self.kernel, gamma, int(self.degree), float(self.coef0)
            rows = self._rows(data, crew)
            machines = Machines.blank(scheme, data.labels, None if is_kernel else data.X.shape[1])
            if start is not None:
                machines.load(start, data.kept, None if is_kernel else rows.centre)
            settings = self._settings(data, tick)
            training = Training(rows, data.labels, scheme, bool(self.fit_intercept), settings)
            if np.isinf(C):
                training.hard_margin(machines)
            else:
                scale = C / (2 * data.weights.sum()) if self.scale_C else C
                training.soft_margin(scale * data.weights, machines)
            self.__dict__.pop("coef_", None)
            self.__dict__.update(fitted_attributes(data, scheme, rows, machines, self.scale_C))
        self._prepare_decision()
        gap = machines.gaps.max()
        if not gap <= self.tol:
            warnings.warn(
                f"{type(self).__name__} stopped at a relative duality gap of {gap:.2g}, above "
                f"tol={self.tol:g}, after {self.n_iter_} iterations. Scaling the features, for "
                "example with StandardScaler, usually helps; so may a lower C, solver='auto' or "
                "a higher max_iter.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _fitted_scheme(self) -> Scheme:
        return scheme_for(self.classes_.size, self.multi_class_ == "ovo")

    def _prepare_decision(self) -> None:
        self._kernel_decision = None
        if not hasattr(self, "coef_"):
            kernel = self._kernel()
            support = self.support_ if kernel.function == "precomputed" else self.support_vectors_
            problems = self._fitted_scheme().problem_of.repeat(self.n_support_, axis=1)
            self._kernel_decision = KernelDecision(
                kernel, support, self.dual_coef_, problems, self.intercept_
            )

    def _decide(self, X: Any, as_labels: bool) -> np.ndarray:
        if not hasattr(self, "classes_"):
            check_is_fitted(self, "classes_")
        if is_dask(X):
            unneeded = (
                () if self._kernel_decision else ("support_", "support_vectors_", "dual_coef_")
            )
            return map_rows(partial(without(self, *unneeded)._decide, as_labels=as_labels), X)
        X, scheme = check_samples(self, X, reset=False), self._fitted_scheme()
        decision = self._kernel_decision or LinearDecision(self.coef_, self.intercept_, X)

        def decide(block: Any) -> np.ndarray:
            if self._kernel_decision:
                check_finite(self, block)
            with np.errstate(invalid="ignore", over="ignore"):
                values = decision(block)
                # NaN and infinity survive a linear map, so its few results stand in for X.
                if not np.isfinite(values.sum()):
                    check_finite(self, block)
                    raise ValueError("The decision values of these samples overflow.")
            scores = class_scores(values, scheme)
            if not as_labels:
                return scores
            return (scores > 0).view(np.uint8) if scores.ndim == 1 else scores.argmax(axis=1)

        results = in_blocks(decide, X, decision.block_rows)
        return self.classes_.take(results) if as_labels else results

    def decision_function(self, X: Any) -> np.ndarray:
        """Score each sample for each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            For a precomputed kernel, its values against each training sample.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes w·φ(x) + b, positive for ``classes_[1]``. For more, a column per
            class, of which the highest is the prediction.
        """
        return self._decide(X, as_labels=False)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each sample.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            For a precomputed kernel, its values against each training sample.

        Returns
        -------
        ndarray of shape (n_samples,)
            Members of ``classes_``.
        """
        return self._decide(X, as_labels=True)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the samples, or of their weight, that is predicted as ``y``."""
        if not is_dask(X):
            return super().score(X, y, sample_weight)
        predicted = self.predict(X)
        is_right = predicted == like_rows(y, predicted, "y")
        weights = (
            None if sample_weight is None else like_rows(sample_weight, predicted, "sample_weight")
        )
        return float(np.average(is_right, weights=weights))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_kernel_decision", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if hasattr(self, "classes_"):
            self._prepare_decision()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags
