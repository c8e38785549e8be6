"""The support vector problem, solved and checked without the package's own code."""

from itertools import combinations

import cvxpy as cp
import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels


def optimum(X, signs, bounds, fit_intercept=True):
    """Return Clarabel's optimal objective, w and b. ``bounds`` may be infinite."""
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    margins = cp.multiply(signs, X @ w + b)
    constraints, objective = [] if fit_intercept else [b == 0], cp.sum_squares(w) / 2
    if np.isinf(bounds).all():
        constraints.append(margins >= 1)
    else:
        objective += cp.sum(cp.multiply(bounds, cp.pos(1 - margins)))
    return cp.Problem(cp.Minimize(objective), constraints).solve(cp.CLARABEL), w.value, b.value


def two_class_problems(model, y):
    """Yield the signs (0 for rows that take no part) and αt of each problem, over all rows."""
    classes, of_support = model.classes_, y[model.support_]

    def spread(values):
        dual = np.zeros(len(y))
        dual[model.support_] = values
        return dual

    if len(classes) == 2:
        yield np.where(y == classes[1], 1, -1), spread(model.dual_coef_[0])
    elif len(model.dual_coef_) == len(classes):
        for label, values in zip(classes, model.dual_coef_, strict=True):
            yield np.where(y == label, 1, -1), spread(values)
    else:
        for i, j in combinations(range(len(classes)), 2):
            values = model.dual_coef_[j - 1] * (of_support == classes[i])
            values = values + model.dual_coef_[i] * (of_support == classes[j])
            yield (y == classes[i]) * 1 - (y == classes[j]), spread(values)


def kernel_sums(model, gamma, X, dual, rows):
    """Return Σ αt k(x, ·) on ``rows`` in float64, by scikit-learn's kernels."""
    options = {"gamma": gamma, "degree": model.degree, "coef0": model.coef0, "filter_params": True}
    support = np.flatnonzero(dual)
    blocks = np.array_split(rows, len(rows) // 2000 + 1)
    vectors, weights = X[support], dual[support]
    return np.concatenate(
        [pairwise_kernels(X[b], vectors, model.kernel, **options) @ weights for b in blocks]
    )


def recomputed(model, X, y, bounds):
    """Return each problem's primal and dual value from the public attributes, if α is feasible."""
    X, bounds = X.astype(np.float64), np.broadcast_to(bounds, len(y))
    gamma = 1 / X.shape[1] if model.gamma == "auto" else model.gamma
    if gamma == "scale" and model.kernel != "linear":
        variance = X.power(2).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
        gamma = 1 / X.shape[1] / variance
    values = []
    for number, (signs, dual) in enumerate(two_class_problems(model, y)):
        alpha, rows = dual * signs, np.flatnonzero(signs)
        assert alpha.min() >= 0
        assert (alpha <= bounds * (1 + 1e-12)).all()
        assert not model.fit_intercept or abs(dual.sum()) <= 1e-9 * alpha.sum()
        if model.kernel == "linear":
            w, dual_w = model.coef_[number], X.T @ dual
            scores, norm, dual_norm = (X @ w)[rows], w @ w, dual_w @ dual_w
        else:
            scores = kernel_sums(model, gamma, X, dual, rows)
            norm = dual_norm = dual[rows] @ scores
        slack = np.maximum(1 - signs[rows] * (scores + model.intercept_[number]), 0)
        if np.isinf(bounds).all():
            assert slack.max() < 1e-8
        loss = 0 if np.isinf(bounds).all() else bounds[rows] @ slack
        values.append((norm / 2 + loss, alpha.sum() - dual_norm / 2))
    return np.transpose(values)


def recomputed_gap(model, X, y, bounds):
    primal, dual = recomputed(model, X, y, bounds)
    return float(((primal - dual) / primal).max())


def assert_certified(model, X, y, bounds):
    gap = recomputed_gap(model, X, y, bounds)
    assert gap <= model.tol
    assert abs(gap - model.dual_gap_) <= 1e-7
