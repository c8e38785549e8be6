"""The standard deviation of the dense noise in a low-rank matrix with outliers.

On a sample of the matrix, two steps alternate. The first keeps the singular values that stand out
of the bulk, by the rule of Gavish and Donoho (IEEE Trans. Inf. Theory 60(8), 2014). The second
takes the noise level from the median residual, and clips the residuals to it, so that outliers
leave the bulk and reveal more of the low-rank part.
"""

import numpy as np

from .._threads import team
from ._device import beside, is_foreign, namespace, to_host
from ._svd import symmetric_spectrum

_MOST_COLUMNS, _MOST_ENTRIES = 400, 200_000
_MAX_ROUNDS = 30
_MEDIAN_OF_NORMAL = 0.6745
_CLIP = 2.5
_SETTLED = 0.02


def _sample(X: np.ndarray) -> np.ndarray:
    """Return a tall sample. It is random, since a stride can fall in step with a pattern."""
    X = X if X.shape[0] >= X.shape[1] else X.T
    generator = np.random.default_rng(0)
    n = min(X.shape[1], _MOST_COLUMNS)
    m = min(X.shape[0], _MOST_ENTRIES // n)
    rows = np.sort(generator.choice(X.shape[0], m, replace=False))
    columns = np.sort(generator.choice(X.shape[1], n, replace=False))
    if is_foreign(X):
        take = namespace(X).take
        chosen = to_host(take(take(X, beside(rows, X), axis=0), beside(columns, X), axis=1))
    else:
        chosen = X[rows][:, columns]
    sample = np.array(chosen, np.float64)
    # A constant line, such as a video's black border, says nothing about the noise elsewhere.
    sample = sample[np.fmax.reduce(sample, axis=1) > np.fmin.reduce(sample, axis=1)]
    if sample.size:
        sample = sample[:, np.fmax.reduce(sample) > np.fmin.reduce(sample)]
    return sample if sample.shape[0] >= sample.shape[1] else sample.T


def _signal(M: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the part of ``M`` above the bulk of its spectrum, and that part's rank."""
    aspect = M.shape[1] / M.shape[0]
    over_median = 0.56 * aspect**3 - 0.95 * aspect**2 + 1.82 * aspect + 1.43
    # An offset would swamp the Gram matrix.
    offset = M.mean()
    M = M - offset
    values, vectors = symmetric_spectrum(M.T @ M)
    vectors = vectors[:, values > over_median * np.median(values)]
    return M @ vectors @ vectors.T + offset, vectors.shape[1]


def estimate_noise(X: np.ndarray) -> float:
    """Return the noise level of a matrix whose rank is under half its shorter side."""
    sample = _sample(X)
    if min(sample.shape) < 2:
        return 0.0
    m, n = sample.shape
    observed = ~np.isnan(sample)
    unit = float(np.abs(sample[observed]).max())
    sample /= unit
    fitted = np.full((m, n), np.median(sample[observed]))
    level, rank = np.inf, 0
    with team():
        for _ in range(_MAX_ROUNDS):
            residual = np.where(observed, sample - fitted, 0)
            freedom = max(1 - rank * (m + n - rank) / observed.sum(), 0.1)
            median = float(np.median(np.abs(residual[observed])))
            earlier, level = level, median / (_MEDIAN_OF_NORMAL * freedom**0.5)
            if abs(earlier - level) <= _SETTLED * level:
                break
            fitted, rank = _signal(fitted + np.clip(residual, -_CLIP * level, _CLIP * level))
    return float(level * unit)
