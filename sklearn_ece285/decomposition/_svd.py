"""Ways to find the singular values above a threshold, with their right singular vectors.

The matrix ``M`` is tall, m×n, and comes in row blocks. Every method returns its values in
descending order and may return some below the threshold too.

================  ===========================  ===============================================
method            cost                         resolves values down to
================  ===========================  ===============================================
Gram matrix       mn² + n³                     √ε σ₁
QR of the blocks  about five times that        ε σ₁
subspace          mnk, for k vectors           √ε σ₁; exact only as the pursuit converges
library methods   mnk for each of many passes  as the library's method does
================  ===========================  ===============================================
"""

import threading
from typing import NamedTuple

import numpy as np

from ._blocks import Block, Blocks, RowBlocks, eigh
from ._device import double, is_foreign, namespace

SOLVERS = ("auto", "gram", "full", "randomized", "arpack", "fbpca")

# With fewer columns, the Gram matrix costs little more than a pass of subspace iteration.
_SUBSPACE_COLUMNS = 32
# A partial method carries this many vectors beyond those it needs, to see where they end.
_SPARE = 6
# While the outliers move into S, the rank can burst for an iteration or two.
_BURSTS = 2
# Deflation and the fastest eigensolver each need room for two more Gram matrices, which a large,
# nearly square problem cannot spare.
_ROOMY_ASPECT, _ROOMY_COLUMNS = 3, 400

_global_generator = threading.Lock()


class Spectrum(NamedTuple):
    values: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of_squares(cls, squares: np.ndarray, vectors: np.ndarray) -> "Spectrum":
        return cls(np.sqrt(np.maximum(squares, 0.0))[::-1], vectors[:, ::-1])


def symmetric_spectrum(gram: np.ndarray) -> Spectrum:
    """Return the singular values and vectors of a matrix from its Gram matrix, which is lost."""
    return Spectrum.of_squares(*eigh(gram))


def _gram(block: Block, step: np.ndarray, direction: np.ndarray | None) -> np.ndarray:
    M = block.operand(step)
    if direction is not None:
        M = block.kernels.deflate(M, direction, block.room("deflated", M.shape[1] + 1, M.dtype))
    return double(M.T @ M)


def _gram_times(block: Block, step: np.ndarray, basis: np.ndarray) -> np.ndarray:
    M = block.operand(step)
    return double(M.T @ (M @ basis))


def _triangle(*parts: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(np.vstack(parts), mode="r"))


def _block_triangle(block: Block, step: np.ndarray) -> np.ndarray:
    M = block.operand(step)
    return namespace(M).linalg.qr(M)[1] if is_foreign(M) else _triangle(M)


class SingularValues:
    """Decomposes the operand of each iteration, and learns from one for the next.

    Unless every iteration must be ``exact``, "auto" may use subspace iteration, and may ride out
    a passing burst of rank on the leading values alone. ``complete`` is false while it does.
    """

    def __init__(self, blocks: Blocks, method: str, seed: int, *, exact: bool) -> None:
        if method in _LIBRARIES and not isinstance(blocks, RowBlocks):
            raise ValueError(
                f"svd_solver={method!r} needs the whole matrix in this process's memory, and X is "
                f"{blocks.where}. Use 'auto'."
            )
        self._exact = exact
        self._blocks, self._method, self._seed = blocks, method, seed
        self._n = blocks.shape[1]
        self._frugal = self._n > _ROOMY_COLUMNS and blocks.shape[0] < _ROOMY_ASPECT * self._n
        self._rank = 0
        self._basis = np.empty((self._n, 0))
        self._dominant: np.ndarray | None = None
        self._bursts_left = _BURSTS
        self.complete, self.approximate = True, False
        self.squared_scale = 0.0
        """The size of the terms of the last Gram matrix, to which its rounding is relative."""

    @property
    def allows_single(self) -> bool:
        return self._method in ("auto", "gram")

    def stop_approximating(self) -> None:
        """Leave subspace iteration, which ``approximate`` says was used last."""
        self._exact = True

    def stop_squaring(self) -> None:
        """Leave the Gram matrix for a method that resolves small values, if the choice is ours."""
        if self._method == "auto":
            self._method = "full"

    def __call__(self, step: np.ndarray, threshold: float, most: int | None) -> Spectrum:
        """Return the values above ``threshold``, or the ``most`` largest of them."""
        deflated, self.complete, self.approximate = False, True, False
        wanted = threshold if most is None else np.inf
        if self._method == "full":
            found = self._by_qr(step)
        elif not self.allows_single:
            found = self._by_library(step, wanted)
        elif self._suits_subspace() and (partial := self._by_subspace(step, wanted)):
            found, self.approximate = partial, True
        else:
            single = self._blocks.dtype == np.float32
            deflated = single and self._dominant is not None and not self._frugal
            found = self._by_gram(step, self._dominant if deflated else None)
        values, vectors = found
        self._rank = rank = int(np.count_nonzero(values[:most] > threshold))
        if self._blocks.dtype == np.float32 and len(values) > 1:
            dominates = values[0] > 3 * values[1]
            self._dominant = vectors[:, 0].astype(np.float32) if dominates else None
        self.squared_scale = float(values[int(deflated)]) ** 2 if len(values) else 0.0
        if self._suits_subspace():
            self._basis = vectors[:, : self._width(rank)].copy()
        return Spectrum(values[:rank], np.ascontiguousarray(vectors[:, :rank]))

    @staticmethod
    def _width(rank: int) -> int:
        return rank + rank // 10 + _SPARE

    def _suits_subspace(self) -> bool:
        large = self._method == "auto" and not self._exact and self._n >= _SUBSPACE_COLUMNS
        return large and 4 * self._width(self._rank) <= self._n

    def _generator(self) -> np.random.Generator:
        self._seed += 1
        return np.random.default_rng(self._seed)

    def _by_gram(self, step: np.ndarray, direction: np.ndarray | None) -> Spectrum:
        """One dominant direction, such as a video's still background, would swamp the rest in
        single precision. It is taken out of each block, and put back in double precision.
        """
        n = self._n
        gram = self._blocks.sum(_gram, step, direction, entries=n * n)
        if direction is not None:
            v = direction.astype(np.float64)
            cross = np.outer(gram[n, :n] + gram[n, n] / 2 * v, v)
            gram = gram[:n, :n] + cross + cross.T
        return Spectrum.of_squares(*self._blocks.eigh(gram, frugal=self._frugal))

    def _by_qr(self, step: np.ndarray) -> Spectrum:
        triangle = self._blocks.sum(_block_triangle, step, add=_triangle, entries=self._n**2)
        _, values, vectors = np.linalg.svd(triangle, full_matrices=False)
        return Spectrum(values, vectors.T)

    def _by_subspace(self, step: np.ndarray, threshold: float) -> Spectrum | None:
        """Refine the last iteration's vectors, or give up once too many are needed."""
        basis, width = self._basis, self._width(self._rank)
        while 4 * width <= self._n:
            missing = width - basis.shape[1]
            if missing > 0:
                fresh = self._generator().standard_normal((self._n, missing)) / self._n**0.5
                fresh -= basis @ (basis.T @ fresh)
                basis = self._refine(step, np.hstack([basis, fresh])).vectors
            found = self._refine(step, basis)
            if np.count_nonzero(found.values > threshold) <= width - _SPARE // 2:
                return found
            if self._bursts_left and 16 * width > self._n:
                self._bursts_left -= 1
                self.complete = False
                return found
            basis, width = found.vectors, 2 * width
        return None

    def _refine(self, step: np.ndarray, basis: np.ndarray) -> Spectrum:
        """Return the SVD of ``M`` projected on the range of ``M @ basis`` (Nyström's method)."""
        if not basis.size:
            return Spectrum(np.empty(0), basis)
        dtype = self._blocks.dtype
        rounded: np.ndarray = np.ascontiguousarray(basis, dtype)
        image = self._blocks.sum(_gram_times, step, rounded, entries=basis.size)
        sizes, turn = symmetric_spectrum(rounded.T @ image)
        # Directions that rounding cannot tell from zero are left out.
        kept = sizes > sizes[0] * np.finfo(dtype).eps ** 0.5
        if not kept.any():
            return Spectrum(np.empty(0), basis[:, :0])
        factor = image @ (turn[:, kept] / sizes[kept])
        values, turn = symmetric_spectrum(factor.T @ factor)
        kept = values > 0
        return Spectrum(values[kept], factor @ (turn[:, kept] / values[kept]))

    def _by_library(self, step: np.ndarray, threshold: float) -> Spectrum:
        assert isinstance(self._blocks, RowBlocks)
        M = self._blocks.stack(Block.operand, step, out=np.empty(self._blocks.shape))
        count = self._width(self._rank)
        while count < self._n and M.any():
            found = _LIBRARIES[self._method](M, count, int(self._generator().integers(2**32)))
            if found.values[-1] <= threshold:
                return found
            count *= 2
        return self._by_qr(step)


def _randomized(M: np.ndarray, count: int, seed: int) -> Spectrum:
    from sklearn.utils.extmath import randomized_svd

    _, values, vectors = randomized_svd(M, count, n_oversamples=count, random_state=seed)
    return Spectrum(values, vectors.T)


def _arpack(M: np.ndarray, count: int, seed: int) -> Spectrum:
    from scipy.sparse.linalg import svds

    start = np.random.default_rng(seed).standard_normal(M.shape[1])
    _, values, vectors = svds(M, count, v0=start, return_singular_vectors="vh")
    order = np.argsort(-values)
    return Spectrum(values[order], vectors[order].T)


def _fbpca(M: np.ndarray, count: int, seed: int) -> Spectrum:
    """fbpca draws from NumPy's global generator, so lend it one of ours."""
    import fbpca

    with _global_generator:
        callers = np.random.get_state(legacy=False)  # noqa: NPY002
        np.random.seed(seed)  # noqa: NPY002
        try:
            _, values, vectors = fbpca.pca(M, count, raw=True, n_iter=4, l=2 * count)
        finally:
            np.random.set_state(callers)  # noqa: NPY002
    return Spectrum(values, vectors.T)


_LIBRARIES = {"randomized": _randomized, "arpack": _arpack, "fbpca": _fbpca}
