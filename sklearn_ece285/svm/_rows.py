"""The samples as linear solvers see them: products with any subset of rows, without a copy."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from .._compile import read_only
from .._threads import Team, row_blocks
from . import _row_loops as loops

# Nanoseconds of work in a block: enough to pay for waking a thread.
BLOCK_COST = 5e5
# Each block of a sum holds a result of its own, so there are few.
MAX_BLOCKS = 16
# Entries of the dense tile that BLAS multiplies; it stays in the second-level cache.
TILE_ENTRIES = 2**16
# Rough nanoseconds for a multiplication: in a sparse loop, in a dense one, and in BLAS.
SPARSE_COST, DENSE_COST, BLAS_COST = 0.5, 0.2, 0.02
# Inner products get squared, which must not overflow either.
LARGEST_VALUE = 1e150

_NO_INDICES = read_only(np.empty(0, np.uint32))


@dataclass(frozen=True)
class Rows:
    """Some rows of a dense or CSR matrix, less ``centre``."""

    matrix: loops.Matrix
    index: np.ndarray
    squares: np.ndarray
    centre: np.ndarray
    row_length: float
    crew: Team

    @classmethod
    def of(cls, X: Any, index: np.ndarray, centre: np.ndarray, crew: Team) -> "Rows":
        """Wrap the rows ``index`` of ``X``. ``centre`` is zero, or what ``centre_of`` gives."""
        if sparse.issparse(X):
            values = X.data - centre.astype(X.dtype)[X.indices] if centre.any() else X.data
            # Unsigned indices spare the compiled loops a test for negative ones.
            arrays = values, *(a.view(f"u{a.itemsize}") for a in (X.indices, X.indptr))
        else:
            arrays = X.reshape(-1), _NO_INDICES, _NO_INDICES
        values, columns, starts = (read_only(np.ascontiguousarray(a)) for a in arrays)
        matrix = values, columns, starts, centre
        rows = cls(matrix, index, np.empty(index.size), centre, X.size / X.shape[0], crew)
        rows._map(lambda part: loops.square_rows(matrix, rows.index[part], rows.squares[part]))
        if not rows.largest_square < LARGEST_VALUE:
            raise ValueError("The squares of these features overflow. Scale them down.")
        return rows

    def __len__(self) -> int:
        return self.index.size

    def __getitem__(self, subset: np.ndarray) -> "Rows":
        return replace(self, index=self.index[subset], squares=self.squares[subset])

    @property
    def n_features(self) -> int:
        return self.centre.size

    @property
    def largest_square(self) -> float:
        return self.squares.max(initial=0.0)

    @property
    def is_sparse(self) -> bool:
        return self.matrix[2].size > 0

    @property
    def row_cost(self) -> float:
        """Rough nanoseconds to read a row."""
        return 3 + self.row_length * (SPARSE_COST if self.is_sparse else DENSE_COST)

    @property
    def gram_cost(self) -> float:
        """Rough nanoseconds for a row in :meth:`gram`."""
        return min(self._gram_costs())

    def _gram_costs(self) -> tuple[float, float]:
        by_loop = self.row_length**2 * SPARSE_COST if self.is_sparse else np.inf
        return by_loop, self.n_features**2 / 2 * BLAS_COST + 1.5 * self.n_features

    def _map(
        self, function: Callable[[slice], Any], row_cost: float = 0, most: int = MAX_BLOCKS
    ) -> list[Any]:
        blocks = min(len(self) * (row_cost or self.row_cost) / BLOCK_COST, most, MAX_BLOCKS)
        if blocks < 2:
            return [function(slice(None))]
        return self.crew.map(function, row_blocks(len(self), -(-len(self) // int(blocks // 2 * 2))))

    def dot(self, coef: np.ndarray) -> np.ndarray:
        """Return X w."""
        out = np.empty(len(self))
        self._map(lambda part: loops.dot_rows(self.matrix, self.index[part], coef, out[part]))
        return out

    def combine(self, factors: np.ndarray) -> np.ndarray:
        """Return Xᵀ factors. Rows with a zero factor are not read."""

        def add(part: slice) -> np.ndarray:
            out = np.zeros(self.n_features)
            loops.add_rows(self.matrix, self.index[part], factors[part], out)
            return out

        if len(self) * self.row_cost < 2 * BLOCK_COST:
            return add(slice(None))
        cost = np.count_nonzero(factors != 0) * self.row_cost
        return _total(self._map(add, cost / len(self) + 1, int(cost / self.n_features / 16)))

    def combine_with_ones(self, factors: np.ndarray) -> np.ndarray:
        """Return Σ factor · (x, 1)."""
        return np.concatenate([self.combine(factors), [factors.sum()]])

    def sample(self, stride: int, *vectors: np.ndarray) -> tuple:
        """Return one row in every ``stride``, and the same of each of the ``vectors``."""
        subset = np.arange(0, len(self), stride)
        return self[subset], *(vector[subset] for vector in vectors)

    def column_squares(self, weights: np.ndarray) -> np.ndarray:
        """Return the diagonal of Σ weight · x xᵀ."""
        out = np.zeros(self.n_features)
        loops.square_columns(self.matrix, self.index, weights, out)
        return out

    def gram(self, weights: np.ndarray) -> np.ndarray:
        """Return Σ weight · (x, 1)(x, 1)ᵀ, of which only the lower triangle is meant."""
        size, (by_loop, by_blas) = self.n_features + 1, self._gram_costs()
        height = max(TILE_ENTRIES // size, size)

        def add(part: slice) -> np.ndarray:
            index, out = self.index[part], np.zeros((size, size))
            if by_loop < by_blas:
                loops.add_sparse_gram(self.matrix, index, weights[part], out)
                return out
            for sign, accumulate in ((1, np.add), (-1, np.subtract)):
                chosen = np.flatnonzero(sign * weights[part] > 0)
                for first in range(0, chosen.size, height):
                    piece = chosen[first : first + height]
                    tile, roots = np.zeros((piece.size, size)), np.sqrt(abs(weights[part][piece]))
                    loops.copy_rows(self.matrix, index[piece], roots, tile)
                    tile[:, -1] = roots
                    accumulate(out, tile.T @ tile, out=out)
            return out

        # A block must be worth its own matrix, in time and in memory.
        most = int(len(self) * self.row_length / size**2 / 2)
        return _total(self._map(add, self.gram_cost, most))

    def inner_products(self) -> np.ndarray:
        """Return X Xᵀ, which is kept: the problems of one-vs-rest share their rows."""
        # Not ``cached_property``, whose lock in Python 3.11 is shared by all instances.
        if "products" not in vars(self):
            vars(self)["products"] = self._multiply_rows()
        return vars(self)["products"]

    def _multiply_rows(self) -> np.ndarray:
        values, columns, starts, _ = self.matrix
        if self.is_sparse:
            signed = (a.view(f"i{a.itemsize}") for a in (columns, starts))
            whole = sparse.csr_array((values, *signed), shape=(starts.size - 1, self.n_features))
            part = whole[self.index].astype(np.float64, copy=False).tocsc()
            common = np.diff(part.indptr) > len(self) * BLAS_COST / SPARSE_COST
            rare, part = part[:, ~common], part[:, common]
            out, width = safe_sparse_dot(rare, rare.T, dense_output=True), part.shape[1]
        else:
            out, width = np.zeros((len(self), len(self))), self.n_features

        def product(chunk: slice) -> np.ndarray:
            if self.is_sparse:
                tile = part[:, chunk].toarray()
            else:
                tile = values.reshape(-1, width)[self.index, chunk] - self.centre[chunk]
            return tile @ tile.T

        chunks = row_blocks(width, max(TILE_ENTRIES // len(self), len(self)))
        for first in range(0, len(chunks), self.crew.size):
            out = _total([out, *self.crew.map(product, chunks[first : first + self.crew.size])])
        return out


def _total(parts: list[np.ndarray]) -> np.ndarray:
    for part in parts[1:]:
        parts[0] += part
    return parts[0]
