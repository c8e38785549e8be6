"""Vectors with a value per row that stay on the workers, yet read like NumPy arrays.

An operation on a ``Remote`` is done to each shard's part, and gives another ``Remote``. Operations
wait in a queue until a reduction needs a value, and then travel together. So a solver that treats
rows alike, and asks only for sums and extremes, runs on a cluster as it is written.
"""

import operator
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from ._shards import Shards


class _Name(NamedTuple):
    number: int


def _make(*chunks: Any) -> dict[int, Any]:
    return dict(enumerate(chunks))


def _look_up(shard: dict, value: Any) -> Any:
    if isinstance(value, _Name):
        return shard[value.number]
    if type(value) in (tuple, list):
        return type(value)(_look_up(shard, item) for item in value)
    return value


def _execute(shard: dict, program: list) -> Any:
    """Run (name, function, arguments, keywords) in turn, and return the last result."""
    result = None
    for name, function, args, keywords in program:
        if function is None:
            del shard[name]
            continue
        result = function(
            *_look_up(shard, args), **{k: _look_up(shard, v) for k, v in keywords.items()}
        )
        if name is not None:
            shard[name] = result
    return result


def _copy_of(shard: dict, number: int) -> np.ndarray:
    return np.array(shard[number])


def _add(one: Any, other: Any) -> Any:
    if isinstance(one, tuple):
        return tuple(map(_add, one, other))
    return None if one is None else one + other


class Workspace(Shards):
    """The shards' named values. ``inputs`` are the blocks of the Dask arrays."""

    def __init__(self, arrays: Sequence[Any]) -> None:
        super().__init__(_make, arrays)
        self._queue: list[tuple] = []
        self._numbers = count(len(arrays))
        self.inputs = [Remote(self, number) for number in range(len(arrays))]

    def _freeze(self, value: Any) -> Any:
        if isinstance(value, Remote):
            return _Name(value.number)
        if type(value) in (tuple, list):
            return type(value)(map(self._freeze, value))
        return value.copy() if isinstance(value, np.ndarray) else value

    def _enqueue(self, name: int | None, function: Any, args: tuple, keywords: dict) -> None:
        frozen = {key: self._freeze(value) for key, value in keywords.items()}
        self._queue.append((name, function, self._freeze(args), frozen))

    def each(self, function: Callable[..., Any], *args: Any, **keywords: Any) -> "Remote":
        number = next(self._numbers)
        self._enqueue(number, function, args, keywords)
        return Remote(self, number)

    def total(
        self, function: Callable[..., Any], *args: Any, add: Any = _add, **keywords: Any
    ) -> Any:
        self._enqueue(None, function, args, keywords)
        program, self._queue = self._queue, []
        return self.sum(_execute, program, add=add)

    def publish(self, value: "Remote", width: int) -> Any:
        """Return a float matrix with a row for each of the input's as a Dask array."""
        if any(function for _, function, _, _ in self._queue):
            self.total(len, value)
        return self.array(_copy_of, value.number, width=width, dtype=np.float64)


_SUMS = {np.count_nonzero, np.vdot, np.matmul, np.bincount}
_BY_ROW = {
    *(np.clip, np.flatnonzero, np.stack, np.where),
    *(np.zeros_like, np.ones_like, np.full_like),
}


class Remote(NDArrayOperatorsMixin):
    """A value on each shard. Indices, such as those of ``flatnonzero``, count within a shard."""

    def __init__(self, space: Workspace, number: int) -> None:
        self.space, self.number = space, number

    def __del__(self) -> None:
        self.space._queue.append((self.number, None, (), {}))

    def __array_ufunc__(self, ufunc: Any, method: str, *args: Any, **keywords: Any) -> Any:
        if method != "__call__":
            return NotImplemented
        return (self.space.total if ufunc in _SUMS else self.space.each)(ufunc, *args, **keywords)

    def __array_function__(self, function: Any, _: Any, args: tuple, keywords: dict) -> Any:
        if function not in _SUMS | _BY_ROW:
            return NotImplemented
        return (self.space.total if function in _SUMS else self.space.each)(
            function, *args, **keywords
        )

    def __array__(self, *args: Any, **keywords: Any) -> np.ndarray:
        raise TypeError("The values of all rows stay on the workers.")

    def __getitem__(self, key: Any) -> "Remote":
        return self.space.each(operator.getitem, self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.space.each(operator.setitem, self, key, value)

    def _reduce(self, function: Any, add: Any, axis: int | None, **keywords: Any) -> Any:
        if axis is not None:  # across the few rows of a stack
            return self.space.each(function, self, axis)
        return self.space.total(function, self, add=add, **keywords)

    def sum(self, axis: int | None = None) -> Any:
        return self._reduce(np.sum, _add, axis)

    def any(self, axis: int | None = None) -> Any:
        return self._reduce(np.any, operator.or_, axis)

    def all(self) -> bool:
        return self._reduce(np.all, operator.and_, None)

    def min(self) -> float:
        return self._reduce(np.min, np.minimum, None, initial=np.inf)

    def max(self) -> float:
        return self._reduce(np.max, np.maximum, None, initial=-np.inf)

    def mean(self) -> float:
        return self.sum() / self.size

    def copy(self) -> "Remote":
        return self.space.each(np.copy, self)

    def ravel(self) -> "Remote":
        return self.space.each(np.ravel, self)

    @property
    def size(self) -> int:
        return self.space.total(np.size, self)


def _space(args: tuple) -> Workspace | None:
    return next((arg.space for arg in args if type(arg) is Remote), None)


def each(function: Callable[..., Any], *args: Any) -> Any:
    """Return ``function(*args)``, which treats rows alike, wherever the rows are."""
    return space.each(function, *args) if (space := _space(args)) else function(*args)


def total(function: Callable[..., Any], *args: Any, add: Any = _add) -> Any:
    """Return ``function(*args)``, a sum over rows or a tuple of sums, wherever the rows are."""
    return space.total(function, *args, add=add) if (space := _space(args)) else function(*args)


def gather(*arrays: Any) -> tuple:
    """Return arrays of a few rows each, with the same rows in the same order, in this process."""
    return total(_copies, *arrays, add=_join)


def _copies(*arrays: np.ndarray) -> tuple:
    return tuple(map(np.array, arrays))


def _join(some: tuple, others: tuple) -> tuple:
    return tuple(map(np.concatenate, zip(some, others, strict=True)))
