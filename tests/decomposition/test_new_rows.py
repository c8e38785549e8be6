"""``transform``, ``decompose`` and ``score_samples``."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import roc_auc_score

from sklearn_ece285 import RobustPCA
from sklearn_ece285.decomposition import _projection
from tests.oracles.pursuit import error, planted, spikes


@pytest.fixture(scope="module", params=[(300, 80), (80, 600)], ids=["tall", "wide"])
def fitted(request):
    """A model, and clean rows from its subspace that it has not seen."""
    m, n = request.param
    L, S = planted(m + 100, n, 3)
    return RobustPCA().fit((L + S)[:m]), L[m:]


@pytest.mark.parametrize("factor", [0.01, 1, 2, 10, 1e6])
@pytest.mark.parametrize("size", [20, 1e12])
def test_corrupted_rows_of_any_size_are_recovered(fitted, factor, size):
    model, clean = fitted
    outliers = spikes(clean.shape, 0.1, np.random.default_rng(1), size)
    X = factor * (clean + outliers)
    assert error(model.inverse_transform(model.transform(X)), factor * clean) < 1e-3
    assert error(model.decompose(X)[1], factor * outliers) < 1e-3


def test_missing_entries_are_ignored_and_filled(fitted):
    model, clean = fitted
    rng = np.random.default_rng(1)
    missing = rng.random(clean.shape) < 0.3
    missing[0] = True
    X = np.where(missing, np.nan, clean + spikes(clean.shape, 0.05, rng))
    low_rank, sparse = model.decompose(X)
    assert error(low_rank[1:], clean[1:]) < 1e-3
    assert not low_rank[0].any()
    assert not sparse[missing].any()
    assert np.isfinite(model.score_samples(X)).all()


def test_a_row_is_the_same_alone_as_in_a_batch(fitted):
    model, clean = fitted
    rng = np.random.default_rng(1)
    X = (clean + rng.normal(size=clean.shape)) * 10 ** rng.uniform(-3, 3, (len(clean), 1))
    alone = np.vstack([model.transform(row[None]) for row in X])
    np.testing.assert_allclose(alone, model.transform(X), rtol=1e-9, atol=1e-9)


def test_abnormal_rows_score_lower(fitted):
    model, clean = fitted
    rng = np.random.default_rng(1)
    normal = np.arange(len(clean)) % 4 > 0
    X = clean + 0.05 * rng.normal(size=clean.shape)
    X[~normal] = rng.permuted(X[~normal], axis=1)
    assert roc_auc_score(normal, model.score_samples(X)) == 1


@pytest.mark.parametrize("noise", [0.0, 0.5])
@pytest.mark.parametrize(("iterations", "limit"), [(0, 1e-4), (24, 2e-2)])
def test_coordinates_solve_the_row_problem(noise, iterations, limit, monkeypatch):
    X = load_wine().data
    model = RobustPCA(noise=noise).fit(X)
    # With a single iteration left, the interior-point method does all the work.
    monkeypatch.setattr(_projection, "_ITERATIONS", iterations or 1 - 5 * model.rank_)
    rows = X[::30].copy()
    rows[0, 3] = np.nan
    Z = cp.Variable((len(rows), model.rank_))
    errors = cp.multiply(~np.isnan(rows), np.nan_to_num(rows) - Z @ model.components_)
    knee = 3 * noise
    loss = cp.huber(errors, knee) / (2 * knee) if noise else cp.abs(errors)
    penalty = cp.sum(cp.square(Z) @ (0.5 / model.singular_values_))
    cp.Problem(cp.Minimize(penalty + model.lam_ * cp.sum(loss))).solve(cp.CLARABEL)
    assert error(model.transform(rows), Z.value) < limit


@pytest.mark.parametrize("factor", [1e-150, 1e150])
def test_extreme_scales(factor):
    L, S = planted(100, 40, 2)
    model = RobustPCA().fit(factor * (L + S))
    assert error(model.decompose(factor * (L + S))[0] / factor, L) < 1e-2


def test_an_offset_does_not_hide_new_outliers():
    L, S = planted(200, 60, 2)
    model = RobustPCA().fit((L + S)[:150] + 1e6)
    assert error(model.decompose((L + S)[150:] + 1e6)[1], S[150:]) < 5e-2


def test_n_components_limits_only_the_output():
    X = sum(planted(100, 60, 4))
    whole, narrow, roomy = (RobustPCA(count).fit(X) for count in (None, 2, 9))
    assert (narrow.rank_, narrow.n_components_, roomy.n_components_) == (4, 2, 4)
    np.testing.assert_array_equal(narrow.low_rank_, whole.low_rank_)
    np.testing.assert_array_equal(narrow.transform(X), whole.transform(X)[:, :2])
    np.testing.assert_array_equal(narrow.decompose(X), whole.decompose(X))
    assert narrow.components_.shape == (2, 60)
    assert narrow.get_feature_names_out().tolist() == ["robustpca0", "robustpca1"]


@pytest.mark.parametrize(("width", "n_wrong"), [(4, 1), (8, 3), (13, 4), (13, 6), (60, 25)])
def test_errors_in_under_half_of_a_row_do_not_pull_harder_as_they_grow(width, n_wrong):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 2)) @ random.normal(size=(2, width))
    model = RobustPCA().fit(X + 0.1 * random.normal(size=X.shape))
    spike = np.arange(width) < n_wrong
    large, larger = (model.decompose(X[:20] + size * spike)[0] for size in (1e6, 1e9))
    assert np.linalg.norm(large - larger) < 0.05 * np.linalg.norm(large)
