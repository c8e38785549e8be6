"""The large arrays of the pursuit, cut into blocks of rows.

A solver sees them only through ``Blocks``, whose ``sum`` maps a function over the blocks and adds
up the small results. ``RowBlocks`` holds them in this process's memory; ``_on_cluster`` and
``_on_device`` have the other containers.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from operator import iadd
from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from .._compile import read_only
from .._threads import Team, checkpoint, row_blocks
from . import _kernels
from ._device import namespace, packed
from ._entrywise import keep

# Large enough to hide the cost of Python, and small enough for the temporaries to stay in cache.
_BLOCK_ENTRIES = 200_000
# Matrix products on fewer rows than this run well below their full speed.
_LEAST_ROWS = 256
# Blocks are summed in at most this many lanes, each with its own running total.
_MOST_LANES = 16


def cut(shape: tuple[int, ...]) -> list[slice]:
    return row_blocks(shape[0], max(_BLOCK_ENTRIES // shape[1], _LEAST_ROWS))


class Block:
    """Some rows of the data ``X`` and of the state, and the rows' scores: ``L = scores @ Vᵀ``."""

    kernels: Any = _kernels
    product: Any = staticmethod(np.dot)  # (left, right, out)
    data: np.ndarray
    state: np.ndarray
    scores: np.ndarray

    def __init__(self, rows: slice, source: np.ndarray, unit: float) -> None:
        self.rows, self.source, self.unit = rows, source, unit

    def read(self, dtype: type = np.float64) -> np.ndarray:
        """Return the caller's rows, in multiples of ``unit``."""
        rows = self.source if self.unit == 1 else self.source / np.float64(self.unit)
        return read_only(np.ascontiguousarray(rows, dtype))

    def load(self, dtype: type, start_at_data: bool) -> None:
        """Hold the data and the state in ``dtype``, each in an array of its own."""
        self.data = data = self.read(dtype)
        if hasattr(self, "state"):
            self.state = packed(self.state, dtype)
        else:
            self.state = (
                keep(data == data, data) if start_at_data else namespace(data).zeros_like(data)
            )

    def room(self, purpose: str, columns: int, dtype: Any) -> Any:
        """Return memory for a temporary with these rows, good until the next for its purpose."""
        return np.empty((len(self.source), columns), dtype)

    def operand(self, step: np.ndarray) -> np.ndarray:
        """Return these rows of the matrix whose singular values are to be shrunk."""
        out = self.room("operand", self.data.shape[1], self.data.dtype)
        return self.kernels.operand(self.data, self.state, step, out)

    def advance(
        self, step: np.ndarray, weighted: np.ndarray, vectors: np.ndarray, relaxation: float
    ) -> np.ndarray:
        """Set ``L = operand @ weighted @ vectors.T``, and update the state."""
        operand = self.operand(step)
        self.scores = operand @ weighted
        low_rank = self.product(self.scores, vectors.T, operand)
        return self.kernels.advance(self.data, self.state, low_rank, step, relaxation)


def eigh(gram: np.ndarray, *, frugal: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues, ascending, and the vectors of a symmetric matrix, which is lost."""
    if frugal:
        return linalg.eigh(gram.T, overwrite_a=True, check_finite=False, driver="evr")
    squares, vectors, failed = lapack.dsyevd(gram.T, overwrite_a=True)
    if failed:
        raise linalg.LinAlgError("The eigenvalues of the Gram matrix did not converge.")
    return squares, vectors


def _rescale(block: Block, unit: float) -> int:
    block.unit = unit
    return 0


def _load(block: Block, dtype: type, start_at_data: bool) -> int:
    block.load(dtype, start_at_data)
    return 0


class Blocks(ABC):
    """A tall matrix in blocks, ``where`` they are, and in multiples of ``unit``."""

    where: str
    allows_single = True
    eigh: Any = staticmethod(eigh)  # for problems that may be of the order of the columns

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = tuple(shape)
        self.unit = 1.0
        self.dtype: type = np.float64

    @abstractmethod
    def sum(
        self,
        function: Callable[..., Any],
        *args: Any,
        add: Callable[[Any, Any], Any] = iadd,
        entries: int = 1,
    ) -> Any:
        """Add up ``function(block, *args)``. ``entries`` is the size of one result."""

    @abstractmethod
    def scores_times(self, matrix: np.ndarray, dtype: type) -> Any:
        """Return the scores of all rows times a matrix."""

    @abstractmethod
    def parts(self, vectors: np.ndarray, dtype: type) -> tuple[Any, Any]:
        """Return ``L`` and the state in the caller's units. Only the scores outlast this."""

    def rescale(self, unit: float) -> None:
        """Work in multiples of ``unit`` from here on."""
        self.unit = unit
        self.sum(_rescale, unit)

    def load(self, dtype: type, *, start_at_data: bool = False) -> None:
        """Hold the data and the state in ``dtype``. A new state starts at zero or at the data."""
        self.dtype = dtype
        self.sum(_load, dtype, start_at_data)

    def top_eigenvalue(self, gram: np.ndarray) -> float:
        n = len(gram)
        work = int(lapack.dsyevr_lwork(n)[0])
        return lapack.dsyevr(gram.T, compute_v=0, range="I", il=n, iu=n, lwork=work, overwrite_a=1)[
            0
        ][0]


class RowBlocks(Blocks):
    """The blocks of a tall matrix in this process's memory, worked on by a team of threads."""

    where = "in memory"

    def __init__(self, X: np.ndarray, members: Team) -> None:
        super().__init__(X.shape)
        self._source = X
        self._team = members
        self._data: np.ndarray | None = None
        self._state: np.ndarray | None = None
        self._blocks = [Block(rows, X[rows], self.unit) for rows in cut(X.shape)]

    def sum(
        self,
        function: Callable[..., Any],
        *args: Any,
        add: Callable[[Any, Any], Any] = iadd,
        entries: int = 1,
    ) -> Any:
        """The order does not depend on the threads. Large results are summed in fewer lanes, so
        that the running totals stay smaller than the data.
        """
        if len(self._blocks) == 1:
            return function(self._blocks[0], *args)

        def lane(span: slice) -> Any:
            first, *others = self._blocks[span]
            total = function(first, *args)
            for block in others:
                checkpoint()
                total = add(total, function(block, *args))
            return total

        affordable = self.shape[0] * self.shape[1] // (4 * entries)
        lanes = max(min(affordable, _MOST_LANES), 1)
        cuts = row_blocks(len(self._blocks), -(-len(self._blocks) // lanes))
        total, *others = self._team.map(lane, cuts)
        for other in others:
            total = add(total, other)
        return total

    def load(self, dtype: type, *, start_at_data: bool = False) -> None:
        """The blocks are parts of one array, which can later hold a result."""
        source, carried = self._source, self._state is not None
        usable = source.dtype == dtype and source.flags.c_contiguous and self.unit == 1
        self.dtype = dtype
        self._release_data()
        state: np.ndarray
        data: np.ndarray | None
        if dtype == np.float32:
            # Halves of one allocation go back to the system together, where two might not.
            state, data = np.empty((2, *self.shape), dtype)
        else:
            state, data = np.empty(self.shape), None
        if carried:
            self.stack(lambda block: block.state, out=state)
        self._state = state
        for block in self._blocks:
            block.state = state[block.rows]
        if data is None and not usable:
            data = np.empty(self.shape)
        self._data = data

        def fill(block: Block) -> None:
            if data is None or usable:
                block.data = block.read(dtype)
            else:
                rows = data[block.rows]
                rows[...] = block.source if self.unit == 1 else block.read(dtype)
                block.data = read_only(rows)
            if not carried:
                block.state[...] = np.nan_to_num(block.data) if start_at_data else 0

        self._team.map(fill, self._blocks)

    def stack(self, function: Callable[..., np.ndarray], *args: Any, out: np.ndarray) -> np.ndarray:
        """Write each ``function(block, *args)`` to the block's rows of ``out``."""

        def write(block: Block) -> None:
            out[block.rows] = function(block, *args)

        self._team.map(write, self._blocks)
        return out

    def scores_times(self, matrix: np.ndarray, dtype: type) -> np.ndarray:
        out: np.ndarray = np.empty((self.shape[0], matrix.shape[1]), dtype)
        return self.stack(lambda block: block.scores @ matrix, out=out)

    def parts(self, vectors: np.ndarray, dtype: type) -> tuple[np.ndarray, np.ndarray]:
        assert self._state is not None
        spare = self._data if self.dtype == dtype else None
        self._release_data()
        scaled = vectors.T if self.unit == 1 else self.unit * vectors.T
        low_rank = np.empty(self.shape, dtype) if spare is None else spare
        self.stack(lambda block: block.scores @ scaled, out=low_rank)
        sparse = self._state.astype(dtype, copy=False) if self.unit == 1 else self._state
        if self.unit != 1:
            out = sparse if self.dtype == dtype else np.empty(self.shape, dtype)
            sparse = self.stack(lambda block: block.state * np.float64(self.unit), out=out)
        return low_rank, sparse

    def _release_data(self) -> None:
        self._data = None
        for block in self._blocks:
            vars(block).pop("data", None)
