"""Kernels, evaluated a block at a time by a matrix product, in float64."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from .._threads import Team, checkpoint, row_blocks
from ._centring import centre_of, spread_sample
from ._kernel_loops import polynomial, product_skipping_zeros
from ._rows import LARGEST_VALUE, TILE_ENTRIES
from ._smo_loops import gaussian

# Sparse rows with more than this share of non-zeros are quicker as a dense array, up to this size.
SPARSE_DENSITY = 0.02
DENSE_COPY_BYTES = 2**29

# With at most this share of non-zeros, skipping zeros beats BLAS on blocks of at least this width.
SKIPPING_DENSITY = 0.2
SKIPPING_WIDTH = 32
TILE_SIDE = 256
# Beyond this γ‖x‖², rounding in a squared distance could show in the Gaussian kernel.
FAR = 1e5


@dataclass(frozen=True)
class Points:
    """Samples made ready for a kernel. For a precomputed kernel they are row numbers."""

    values: Any
    squares: np.ndarray

    def __len__(self) -> int:
        return self.squares.size

    def __getitem__(self, subset: Any) -> "Points":
        return Points(self.values[subset], self.squares[subset])

    @property
    def largest_square(self) -> float:
        return self.squares.max(initial=0.0)

    @cached_property
    def transposed(self) -> np.ndarray:
        transposed = _aligned(*self.values.T.shape)
        transposed[:] = self.values.T
        return transposed


@dataclass(frozen=True)
class Kernel:
    """``function`` is a name or a callable. ``matrix`` holds the values if it is precomputed."""

    function: str | Callable
    gamma: float
    degree: int
    coef0: float
    is_dense: bool = True
    skips_zeros: bool = False
    centre: np.ndarray | None = None
    matrix: Any = None

    @property
    def is_plain(self) -> bool:
        """Whether a block is one dense matrix product, with no overhead to spread."""
        return self.is_dense and isinstance(self.function, str) and self.function != "precomputed"

    def suited_to(self, X: Any, index: np.ndarray, may_shift: bool = False) -> "Kernel":
        """Choose the storage, and the origin that keeps large offsets from cancelling."""
        if self.function == "precomputed":
            return replace(self, matrix=X)
        if callable(self.function) or not index.size:
            return self
        is_sparse, entries = sparse.issparse(X), X.shape[0] * X.shape[1]
        sample = X if is_sparse else X[spread_sample(index)]
        density = X.nnz / entries if is_sparse else np.count_nonzero(sample) / sample.size
        is_dense = not is_sparse or (density > SPARSE_DENSITY and 8 * entries <= DENSE_COPY_BYTES)
        skips_zeros, centre = density <= SKIPPING_DENSITY, None
        if self.function == "rbf" or (self.function == "linear" and may_shift):
            centre = centre_of(X, index)
            if skips_zeros and not is_sparse:
                centre *= sample.all(axis=0)
        return replace(self, is_dense=is_dense, skips_zeros=skips_zeros, centre=centre)

    def points(self, X: Any, subset: np.ndarray | None = None) -> Points:
        if self.function == "precomputed":
            numbers = np.arange(X.shape[0]) if subset is None else subset
            return Points(numbers, np.zeros(numbers.size))
        part = X if subset is None else X[subset]
        if callable(self.function):
            return Points(part, np.zeros(part.shape[0]))
        if self.is_dense:
            is_copy = sparse.issparse(part) or subset is not None
            part = part.toarray() if sparse.issparse(part) else part
            part = part.astype(np.float64, order="C", copy=not is_copy)
            if self.centre is not None:
                part -= self.centre
        else:
            part = sparse.csr_array(part, dtype=np.float64)
            if self.centre is not None and self.centre.any():
                ones = sparse.csr_array(np.ones((part.shape[0], 1)))
                part = part - ones @ sparse.csr_array(self.centre[None])
        squares = np.einsum("ij,ij->i", part, part) if self.is_dense else row_norms(part, True)
        self._refuse_overflow(float(squares.max(initial=0.0)))
        return Points(part, squares)

    def _refuse_overflow(self, square: float) -> None:
        base = self.gamma * square + abs(self.coef0)
        power = self.degree if self.function == "poly" else 1
        if not (square < LARGEST_VALUE and base < LARGEST_VALUE ** (1 / max(power, 1))):
            raise ValueError(
                f"The {self.function} kernel overflows on these samples. Scale the features, for "
                "example with StandardScaler, or lower gamma or degree."
            )

    def __call__(self, left: Points, right: Points) -> np.ndarray:
        """Return the matrix of the kernel's values."""
        if self.function == "precomputed":
            return self.matrix[np.ix_(left.values, right.values)].astype(np.float64, order="C")
        if callable(self.function):
            return _checked(self.function(left.values, right.values), (len(left), len(right)))
        if self.is_dense and self.skips_zeros and min(len(left), len(right)) >= SKIPPING_WIDTH:
            block = _aligned(len(left), len(right))
            product_skipping_zeros(left.values, right.transposed, block)
        elif self.is_dense:
            block = left.values @ right.values.T
        else:
            block = safe_sparse_dot(left.values, right.values.T, dense_output=True)
            block = np.ascontiguousarray(block)
        if self.function == "rbf":
            self._gaussian(block, left, right)
        elif self.function != "linear":
            polynomial(block, self.gamma, self.coef0, self.degree if self.function == "poly" else 1)
        return np.tanh(block, out=block) if self.function == "sigmoid" else block

    def _gaussian(self, block: np.ndarray, left: Points, right: Points) -> None:
        if min(left.largest_square, right.largest_square) * self.gamma < FAR:
            gaussian(block, left.squares, right.squares, self.gamma)
            return
        # ‖x‖² + ‖y‖² − 2x·y has lost the distance of far points that are near each other.
        lengths = left.squares[:, None] + right.squares
        block -= lengths / 2
        rows, columns = np.nonzero(self.gamma * (block + 1e-13 * lengths) > -25)
        for part in row_blocks(rows.size, TILE_ENTRIES // left.values.shape[1] + 64):
            differences = left.values[rows[part]] - right.values[columns[part]]
            block[rows[part], columns[part]] = row_norms(differences, squared=True) / -2
        gaussian(block, np.zeros(len(left)), np.zeros(len(right)), self.gamma)

    def tiles(self, n_points: int, height: int) -> list[slice]:
        """Cut points into pieces whose blocks against ``height`` others stay in the cache."""
        entries = TILE_ENTRIES if self.is_plain else 2**20
        width = max(entries // max(height, 1) // 64, 1) * 64
        return [slice(first, first + width) for first in range(0, n_points, width)]


def named_gamma(gamma: str | float, X: Any) -> float:
    """Return the value that ``SVC`` takes for ``gamma``."""
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return 1 / X.shape[1]
    entries = X.shape[0] * X.shape[1]
    values = X.data if sparse.issparse(X) else X
    with np.errstate(over="ignore", invalid="ignore"):  # ``points`` names an overflow
        mean = values.sum(dtype=np.float64) / entries
        squares = (entries - values.size) * mean**2
        for block in row_blocks(len(values), TILE_ENTRIES * len(values) // max(values.size, 1)):
            deviations = (values[block] - mean).ravel()
            squares += deviations @ deviations
    return float(X.shape[0] / squares) if squares else 1.0


def _aligned(height: int, width: int) -> np.ndarray:
    """Return an empty matrix that starts on a cache line, which speeds up vector loads."""
    memory = np.empty(height * width + 8)
    first = -memory.__array_interface__["data"][0] % 64 // 8
    return memory[first : first + height * width].reshape(height, width)


def _checked(block: Any, shape: tuple[int, int]) -> np.ndarray:
    block = np.array(block.toarray() if sparse.issparse(block) else block, np.float64, order="C")
    if block.shape != shape:
        raise ValueError(
            f"The kernel callable returned shape {block.shape} for {shape[0]} and {shape[1]} "
            f"samples. It must return the matrix of all pairs, of shape {shape}."
        )
    if not np.isfinite(block).all():
        raise ValueError("The kernel callable returned NaN or infinity.")
    return block


@dataclass(frozen=True)
class KernelRows:
    """The samples as kernel solvers see them."""

    kernel: Kernel
    points: Points
    crew: Team

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, subset: Any) -> "KernelRows":
        return replace(self, points=self.points[subset])

    @property
    def largest_square(self) -> float:
        """About the largest value on the kernel's diagonal."""
        longest = self[np.argsort(self.points.squares)[-32:]]
        return abs(longest.inner_products().diagonal()).max()

    @cached_property
    def is_indefinite(self) -> bool:
        """Whether the kernel is seen not to be positive semidefinite."""
        kernel = self.kernel
        if callable(kernel.function) or kernel.function == "precomputed":
            values = np.linalg.eigvalsh(self[:: len(self) // 128 + 1].inner_products())
            return bool(values[0] < -1e-5 * values[-1])
        return kernel.function == "sigmoid" or (kernel.function == "poly" and kernel.coef0 < 0)

    def inner_products(self) -> np.ndarray:
        return self.kernel(self.points, self.points)

    def weighted_sums(self, sources: Points, weights: np.ndarray, subset: Any = None) -> np.ndarray:
        """Return Σⱼ weightⱼ k(sourceⱼ, x) for each of these samples, or for a ``subset``."""
        pieces = [(sources[part], weights[part]) for part in row_blocks(len(sources), TILE_SIDE)]

        def sums(tile: slice) -> Any:
            checkpoint()
            targets = self.points[tile if subset is None else subset[tile]]
            return sum(part @ self.kernel(points, targets) for points, part in pieces)

        tiles = self.kernel.tiles(len(self if subset is None else subset), len(pieces[0][1]))
        return np.concatenate(self.crew.map(sums, tiles))
