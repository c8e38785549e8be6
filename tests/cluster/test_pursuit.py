"""Robust PCA of Dask arrays gives the answer that it gives in memory."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_ece285 import RobustPCA
from sklearn_ece285.decomposition import _estimator, robust_pca

random = np.random.default_rng(0)
L = random.normal(size=(500, 2)) @ random.normal(size=(2, 80))
S = np.where(random.random(L.shape) < 0.03, 20.0, 0)


@pytest.mark.parametrize("chunks", [((1, 0, 299, 200), 33), (-1, 25)], ids=["uneven", "columns"])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose], ids=["tall", "wide"])
def test_the_planted_parts_come_back(client, turn, chunks):
    X, lazy = turn(L + S), da.from_array(L + S, chunks)
    lazy = lazy if X.shape == lazy.shape else lazy.T
    model, local = RobustPCA().fit(lazy), RobustPCA().fit(X)
    pairs = [
        (model.low_rank_, turn(L)),
        (model.sparse_, turn(S)),
        (model.transform(lazy), local.transform(X)),
        (model.inverse_transform(model.transform(lazy)), turn(L)),
        (model.decompose(lazy)[1], turn(S)),
        (model.score_samples(lazy), local.score_samples(X)),
    ]
    for result, expected in pairs:
        assert isinstance(result, da.Array)
        assert_allclose(result.compute(), expected, atol=2e-2)
    assert model.objective_ == pytest.approx(local.objective_, rel=1e-5)
    with pytest.warns(UserWarning, match="low_rank_, sparse_ are Dask arrays"):
        assert_allclose(pickle.loads(pickle.dumps(model)).transform(X), model.transform(X))


@pytest.mark.parametrize(
    ("options", "scale"),
    [({"noise": "auto"}, np.float32(1)), ({"svd_solver": "full"}, np.float64(1e9))],
)
def test_noisy_data_with_holes_from_zarr(client, tmp_path, options, scale):
    X = (L + S + 0.05 * np.random.default_rng(1).normal(size=L.shape)).astype(scale.dtype) * scale
    X[::9, ::7] = np.nan
    da.from_array(X, (170, 50)).to_zarr(tmp_path / "X.zarr")
    model = RobustPCA(**options).fit(da.from_zarr(tmp_path / "X.zarr"))
    local = RobustPCA(**options).fit(X)
    assert model.objective_ == pytest.approx(local.objective_, rel=1e-4)
    assert model.sparse_.compute().dtype == model.low_rank_.compute().dtype == X.dtype
    assert_allclose(model.low_rank_.compute() / scale, local.low_rank_ / scale, atol=0.05)


def test_no_low_rank_part(client):
    low_rank, sparse = robust_pca(da.zeros((30, 4), chunks=11))
    assert not low_rank.compute().any()
    assert not sparse.compute().any()


def test_large_components_stay_on_the_cluster(client, monkeypatch):
    monkeypatch.setattr(_estimator, "_BASIS_BYTES", 100)
    model = RobustPCA().fit(da.from_array((L + S).T, 200))
    basis = model.components_.compute()
    assert_allclose(L.T @ basis.T @ basis, L.T, atol=1e-4)
    with pytest.raises(ValueError, match="left on the cluster"):
        model.transform(L.T)


X = da.ones((8, 2), chunks=3)


@pytest.mark.parametrize(
    ("model", "X", "message"),
    [
        (RobustPCA(svd_solver="arpack"), X, "whole matrix"),
        (RobustPCA(), da.ones((9000, 9000)), "shorter side"),
        (RobustPCA(), X[X[:, 0] > 0], "unknown chunk sizes"),
        (RobustPCA(), X * np.inf, "infinity"),
    ],
)
def test_what_cannot_run_is_refused(client, model, X, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X)
