"""Checks of what the caller passes to the classifier."""

import os
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data


def counts(name: str, value: Any, least: int = 0) -> tuple[int, ...]:
    """Return a parameter as a tuple of at least ``least`` positive integers."""
    entries = np.atleast_1d(np.array(value, dtype=object)).tolist()
    if len(entries) < least or not all(isinstance(n, int | np.integer) and n > 0 for n in entries):
        raise ValueError(f"{name} must be a sequence of positive integers, not {value!r}.")
    return tuple(map(int, entries))


def _stacked(X: Any) -> Any:
    """Stack a sequence of images, or say that they need resizing."""
    column = getattr(X, "ndim", None) == 1 and getattr(X, "dtype", np.dtype(int)).kind in "OU"
    if not (column or isinstance(X, list | tuple)):
        return X
    items = list(X)
    if any(isinstance(it, str | os.PathLike) for it in items) or len({*map(np.shape, items)}) > 1:
        raise ValueError(
            "X holds paths, or images of several sizes. Put an ImageResizer in front: "
            "make_pipeline(ImageResizer(), SignCNNClassifier())."
        )
    return items


def check_images(estimator: Any, X: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Return ``X`` for a fitted estimator whose samples had ``shape``."""
    X = _stacked(X)
    found = np.shape(X[:1])[1:] if isinstance(X, list) else getattr(X, "shape", ())[1:]
    if max(len(found), len(shape)) > 1 and found != shape:
        hint = " Pass a single image as X[None]." if np.shape(X) == shape else ""
        raise ValueError(f"X has samples of shape {found}, but those in fit had {shape}.{hint}")
    return validate_data(estimator, X, reset=False, allow_nd=True)


def check_training_set(
    estimator: Any, X: Any, y: Any, known: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return ``X``, the labels as indices, and the classes, which a warm start already knows."""
    X, y = validate_data(estimator, _stacked(X), y, reset=known is None, allow_nd=True)
    check_classification_targets(y)
    classes = np.unique(y) if known is None else known
    if new := set(np.unique(y).tolist()) - set(classes.tolist()):
        raise ValueError(f"warm_start cannot add classes, but y has {sorted(new)}.")
    return X, np.searchsorted(classes, y), classes


def weigh(
    classes: np.ndarray, labels: np.ndarray, sample_weight: Any, class_weight: Any
) -> np.ndarray:
    """Return each sample's weight times its class's."""
    weights = np.ones(len(labels))
    if np.isscalar(sample_weight):
        sample_weight = np.full(len(labels), sample_weight)
    if sample_weight is not None:
        weights = check_array(
            sample_weight, dtype=float, ensure_2d=False, copy=True, input_name="sample_weight"
        )
        if weights.shape != labels.shape:
            raise ValueError(f"sample_weight has shape {weights.shape}, not {labels.shape}.")
        if not weights.any():
            raise ValueError("Sample weights must contain at least one non-zero number.")
    if class_weight == "balanced":
        totals = np.bincount(labels, np.abs(weights))
        weights /= np.where(totals > 0, totals, 1)[labels]
    elif class_weight is not None:
        weights *= compute_class_weight(class_weight, classes=classes, y=classes)[labels]
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight and class_weight must be finite and not negative.")
    if len(np.unique(labels[weights > 0])) < 2:
        raise ValueError("Fitting needs at least two classes with weight, but y has one class.")
    return weights


def encode_groups(groups: Any, labels: np.ndarray) -> np.ndarray | None:
    if groups is None:
        return None
    groups = column_or_1d(groups)
    check_consistent_length(groups, labels)
    return np.unique(groups, return_inverse=True)[1]
