"""Kernel machines against libsvm and a gap recomputed with scikit-learn's kernels."""

import warnings
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from sklearn_ece285 import HingeLossSVC
from sklearn_ece285.datasets import make_spiral
from sklearn_ece285.svm import _smo
from sklearn_ece285.svm._smo_loops import gaussian
from tests.oracles.margin import assert_certified, recomputed_gap
from tests.svm.problems import noisy, text_like


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("n_rows", [90, 1100])
@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "rbf"},
        {"kernel": "rbf", "gamma": "auto", "class_weight": "balanced"},
        {"kernel": "poly", "degree": 2, "coef0": 1.0},
        {"kernel": "poly", "gamma": 0.1},
        {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.5},
        {"kernel": "linear"},
    ],
    ids=str,
)
def test_the_model_is_that_of_svc(options, n_rows, n_classes):
    X, y = noisy(n_rows, 5, n_classes)
    X *= 1.5
    ours = HingeLossSVC(multi_class="ovo", tol=1e-9, **options).fit(X, y)
    peer = SVC(tol=1e-9, **options).fit(X, y)
    # libsvm rounds the kernel to float32.
    assert_allclose(ours.intercept_, peer.intercept_, atol=2e-3)
    assert_array_equal(ours.support_, peer.support_)
    assert_array_equal(ours.n_support_, peer.n_support_)
    assert_allclose(ours.dual_coef_, peer.dual_coef_, atol=2e-2)
    assert np.mean(ours.predict(X) == peer.predict(X)) >= 0.999
    assert np.median(abs(ours.decision_function(X) - peer.decision_function(X))) < 1e-4
    assert np.isnan(ours.dual_gap_) == (options["kernel"] == "sigmoid")
    assert hasattr(ours, "coef_") == (options["kernel"] == "linear")


def test_tied_votes_go_as_in_svc_and_to_the_highest_score():
    X, y = noisy(300, 4, 8, noise=2)
    ours, peer = HingeLossSVC(kernel="rbf", tol=1e-8).fit(X, y), SVC(tol=1e-8).fit(X, y)
    X = np.random.default_rng(1).normal(size=(1000, 4))
    assert (peer.decision_function(X).argmax(axis=1) != peer.predict(X)).sum() > 3
    assert_array_equal(ours.predict(X), peer.predict(X))
    assert_array_equal(ours.predict(X), ours.decision_function(X).argmax(axis=1))


@pytest.mark.parametrize("seed", range(24))
def test_random_settings_are_certified(seed, monkeypatch):
    random = np.random.default_rng(seed)
    monkeypatch.setattr(_smo, "ACTIVE_ROWS", 150)  # so that these sizes have phases
    X, y = noisy(
        random.choice([40, 500, 2200]),
        random.choice([2, 30, 320]),
        random.choice([2, 3]),
        seed=seed,
    )
    if seed % 3 == 0:
        X = sparse.csr_array(X * (abs(X) > 1.5))
    weights = random.uniform(0.1, 2, len(y))
    model = HingeLossSVC(
        C=10 ** random.uniform(-3, 2),
        kernel=random.choice(["rbf", "poly"]).item(),
        coef0=1.0,
        fit_intercept=bool(seed % 4),
        multi_class=random.choice(["ovr", "ovo"]).item(),
        cache_size=random.choice([0.001, 1.0, 200.0]),
    )
    assert_certified(model.fit(X, y, weights), X, y, model.C * weights)


@pytest.mark.parametrize("solver", ["auto", "interior-point"])
def test_very_sparse_input(solver):
    X, y = text_like(300, 10_000)
    model = HingeLossSVC(kernel="rbf", solver=solver).fit(X, y)
    assert_certified(model, X, y, 1.0)
    assert_allclose(model.decision_function(X[:9]), model.decision_function(X[:9].toarray()))
    assert sparse.issparse(model.support_vectors_)


@pytest.mark.parametrize("n_rows", [60, 1000])
def test_precomputed_and_callable_equal_the_named_kernel(n_rows):
    X, y = noisy(n_rows, 4, 3 if n_rows < 100 else 2)
    kernel, weights = partial(rbf_kernel, gamma=0.2), np.arange(n_rows) % 3 * 1.0 + (y > 0)
    named = HingeLossSVC(kernel="rbf", gamma=0.2, tol=1e-9).fit(X, y, weights)
    called = HingeLossSVC(kernel=kernel, tol=1e-9).fit(X, y, weights)
    given = HingeLossSVC(kernel="precomputed", tol=1e-9).fit(kernel(X), y, weights)
    expected = named.decision_function(X + 0.1)
    assert_allclose(called.decision_function(X + 0.1), expected, atol=1e-6)
    assert_allclose(given.decision_function(kernel(X + 0.1, X)), expected, atol=1e-6)
    assert_allclose(cross_val_score(given, kernel(X), y), cross_val_score(named, X, y))


@pytest.mark.parametrize("n_rows", [200, 1500])
def test_hard_margin_on_the_spiral(n_rows):
    X, y = make_spiral(n_rows, n_classes=3, noise=0.01, random_state=0)
    assert_certified(HingeLossSVC(np.inf, kernel="rbf", gamma=10).fit(X, y), X, y, np.inf)


def test_the_exponential_is_right_to_rounding():
    products = -np.append(np.linspace(0, 150, 5000), [1e4, 1e300])[None] / 2
    expected = np.exp(2 * products)
    gaussian(products, np.zeros(1), np.zeros(products.size), 1.0)
    assert_allclose(products, expected, rtol=1e-13, atol=1e-89)


@pytest.mark.parametrize("gamma", ["scale", "auto"])
def test_a_polynomial_on_unscaled_data_ends(gamma):
    X, y = load_breast_cancer(return_X_y=True)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model = HingeLossSVC(kernel="poly", gamma=gamma).fit(X, y)
    assert caught or recomputed_gap(model, X, y, 1.0) <= 1e-4
    assert all(w.category is ConvergenceWarning and "Scaling" in str(w.message) for w in caught)
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"kernel": "poly", "degree": 80, "gamma": 1}, lambda X: X * 1e3, "overflows"),
        ({"kernel": "rbf"}, lambda X: X * 1e200, "overflows"),
        ({"kernel": "precomputed"}, lambda X: X, "square"),
        ({"kernel": "precomputed"}, lambda X: np.triu(X @ X.T), "symmetric"),
        ({"kernel": lambda A, B: A @ B.T * np.nan}, lambda X: X, "NaN"),
        ({"kernel": lambda A, B: A.sum(axis=1)}, lambda X: X, "all pairs"),
        ({"kernel": "rbf", "solver": "coordinate"}, lambda X: X, "kernel='linear'"),
    ],
)
def test_a_bad_kernel_is_named(options, change, message):
    X, y = noisy(30)
    with pytest.raises(ValueError, match=message):
        HingeLossSVC(**options).fit(change(X), y)


def test_bad_samples_to_predict_are_named():
    X, y = noisy(30)
    with pytest.raises(ValueError, match="column for each training sample"):
        HingeLossSVC(kernel="precomputed").fit(X @ X.T, y).predict(X)
    with pytest.raises(ValueError, match="overflows"):
        HingeLossSVC(kernel="poly").fit(X, y).predict(X * 1e70)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [300, 1200])
@pytest.mark.parametrize("wild", ["first", "few", "timestamps"])
def test_values_far_from_the_rest_cost_no_digits(wild, n_rows, container):
    X, y = noisy(n_rows, 5, noise=0.2)
    if wild == "timestamps":
        X[:, 0] += 1.7e9 + 1e7 * (np.arange(n_rows) % 30)
    else:
        X[[0] if wild == "first" else [5, 6, 7], 0] += 1e11
    exact = np.exp(-0.2 * cdist(X, X, "sqeuclidean"))
    expected = SVC(kernel="precomputed", tol=1e-8).fit(exact, y).decision_function(exact)
    model = HingeLossSVC(kernel="rbf", gamma=0.2, tol=1e-8).fit(container(X), y)
    assert_allclose(model.decision_function(container(X)), expected, atol=1e-4)


def test_a_generous_max_iter_does_as_well_as_the_default():
    X, y = load_breast_cancer(return_X_y=True)
    default = HingeLossSVC(kernel="poly", degree=2, gamma="auto").fit(X, y)
    for max_iter in (-1, 10**6):
        model = HingeLossSVC(kernel="poly", degree=2, gamma="auto", max_iter=max_iter).fit(X, y)
        assert model.objective_ == pytest.approx(default.objective_, rel=1e-4)


@pytest.mark.parametrize("kernel", [cdist, lambda A, B: np.tanh(A @ B.T - 1)])
def test_an_indefinite_kernel_claims_no_certificate(kernel):
    X, y = noisy(300)
    assert np.isnan(HingeLossSVC(kernel=kernel).fit(X, y).dual_gap_)
    assert np.isnan(HingeLossSVC(kernel="precomputed").fit(kernel(X, X), y).dual_gap_)


def test_a_cache_larger_than_memory_is_harmless():
    X, y = noisy(70_000, 2, noise=0.002)
    assert HingeLossSVC(kernel="rbf", cache_size=1e7).fit(X, y).score(X[:999], y[:999]) > 0.99
