"""Checking Dask arrays, and cutting them into blocks of whole rows."""

from typing import Any

import numpy as np

from .._extras import require


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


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


def by_rows(X: Any) -> Any:
    """Return a matrix as float32 or float64, in chunks of whole rows of which none is empty."""
    _check(X, "X", 2)
    if X.dtype.kind not in "biuf":
        raise ValueError(f"X must hold real numbers, not {X.dtype}.")
    X = X if X.dtype in (np.float32, np.float64) else X.astype(np.float64)
    if X.numblocks[1] > 1:
        # Chunks stay as large as they were, since that is what the workers are known to hold.
        return X.rechunk((max(X.chunksize[0] * X.chunksize[1] // X.shape[1], 1), -1))
    return X.rechunk((tuple(size for size in X.chunks[0] if size), -1))


def like_rows(values: Any, X: Any, name: str) -> Any:
    """Return a value for each row of ``X`` as a Dask array that is cut as ``X`` is."""
    if not is_dask(values):
        values = require("dask.array", "dask").from_array(np.asarray(values), chunks=-1)
    _check(values, name, 1)
    if len(values) != len(X):
        raise ValueError(f"X has {len(X)} rows, but {name} has {len(values)}.")
    return values.rechunk(X.chunks[:1])
