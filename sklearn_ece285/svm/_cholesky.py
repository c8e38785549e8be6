"""Solving with a matrix that is positive definite, or would be but for rounding."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs


def factorise(matrix: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return a solver for the matrix with this lower triangle, its diagonal raised if need be."""
    factor, failed = dpotrf(matrix.T, clean=False)
    for lift in (1e-14, 1e-12, 1e-10, 1e-7, 1e-4, 1.0):
        if not failed:
            break
        lifted = matrix + np.diag(lift * abs(matrix.diagonal()))
        factor, failed = dpotrf(lifted.T, clean=False, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError(
            "The solver needs a positive semidefinite kernel; use solver='auto'."
        )
    return lambda right: dpotrs(factor, right)[0]
