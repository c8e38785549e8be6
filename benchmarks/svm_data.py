"""The data sets of the two support vector benchmarks."""

import harness  # noqa: F401  (puts the checkout on the path)
import numpy as np
from sklearn.datasets import load_breast_cancer, make_classification

from tests import real_data

DENSE = ("svmguide1", "usps", "letter")


def generated(n_rows, n_features):
    return make_classification(
        n_rows, n_features, n_informative=2 * n_features // 5, flip_y=0.05, random_state=0
    )


def load(name):
    """Return the training samples and labels. Sets with few zeros are dense."""
    if name == "cancer":
        return load_breast_cancer(return_X_y=True)
    if name == "million":
        return generated(1_000_000, 50)
    if name.startswith("gtsrb"):
        images, y = real_data.packed("gtsrb32", "train")
        if name == "gtsrb2":
            rows = np.flatnonzero((y == 1) | (y == 2))  # the limits 30 and 50
        else:
            rows = np.random.default_rng(0).choice(len(y), 10_000, replace=False)
        return images[rows].reshape(len(rows), -1) / 255, y[rows]
    X, y = real_data.libsvm(name)
    return X.toarray() if name in DENSE else X, y


def sample(X, y, n_rows):
    rows = np.random.default_rng(0).permutation(len(y))[:n_rows]
    return X[rows], y[rows]
