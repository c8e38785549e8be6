"""Many small one-vs-one kernel problems, without Python between them.

Neighbouring classes are grouped in bands. The kernel block of each band, and of each pair of
bands, is computed once, and one compiled call solves all the pairs of classes that it covers.
With few features that call makes the rows that it needs itself.
"""

import threading
from itertools import combinations_with_replacement, pairwise

import numpy as np

from ._certificate import Settings
from ._kernels import KernelRows
from ._multiclass import Machines, Scheme
from ._smo import VIOLATION_PER_TOL, patient_steps
from ._smo_loops import MAX_ROWS, solve_pairs

# Rows of a band: enough for an efficient matrix product.
BAND_ROWS = 400
# Working sets compute only the support's rows of the kernel, and use all threads on one problem.
# They win past this many rows in a lone problem, or past this many in each of several.
LONE_PAIR_ROWS = 900
PAIR_ROWS = 3000
# With so few features, Gaussian values are best made a row at a time, for the support only.
FEW_FEATURES = 32
# Working sets take over from a lone problem of that kind after this many steps per row.
LONE_STEPS_PER_ROW = 3

_NOTHING = np.empty((0, 0))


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
    kernel, is_lone = rows.kernel, scheme.n_classes == 2
    by_row = (
        kernel.function == "rbf" and kernel.is_dense and rows.points.values.shape[1] <= FEW_FEATURES
    )
    by_row = by_row and len(rows) > BAND_ROWS  # one small block is quicker still
    most = MAX_ROWS if by_row else LONE_PAIR_ROWS if is_lone else PAIR_ROWS
    # A thread holds a pair's matrix and a quarter as much again; all share the bands' blocks.
    is_small = pair_rows <= min(
        most, (settings.cache_bytes / 20 / (1 if is_lone else rows.crew.size)) ** 0.5
    )
    if not is_small.any():
        return is_small
    small, largest = scheme.pairs[is_small], int(pair_rows[is_small].max())
    # A compiled call cannot be interrupted, so a stalled pair is left for the general solver.
    max_steps = min(patient_steps(largest), settings.max_iter or np.inf)
    if is_lone and largest > LONE_PAIR_ROWS:
        max_steps = min(max_steps, LONE_STEPS_PER_ROW * largest)
    bands = [range(2)] if is_lone else _bands(starts)
    columns = rows.points.transposed if by_row else _NOTHING
    squares, zeros = np.ones(len(rows)), np.zeros(largest)
    blocks: dict[int, np.ndarray] = {}
    local, spent = threading.local(), machines.n_iter.copy()

    def band_rows(band: range) -> KernelRows:
        return rows[starts[band.start] : starts[band.stop]]

    def own_block(band: range) -> np.ndarray:
        block = blocks.get(band.start)
        if block is None:
            block = band_rows(band).inner_products()
            squares[starts[band.start] : starts[band.stop]] = block.diagonal()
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
        left = cross = right = _NOTHING if by_row else own_block(one)
        if one != other and not by_row:
            right = own_block(other)
            cross = kernel(band_rows(one).points, band_rows(other).points)
        source = (
            left,
            cross,
            right,
            starts[one.start],
            starts[other.start],
            columns,
            zeros,
            kernel.gamma,
        )
        if not hasattr(local, "scratch"):
            local.scratch = np.empty(largest**2)
        solve_pairs(
            *(source, squares, starts, pairs, bounds),
            *(fit_intercept, settings.aim, VIOLATION_PER_TOL * settings.aim, max_steps),
            *(local.scratch, machines.dual, machines.figures),
        )
        settings.tick(machines.gaps.max())

    rows.crew.map(solve, combinations_with_replacement(bands, 2))
    is_settled = machines.n_iter - spent < max_steps
    return is_small & is_settled & settings.is_met(machines.gaps)


def _bands(starts: np.ndarray) -> list[range]:
    cuts = [0]
    for label in range(1, starts.size - 1):
        if starts[label + 1] - starts[cuts[-1]] > BAND_ROWS:
            cuts.append(label)
    return [range(a, b) for a, b in pairwise([*cuts, starts.size - 1])]
