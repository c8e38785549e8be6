"""Checking Dask arrays, and cutting them into blocks of whole rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._extras import require

# The largest order of a matrix that each worker sends for each step: 72 MB.
MAX_ORDER = 3000


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__") and X.__dask_graph__() is not None


def _check(array: Any, name: str, ndim: int) -> None:
    if not isinstance(array, require("dask.array", "dask").Array):
        raise TypeError(
            f"{name} is a Dask {type(array).__name__}, and only Dask arrays are taken. Convert it "
            "with to_dask_array(lengths=True)."
        )
    if np.isnan(array.shape).any():
        raise ValueError(f"{name} has unknown chunk sizes. Call {name}.compute_chunk_sizes().")
    if not isinstance(array._meta, np.ndarray):
        kind = type(array._meta).__name__
        raise TypeError(f"The chunks of {name} must be NumPy arrays, not {kind}.")
    if array.ndim != ndim or not array.size:
        raise ValueError(f"{name} must be {ndim}-D and not empty, but has shape {array.shape}.")


def check_matrix(X: Any, estimator: Any = None) -> Any:
    """Return a matrix as float32 or float64, and note its width on an estimator being fitted."""
    _check(X, "X", 2)
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not {X.dtype}.")
    if estimator is not None:
        estimator.n_features_in_ = X.shape[1]
        vars(estimator).pop("feature_names_in_", None)
    return X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)


def by_rows(X: Any) -> Any:
    """Return a matrix in chunks of whole rows, of which none is empty."""
    if X.numblocks[1] > 1:
        # Chunks stay as large as they were, since that is what the workers are known to hold.
        return X.rechunk(
            (max(X.chunksize[0] * X.chunksize[1] // X.shape[1], 1), -1), method="tasks"
        )
    return X.rechunk((tuple(size for size in X.chunks[0] if size), -1))


def like_rows(values: Any, X: Any, name: str) -> Any:
    """Return a value for each row of ``X`` as a Dask array that is cut as ``X`` is."""
    if not is_dask(values):
        values = require("dask.array", "dask").from_array(np.asarray(values), chunks=-1)
    _check(values, name, 1)
    if len(values) != len(X):
        raise ValueError(f"X has {len(X)} rows, but {name} has {len(values)}.")
    return values.rechunk(X.chunks[:1])


def map_rows(function: Callable[[np.ndarray], np.ndarray], X: Any) -> Any:
    """Apply a function that treats each row by itself, and return a Dask array."""
    X = by_rows(check_matrix(X))
    example = function(np.zeros((1, X.shape[1]), X.dtype))  # raises now what each block would
    chunks = X.chunks[:1] + tuple((size,) for size in example.shape[1:])
    dropped = [1] if example.ndim == 1 else []
    return X.map_blocks(function, chunks=chunks, drop_axis=dropped, meta=example[:0])


def without(estimator: Any, *names: str) -> Any:
    """Return a shallow copy that lacks some attributes, so that it is light to send."""
    light = object.__new__(type(estimator))
    vars(light).update(item for item in vars(estimator).items() if item[0] not in names)
    return light
