"""Arrays of other libraries, such as CuPy and PyTorch, by the array API standard."""

from typing import Any

import array_api_compat
import numpy as np
from sklearn import get_config

from .._cluster import is_dask

_NUMPY = np.ndarray, np.generic


def is_foreign(X: Any) -> bool:
    if isinstance(X, _NUMPY):
        return False
    return array_api_compat.is_array_api_obj(X) and not is_dask(X)


def dispatches(X: Any) -> bool:
    """Tell whether scikit-learn is set to leave ``X`` where it is, not to convert it to NumPy."""
    return is_foreign(X) and get_config()["array_api_dispatch"]


def namespace(X: Any) -> Any:
    return array_api_compat.array_namespace(X) if is_foreign(X) else np


def place(X: Any) -> str:
    """Name an array's library and device."""
    return f"{type(X).__module__.partition('.')[0]} on {X.device}" if is_foreign(X) else "numpy"


def screened(X: Any) -> Any:
    """Refuse the foreign arrays that validation lets through, and drop PyTorch's gradients."""
    if not dispatches(X):
        return X.detach() if array_api_compat.is_torch_array(X) else X
    if namespace(X).isdtype(X.dtype, "complex floating"):
        raise ValueError("Complex data not supported.")
    if not array_api_compat.is_writeable_array(X):
        raise TypeError(f"Robust PCA needs arrays that can be written to, unlike {type(X)}.")
    if not array_api_compat.is_torch_array(X):
        return X
    if "sparse" in str(X.layout):
        raise TypeError("X is a sparse tensor. Convert it with to_dense().")
    return X.detach()


def plain(X: Any) -> Any:
    """Return a validated array as it is if it is foreign, or else without NumPy's subclasses."""
    return X if is_foreign(X) else np.asarray(X)


def to_host(value: Any) -> Any:
    """Return an array, or a tuple of them, as NumPy's."""
    if type(value) is tuple:
        return tuple(map(to_host, value))
    if not is_foreign(value):
        return value
    if array_api_compat.is_cupy_array(value):
        return value.get()
    return np.from_dlpack(value.cpu() if array_api_compat.is_torch_array(value) else value).copy()


def beside(value: Any, X: Any) -> Any:
    """Return a NumPy array in the library, and on the device, of ``X``. Leave anything else."""
    if not (isinstance(value, np.ndarray) and is_foreign(X)):
        return value
    # PyTorch takes neither negative strides nor read-only arrays.
    return namespace(X).asarray(np.array(value, order="C"), device=X.device)


def unwrapped(X: Any) -> Any:
    """Return a CPU tensor as a NumPy view, which the compiled loops take. Leave anything else."""
    is_shared = is_foreign(X) and array_api_compat.is_torch_array(X) and X.is_cpu
    return X.numpy(force=True) if is_shared else X


def rewrapped(result: Any, X: Any) -> Any:
    """Return a result for ``unwrapped(X)`` as an array of the kind of ``X``, without a copy."""
    return namespace(X).asarray(result, device=X.device)


def packed(X: Any, dtype: type) -> Any:
    """Return ``X`` row after row in memory, in the precision of a NumPy ``dtype``."""
    if not is_foreign(X):
        return np.ascontiguousarray(X, dtype)
    xp = namespace(X)
    flat = xp.astype(xp.reshape(X, (-1,)), getattr(xp, dtype.__name__), copy=False)
    return xp.reshape(flat, X.shape)


def double(X: Any) -> Any:
    if isinstance(X, _NUMPY):
        return X.astype(np.float64, copy=False)
    return namespace(X).astype(X, namespace(X).float64, copy=False)


def precision(X: Any) -> type:
    """Return NumPy's float64 for doubles, and its float32 for anything else."""
    return np.float64 if X.dtype == namespace(X).float64 else np.float32
