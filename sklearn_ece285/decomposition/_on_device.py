"""The pursuit's row blocks in another library's arrays, on their device. The solver is the usual
one: its small matrices are NumPy's, and cross over for each pass.
"""

from collections.abc import Callable
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np

from .._threads import row_blocks
from . import _array_kernels
from ._blocks import Block, Blocks
from ._device import beside, namespace, packed, to_host

# Enough to fill a GPU, while the twenty temporaries of a step take about a gigabyte.
_BLOCK_ENTRIES = 2**23
# Smaller eigenproblems are solved sooner by one core than by a GPU.
_DEVICE_ORDER = 256


class DeviceBlock(Block):
    kernels = _array_kernels

    def read(self, dtype: type = np.float64) -> Any:
        rows = self.source if self.unit == 1 else packed(self.source, np.float64) / self.unit
        return packed(rows, dtype)

    def room(self, purpose: str, columns: int, dtype: Any) -> None:
        """The standard has no way to write a result to given memory."""

    def product(self, left: Any, right: Any, out: Any) -> Any:
        return left @ right


class DeviceBlocks(Blocks):
    """The blocks of a tall array. Results with a row for each of its own are of its kind."""

    where = "on a device"

    def __init__(self, X: Any) -> None:
        super().__init__(X.shape)
        self._X, self._xp = X, namespace(X)
        if "float64" not in self._xp.__array_namespace_info__().dtypes(device=X.device):
            raise ValueError(f"Robust PCA needs double precision, which {X.device} lacks.")
        cuts = row_blocks(X.shape[0], max(_BLOCK_ENTRIES // X.shape[1], X.shape[1]))
        self._blocks = [DeviceBlock(rows, X[rows, :], 1.0) for rows in cuts]
        # A library may be set to multiply single precision with only ten bits.
        probe = beside(np.full((128, 128), 1 + 2**-12, np.float32), X)
        self.allows_single = float((probe @ probe)[0, 0]) > 128

    def sum(
        self,
        function: Callable[..., Any],
        *args: Any,
        add: Callable[[Any, Any], Any] = iadd,
        entries: int = 1,
    ) -> Any:
        moved = [beside(it, self._X) for it in args]
        return reduce(add, (to_host(function(block, *moved)) for block in self._blocks))

    def eigh(self, gram: np.ndarray, *, frugal: bool = False) -> tuple[np.ndarray, np.ndarray]:
        if len(gram) < _DEVICE_ORDER:
            return super().eigh(gram)
        return to_host(tuple(self._xp.linalg.eigh(beside(gram, self._X))))

    def top_eigenvalue(self, gram: np.ndarray) -> float:
        if len(gram) < _DEVICE_ORDER:
            return super().top_eigenvalue(gram)
        return float(self._xp.linalg.eigvalsh(beside(gram, self._X))[-1])

    def _stack(self, function: Callable[[Block], Any], width: int, dtype: type) -> Any:
        kind = getattr(self._xp, dtype.__name__)
        out = self._xp.empty((self.shape[0], width), dtype=kind, device=self._X.device)
        for block in self._blocks:
            out[block.rows, :] = packed(function(block), dtype)
        return out

    def scores_times(self, matrix: np.ndarray, dtype: type) -> Any:
        moved = beside(matrix, self._X)
        return self._stack(lambda it: packed(it.scores, np.float64) @ moved, matrix.shape[1], dtype)

    def parts(self, vectors: np.ndarray, dtype: type) -> tuple[Any, Any]:
        for block in self._blocks:
            del block.data
        sparse = self._stack(
            lambda it: packed(it.state, np.float64) * self.unit, self.shape[1], dtype
        )
        for block in self._blocks:
            del block.state
        return self.scores_times(self.unit * vectors.T, dtype), sparse
