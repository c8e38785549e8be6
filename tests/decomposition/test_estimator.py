"""RobustPCA as a scikit-learn estimator."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks as checks

from sklearn_ece285 import RobustPCA
from sklearn_ece285.decomposition import robust_pca
from tests.oracles.pursuit import planted

X = sum(planted(40, 20, 2))


@checks.parametrize_with_checks([RobustPCA(), RobustPCA(2, noise="auto")])
@pytest.mark.filterwarnings("ignore:The low-rank part is zero")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        checks.check_dataframe_column_names_consistency,
        checks.check_param_validation,
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_set_output_transform_polars,
        checks.check_global_set_output_transform_polars,
    ],
)
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
def test_further_checks(check):
    check("RobustPCA", RobustPCA())


def test_grid_search_over_lam_in_two_processes():
    steps = make_pipeline(StandardScaler(), RobustPCA(), LogisticRegression())
    search = GridSearchCV(steps, {"robustpca__lam": [0.055, 0.15]}, cv=3, n_jobs=2)
    search.fit(*load_wine(return_X_y=True))
    assert search.best_params_ == {"robustpca__lam": 0.15}
    assert search.best_score_ > 0.93


def test_a_pickle_names_only_public_paths_and_works_in_another_process():
    model = clone(RobustPCA(1, noise=0.01)).fit(X)
    assert b"decomposition" not in pickle.dumps(model)
    code = (
        "import pickle, sys; model, X = pickle.load(sys.stdin.buffer);"
        "pickle.dump(model.decompose(X), sys.stdout.buffer)"
    )
    run = subprocess.run(
        [sys.executable, "-c", code],
        input=pickle.dumps((model, X)),
        capture_output=True,
        check=True,
    )
    np.testing.assert_allclose(pickle.loads(run.stdout), model.decompose(X), atol=1e-12)


def test_nullable_columns_are_missing_entries():
    table = pd.DataFrame(X).astype("Float64")
    table.iloc[2, 3] = pd.NA
    expected = RobustPCA().fit(table.to_numpy(float, na_value=np.nan))
    np.testing.assert_allclose(RobustPCA().fit(table).low_rank_, expected.low_rank_, atol=1e-6)


def test_rank_zero_warns_and_gives_one_column_of_zeros():
    with pytest.warns(UserWarning, match="lam=0.001") as caught:
        model = RobustPCA(lam=1e-3).fit(X)
    assert caught[0].filename == __file__
    assert (model.rank_, model.n_components_) == (0, 1)
    np.testing.assert_array_equal(model.transform(X), np.zeros((40, 1)))
    np.testing.assert_array_equal(model.inverse_transform(model.transform(X)), 0 * X)
    np.testing.assert_allclose(model.sparse_, X, atol=1e-6)


@pytest.mark.parametrize("fit", [RobustPCA().fit, RobustPCA(noise="auto").fit, robust_pca])
@pytest.mark.parametrize(
    ("bad", "kind", "message"),
    [
        (np.where(X > 3, np.inf, X), ValueError, "infinity"),
        (X * np.nan, ValueError, "Every entry of X is missing"),
        (X[:0], ValueError, "0 sample"),
        (X[0], ValueError, "2D array"),
        (sparse.csr_array(X), TypeError, "dense data is required"),
        (np.broadcast_to(1.0, (10**7, 10**6)), MemoryError, "needs about .* GB"),
    ],
    ids=["infinite", "all missing", "empty", "1-D", "sparse", "too large"],
)
def test_bad_input_is_refused(fit, bad, kind, message):
    with pytest.raises(kind, match=message):
        fit(bad)


@pytest.mark.parametrize("method", ["transform", "decompose", "score_samples", "inverse_transform"])
def test_bad_new_rows_are_refused(method):
    call = getattr(RobustPCA().fit(X), method)
    with pytest.raises(ValueError, match="X has 7"):
        call(X[:, :7])
    with pytest.raises(ValueError, match="infinity"):
        call(X + np.inf)


def test_progress_shows_only_under_verbose(capsys):
    RobustPCA().fit(X)
    assert capsys.readouterr().err == ""
    model = RobustPCA(verbose=1).fit(X)
    assert f"RobustPCA: {model.n_iter_}it" in capsys.readouterr().err
