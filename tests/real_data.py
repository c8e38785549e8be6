"""Readers of the public data sets that tests and benchmarks use."""

import os
import runpy
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from sklearn.datasets import load_svmlight_file

DATA = Path(os.environ.get("ECE285_DATA", Path(__file__).parents[2] / "shared" / "data"))


def packed(reader, *args):
    """Call ``gtsrb32``, ``gtsrb32_groups`` or ``escalator`` of the data folder's ``load.py``."""
    return runpy.run_path(str(DATA / "load.py"))[reader](*args)


def libsvm(name):
    """Return the sparse samples, with 32-bit indices, and the labels of a LIBSVM set."""
    n_features = 123 if name.startswith("a9a") else None
    X, y = load_svmlight_file(DATA / "libsvm" / f"{name}.bz2", n_features=n_features)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, y


def points(pattern):
    """Return a pair of classes of 2-D points; ``pattern`` has ``{}`` for the class number."""
    files = [loadmat(DATA / "points" / f"{pattern.format(label)}.mat") for label in (1, 2)]
    classes = [next(v for k, v in file.items() if not k.startswith("__")) for file in files]
    return np.vstack(classes), np.repeat([1, -1], [len(rows) for rows in classes])
