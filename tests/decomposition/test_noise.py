"""The stable form of the pursuit, and the estimate of the noise."""

import numpy as np
import pytest

from sklearn_ece285 import RobustPCA
from tests import real_data
from tests.oracles.pursuit import error, planted


@pytest.mark.parametrize("noise", [0.01, 0.3])
@pytest.mark.parametrize(("m", "n", "rank"), [(200, 200, 10), (1500, 25, 2), (60, 900, 4)])
@pytest.mark.parametrize("change", ["none", "offset", "missing", "constant columns"])
def test_planted_rank_and_noise_are_found(m, n, rank, noise, change):
    L, S = planted(m, n, rank)
    rng = np.random.default_rng(1)
    X = L + S + noise * rng.normal(size=L.shape)
    if change == "offset":
        X += 1e6
    elif change == "missing":
        X[rng.random(X.shape) < 0.15] = np.nan
    elif change == "constant columns":
        X = np.hstack([X, np.zeros_like(X)])
    model = RobustPCA(noise="auto").fit(X)
    assert model.rank_ == rank + (change == "offset")
    assert 0.8 * noise < model.noise_ < 1.6 * noise
    assert np.mean(model.sparse_ != 0) < 0.1
    assert (model.sparse_[:, :n] != 0)[(S != 0) & ~np.isnan(X[:, :n])].mean() > 0.99


def test_new_rows_are_split_as_the_training_rows_were():
    L, S = planted(200, 80, 3)
    X = L + S + 0.1 * np.random.default_rng(1).normal(size=L.shape)
    model = RobustPCA(noise=0.1).fit(X)
    low_rank, sparse = model.decompose(X)
    assert error(low_rank, model.low_rank_) < 1e-3
    assert error(sparse, model.sparse_) < 1e-3


@pytest.mark.parametrize("X", [np.ones((30, 20)), np.outer(np.arange(30), np.arange(1, 21.0))])
def test_noiseless_data_is_left_alone(X):
    assert error(RobustPCA(noise="auto").fit(X).low_rank_, X) < 1e-2


@pytest.mark.real_data
def test_the_escalator_has_a_low_rank_background_and_a_sparse_foreground():
    model = RobustPCA(noise="auto").fit(real_data.packed("escalator").reshape(200, -1))
    assert model.rank_ <= 25
    assert np.mean(model.sparse_ == 0) > 0.8
