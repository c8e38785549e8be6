"""The linear solvers reach the optimum, and the gap that they report is true."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from sklearn_ece285 import HingeLossSVC
from sklearn_ece285.svm import _certificate, _linear, hinge_loss_and_gradient, hinge_loss_svc
from tests import real_data
from tests.oracles.margin import assert_certified, optimum, recomputed, recomputed_gap
from tests.svm.problems import awkward, noisy, text_like

SOLVERS = ["auto", "interior-point", "coordinate", "gradient", "smo"]
POINTS = [
    "ex2_class{}",
    "ex3_class{}",
    "neural_net_class{}",
    "perceptron_data_class{}",
    "pointsClass{}Week6",
]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("shape", [(150, 4), (40, 90)])
def test_each_solver_matches_clarabel(solver, fit_intercept, shape):
    X, y = noisy(*shape)
    X += 0.5
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    model = HingeLossSVC(2.0, solver=solver, fit_intercept=fit_intercept).fit(X, y, weights)
    best, *_ = optimum(X, 2 * y - 1, 2 * weights, fit_intercept)
    assert model.objective_ == pytest.approx(best, rel=1e-4)
    assert model.objective_ == pytest.approx(recomputed(model, X, y, 2 * weights)[0, 0])
    assert model.margin_ == pytest.approx(1 / np.linalg.norm(model.coef_))
    assert_certified(model, X, y, 2 * weights)


@pytest.mark.parametrize("seed", range(120))
def test_awkward_problems_are_certified(seed):
    X, y, weights, C = awkward(seed)
    model = HingeLossSVC(C).fit(X, y, weights)
    assert recomputed_gap(model, X, y, C * weights) <= 1e-4


@pytest.mark.parametrize("C", [1e-6, 1e-2, 1e2, 1e6])
@pytest.mark.parametrize(
    "make",
    [
        lambda: noisy(20_000, 8),
        lambda: noisy(1500, 60, noise=0),
        lambda: noisy(400, 700),
        lambda: text_like(500, 20_000),
    ],
    ids=["tall", "separable", "wide", "text"],
)
def test_every_route_of_auto_is_certified(make, C):
    X, y = make()
    assert_certified(HingeLossSVC(C).fit(X, y), X, y, C)


def test_without_room_for_a_matrix_conjugate_gradients_finish(monkeypatch):
    monkeypatch.setattr(_linear, "MAX_ORDER", 10)
    monkeypatch.setattr(_linear, "MANY_PASSES", 3)
    X, y = noisy(400, 30)
    X *= np.logspace(-1, 2, 30)
    assert_certified(HingeLossSVC().fit(X, y), X, y, 1.0)
    with pytest.raises(ValueError, match="order 31"):
        HingeLossSVC(solver="interior-point").fit(X, y)


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_early_stop_warns_with_a_true_gap(solver):
    X, y = noisy(300, 10)
    with pytest.warns(ConvergenceWarning, match="duality gap of"):
        model = HingeLossSVC(10, solver=solver, max_iter=2).fit(X, y)
    best, *_ = optimum(X, 2 * y - 1, 10.0)
    assert model.n_iter_ <= 2
    assert model.dual_gap_ == pytest.approx(recomputed_gap(model, X, y, 10.0))
    assert model.objective_ * (1 - model.dual_gap_) <= best <= model.objective_


@pytest.mark.parametrize("solver", ["auto", "interior-point", "coordinate"])
def test_alpha_is_zero_off_the_margin(solver):
    X, y = noisy(3000, 12)
    model = HingeLossSVC(solver=solver).fit(X, y)
    margins = (2 * y - 1) * model.decision_function(X)
    assert margins[model.support_].max() < 1.05
    assert np.delete(margins, model.support_).min() > 0.95
    assert_allclose(model.dual_coef_ @ model.support_vectors_, model.coef_, atol=1e-3)


@pytest.mark.parametrize("solver", SOLVERS)
def test_an_interval_of_intercepts_gives_its_middle(solver):
    X, y = load_iris(return_X_y=True)
    X, y = X[y > 0], y[y > 0]
    model, peer = (
        HingeLossSVC(1e-3, solver=solver).fit(X, y),
        SVC(kernel="linear", C=1e-3).fit(X, y),
    )
    assert_allclose(model.intercept_, peer.intercept_, atol=2e-3)
    assert model.score(X, y) > 0.85


@pytest.mark.parametrize("solver", ["auto", "interior-point", "smo"])
@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_hard_margin(solver, scale):
    X, y = noisy(80, 3, noise=0, seed=1)
    X, y = X[2:], y[2:]
    model = HingeLossSVC(np.inf, solver=solver).fit(X * scale, y)
    _, w, _ = optimum(X, 2 * y - 1, np.inf)
    assert_allclose(model.coef_[0] * scale, w, rtol=1e-4)
    assert_certified(model, X * scale, y, np.inf)


def test_hard_margin_as_thin_as_that_of_raw_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    model = HingeLossSVC(np.inf).fit(X, y)
    assert model.score(X, y) == 1
    assert recomputed_gap(model, X, y, np.inf) <= 1e-4


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("n_rows", [30, 1200])
def test_hard_margin_refuses_classes_that_touch(kernel, n_rows):
    X, y = noisy(n_rows, 6)
    X[1] = X[0]
    with pytest.raises(ValueError, match="cannot be separated"):
        HingeLossSVC(np.inf, kernel=kernel).fit(X, y)


def test_scale_c_minimises_the_mean_loss():
    X, y = noisy()
    weights = np.random.default_rng(0).uniform(0, 2, len(y))
    model = HingeLossSVC(50, scale_C=True).fit(X, y, weights)
    losses = np.maximum(1 - (2 * y - 1) * model.decision_function(X), 0)
    value = np.sum(model.coef_**2) + 50 * np.average(losses, weights=weights)
    assert model.objective_ == pytest.approx(value)
    assert value == pytest.approx(2 * optimum(X, 2 * y - 1, 25 * weights / weights.sum())[0])


def test_hinge_loss_gradient_matches_differences():
    X, y = noisy()
    point, signs = np.random.default_rng(0).normal(size=6), 2 * y - 1

    def loss(p):
        return np.maximum(1 - signs * (X @ p[:-1] + p[-1]), 0).mean()

    value, gradient = hinge_loss_and_gradient(point[:-1], point[-1], X, signs)
    assert value == pytest.approx(loss(point))
    differences = [(loss(point + step) - loss(point - step)) / 2e-7 for step in 1e-7 * np.eye(6)]
    assert_allclose(np.append(*gradient), differences, atol=1e-6)
    with pytest.raises(ValueError, match=r"-1 and \+1"):
        hinge_loss_and_gradient(point[:-1], 0, X, y)


@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize(
    "name",
    ["cancer", *(pytest.param(n, marks=pytest.mark.real_data) for n in ["a9a", "svmguide1"])],
)
def test_real_data_matches_clarabel(name, C):
    X, y = load_breast_cancer(return_X_y=True) if name == "cancer" else real_data.libsvm(name)
    best, *_ = optimum(X, np.where(y > 0, 1, -1), C)
    model = HingeLossSVC(C).fit(X, y)
    assert recomputed(model, X, y, C)[0, 0] == pytest.approx(best, rel=1e-4)


@pytest.mark.real_data
@pytest.mark.parametrize("C", [0.01, 1, 100])
@pytest.mark.parametrize("pattern", POINTS)
def test_points_from_any_start(pattern, C):
    X, y = real_data.points(pattern)
    best, *_ = optimum(X, y, C)
    assert HingeLossSVC(C).fit(X, y).objective_ == pytest.approx(best, rel=1e-6)
    for start in np.random.default_rng(0).normal(size=(4, 3)) * [[0], [1], [1e2], [1e5]]:
        beta, beta0 = hinge_loss_svc(start[:2], start[2], X, y, 2 * len(y) * C)
        value = beta @ beta / 2 + C * np.maximum(1 - y * (X @ beta + beta0), 0).sum()
        assert value == pytest.approx(best, rel=1e-4)


@pytest.mark.parametrize("row", [0, 5])
@pytest.mark.parametrize("size", [1e8, 1e12, 1e20])
def test_one_wild_value_does_not_spoil_the_rest(row, size):
    X, y = noisy(300, 5, noise=0.2)
    without = HingeLossSVC().fit(np.delete(X, row, 0), np.delete(y, row))
    X[row, 0] = size * np.sign(without.coef_[0, 0]) * (2 * y[row] - 1)  # far on its own side
    model = HingeLossSVC().fit(X, y)
    assert_certified(model, X, y, 1.0)
    assert_allclose(model.coef_, without.coef_, atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"solver": "coordinate"}, {"kernel": "poly"}], ids=str)
def test_a_hard_margin_cut_short_does_not_blame_the_data(options):
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.raises(ValueError, match="stopped before"):
        HingeLossSVC(np.inf, max_iter=10, **options).fit(X, y)


@pytest.mark.parametrize("seed", range(20))
def test_the_intercept_is_the_middle_of_the_best_however_it_is_searched(seed, monkeypatch):
    monkeypatch.setattr(_certificate, "SORTED_BENDS", 0)
    monkeypatch.setattr(_certificate, "MOST_BENDS", 3)
    random = np.random.default_rng(seed)
    signs, scores = np.resize([1.0, -1.0], 40), random.normal(size=40).round(seed % 3)
    bounds, bends = random.integers(1, 2 + seed % 2, 40) * 0.1, signs - scores
    losses = np.maximum(signs * (bends - bends[:, None]), 0) @ bounds
    best = bends[losses < losses.min() + 1e-12]
    found = _certificate.best_intercept(
        _certificate.Problem(signs, signs, bounds, True), scores, 10.0 ** (seed - 10)
    )
    assert found == pytest.approx((best.min() + best.max()) / 2)


@pytest.mark.parametrize("C", [1e-3, 1, 1e3])
def test_classes_that_no_plane_helps_get_the_same_weights_warm_or_cold(C):
    X, y = noisy(9000, 4, 2)
    y[:600] = np.arange(600) % 2 + 2  # two rare classes, scattered through the others
    cold = HingeLossSVC(C).fit(X, y)
    warm = HingeLossSVC(C / 7, warm_start=True).fit(X, y).set_params(C=C).fit(X, y)
    assert_certified(warm, X, y, C)
    assert abs(cold.coef_[2:]).max() < 1e-2
    assert_allclose(warm.coef_[2:], cold.coef_[2:], rtol=1e-9)
