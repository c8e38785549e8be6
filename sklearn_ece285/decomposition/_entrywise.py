"""Formulas that are written once, for the numbers in a compiled loop and for whole arrays.

A ``formula`` uses arithmetic, comparisons and the functions below. numba inlines it in a loop over
NumPy arrays. Called from Python, it works on the arrays of any library, on their device.

numba's cache does not notice a change to this file: delete ``__pycache__`` after one.
"""

from collections.abc import Callable
from typing import Any

from numba.extending import overload, register_jitable

from .._compile import OPTIONS
from ._device import namespace

_INLINED: Any = {**OPTIONS, "forceinline": True}


def formula(function: Callable[..., Any]) -> Any:
    return register_jitable(**_INLINED)(function)


def _for_numbers(scalar: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    def register(function: Callable[..., Any]) -> Any:
        overload(function, jit_options=_INLINED, strict=False)(lambda *_: scalar)
        return function

    return register


def _like(value: Any, array: Any) -> Any:
    """PyTorch's minimum and maximum take no plain numbers."""
    if not isinstance(value, float):
        return value
    return namespace(array).full((), value, dtype=array.dtype, device=array.device)


@_for_numbers(lambda array, other: min(array, other))
def lesser(array: Any, other: Any) -> Any:
    return namespace(array).minimum(array, _like(other, array))


@_for_numbers(lambda array, other: max(array, other))
def greater(array: Any, other: Any) -> Any:
    return namespace(array).maximum(array, _like(other, array))


@_for_numbers(lambda condition, array, other: array if condition else other)
def choose(condition: Any, array: Any, other: Any) -> Any:
    return namespace(array).where(condition, array, other)


@_for_numbers(lambda condition, array: array if condition else type(array)(0))
def keep(condition: Any, array: Any) -> Any:
    """Return the value where the condition holds, and zero elsewhere."""
    return choose(condition, array, 0.0)


@formula
def clip(array: Any, bound: Any) -> Any:
    return lesser(greater(array, -bound), bound)
