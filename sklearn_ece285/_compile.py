"""How numerical kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

# Sums may be reordered, which lets them vectorise; NaN and infinity keep their meaning.
_REORDER_SUMS = {"reassoc", "contract", "nsz"}
OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": _REORDER_SUMS, "error_model": "numpy"}


def compiled(function: Callable[..., Any], **extra: Any) -> Any:
    """Compile on first use, without the GIL, and cache on disk where a folder is writable.

    The cache does not notice a change in a callee from another file, so a kernel calls only
    kernels of its own file, and the few fixed functions of ``decomposition._entrywise``.
    """
    options = {**OPTIONS, "no_cfunc_wrapper": True, **extra}
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:
        return numba.njit(function, **options)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile a helper that other kernels call once per row, where a call would cost the most."""
    return compiled(function, forceinline=True, no_cpython_wrapper=True)


def read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only view, so that arrays and read-only memory maps share one signature."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
