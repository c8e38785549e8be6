"""From the pursuit's last state to its result and its certificate."""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from ._blocks import Block, Blocks
from ._device import double, precision
from ._svd import Spectrum, symmetric_spectrum

# Squaring leaves this range of singular values with six digits or more.
_SQUARABLE = 1e5
# An entry of S may be dropped if it is under this share of the slack in the residual.
_CRUMB = 1 / 64


class Factors(NamedTuple):
    """The SVD of ``L = scores @ vectors.T``: its right singular vectors are ``vectors @ turn``,
    and its left ones are in the directions of ``scores @ turn``.
    """

    values: np.ndarray
    vectors: np.ndarray
    turn: np.ndarray


class Certificate(NamedTuple):
    """A lower bound on the optimum, and what the multiplier was divided by to give it."""

    bound: float
    norm: float


@dataclass(frozen=True)
class Solution:
    low_rank: np.ndarray
    sparse: np.ndarray
    factors: Factors
    objective: float
    dual_gap: float
    n_iter: int
    detail: float  # the size of entry that had to be resolved to tell S from L
    residual: float
    dual_residual: float
    feasible: bool
    optimal: bool


def _add_pairs(total: tuple, term: tuple) -> tuple:
    return np.add(total[0], term[0], out=total[0]), total[1] + term[1]


def _multiplier_sums(block: Block, bound: float, slope: float) -> tuple[np.ndarray, float]:
    out = block.room("operand", block.data.shape[1], np.float64)
    C, product = block.kernels.multiplier(_exact_data(block), block.state, bound, slope, out)
    return C.T @ C, product


def _exact_data(block: Block) -> np.ndarray:
    return block.data if precision(block.data) is np.float64 else block.read()


def certify(blocks: Blocks, bound: float, slope: float, lam: float, tau: float) -> Certificate:
    """Return ``⟨Y, X⟩ − τ‖Y‖²/2`` for the multiplier, scaled until ``‖Y‖₂ ≤ 1``.

    Its entries are within λ by construction, so by weak duality no split has a lower objective.
    """
    n = blocks.shape[1]
    gram, product = blocks.sum(_multiplier_sums, bound, slope, add=_add_pairs, entries=n * n)
    squared_norm = float(np.trace(gram))
    top = blocks.top_eigenvalue(gram)
    scale = max(bound / lam, sqrt(max(top, 0.0)))
    value = product / scale - tau * squared_norm / (2 * scale**2)
    return Certificate(max(value, 0.0), scale * lam / bound)


def _settle(block: Block, vectors: np.ndarray, *sizes: float) -> tuple:
    block.scores = block.scores[:, : vectors.shape[1]]
    scores = double(block.scores)
    low_rank = block.product(scores, vectors.T, block.room("operand", vectors.shape[0], np.float64))
    sums = block.kernels.settle(_exact_data(block), block.state, low_rank, *sizes)
    return scores.T @ scores, sums


def _sweep(block: Block, crumb: float) -> int:
    block.state[abs(block.state) <= crumb] = 0
    return 0


def _factor(blocks: Blocks, gram: np.ndarray) -> Spectrum:
    """Return the singular values and right vectors of the scores, from their Gram matrix.

    Their columns are nearly orthogonal. Scaled to one length, they lose nothing by the squaring.
    """
    if not gram.size:
        return Spectrum(np.empty(0), gram)
    lengths = np.sqrt(np.maximum(np.diag(gram), np.finfo(np.float64).tiny))
    if lengths.max() < _SQUARABLE * lengths.min():
        values, turn = Spectrum.of_squares(*blocks.eigh(gram))
    else:
        gram /= lengths * lengths[:, None]
        sizes, turn = symmetric_spectrum(gram)
        _, values, turn = np.linalg.svd(sizes[:, None] * turn.T * lengths)
        turn = turn.T
    rank = np.count_nonzero(values > values[0] * np.finfo(np.float64).eps)
    return Spectrum(values[:rank], np.ascontiguousarray(turn[:, :rank]))


def assemble(
    blocks: Blocks,
    spectrum: Spectrum,
    bound: float,
    lam: float,
    tau: float,
    slack: float,
    dtype: type,
) -> tuple[np.ndarray, np.ndarray, Factors, float]:
    """Return ``L``, ``S``, the SVD of ``L``, and the objective at ``(L, X − L)``.

    Where the multiplier touches its constraints, singular values and entries of the size of the
    residual come and go. They are dropped, as long as that adds at most ``slack`` to it.
    """
    tails = np.cumsum(spectrum.values[::-1] ** 2)
    vectors = spectrum.vectors[:, : np.count_nonzero(tails > (slack / 2) ** 2)]
    crumb, size = _CRUMB * slack, vectors.shape[1] ** 2 + 1
    gram, (loss, crumbs) = blocks.sum(
        _settle, vectors, bound, lam * tau, crumb, add=_add_pairs, entries=size
    )
    if 0 < crumbs <= (slack / 2) ** 2:
        blocks.sum(_sweep, crumb)
    values, turn = _factor(blocks, gram)
    del gram
    factors = Factors(values * blocks.unit, vectors, turn)
    return *blocks.parts(vectors, dtype), factors, float(values.sum() + lam * loss)
