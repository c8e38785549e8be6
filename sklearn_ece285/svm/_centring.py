"""An origin amid the samples. Measured from it, a large offset costs no digits."""

from typing import Any

import numpy as np
from scipy import sparse

SAMPLE_ROWS = 32
# A sparse column is centred if it lies this many times its range from zero.
LARGE_OFFSET = 10


def spread_sample(index: np.ndarray) -> np.ndarray:
    return index[:: index.size // SAMPLE_ROWS + 1]


def centre_of(X: Any, index: np.ndarray) -> np.ndarray:
    """Return a centre for the rows ``index``: the mean of the middle half of a sample.

    The mean of all would follow one wild value, and take every other row far from the origin.
    """
    if sparse.issparse(X):
        return _large_offsets(X, index)
    sample = np.sort(X[spread_sample(index)], axis=0)
    trimmed = (len(sample) + 1) // 4
    return sample[trimmed : len(sample) - trimmed].mean(axis=0, dtype=np.float64)


def _large_offsets(X: Any, index: np.ndarray) -> np.ndarray:
    """Return the offset of each column of a CSR matrix that lies far from zero, else 0.

    Such a column has no zero, so centring it keeps the matrix as sparse. Its offset is subtracted
    exactly, in float32 too.
    """
    offsets = np.zeros(X.shape[1])
    first, *others = (slice(X.indptr[row], X.indptr[row + 1]) for row in spread_sample(index)[::-1])
    candidates, values = X.indices[first], X.data[first]
    # A few rows rule out nearly every column, and save reading it.
    for span in others:
        _, ours, theirs = np.intersect1d(candidates, X.indices[span], True, return_indices=True)
        ours = ours[abs(values[ours]) > LARGE_OFFSET * abs(values[ours] - X.data[span][theirs])]
        candidates, values = candidates[ours], values[ours]
        if not candidates.size:
            return offsets
    columns = X[:, candidates][index]
    low, high = columns.min(axis=0).toarray().ravel(), columns.max(axis=0).toarray().ravel()
    offsets[candidates] = np.where(abs(low) > LARGE_OFFSET * (high - low), low, 0)
    return offsets
