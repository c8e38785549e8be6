"""Rows of the kernel matrix kept between rounds, in bounded memory."""

import numpy as np

from .._compile import compiled
from .._threads import row_blocks
from ._kernels import TILE_SIDE, KernelRows

# Cached entries that are worth a thread of their own.
THREAD_ENTRIES = 2**18
# With so few features, a kernel value is computed sooner than it is fetched from memory.
CHEAP_FEATURES = 300


@compiled
def _add_cached(
    store: np.ndarray, slots: np.ndarray, weights: np.ndarray, first: int, out: np.ndarray
) -> None:
    for i in range(slots.size):
        row, weight = store[slots[i], first:], weights[i]
        for k in range(out.size):
            out[k] += weight * row[k]


@compiled
def _gather(store: np.ndarray, slots: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    for i in range(slots.size):
        if slots[i] >= 0:
            for k in range(columns.size):
                out[i, k] = store[slots[i], columns[k]]


@compiled
def _scatter(block: np.ndarray, slots: np.ndarray, first: int, store: np.ndarray) -> None:
    for i in range(slots.size):
        row = store[slots[i], first:]
        for k in range(block.shape[1]):
            row[k] = block[i, k]


class KernelCache:
    """Sums of kernel rows over ``rows``. The rows used least lately make way for new ones."""

    def __init__(self, rows: KernelRows, memory: np.ndarray) -> None:
        n_rows = len(rows)
        capacity = min(memory.size // n_rows, n_rows)
        self.rows = rows
        self.store = memory[: capacity * n_rows].reshape(capacity, n_rows)
        self.slot_of = np.full(n_rows, -1)
        self.owner = np.full(capacity, -1)
        self.last_used = np.arange(capacity) - capacity
        self.clock = 0
        self.is_cheap = rows.kernel.is_plain and rows.points.values.shape[1] <= CHEAP_FEATURES

    def block(self, chosen: np.ndarray) -> np.ndarray:
        """Return the kernel matrix of the ``chosen`` rows."""
        slots = self.slot_of[chosen]
        missing = np.flatnonzero(slots < 0)
        if self.is_cheap or missing.size == chosen.size:
            return self.rows[chosen].inner_products()
        block = np.empty((chosen.size, chosen.size))
        _gather(self.store, slots, chosen, block)
        if missing.size:
            block[missing] = block.T[missing]
            block[np.ix_(missing, missing)] = self.rows[chosen[missing]].inner_products()
        return block

    def weighted_sums(
        self, chosen: np.ndarray, weights: np.ndarray, keep: np.ndarray
    ) -> np.ndarray:
        """Return Σ weight · K[row] over ``chosen``, and cache the rows marked ``keep``."""
        self.clock += 1
        slots = self.slot_of[chosen]
        self.last_used[slots[slots >= 0]] = self.clock
        self._fill(chosen[keep & (slots < 0)])
        slots = self.slot_of[chosen]
        cached = slots >= 0
        if cached.all():
            sums = np.zeros(len(self.rows))
        else:
            sums = self.rows.weighted_sums(self.rows.points[chosen[~cached]], weights[~cached])
        slots, weights = slots[cached], weights[cached]
        pieces = 1 if slots.size * sums.size < THREAD_ENTRIES else self.rows.crew.size
        self.rows.crew.map(
            lambda part: _add_cached(self.store, slots, weights, part.start, sums[part]),
            row_blocks(sums.size, -(-sums.size // pieces)),
        )
        return sums

    def _fill(self, new: np.ndarray) -> None:
        new = new[: np.count_nonzero(self.last_used < self.clock)]
        if not new.size:
            return
        slots = np.argpartition(self.last_used, new.size - 1)[: new.size]
        evicted = self.owner[slots]
        self.slot_of[evicted[evicted >= 0]] = -1
        self.slot_of[new], self.owner[slots], self.last_used[slots] = slots, new, self.clock
        kernel, points = self.rows.kernel, self.rows.points
        pieces = [(part, points[new[part]]) for part in row_blocks(new.size, TILE_SIDE)]

        def compute(tile: slice) -> None:
            targets = points[tile]
            for part, sources in pieces:
                _scatter(kernel(sources, targets), slots[part], tile.start, self.store)

        self.rows.crew.map(compute, kernel.tiles(len(points), len(pieces[0][1])))
