"""The linear machine on Dask arrays gives the answer that it gives in memory."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ece285 import HingeLossSVC, HingeLossSVCCV
from sklearn_ece285._cluster import Shards, _worker
from sklearn_ece285.svm import _linear
from tests.oracles.margin import assert_certified
from tests.svm.problems import noisy


def computed(model):
    for name in ("support_", "support_vectors_", "dual_coef_"):
        lazy = getattr(model, name)
        setattr(model, name, lazy.compute())
        assert getattr(model, name).shape == lazy.shape
    return model


@pytest.mark.parametrize(
    ("options", "n_classes", "chunks"),
    [
        ({}, 2, ((1, 0, 170, 29, 100), (2, 3))),
        ({"class_weight": "balanced", "scale_C": True, "C": 500}, 3, (77, -1)),
        ({"multi_class": "ovo", "fit_intercept": False}, 3, (150, -1)),
        ({"solver": "interior-point"}, 2, (-1, -1)),
        ({"solver": "gradient", "tol": 1e-9}, 2, (100, -1)),
    ],
    ids=str,
)
def test_any_chunking_gives_the_model_of_memory(client, options, n_classes, chunks):
    X, y = noisy(300, 5, n_classes)
    order = np.argsort(y)  # so that most chunks lack a class
    X, y, weights = X[order] + 3, np.array(list("abc"))[y[order]], np.arange(300.0) % 4
    lazy = da.from_array(X, chunks)
    ours = HingeLossSVC(**options).fit(lazy, da.from_array(y, 64), weights)
    local = HingeLossSVC(**options).fit(X, y, weights)
    assert isinstance(ours.predict(lazy), da.Array)
    assert_array_equal(ours.predict(lazy).compute(), local.predict(X))
    assert_allclose(ours.decision_function(lazy).compute(), local.decision_function(X), atol=1e-5)
    assert ours.score(lazy, y, weights) == pytest.approx(local.score(X, y, weights))
    for name in ("support_", "n_support_", "support_vectors_", "dual_coef_", "objective_"):
        assert_allclose(np.asarray(getattr(ours, name)), getattr(local, name), atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_a_tall_file_is_certified(client, tmp_path, dtype):
    X, y = noisy(40_000, 6)
    X = (100 * X + 1000).astype(dtype)
    np.save(tmp_path / "X.npy", X)
    da.from_array(X, (9000, 3)).to_zarr(tmp_path / "X.zarr")
    mapped = da.from_array(np.load(tmp_path / "X.npy", mmap_mode="r"), (15_000, -1))
    model = HingeLossSVC(warm_start=True)
    for lazy in (da.from_zarr(tmp_path / "X.zarr"), mapped):
        assert_certified(computed(model.fit(lazy, y)), X, y, 1.0)


def test_the_hard_margin_and_the_last_resort(client, monkeypatch):
    X, y = (part[2:] for part in noisy(80, 3, noise=0, seed=1))
    lazy = da.from_array(X, 30)
    assert_certified(computed(HingeLossSVC(np.inf).fit(lazy, y)), X, y, np.inf)
    monkeypatch.setattr(_linear, "NEWTON_STEPS", 1)
    assert_certified(computed(HingeLossSVC().fit(lazy, y)), X, y, 1.0)


def test_a_pickle_leaves_the_dask_arrays_behind(client):
    X, y = noisy()
    model = HingeLossSVC().fit(da.from_array(X, 70), y)
    with pytest.warns(UserWarning, match="support_.* not saved"):
        saved = pickle.dumps(model)
    assert b"dask" not in saved
    assert_array_equal(pickle.loads(saved).predict(X), model.predict(X))


def test_a_kernel_model_predicts_a_dask_array(client):
    X, y = noisy(n_classes=3)
    model = HingeLossSVC(kernel="rbf").fit(X, y)
    assert_allclose(model.decision_function(da.from_array(X, 70)), model.decision_function(X))


X = da.ones((8, 2), chunks=3)


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (HingeLossSVC(kernel="rbf"), X, "kernel compares"),
        (HingeLossSVC(solver="coordinate"), X, "one after another"),
        (HingeLossSVC(), da.ones((8, 50_000)), "normal equations"),
        (HingeLossSVC(), X[X[:, 0] > 0], "unknown chunk sizes"),
        (HingeLossSVC(), X[:5], "5 rows"),
        (HingeLossSVC(), X * np.nan, "NaN"),
        (HingeLossSVCCV(), X, "copies its folds"),
    ],
)
def test_what_cannot_run_is_refused(client, model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, np.arange(8) % 2)
    assert not any(client.run(lambda: len(_worker._holders)).values())


def test_a_cluster_is_asked_for():
    with pytest.raises(ValueError, match=r"Client\(\)"):
        Shards(list, [X])
