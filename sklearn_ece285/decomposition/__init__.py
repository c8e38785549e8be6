"""Robust principal component analysis."""

from ._estimator import RobustPCA
from ._split import robust_pca

__all__ = ["RobustPCA", "robust_pca"]
