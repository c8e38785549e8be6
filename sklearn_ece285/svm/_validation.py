"""Checks of the caller's data. Plain arrays take a short way, since they are most small calls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

FLOATS = (np.float64, np.float32)


@dataclass(frozen=True)
class Data:
    """``kept`` lists the rows of positive weight; ``labels`` and ``weights`` are theirs."""

    X: Any
    kept: np.ndarray
    classes: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def sorted_by_class(self) -> "Data":
        order = np.argsort(self.labels, kind="stable")
        return Data(self.X, self.kept[order], self.classes, self.labels[order], self.weights[order])


def _is_plain(estimator: Any, X: Any) -> bool:
    is_csr = type(X) in (sparse.csr_array, sparse.csr_matrix) and estimator.kernel != "precomputed"
    is_matrix = (is_csr or type(X) is np.ndarray) and X.ndim == 2 and min(X.shape) > 0
    return is_matrix and X.dtype in FLOATS and not hasattr(estimator, "feature_names_in_")


def check_finite(estimator: Any, X: Any) -> None:
    values = X.data if sparse.issparse(X) else X
    if values.size > 10_000 or not np.isfinite(values).all():
        assert_all_finite(X, estimator_name=type(estimator).__name__, input_name="X")


def check_samples(estimator: Any, X: Any, reset: bool) -> Any:
    """Return ``X`` as a float array or a CSR matrix. It may still hold NaN or infinity."""
    if _is_plain(estimator, X) and (reset or X.shape[1] == estimator.n_features_in_):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        return X
    is_precomputed = estimator.kernel == "precomputed"
    if is_precomputed and not reset and np.shape(X)[1:] not in ((), (estimator.n_features_in_,)):
        raise ValueError(
            f"X has {np.shape(X)[1]} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input: a precomputed kernel needs a column "
            "for each training sample."
        )
    formats = False if is_precomputed else "csr"
    return validate_data(
        estimator, X, reset=reset, accept_sparse=formats, dtype=FLOATS, ensure_all_finite=False
    )


def check_training_data(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Data:
    X = check_samples(estimator, X, reset=True)
    if sparse.issparse(X):
        # A shallow copy, because SciPy notes on a matrix what it finds out about its order.
        X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    check_finite(estimator, X)
    if estimator.kernel == "precomputed":
        _check_kernel_matrix(X)
    y = _check_labels(estimator, X, y)
    kept, weights = np.arange(y.size), check_weights(sample_weight, y.size)
    if sample_weight is not None:
        kept = np.flatnonzero(weights)
    if estimator.class_weight is not None:
        weights = weights * _class_weights(estimator.class_weight, y, weights, kept)
        kept = np.flatnonzero(weights)
    if kept.size < y.size:
        y, weights = y[kept], weights[kept]
    classes = np.unique(y)
    if classes.size < 2:
        raise ValueError(
            f"{type(estimator).__name__} needs at least two classes, but the samples of positive "
            f"weight have {classes.size} class: {classes.tolist()}."
        )
    labels = (y == classes[1]).astype(np.intp) if classes.size == 2 else classes.searchsorted(y)
    return Data(X, kept, classes, labels, weights)


def _check_labels(estimator: Any, X: Any, y: Any) -> np.ndarray:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biufU"):
        y = column_or_1d(y, warn=True)
    if y.size != X.shape[0]:
        check_consistent_length(X, y)
    is_whole = y.dtype.kind == "f" and np.isfinite(y).all() and (y == np.rint(y)).all()
    if not (is_whole or y.dtype.kind in "biuU"):
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    return y


def check_weights(sample_weight: Any, n_samples: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_samples)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_samples, sample_weight)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        copy=True,
        order="C",
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (n_samples,):
        raise ValueError(f"sample_weight has shape {weights.shape}, expected ({n_samples},).")
    if not weights.any():
        raise ValueError("Every sample_weight is zero; at least one must be non-zero.")
    return weights


def _class_weights(
    class_weight: Any, y: np.ndarray, weights: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    classes = np.unique(y[kept])
    factors = compute_class_weight(
        class_weight, classes=classes, y=y[kept], sample_weight=weights[kept]
    )
    if not (np.isfinite(factors).all() and factors.min() >= 0):
        raise ValueError(f"class_weight must be finite and not negative, got {class_weight}.")
    return factors[classes.searchsorted(y).clip(max=classes.size - 1)]


def _check_kernel_matrix(K: np.ndarray) -> None:
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"A precomputed kernel must be a square matrix, got shape {K.shape}.")
    probe = np.random.default_rng(0).standard_normal(len(K)).astype(K.dtype)
    one_way, other_way = K @ probe, probe @ K
    if abs(one_way - other_way).max() > 1e-3 * abs(one_way).max():
        raise ValueError("A precomputed kernel must be a symmetric matrix, and this one is not.")
