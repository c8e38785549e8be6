"""The hinge loss and its minimiser as plain functions."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from ._classifier import HingeLossSVC


def _signs(y: Any) -> np.ndarray:
    signs = column_or_1d(np.atleast_1d(y))
    if not np.isin(signs, (-1, 1)).all():
        raise ValueError(f"y must hold only -1 and +1, got {np.unique(signs)[:5].tolist()}.")
    return signs.astype(np.float64)


def hinge_loss_and_gradient(
    coef: Any, intercept: float, X: Any, y: Any
) -> tuple[float, tuple[np.ndarray, float]]:
    """Return the mean of max(0, 1 − y(coef·x + intercept)) and its gradient.

    Parameters
    ----------
    coef : array-like of shape (n_features,)
        The weights.
    intercept : float
        The offset.
    X : {array-like, sparse matrix} of shape (n_samples, n_features) or (n_features,)
        Many points, or one.
    y : array-like of shape (n_samples,) or float
        Their labels, each −1 or +1.

    Returns
    -------
    value : float
        The mean hinge loss.
    gradient : tuple of (ndarray of shape (n_features,), float)
        With respect to ``coef`` and ``intercept``. A point exactly on the margin adds nothing.

    Examples
    --------
    >>> from sklearn_ece285.svm import hinge_loss_and_gradient
    >>> hinge_loss_and_gradient([1.0, 0.0], 0.0, [0.25, 2.0], 1)
    (0.75, (array([-0.25, -2.  ]), -1.0))
    """
    X = check_array(
        X if sparse.issparse(X) else np.atleast_2d(X), accept_sparse="csr", input_name="X"
    )
    signs = _signs(y)
    check_consistent_length(X, signs)
    point = np.append(np.ravel(coef), np.reshape(intercept, ()))
    point = check_array(point, ensure_2d=False, dtype=np.float64, input_name="coef or intercept")
    if point.size != X.shape[1] + 1:
        raise ValueError(f"coef has {np.size(coef)} entries, but X has {X.shape[1]} features.")
    slack = 1 - signs * (X @ point[:-1] + point[-1])
    slopes = np.where(slack > 0, -signs / signs.size, 0.0)
    return float(np.maximum(slack, 0).mean()), (X.T @ slopes, float(slopes.sum()))


def hinge_loss_svc(
    beta_init: Any, beta0_init: float, X: Any, y: Any, C: float
) -> tuple[np.ndarray, float]:
    """Minimise ‖β‖² + (C/N) Σ max(0, 1 − yᵢ(β·xᵢ + β₀)) by gradient descent from a given start.

    Parameters
    ----------
    beta_init : array-like of shape (n_features,)
        The first β.
    beta0_init : float
        The first β₀.
    X : {array-like, sparse matrix} of shape (N, n_features)
        The points.
    y : array-like of shape (N,)
        Their labels, each −1 or +1.
    C : float
        The weight of the mean loss.

    Returns
    -------
    beta : ndarray of shape (n_features,)
        The weights of the separating plane.
    beta0 : float
        Its offset.

    Examples
    --------
    >>> from sklearn_ece285.svm import hinge_loss_svc
    >>> beta, beta0 = hinge_loss_svc([5.0], 3.0, [[0.0], [4.0]], [-1, 1], C=100)
    >>> beta.round(3), round(beta0, 3)
    (array([0.5]), -1.0)
    """
    model = HingeLossSVC(C, scale_C=True, solver="gradient")
    model.fit(X, _signs(y), coef_init=beta_init, intercept_init=beta0_init)
    return model.coef_[0], float(model.intercept_[0])
