"""Checks of the caller's data. Plain arrays take a short way, since they are most small calls."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._cluster import each, total

FLOATS = (np.float64, np.float32)


@dataclass(frozen=True)
class Data:
    """``kept`` lists the rows of positive weight; ``labels`` and ``weights`` are theirs."""

    X: Any
    kept: np.ndarray
    classes: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    blocks: Any = None  # for a Dask array, its rows on the workers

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
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biufU"):
        y = column_or_1d(require_labels(estimator, y), warn=True)
    if y.size != X.shape[0]:
        check_consistent_length(X, y)
    data = labelled(estimator, X, check_labels(y), check_weights(sample_weight, y.size))
    if data.classes.size > y.size / 2:
        check_classification_targets(y)  # warns that this may be a regression
    return data


def require_labels(estimator: Any, y: Any) -> Any:
    if y is None:
        raise ValueError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    return y


def check_labels(y: np.ndarray) -> np.ndarray:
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
    return weights


def labelled(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray) -> Data:
    """Number the classes, apply their weights, and leave out what has no weight."""
    classes = total(np.unique, y, add=np.union1d)
    labels = each(_positions, classes, y)
    if estimator.class_weight is not None:
        sums = np.bincount(labels, weights, classes.size)
        weights = weights * each(
            np.take, class_factors(estimator.class_weight, classes, sums), labels
        )
    kept = np.flatnonzero(weights > 0)
    if not weights.all():
        labels, weights = labels[kept], weights[kept]
        present = np.bincount(labels, None, classes.size) > 0
        classes, labels = classes[present], each(np.take, present.cumsum() - 1, labels)
    if not classes.size:
        raise ValueError("Every sample weight is zero; at least one must be non-zero.")
    if classes.size < 2:
        raise ValueError(
            f"{type(estimator).__name__} needs at least two classes, but the samples of positive "
            f"weight have 1 class: {classes.tolist()}."
        )
    return Data(X, kept, classes, labels, weights)


def _positions(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (y == classes[1]).astype(np.intp) if classes.size == 2 else classes.searchsorted(y)


def class_factors(class_weight: Any, classes: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """Return the weight of each class, given the sum of its samples' weights."""
    if class_weight == "balanced":
        present = sums > 0
        return sums.sum() / max(present.sum(), 1) / np.where(present, sums, np.inf)
    names = classes.tolist()
    # As in scikit-learn, a class may be absent, as from a fold, if all the others are named.
    if (unknown := set(class_weight) - set(names)) and set(names) - set(class_weight):
        raise ValueError(f"class_weight names {list(unknown)}, but the classes are {names}.")
    factors = np.array([class_weight.get(name, 1.0) for name in names], dtype=np.float64)
    if not (np.isfinite(factors).all() and factors.min() >= 0):
        raise ValueError(f"class_weight must be finite and not negative, got {class_weight}.")
    return factors


def _check_kernel_matrix(K: np.ndarray) -> None:
    if K.shape[0] != K.shape[1]:
        raise ValueError(f"A precomputed kernel must be a square matrix, got shape {K.shape}.")
    probe = np.random.default_rng(0).standard_normal(len(K)).astype(K.dtype)
    one_way, other_way = K @ probe, probe @ K
    if abs(one_way - other_way).max() > 1e-3 * abs(one_way).max():
        raise ValueError("A precomputed kernel must be a symmetric matrix, and this one is not.")
