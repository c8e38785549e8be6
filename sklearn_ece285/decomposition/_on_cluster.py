"""The pursuit's row blocks on a Dask cluster. The solver is the usual one."""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from .._cluster import MAX_ORDER, Shards, by_rows
from ._blocks import Block, RowBlocks, cut


def _make(chunk: np.ndarray) -> list[Block]:
    assert_all_finite(chunk, allow_nan=True, input_name="X")
    return [Block(rows, np.ascontiguousarray(chunk[rows]), 1.0) for rows in cut(chunk.shape)]


def _sum(blocks: list[Block], function: Callable[..., Any], args: tuple, add: Callable) -> Any:
    return reduce(add, (function(block, *args) for block in blocks))


def _stack(blocks: list[Block], name: str, factor: float) -> np.ndarray:
    return np.concatenate([getattr(block, name) for block in blocks], dtype=np.float64) * factor


def _rescale(block: Block, unit: float) -> int:
    block.unit = unit
    return 0


def _load(block: Block, dtype: type, start_at_data: bool) -> int:
    block.data = block.read(dtype)
    if hasattr(block, "state"):
        block.state = block.state.astype(dtype)
    else:
        block.state = np.nan_to_num(block.data) if start_at_data else np.zeros_like(block.data)
    return 0


class ClusterBlocks(RowBlocks):
    """The blocks of a tall Dask array. Results with a row for each of its own are Dask arrays."""

    def __init__(self, X: Any, svd_solver: str) -> None:
        if svd_solver not in ("auto", "gram", "full"):
            raise ValueError(
                f"svd_solver={svd_solver!r} needs the whole matrix in one place, so it does not "
                "take a Dask array. Use 'auto'."
            )
        if X.shape[1] > MAX_ORDER:
            raise ValueError(
                f"On a cluster the shorter side of X may be at most {MAX_ORDER}, since a Gram "
                f"matrix of that order travels, and this one is {X.shape[1]}."
            )
        self.shape, self.unit, self.dtype = X.shape, 1.0, np.float64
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

    def stack(self, function: Callable[..., np.ndarray], *args: Any, out: np.ndarray) -> np.ndarray:
        raise TypeError("The rows stay on the workers.")

    def rescale(self, unit: float) -> None:
        self.unit = unit
        self.sum(_rescale, unit)

    def load(self, dtype: type, *, start_at_data: bool = False) -> None:
        self.dtype = dtype
        self.sum(_load, dtype, start_at_data)

    def scores_times(self, matrix: np.ndarray, dtype: type) -> Any:
        if self._scores is None:
            self._scores = self.shards.array(_stack, "scores", 1.0, width=len(matrix), dtype=float)
        return (self._scores @ matrix).astype(dtype)

    def parts(self, vectors: np.ndarray, dtype: type) -> tuple[Any, Any]:
        sparse = self.shards.array(_stack, "state", self.unit, width=self.shape[1], dtype=dtype)
        return self.scores_times(self.unit * vectors.T, dtype), sparse
