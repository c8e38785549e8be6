"""Seeded classification problems."""

import numpy as np
from scipy import sparse


def noisy(n_rows=200, n_features=5, n_classes=2, noise=0.5, seed=0):
    """Classes cut by planes, with noise on the scores."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_features))
    scores = X @ random.normal(size=(n_features, n_classes)) / np.sqrt(n_features)
    y = (scores + noise * random.normal(size=scores.shape)).argmax(axis=1)
    y[:n_classes] = range(n_classes)
    return X, y


def awkward(seed):
    """Return X, y, weights and C, with a random mix of the things that trouble solvers."""
    random = np.random.default_rng(seed)
    n_rows, n_features = int(10 ** random.uniform(0.7, 3.3)), int(10 ** random.uniform(0, 2.4))
    X = random.normal(size=(n_rows, n_features))
    is_sparse, unscaled, redundant, repeated, weighted, single = random.random(6) < 0.3
    if is_sparse:
        X *= random.random(X.shape) < 0.15
    scores = X @ random.normal(size=n_features)
    scores += random.choice([0, 0.3, 3]) * scores.std() * random.normal(size=n_rows)
    y = (scores > np.quantile(scores, random.choice([0.5, 0.9, 0.995]))).astype(int)
    y[:2] = 0, 1
    if unscaled:
        X *= 10 ** random.uniform(-3, 3, n_features)
    if redundant:
        X = np.hstack([X, X[:, :2], np.full((n_rows, 1), 7.0)])
    if repeated:
        X, y = np.vstack([X, X[:20]]), np.concatenate([y, y[:20] ^ (np.arange(len(y[:20])) == 3)])
    X = X.astype(np.float32 if single else np.float64)
    weights = 10 ** random.uniform(-1, 1, len(y)) if weighted else np.ones(len(y))
    return sparse.csr_array(X) if is_sparse else X, y, weights, 10 ** random.uniform(-6, 6)


def text_like(n_rows, n_features, seed=0):
    """Sparse rows of unit length with a few common columns, and a twin in the other class."""
    random = np.random.default_rng(seed)
    columns = (n_features * random.random((n_rows, 20)) ** 3).astype(int)
    columns[1] = columns[0]
    rows = np.arange(n_rows).repeat(20)
    X = sparse.csr_array(
        (np.full(rows.size, 20**-0.5), (rows, columns.ravel())), (n_rows, n_features)
    )
    scores = X @ random.normal(size=n_features)
    y = (scores > np.median(scores)).astype(int)
    y[:2] = 0, 1
    return X, y
