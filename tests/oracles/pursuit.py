"""Principal component pursuit by other means, and problems whose answer is known."""

import numpy as np


def default_lam(X):
    return max(X.shape) ** -0.5


def objective(X, L, lam=None, tau=0.0):
    """Return the objective at ``L`` and the best sparse part for it."""
    lam = lam or default_lam(X)
    errors = np.abs(X - L)[~np.isnan(X)]
    outliers = np.maximum(errors - lam * tau, 0)
    noise = np.sum((errors - outliers) ** 2) / (2 * tau) if tau else 0.0
    return np.linalg.norm(L, "nuc") + lam * outliers.sum() + noise


def optimum(X, lam=None, tau=0.0):
    """Return the objective at Clarabel's ``L``, which the true optimum cannot exceed."""
    import cvxpy as cp

    lam = lam or default_lam(X)
    unit = np.nanmax(np.abs(X)) or 1.0
    L = cp.Variable(X.shape)
    errors = cp.multiply(~np.isnan(X), np.nan_to_num(X) / unit - L)
    knee = lam * tau / unit
    loss = cp.huber(errors, knee) / (2 * knee) if tau else cp.abs(errors)
    cp.Problem(cp.Minimize(cp.normNuc(L) + lam * cp.sum(loss))).solve(cp.CLARABEL)
    return objective(X, unit * L.value, lam, tau)


def textbook(X, tol=1e-7):
    """Return ``L``, ``S`` and the iteration count of Algorithm 1 in Candès et al."""
    lam, mu = default_lam(X), X.size / (4 * np.abs(X).sum())
    S, Y = np.zeros_like(X), np.zeros_like(X)
    for n_iter in range(1, 10_000):
        U, values, Vt = np.linalg.svd(X - S + Y / mu, full_matrices=False)
        L = U * np.maximum(values - 1 / mu, 0) @ Vt
        rest = X - L + Y / mu
        S = np.sign(rest) * np.maximum(np.abs(rest) - lam / mu, 0)
        Y += mu * (X - L - S)
        if np.linalg.norm(X - L - S) <= tol * np.linalg.norm(X):
            return L, S, n_iter
    raise AssertionError("The textbook iteration did not converge.")


def spikes(shape, share, rng, size=10.0):
    """Return a matrix with that share of its entries between half of ``size`` and ``size``."""
    values = rng.uniform(size / 2, size, shape) * rng.choice([-1, 1], shape)
    return np.where(rng.random(shape) < share, values, 0.0)


def planted(m, n, rank, share=0.05, seed=0, size=10.0):
    """Return a product of Gaussian factors, and outliers to add to it."""
    rng = np.random.default_rng(seed)
    L = rng.normal(size=(m, rank)) @ rng.normal(size=(rank, n))
    return L, spikes(L.shape, share, rng, size)


def table_one(n, share, seed=0):
    """Return ``L`` and ``S`` of a problem in Table I of Candès et al."""
    rng = np.random.default_rng(seed)
    L = rng.normal(size=(n, n // 20)) @ rng.normal(size=(n // 20, n)) / n
    S, count = np.zeros((n, n)), round(share * n * n)
    S.flat[rng.choice(n * n, count, replace=False)] = rng.choice([-1, 1], count)
    return L, S


def error(found, true):
    return float(np.linalg.norm(found - true) / np.linalg.norm(true))
