"""The linear machine on a Dask array. The solvers are the usual ones; only the rows are remote."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from .._cluster import (
    MAX_ORDER,
    Remote,
    Workspace,
    by_rows,
    check_matrix,
    each,
    gather,
    like_rows,
    total,
)
from .._extras import require
from .._threads import Team
from ._centring import SAMPLE_ROWS, centre_of
from ._rows import Rows
from ._validation import Data, check_labels, check_weights, labelled, require_labels

# The most entries of X that the client holds, as a sample to start from.
SAMPLE_ENTRIES = 1_000_000


@contextmanager
def data_on_cluster(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Iterator[Data]:
    """Check the data where it is, and keep it on the workers for the length of the block."""
    X = by_rows(check_matrix(X, estimator))
    _refuse_what_cannot_run(estimator, X.shape[1])
    arrays = [X, like_rows(require_labels(estimator, y), X, "y")]
    if sample_weight is not None:
        arrays.append(like_rows(sample_weight, X, "sample_weight"))
    with Workspace(arrays) as space:
        blocks, y, *given = space.inputs
        weights = each(check_weights, given[0] if given else None, each(len, y))
        data = labelled(estimator, X, each(check_labels, y), weights)
        yield replace(data, blocks=blocks)


def _refuse_what_cannot_run(estimator: Any, n_features: int) -> None:
    if estimator.kernel != "linear":
        reason = "a kernel compares every row with every other"
    elif estimator.solver in ("coordinate", "smo"):
        reason = f"solver={estimator.solver!r} visits the rows one after another"
    elif n_features > MAX_ORDER:
        reason = f"its {n_features} features are over the normal equations' limit of {MAX_ORDER}"
    else:
        return
    raise ValueError(
        f"This Dask array cannot be fitted on the cluster: {reason}. If it fits in memory, pass "
        "X.compute()."
    )


def _local_rows(X: np.ndarray, index: np.ndarray, centre: np.ndarray) -> Rows:
    try:
        return Rows.of(X, index, centre, Team(1))
    except ValueError:
        assert_all_finite(X, input_name="X")  # a better name for the cause, if it is that
        raise


@dataclass(frozen=True)
class RemoteRows:
    """What the solvers ask of ``Rows``, answered by the ``Rows`` of every block."""

    blocks: Remote
    parts: Remote
    centre: np.ndarray
    crew = Team(1)

    @classmethod
    def of(cls, data: Data, is_centred: bool) -> "RemoteRows":
        centre = np.zeros(data.X.shape[1])
        if is_centred:
            (sample,) = gather(data.blocks[data.kept[:: data.kept.size // SAMPLE_ROWS + 1]])
            centre = centre_of(sample, np.arange(len(sample)))
        return cls(data.blocks, each(_local_rows, data.blocks, data.kept, centre), centre)

    @cached_property
    def _length(self) -> int:
        return total(len, self.parts)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, subset: Remote) -> "RemoteRows":
        return replace(self, parts=self.parts[subset])

    @property
    def n_features(self) -> int:
        return self.centre.size

    @property
    def largest_square(self) -> float:
        return each(getattr, self.parts, "squares").max()

    def dot(self, coef: np.ndarray) -> Remote:
        return each(Rows.dot, self.parts, coef)

    def combine(self, factors: Remote) -> np.ndarray:
        return total(Rows.combine, self.parts, factors)

    def combine_with_ones(self, factors: Remote) -> np.ndarray:
        return total(Rows.combine_with_ones, self.parts, factors)

    def column_squares(self, weights: Remote) -> np.ndarray:
        return total(Rows.column_squares, self.parts, weights)

    def gram(self, weights: Remote) -> np.ndarray:
        return total(Rows.gram, self.parts, weights)

    def sample(self, stride: int, *vectors: Remote) -> tuple:
        """Bring one row in every ``stride``, or fewer, to this process."""
        every = slice(None, None, max(stride, len(self) * self.n_features // SAMPLE_ENTRIES + 1))
        index = each(getattr, self.parts, "index")[every]
        X, *parts = gather(self.blocks[index], *(vector[every] for vector in vectors))
        return _local_rows(X, np.arange(len(X)), self.centre), *parts


def _by_input_row(
    blocks: np.ndarray, kept: np.ndarray, labels: np.ndarray, dual: np.ndarray
) -> np.ndarray:
    """Return for each row its label if it is a support vector, else −1, and then its αt."""
    table = np.full((len(blocks), 1 + len(dual)), -1.0)
    table[kept, 0], table[kept, 1:] = np.where(dual.any(axis=0), labels, -1), dual.T
    return table


def _class_counts(table: np.ndarray, n_classes: int) -> np.ndarray:
    return np.bincount(table[:, 0].astype(int) + 1, minlength=n_classes + 1)[1:]


def _rows_of_class(values: np.ndarray, table: np.ndarray, label: int) -> np.ndarray:
    return values[table[:, 0] == label]


def remote_support(data: Data, dual: Any, n_slots: int) -> tuple:
    """Return ``support_``, ``support_vectors_`` and αt as Dask arrays, and ``n_support_``."""
    X, n_classes = data.X, data.classes.size
    rows = each(_by_input_row, data.blocks, data.kept, data.labels, dual)
    counts = np.array(total(_class_counts, rows, n_classes, add=None))
    table = dual.space.publish(rows, 1 + n_slots)
    numbers = require("dask.array", "dask").arange(len(X), chunks=X.chunks[:1])[:, None]

    def by_class(values: Any) -> Any:
        return np.concatenate(
            [
                values.map_blocks(
                    _rows_of_class,
                    table,
                    label,
                    chunks=(tuple(sizes), values.chunks[1]),
                    meta=values._meta,
                )
                for label, sizes in enumerate(counts.T.tolist())
            ]
        )

    return by_class(numbers)[:, 0], by_class(X), by_class(table[:, 1:]).T, counts.sum(axis=0)
