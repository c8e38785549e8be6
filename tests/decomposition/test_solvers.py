"""Every route through the solver gives the same split."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from sklearn_ece285 import RobustPCA
from sklearn_ece285.decomposition import _blocks, robust_pca
from tests.oracles.pursuit import error, objective, planted, textbook

SOLVERS = ["auto", "gram", "full", "randomized", "arpack", "fbpca"]


@pytest.mark.parametrize("shape", [(140, 110), (110, 140)])
@pytest.mark.parametrize("solver", SOLVERS)
def test_each_solver_grows_to_the_planted_rank(solver, shape):
    L, S = planted(*shape, 9)
    model = RobustPCA(svd_solver=solver, random_state=0).fit(L + S)
    assert model.rank_ == 9
    assert error(model.low_rank_, L) < 1e-5
    _, values, vectors = np.linalg.svd(model.low_rank_, full_matrices=False)
    np.testing.assert_allclose(model.singular_values_, values[:9], rtol=1e-9)
    np.testing.assert_allclose(np.abs(model.components_ @ vectors[:9].T), np.eye(9), atol=1e-7)
    np.testing.assert_array_equal(model.components_.max(1), np.abs(model.components_).max(1))


@pytest.mark.parametrize("solver", SOLVERS)
def test_each_solver_handles_full_rank_data(solver):
    X = np.random.default_rng(0).normal(size=(90, 60))
    model = RobustPCA(svd_solver=solver).fit(X)
    assert model.objective_ == pytest.approx(objective(X, textbook(X, 1e-6)[0]), rel=1e-4)
    assert model.rank_ == np.linalg.matrix_rank(model.low_rank_)


@pytest.mark.parametrize("noise", [0.001, 0.01, 0.1])
def test_subspace_iteration_misses_nothing_near_the_threshold(noise):
    X = sum(planted(200, 200, 10, 0.2)) + noise * np.random.default_rng(1).normal(size=(200, 200))
    auto, full = (RobustPCA(noise=1.7 * noise, svd_solver=name).fit(X) for name in ("auto", "full"))
    assert auto.objective_ == pytest.approx(full.objective_, rel=1e-7)
    assert auto.rank_ == full.rank_


@pytest.mark.parametrize("solver", ["auto", "randomized", "arpack", "fbpca"])
@pytest.mark.parametrize("seed", [None, 3])
def test_random_solvers_repeat_and_leave_the_global_generator_alone(solver, seed):
    X = sum(planted(80, 60, 2)).astype(np.float32)
    fits = []
    for global_seed in (1, 2):
        np.random.seed(global_seed)  # noqa: NPY002
        fits.append(RobustPCA(svd_solver=solver, random_state=seed).fit(X).low_rank_)
        assert np.random.rand() == np.random.RandomState(global_seed).rand()  # noqa: NPY002
    np.testing.assert_array_equal(*fits)
    assert fits[0].dtype == np.float32


@pytest.mark.parametrize("shape", [(60, 40), (70, 110)])
def test_the_textbook_iteration_is_reproduced_step_for_step(shape):
    X = sum(planted(*shape, 2))
    L, S, n_iter = textbook(X)
    model = RobustPCA(mu_growth=1).fit(X)
    assert model.n_iter_ == n_iter
    np.testing.assert_allclose(model.low_rank_, L, atol=1e-9)
    np.testing.assert_allclose(model.sparse_, S, atol=1e-9)


def test_a_feasible_but_frozen_split_warns():
    X = load_wine().data
    with pytest.warns(ConvergenceWarning, match='mu_growth="auto"'):
        frozen = RobustPCA(mu_growth=1.5).fit(X)
    assert error(frozen.low_rank_ + frozen.sparse_, X) <= 1e-7
    assert frozen.objective_ > 1.001 * RobustPCA().fit(X).objective_


@pytest.mark.parametrize("mu", [1e-6, 1.0, 1e4])
def test_steering_recovers_from_a_bad_first_mu(mu):
    L, S = planted(60, 40, 2)
    found, outliers = robust_pca(L + S, mu=mu)
    assert error(found, L) < 1e-5
    assert error(outliers, S) < 1e-5


@pytest.mark.parametrize("solver", ["auto", "gram", "full"])
def test_blocks_and_threads_change_nothing(solver, monkeypatch):
    L, S = planted(1500, 60, 3)
    X = L + S + 5
    whole = RobustPCA(svd_solver=solver).fit(X)
    monkeypatch.setattr(_blocks, "_BLOCK_ENTRIES", 1)
    fits = []
    for threads in (1, 3):
        with threadpool_limits(threads):
            fits.append(RobustPCA(svd_solver=solver).fit(X).low_rank_)
    np.testing.assert_array_equal(*fits)
    assert error(fits[0], whole.low_rank_) < 1e-6


@pytest.mark.parametrize("shape", [(50, 30), (400, 100), (100, 400)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("dtype", "limit"), [(np.float64, 1e-7), (np.float32, 2e-6)])
@pytest.mark.parametrize("factor", [1, 1e12])
def test_any_layout_and_precision_is_kept_and_never_written_to(shape, order, dtype, limit, factor):
    L, S = planted(*shape, 2, 0.03)
    X = np.array(factor * (L + S), dtype, order=order)
    before = X.copy()
    model = RobustPCA().fit(X)
    outputs = [model.low_rank_, model.sparse_, model.components_, model.singular_values_]
    outputs += [model.transform(X), *model.decompose(X), model.score_samples(X)]
    assert {output.dtype.type for output in outputs} == {dtype}
    assert not any(np.shares_memory(output, X) for output in outputs)
    np.testing.assert_array_equal(X, before)
    assert error(model.low_rank_, factor * L) < 1e-4
    assert error(model.low_rank_.astype(float) + model.sparse_, X.astype(float)) <= limit


def test_a_loose_tol_may_end_in_single_precision_and_still_gives_double():
    X = sum(planted(400, 100, 3))
    L, S = robust_pca(X, delta=1e-3)
    assert L.dtype == S.dtype == np.float64
    assert 1e-7 < error(L + S, X) <= 1e-3
