"""Compiled loops that make blocks of kernel values. The Gaussian is in ``_smo_loops``."""

import numpy as np

from .._compile import compiled


@compiled
def polynomial(products: np.ndarray, gamma: float, coef0: float, degree: int) -> None:
    base = np.empty(products.shape[1])
    for i in range(products.shape[0]):
        for j in range(base.size):
            base[j], products[i, j] = gamma * products[i, j] + coef0, 1.0
        for _ in range(degree):
            for j in range(base.size):
                products[i, j] *= base[j]


@compiled
def product_skipping_zeros(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """Write ``left @ right`` to ``out``, four non-zero entries of ``left`` at a time."""
    values, columns = np.empty(left.shape[1] + 4), np.empty(left.shape[1] + 4, np.uint64)
    for i in range(left.shape[0]):
        count = 0
        for k in range(left.shape[1]):
            values[count], columns[count] = left[i, k], k
            count += left[i, k] != 0.0
        for k in range(count, count + 4):
            values[k], columns[k] = 0.0, 0
        for j in range(right.shape[1]):
            out[i, j] = 0.0
        for k in range(0, count, 4):
            a, b, c, d = values[k], values[k + 1], values[k + 2], values[k + 3]
            p, q, r, s = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
            for j in range(right.shape[1]):
                out[i, j] += a * right[p, j] + b * right[q, j] + c * right[r, j] + d * right[s, j]
