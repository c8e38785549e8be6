"""The pursuit's row blocks on a Dask cluster. The solver is the usual one."""

import threading
from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from .._cluster import MAX_ORDER, Shards, by_rows
from ._blocks import Block, Blocks, cut

_spare = threading.local()


class WorkerBlock(Block):
    def room(self, purpose: str, columns: int, dtype: Any) -> np.ndarray:
        """Dask has workers hand freed memory straight back to the system, and getting it again
        costs more than the arithmetic. So each thread keeps its few megabytes of temporaries.
        """
        shape = len(self.source), columns
        size = shape[0] * columns * np.dtype(dtype).itemsize
        if len(getattr(_spare, purpose, ())) < size:
            setattr(_spare, purpose, np.empty(size, np.uint8))
        return getattr(_spare, purpose)[:size].view(dtype).reshape(shape)


def _make(chunk: np.ndarray) -> list[Block]:
    assert_all_finite(chunk, allow_nan=True, input_name="X")
    return [WorkerBlock(rows, np.ascontiguousarray(chunk[rows]), 1.0) for rows in cut(chunk.shape)]


def _sum(blocks: list[Block], function: Callable[..., Any], args: tuple, add: Callable) -> Any:
    return reduce(add, (function(block, *args) for block in blocks))


def _stack(blocks: list[Block], name: str, factor: float) -> np.ndarray:
    stacked = np.concatenate([getattr(block, name) for block in blocks])
    return stacked if factor == 1 else stacked * np.float64(factor)


class ClusterBlocks(Blocks):
    """The blocks of a tall Dask array. Results with a row for each of its own are Dask arrays."""

    where = "on a cluster"

    def __init__(self, X: Any) -> None:
        if X.shape[1] > MAX_ORDER:
            raise ValueError(
                f"On a cluster the shorter side of X may be at most {MAX_ORDER}, since a Gram "
                f"matrix of that order travels, and this one is {X.shape[1]}."
            )
        super().__init__(X.shape)
        self.shards = Shards(_make, [by_rows(X)])
        self._scores: Any = None

    def sum(
        self,
        function: Callable[..., Any],
        *args: Any,
        add: Callable[[Any, Any], Any] = iadd,
        entries: int = 1,
    ) -> Any:
        return self.shards.sum(_sum, function, args, add, add=add)

    def scores_times(self, matrix: np.ndarray, dtype: type) -> Any:
        if self._scores is None:
            self._scores = self.shards.array(_stack, "scores", 1.0, width=len(matrix), dtype=float)
        return (self._scores @ matrix).astype(dtype)

    def parts(self, vectors: np.ndarray, dtype: type) -> tuple[Any, Any]:
        sparse = self.shards.array(_stack, "state", self.unit, width=self.shape[1], dtype=dtype)
        return self.scores_times(self.unit * vectors.T, dtype), sparse
