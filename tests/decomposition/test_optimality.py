"""The split is optimal, and its certificate is true."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from sklearn_ece285 import RobustPCA
from tests import real_data
from tests.oracles.pursuit import error, objective, optimum, planted, table_one

pytestmark = pytest.mark.filterwarnings("ignore:The low-rank part is zero")


def _missing(X, rng):
    return np.where(rng.random(X.shape) < 0.3, np.nan, X)


KINDS = {
    "planted": lambda X, rng: X,
    "noise": lambda X, rng: rng.normal(size=X.shape),
    "counts": lambda X, rng: rng.poisson(1.0, X.shape).astype(float),
    "one row": lambda X, rng: X[:1],
    "one column": lambda X, rng: X[:, :1],
    "tiny": lambda X, rng: 1e-8 * X,
    "huge": lambda X, rng: 1e8 * X,
    "unscaled": lambda X, rng: X * 10 ** rng.uniform(-2, 2, X.shape[1]),
    "missing": _missing,
    "offset": lambda X, rng: X + 1e6,
}


def assert_optimal(model, X, best, tau=0.0):
    reached = objective(X, model.low_rank_, model.lam_, tau)
    assert model.objective_ == pytest.approx(reached, rel=1e-9)
    assert reached <= best * (1 + 1e-4)
    assert reached - best <= (model.dual_gap_ + 1e-12) * reached
    assert model.dual_gap_ < 2e-2


@pytest.mark.filterwarnings("ignore:Solution may be inaccurate")
@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_small_problems_reach_the_optimum(kind, seed):
    rng = np.random.default_rng(seed)
    m, n = rng.integers(4, 15, 2)
    X = KINDS[kind](sum(planted(m, n, 1 + seed % 2, 0.1, seed)), rng)
    model = RobustPCA().fit(X)
    assert_optimal(model, X, optimum(X))
    rest = np.nan_to_num(X - model.low_rank_ - model.sparse_)
    assert np.linalg.norm(rest) <= 1e-7 * np.linalg.norm(np.nan_to_num(X))


@pytest.mark.parametrize(("noise", "lam"), [(0.02, None), (0.3, None), (0.1, 0.5), (0.0, 0.6)])
@pytest.mark.parametrize("missing", [False, True])
def test_noise_and_lam_give_the_optimum_of_their_problem(noise, lam, missing):
    rng = np.random.default_rng(0)
    X = sum(planted(14, 10, 2)) + 0.1 * rng.normal(size=(14, 10))
    X = _missing(X, rng) if missing else X
    tau = 3 * noise * 14**0.5
    assert_optimal(RobustPCA(lam=lam, noise=noise).fit(X), X, optimum(X, lam, tau), tau)


@pytest.mark.parametrize("noise", [0.0, 0.1])
def test_the_gap_is_true_however_early_the_fit_stops(noise):
    X = np.random.default_rng(0).normal(size=(12, 9))
    tau = 3 * noise * 12**0.5
    best = optimum(X, tau=tau)
    for max_iter in range(1, 8):
        with pytest.warns(ConvergenceWarning, match="Raise max_iter"):
            model = RobustPCA(max_iter=max_iter, noise=noise).fit(X)
        assert 1 - best / objective(X, model.low_rank_, tau=tau) <= model.dual_gap_


def test_a_tighter_tol_comes_closer_to_the_optimum():
    X = np.random.default_rng(0).normal(size=(12, 9))
    assert RobustPCA(tol=1e-12).fit(X).objective_ <= optimum(X) * (1 + 1e-6)


@pytest.mark.parametrize("shape", [(60, 40), (120, 300)])
@pytest.mark.parametrize(
    ("factor", "offset", "size"),
    [
        (1, 1e6, 10),
        (1e-8, 0, 10),
        (1e8, 0, 10),
        (1e-150, 0, 10),
        (1e150, 0, 10),
        (1, 0, 1e4),
        (1, 0, 1e9),
        (1, 0, 1e30),
    ],
)
def test_spikes_are_found_at_any_scale_offset_and_size(shape, factor, offset, size):
    L, S = planted(*shape, 2, 0.03, size=size)
    model = RobustPCA().fit(factor * (L + S) + offset)
    assert model.rank_ == 2 + bool(offset)
    assert error((model.low_rank_ - offset) / factor, L) < (1e-2 if offset else 1e-5)
    assert error(model.sparse_ / factor, S) < 1e-2
    np.testing.assert_array_equal(np.abs(model.sparse_) > 0.1 * factor, S != 0)


@pytest.mark.parametrize("seed", range(8))
def test_detail_is_resolved_under_any_large_low_rank_part(seed):
    rng = np.random.default_rng(seed)
    m, n = rng.integers(50, 200, 2)
    L, S = planted(m, n, seed % 3, 0.02, seed)
    large = 10 ** rng.uniform(4, 7) * (rng.uniform(1, 2, (m, 1)) + rng.uniform(1, 2, n))
    X = L + S + large
    model = RobustPCA().fit(X)
    assert model.rank_ == 2 + seed % 3
    assert error(model.sparse_, S) < 2e-2
    assert error(model.decompose(X)[1], S) < 5e-2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_is_not_taken_for_detail(dtype):
    model = RobustPCA().fit(planted(300, 200, 3)[0].astype(dtype))
    assert model.rank_ == 3
    assert not model.sparse_.any()


@pytest.mark.parametrize("shape", [(12, 9), (300, 200)])
def test_ones_with_a_spike_and_zeros(shape):
    X = np.ones(shape)
    X[3, 4] = 10
    model = RobustPCA().fit(X)
    np.testing.assert_allclose(model.low_rank_, 1, atol=1e-5)
    assert np.argwhere(model.sparse_).tolist() == [[3, 4]]
    model = RobustPCA().fit(np.zeros(shape))
    assert not model.low_rank_.any()
    assert not model.sparse_.any()
    assert model.objective_ == model.dual_gap_ == 0


def test_small_matrices_with_most_entries_missing_converge():
    for seed in range(150):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=rng.integers(2, 7, 2))
        X.flat[1:][rng.random(X.size - 1) < 0.6] = np.nan
        assert RobustPCA().fit(X).dual_gap_ < 2e-2


def test_missing_entries_are_filled_in():
    L, S = planted(150, 100, 3)
    X = _missing(L + S, np.random.default_rng(1))
    model = RobustPCA().fit(X)
    assert error(model.low_rank_, L) < 1e-5
    np.testing.assert_allclose(model.sparse_, np.where(np.isnan(X), 0, S), atol=1e-4)
    assert not model.sparse_[np.isnan(X)].any()


@pytest.mark.parametrize("share", [0.05, 0.1])
@pytest.mark.parametrize(("tol", "limit"), [(1e-7, 1e-5), (1e-8, 1e-6)])
def test_table_one(share, tol, limit):
    L, S = table_one(500, share)
    model = RobustPCA(tol=tol).fit(L + S)
    assert model.rank_ == 25
    assert error(model.low_rank_, L) < limit
    np.testing.assert_array_equal(model.sparse_ != 0, S != 0)


def test_an_exact_recovery_keeps_no_crumbs():
    """At 12% corruption the multiplier often touches its constraints."""
    for seed in range(25):
        L, S = table_one(200, 0.12, seed)
        model = RobustPCA().fit(L + S)
        assert model.rank_ == 10
        np.testing.assert_array_equal(model.sparse_ != 0, S != 0)
        assert error(model.low_rank_ + model.sparse_, L + S) <= 1e-7


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [(100, 20), (3000, 12)])
def test_a_nearly_exact_recovery_stays_sparse_and_of_low_rank(shape, seed):
    model = RobustPCA().fit(sum(planted(*shape, 1, seed=seed)))
    assert model.rank_ == 1
    assert np.mean(model.sparse_ != 0) < 0.2


@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("name", ["wine", "digits", "breast_cancer", "iris"])
def test_ordinary_tables_converge(name, scaled):
    X = getattr(datasets, f"load_{name}")().data
    X = scale(X) if scaled else X
    model = RobustPCA().fit(X)
    assert model.dual_gap_ < 1e-2
    assert error(model.low_rank_ + model.sparse_, X) <= 1e-7
    assert error(model.inverse_transform(model.transform(X)), model.low_rank_) < 1e-2


@pytest.mark.real_data
def test_escalator():
    X = real_data.packed("escalator").reshape(200, -1).astype(float)
    model = RobustPCA().fit(X)
    assert objective(X, model.low_rank_) <= 500_485
    assert error(model.low_rank_ + model.sparse_, X) <= 1e-7
    assert model.objective_ * (1 - model.dual_gap_) <= 500_434.7
    assert error(model.decompose(X[::10])[0], model.low_rank_[::10]) < 1e-2
