"""The classifiers inside scikit-learn, from one fit to the next, and on bad input."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from sklearn_ece285 import HingeLossSVC, HingeLossSVCCV
from tests.oracles.margin import recomputed_gap
from tests.svm.problems import noisy


@estimator_checks.parametrize_with_checks(
    [HingeLossSVC(), HingeLossSVC(kernel="rbf", gamma=0.5), HingeLossSVCCV()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [HingeLossSVC(), HingeLossSVCCV()])
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_param_validation",
        "check_class_weight_balanced_linear_classifier",
    ],
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_further_scikit_learn_checks(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_grid_search_in_two_processes():
    X, y = noisy(300, 5, 3, noise=0.1)
    pipeline, grid = (
        make_pipeline(StandardScaler(), HingeLossSVC()),
        {"hingelosssvc__C": [1e-5, 10]},
    )
    parallel, serial = (GridSearchCV(pipeline, grid, n_jobs=n).fit(X, y) for n in (2, 1))
    assert_allclose(parallel.cv_results_["mean_test_score"], serial.cv_results_["mean_test_score"])
    assert parallel.best_params_ == {"hingelosssvc__C": 10}


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
@pytest.mark.parametrize("scoring", [None, "f1_macro", make_scorer(lambda a, b: np.mean(a == b))])
@pytest.mark.filterwarnings("ignore:The scoring .* does not support sample_weight")
def test_cv_scores_are_those_of_a_grid_search(kernel, scoring):
    X, y = noisy(240, 5, 3)
    X = X @ X.T if kernel == "precomputed" else X
    Cs, extra = (
        [10, 0.01, 1, 0.1],
        {"sample_weight": 1.0 + np.arange(240) % 3, "groups": np.arange(240) % 7},
    )
    options = {"kernel": kernel, "tol": 1e-8}
    path = HingeLossSVCCV(Cs, cv=GroupKFold(3), scoring=scoring, **options).fit(X, y, **extra)
    grid = GridSearchCV(HingeLossSVC(**options), {"C": Cs}, cv=GroupKFold(3), scoring=scoring)
    grid.fit(X, y, **extra)
    assert_allclose(path.scores_, [grid.cv_results_[f"split{k}_test_score"] for k in range(3)])
    assert grid.best_params_["C"] == path.C_
    assert_allclose(path.decision_function(X), grid.decision_function(X))


@pytest.mark.parametrize(
    ("options", "n_rows"),
    [
        ({}, 5000),
        ({"solver": "coordinate", "C": 0.1}, 500),
        ({"solver": "gradient"}, 500),
        ({"kernel": "rbf"}, 300),
        ({"kernel": "rbf", "multi_class": "ovr"}, 1000),
    ],
    ids=str,
)
def test_warm_start_saves_work_and_survives_other_data(options, n_rows):
    X, y = noisy(n_rows, 8, 3)
    model = HingeLossSVC(warm_start=True, **options)
    cold = model.fit(X, y).n_iter_
    assert model.fit(X, y).n_iter_ < cold
    others = [noisy(n_rows, 8, 3, seed=1), noisy(50, 8, 3), noisy(50, 3, 3), noisy(50, 3, 2)]
    for factor, (X, y) in zip([5, 0.01, 20, 1], others, strict=True):
        model.set_params(C=model.C * factor).fit(X, y)
        assert recomputed_gap(model, X, y, model.C) <= 1e-4


def test_gradient_descent_begins_at_the_given_start():
    X, y = noisy()
    best = HingeLossSVC().fit(X + 50, y)
    with pytest.warns(ConvergenceWarning):
        cold, warm = (
            HingeLossSVC(solver="gradient", max_iter=1).fit(X + 50, y, None, *start)
            for start in ((), (100 * best.coef_, 100 * best.intercept_))
        )
    assert not np.allclose(cold.coef_, warm.coef_, atol=1e-2)


def test_changing_the_kernel_leaves_nothing_stale():
    X, y = noisy()
    model = HingeLossSVC(warm_start=True)
    for kernel in ("linear", "rbf", "linear"):
        model.set_params(kernel=kernel).fit(X, y)
        assert hasattr(model, "coef_") == (kernel == "linear")
        assert_allclose(
            model.decision_function(X), clone(model).fit(X, y).decision_function(X), atol=1e-2
        )


@pytest.mark.parametrize(
    "encode",
    [
        lambda y: np.array(["é", "b"])[y],
        lambda y: y.astype(bool),
        lambda y: pd.Series(np.array(["z", "b"])[y], dtype="category"),
        lambda y: pd.Series(np.array(["z", "b"])[y], dtype="string"),
        lambda y: pd.Series(y, dtype="Int64"),
        lambda y: pd.Series(y, dtype="boolean"),
    ],
)
def test_labels_of_any_type_come_back(encode):
    X, y = noisy()
    expected = np.asarray(encode(HingeLossSVC().fit(X, y).predict(X)))
    assert_array_equal(HingeLossSVC().fit(X, encode(y)).predict(X), expected)


def test_verbose_shows_a_bar_and_quiet_is_quiet(capsys):
    X, y = noisy()
    HingeLossSVCCV(2).fit(X, y)
    assert capsys.readouterr() == ("", "")
    HingeLossSVCCV(2, verbose=1).fit(X, y)
    shown = capsys.readouterr().err
    assert "10/10" in shown
    assert "gap=" in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": np.full((4, 2), np.nan)}, "NaN"),
        ({"X": sparse.csr_array(np.full((4, 2), np.inf))}, "infinity"),
        ({"X": np.arange(8.0).reshape(4, 2) * 1e200}, "overflow"),
        ({"X": np.empty((0, 2)), "y": []}, "0 sample"),
        ({"y": [1, 1, 1, 1]}, "1 class"),
        ({"y": [0, 1, 0]}, "inconsistent"),
        ({"y": [0.5, 1, 0, 1]}, "continuous"),
        ({"y": [np.nan, 1, 0, 1]}, "NaN"),
        ({"sample_weight": [1, -1, 1, 1]}, "Negative"),
        ({"sample_weight": [1, 0, 1, 0]}, "1 class"),
        ({"coef_init": [1, 2, 3]}, "coef_init has shape"),
        ({"intercept_init": np.nan}, "intercept_init"),
    ],
)
def test_bad_input_is_named_and_the_last_fit_stands(arguments, message):
    X, y = noisy()
    model = HingeLossSVC().fit(X, y)
    before = model.decision_function(X)
    with pytest.raises(ValueError, match=message):
        model.fit(**{"X": np.eye(4, 2), "y": [0, 1, 0, 1], **arguments})
    assert_array_equal(model.decision_function(X), before)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_predict_refuses_nan_even_in_a_column_of_zero_weight(kernel, bad, container):
    X, y = noisy(600)
    X[:, 0] = 0
    model = HingeLossSVC(kernel=kernel).fit(X, y)
    X[-1, 0] = bad
    with pytest.raises(ValueError, match=r"NaN|infinity"):
        model.predict(container(X))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize(
    "X", [np.zeros((300, 2)), sparse.csr_array((300, 9000))], ids=["dense", "csr"]
)
def test_features_that_say_nothing(kernel, fit_intercept, X):
    y = np.arange(300) % 3 > 0
    model = (
        HingeLossSVC(kernel=kernel, fit_intercept=fit_intercept, warm_start=True)
        .fit(X, y)
        .fit(X, y)
    )
    assert recomputed_gap(model.set_params(gamma=1.0), X, y, 1.0) <= 1e-4
    assert model.predict(X).all() or not fit_intercept


@pytest.mark.parametrize("names", [[0, 1, 2], ["0", "1", "2"], [0.0, 1.0, 2.0]], ids=str)
def test_class_weights_are_looked_up_by_the_labels_as_given(names):
    X, y = noisy(200, 4, 3)
    labels = np.array(names)[y]
    for kept in (y >= 0, y < 2):
        model = HingeLossSVC(class_weight={names[2]: 5}).fit(X, labels, kept)
        assert_allclose(model.coef_, HingeLossSVC().fit(X, y, kept * np.where(y == 2, 5, 1)).coef_)
    assert HingeLossSVCCV(2, class_weight="balanced").fit(X, labels).score(X, labels) > 0.6
    with pytest.raises(ValueError, match="class_weight names"):
        HingeLossSVC(class_weight={"typo": 5}).fit(X, labels)


def test_cv_under_metadata_routing():
    X, y = noisy(120, noise=2)
    extra = {"sample_weight": 1.0 + 9 * y, "groups": np.arange(120) % 5}
    with sklearn.config_context(enable_metadata_routing=True):
        scoring = get_scorer("accuracy").set_score_request(sample_weight=False)
        path = HingeLossSVCCV([1, np.inf], cv=GroupKFold(3), scoring=scoring)
        make_pipeline(path.set_fit_request(sample_weight=True)).fit(X, y, **extra)
        model = HingeLossSVC().set_fit_request(sample_weight=True)
        scores = cross_val_score(model, X, y, cv=GroupKFold(3), scoring=scoring, params=extra)
    assert_allclose(path.scores_, np.column_stack([scores, np.full(3, np.nan)]))
    assert path.C_ == 1
