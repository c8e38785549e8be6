"""The estimators inside scikit-learn's and joblib's other machinery."""

from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier, StackingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.feature_selection import RFE
from sklearn.model_selection import HalvingGridSearchCV, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info

from sklearn_ece285 import HingeLossSVC, HingeLossSVCCV, RobustPCA, SignCNNClassifier

random = np.random.default_rng(0)
y = np.arange(180) % 3
hidden = 3 * np.eye(3)[y] + 0.4 * random.normal(size=(180, 3))
X = hidden @ random.normal(size=(3, 36))

# Each classifier, with a grid to search.
CLASSIFIERS = {
    "linear": (HingeLossSVC(), {"C": [1e-2, 1]}),
    "rbf": (HingeLossSVC(kernel="rbf"), {"gamma": [1e3, "scale"]}),
    "path": (HingeLossSVCCV([0.1, 1], cv=2), {"kernel": ["linear", "rbf"]}),
    "network": (
        SignCNNClassifier((4,), dense_units=(16,), epochs=30, augment=False, random_state=0),
        {"learning_rate": [1e-9, 1e-2]},
    ),
}
classifiers = pytest.mark.parametrize("name", CLASSIFIERS)


@classifiers
def test_meta_estimators(name):
    model, grid = CLASSIFIERS[name]
    for meta in (
        HalvingGridSearchCV(model, grid, cv=2, min_resources=90, factor=2, random_state=0),
        CalibratedClassifierCV(model, cv=2),
        BaggingClassifier(model, n_estimators=2, random_state=0),
        StackingClassifier([("one", model), ("other", HingeLossSVC())], cv=2),
    ):
        assert meta.fit(X, y).score(X, y) > 0.9, type(meta).__name__


def test_feature_elimination_keeps_the_informative_columns():
    table = np.hstack([random.normal(size=(180, 5)), hidden])
    assert_array_equal(
        RFE(HingeLossSVC(), n_features_to_select=3).fit(table, y).get_support(True), [5, 6, 7]
    )


def test_column_transformer_on_nullable_columns_with_a_cache(tmp_path):
    table = pd.DataFrame(X, dtype="Float64").add_prefix("x")
    table.iloc[::7, 3] = pd.NA
    columns = make_column_transformer(
        (RobustPCA(3), list(table.columns[:30])), (StandardScaler(), list(table.columns[30:]))
    )
    pipeline = make_pipeline(columns, HingeLossSVC(), memory=str(tmp_path)).set_output(
        transform="pandas"
    )
    first, cached = (clone(pipeline).fit(table, y) for _ in range(2))
    assert first.score(table, y) > 0.95
    assert_allclose(cached.decision_function(table), first.decision_function(table))
    assert first[-1].feature_names_in_[0] == "robustpca__robustpca0"


@classifiers
def test_weights_arrive_through_metadata_routing(name):
    model, weights, fold = CLASSIFIERS[name][0], 1.0 + 5 * (y == 1), np.arange(120)
    noisy = np.where(np.arange(180) % 4, y, 1)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = (
            clone(model).set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        )
        options = {
            "cv": [(fold, fold)],
            "params": {"sample_weight": weights},
            "return_estimator": True,
        }
        routed = cross_validate(make_pipeline(routed), X, noisy, **options)["estimator"][0]
    method = "predict_proba" if name == "network" else "decision_function"
    weighted, plain = (clone(model).fit(X[fold], noisy[fold], w) for w in (weights[fold], None))
    assert_allclose(getattr(routed, method)(X), getattr(weighted, method)(X))
    assert not np.allclose(getattr(routed, method)(X), getattr(plain, method)(X))


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_joblib_back_ends(backend):
    pipeline = make_pipeline(RobustPCA(), HingeLossSVC(kernel="rbf"))
    options = {"cv": 2, "scoring": own_class_score, "error_score": "raise"}
    expected = cross_val_score(pipeline, X, y, **options)
    with joblib.parallel_config(backend, n_jobs=2):
        assert_allclose(cross_val_score(pipeline, X, y, **options), expected, rtol=1e-6)


def own_class_score(model, X, y):
    return model.decision_function(X)[np.arange(len(y)), y].mean()


@pytest.mark.parametrize("name", ["linear", "rbf", "network", "pursuit"])
def test_eight_threads_fit_at_once(name):
    model = RobustPCA(random_state=0) if name == "pursuit" else CLASSIFIERS[name][0]
    method = {"pursuit": "transform", "network": "predict_proba"}.get(name, "decision_function")
    copies = 1 if name == "network" else 8
    tall = np.tile(X, (copies, 1)) + 0.1 * random.normal(size=(180 * copies, 36))

    def fit(_):
        return getattr(clone(model).fit(tall, np.tile(y, copies)), method)(X)

    expected = fit(None)
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(fit, range(8)):
            assert_allclose(result, expected, atol=1e-3)
    assert [library["num_threads"] for library in threadpool_info()] == before
