"""The same problem, given in another way, has the same answer."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

from sklearn_ece285 import HingeLossSVC
from tests.svm.problems import noisy, text_like

SETTINGS = [{}, {"multi_class": "ovo"}, {"kernel": "rbf", "gamma": 0.3, "tol": 1e-10}]
settings = pytest.mark.parametrize("options", SETTINGS, ids=["ovr", "ovo", "rbf"])


def assert_same(one, other, X, X_other=None, atol=1e-6):
    theirs = other.decision_function(X if X_other is None else X_other)
    assert_allclose(one.decision_function(X), theirs, atol=atol)


@settings
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [200, 3000])
def test_a_shift_changes_no_prediction(options, container, n_rows):
    X, y = noisy(n_rows, 12, 3)
    near, far = (HingeLossSVC(**options).fit(container(Z), y) for Z in (X, X + 1e6))
    assert_array_equal(near.predict(X), far.predict(container(X + 1e6)))
    assert_allclose(near.objective_, far.objective_, rtol=1e-4)


def test_a_sparse_column_of_timestamps_is_as_good_as_centred():
    X, y = text_like(300, 5000)
    column = np.random.default_rng(0).normal(size=(300, 1))
    near, far = (sparse.hstack([X, column + shift], "csr") for shift in (0, 1.7e9))
    for options in ({"tol": 1e-9}, SETTINGS[2]):
        models = (HingeLossSVC(**options).fit(Z, y) for Z in (near, far))
        assert_same(*models, near, far, atol=1e-4)


@settings
def test_weights_equal_repeats_and_zero_equals_removal(options):
    X, y = noisy(150, 4, 3)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = HingeLossSVC(**options).fit(X, y, counts)
    assert_same(weighted, HingeLossSVC(**options).fit(X.repeat(counts, 0), y.repeat(counts)), X)
    assert counts[weighted.support_].all()
    assert_array_equal(weighted.support_vectors_, X[weighted.support_])
    assert_array_equal(y[weighted.support_], np.repeat([0, 1, 2], weighted.n_support_))


@settings
def test_a_class_of_zero_weight_is_removed(options):
    X, y = noisy(150, 4, 3)
    removed = HingeLossSVC(**options).fit(X[y != 1], y[y != 1])
    assert_same(HingeLossSVC(**options).fit(X, y, y != 1), removed, X)
    assert_same(HingeLossSVC(class_weight={1: 0}, **options).fit(X, y), removed, X)


def test_balanced_class_weights_equal_sample_weights():
    X, y = noisy(200, 4, 3)
    weights = (len(y) / 3 / np.bincount(y))[y]
    assert_same(
        HingeLossSVC(class_weight="balanced").fit(X, y), HingeLossSVC().fit(X, y, weights), X
    )


def with_long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


def with_split_entries(X):
    """Store each value as two halves, out of order."""
    X = sparse.csr_array(X)
    rows = np.arange(X.shape[0]).repeat(np.diff(X.indptr))
    order = np.argsort(np.tile(rows, 2), kind="stable")
    return sparse.csr_array(
        (np.tile(X.data / 2, 2)[order], np.tile(X.indices, 2)[order], 2 * X.indptr), X.shape
    )


FORMS = [
    np.asfortranarray,
    np.float32,
    np.ndarray.tolist,
    pd.DataFrame,
    pl.DataFrame,
    lambda X: pd.DataFrame(X, dtype="Float64"),
    lambda X: X.astype(int),
    lambda X: X.repeat(2, axis=1)[:, ::2],
    lambda X: X.astype(">f8"),
    lambda X: sparse.csr_matrix(X, dtype=np.float32),
    with_long_indices,
    with_split_entries,
    *(
        getattr(sparse, f"{name}_array")
        for name in ("csr", "csc", "coo", "lil", "dok", "bsr", "dia")
    ),
]


@settings
@pytest.mark.parametrize("form", FORMS)
def test_every_container_gives_the_same_model(options, form):
    X, y = noisy(80, 6, 3)
    X = np.round(2 * X) * (abs(X) > 0.5)
    given = form(X)
    assert_same(HingeLossSVC(**options).fit(X, y), HingeLossSVC(**options).fit(given, y), X, given)


@settings
def test_the_callers_arrays_are_left_alone(options, tmp_path):
    X, y = noisy(80, 6, 3)
    np.save(tmp_path / "X.npy", X + 100)
    mapped, weights = np.load(tmp_path / "X.npy", mmap_mode="r"), np.full(80, 2.0)
    y.flags.writeable = weights.flags.writeable = False
    split = with_split_entries(X + 100)
    before = split.data.copy(), split.indices.copy()
    models = (
        HingeLossSVC(class_weight="balanced", **options).fit(Z, y, weights) for Z in (mapped, split)
    )
    assert_same(*models, mapped)
    assert_array_equal((split.data, split.indices), before)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_threads_do_not_change_the_model(kernel, n_classes):
    X, y = noisy(40_000 if kernel == "linear" else 3000, 120 if n_classes == 2 else 10, n_classes)
    with threadpool_limits(1):
        alone = HingeLossSVC(kernel=kernel).fit(X, y)
    with threadpool_limits(3):
        assert_same(alone, HingeLossSVC(kernel=kernel).fit(X, y), X[:100], atol=1e-9)


@pytest.mark.parametrize("shape", [(20_000, 100), (120, 30_000), None], ids=str)
def test_input_is_not_widened_or_made_dense(shape):
    X, y = noisy(*shape, noise=0.1) if shape else text_like(400, 50_000)
    X = X.astype(np.float32)
    HingeLossSVC().fit(X, y)  # compiles
    tracemalloc.start()
    HingeLossSVC().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (8 if shape else 1) * X.shape[0] * X.shape[1]
