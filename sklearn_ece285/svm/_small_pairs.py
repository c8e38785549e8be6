"""Many small one-vs-one kernel problems, without Python between them.

Neighbouring classes are grouped in bands. The kernel block of each band, and of each pair of
bands, is computed once, and one compiled call solves all the pairs of classes that it covers.
"""

import threading
from itertools import combinations_with_replacement, pairwise

import numpy as np

from ._certificate import Settings
from ._kernels import KernelRows
from ._multiclass import Machines, Scheme
from ._smo import VIOLATION_PER_TOL, patient_steps
from ._smo_loops import solve_pairs

# Rows of a band: enough for an efficient matrix product.
BAND_ROWS = 400
# Working sets compute only the support's rows of the kernel, and use all threads on one problem.
# They win past this many rows in a lone problem, or past this many in each of several.
LONE_PAIR_ROWS = 900
PAIR_ROWS = 3000


def solve_small_pairs(
    rows: KernelRows,
    labels: np.ndarray,
    bounds: np.ndarray,
    fit_intercept: bool,
    scheme: Scheme,
    machines: Machines,
    settings: Settings,
) -> np.ndarray:
    """Solve the pairs that are small, and mark those that are done. ``labels`` must be sorted."""
    starts = np.searchsorted(labels, np.arange(scheme.n_classes + 1))
    sizes = starts[1:] - starts[:-1]
    pair_rows = sizes[scheme.pairs[:, 0]] + sizes[scheme.pairs[:, 1]]
    # A thread holds a pair's matrix and a quarter as much again; all share the bands' blocks.
    most = LONE_PAIR_ROWS if scheme.n_classes == 2 else PAIR_ROWS
    is_small = pair_rows <= min(most, (settings.cache_bytes / 20 / rows.crew.size) ** 0.5)
    if not is_small.any():
        return is_small
    small, largest = scheme.pairs[is_small], int(pair_rows[is_small].max())
    # A compiled call cannot be interrupted, so a stalled pair is left for the general solver.
    max_steps = min(patient_steps(largest), settings.max_iter or np.inf)
    bands = _bands(starts)
    blocks: dict[int, np.ndarray] = {}
    local = threading.local()

    def band_rows(band: range) -> KernelRows:
        return rows[starts[band.start] : starts[band.stop]]

    def own_block(band: range) -> np.ndarray:
        block = blocks.get(band.start)
        if block is None:
            block = band_rows(band).inner_products()
            if sum(b.nbytes for b in (block, *blocks.values())) <= settings.cache_bytes / 2:
                blocks[band.start] = block
        return block

    def solve(task: tuple[range, range]) -> None:
        one, other = task
        first, second = small[:, 0], small[:, 1]
        in_one = (first >= one.start) & (first < one.stop)
        pairs = small[in_one & (second >= other.start) & (second < other.stop)]
        if not pairs.size:
            return
        left = cross = right = own_block(one)
        if one != other:
            right = own_block(other)
            cross = rows.kernel(band_rows(one).points, band_rows(other).points)
        if not hasattr(local, "scratch"):
            local.scratch = np.empty(largest**2)
        solve_pairs(
            *(left, cross, right, starts[one.start], starts[other.start], starts, pairs, bounds),
            *(fit_intercept, settings.aim, VIOLATION_PER_TOL * settings.aim, max_steps),
            *(local.scratch, machines.dual, machines.figures),
        )
        settings.tick(machines.gaps.max())

    rows.crew.map(solve, combinations_with_replacement(bands, 2))
    return is_small & settings.is_met(machines.gaps)


def _bands(starts: np.ndarray) -> list[range]:
    cuts = [0]
    for label in range(1, starts.size - 1):
        if starts[label + 1] - starts[cuts[-1]] > BAND_ROWS:
            cuts.append(label)
    return [range(a, b) for a, b in pairwise([*cuts, starts.size - 1])]
