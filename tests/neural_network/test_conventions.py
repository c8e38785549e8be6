"""The classifier inside scikit-learn, other threads and other processes."""

import pickle
import pickletools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedGroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils import estimator_checks

from sklearn_ece285 import ImageResizer, SignCNNClassifier


@estimator_checks.parametrize_with_checks([SignCNNClassifier()])
def test_check_estimator(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", ["dataframe_column_names_consistency", "param_validation"])
def test_checks_that_check_estimator_leaves_out(name):
    getattr(estimator_checks, f"check_{name}")("SignCNNClassifier", SignCNNClassifier())


def test_parallel_grid_search_over_paths(tmp_path, signs, small):
    paths = [tmp_path / f"{k}.png" for k in range(len(signs.images))]
    for path, image in zip(paths, signs.images, strict=True):
        Image.fromarray(image).save(path)
    pipeline = Pipeline([("resize", ImageResizer(12)), ("net", small(epochs=10))])
    grid = {"net__filters": [(8,), (4, 8)], "net__dense_units": [(16,), ()]}
    search = GridSearchCV(pipeline, grid, cv=StratifiedGroupKFold(2), n_jobs=2, error_score="raise")
    search.fit(paths, signs.target, groups=signs.groups)
    assert search.cv_results_["mean_test_score"].min() > 0.5
    assert search.score(paths, signs.target) > 0.9


FRESH_PROCESS = """
import os, pickle, random, sys
import numpy as np
network, X, y = pickle.load(sys.stdin.buffer)
assert not {"tensorflow", "keras"} & set(sys.modules)
probabilities = network.predict_proba(X)
import keras, tensorflow as tf
def state():
    return pickle.dumps([
        np.random.get_state(), random.getstate(), dict(os.environ), keras.config.floatx(),
        keras.config.dtype_policy().name, keras.config.image_data_format(), np.geterr(),
        tf.compat.v1.get_seed(None), tf.config.threading.get_intra_op_parallelism_threads(),
    ])
before = state()
network.set_params(random_state=None, validation_split=0.2).fit(X, y)
assert state() == before
assert keras.layers.Dense(1).name == "dense"
pickle.dump(probabilities, sys.stdout.buffer)
"""


def test_another_process_predicts_the_same_and_fits_without_a_trace(signs, small):
    network = small().fit(signs.images, signs.target)
    sent = pickle.dumps((network, signs.images, signs.target))
    done = subprocess.run([sys.executable, "-c", FRESH_PROCESS], input=sent, capture_output=True)
    assert done.stderr.decode() == ""
    assert_allclose(pickle.loads(done.stdout), network.predict_proba(signs.images), atol=1e-6)


def test_a_pickle_names_only_public_paths(signs, small):
    network = small().fit(signs.images, signs.target)
    assert network.model_.built
    words = {word for _, word, _ in pickletools.genops(pickle.dumps(network))}
    words = {word for word in words if isinstance(word, str)}
    assert {word for word in words if "ece285" in word or "keras" in word} == {"sklearn_ece285"}
    with pytest.raises(NotFittedError):
        _ = clone(network).model_


def test_one_seed_gives_one_model_even_in_threads(signs, small):
    def fitted(seed):
        return small(random_state=seed).fit(signs.images, signs.target).predict_proba(signs.images)

    alone = fitted(3)
    with ThreadPoolExecutor(4) as pool:
        *same, other = pool.map(fitted, [3, np.int64(3), np.random.RandomState(3), 4])
    for probabilities in same:
        assert_array_equal(probabilities, alone)
    assert np.abs(other - alone).max() > 1e-3


def test_scikeras_and_keras_agree_with_predict(tmp_path, signs, small):
    import keras
    from scikeras.wrappers import KerasClassifier

    X, y = signs.images, signs.target_names[signs.target % 2]
    network = small().fit(X, y)
    assert isinstance(network.estimator_, KerasClassifier)
    assert isinstance(network.model_, keras.Sequential)
    assert_array_equal(network.estimator_.predict(X), network.predict(X))
    network.model_.save(tmp_path / "signs.keras")
    loaded = keras.saving.load_model(tmp_path / "signs.keras", compile=False)
    assert_allclose(loaded(X), network.predict_proba(X), atol=1e-5)

    logits = network.model_.get_layer("logits")
    logits.set_weights([0 * it for it in logits.get_weights()])
    assert_allclose(pickle.loads(pickle.dumps(network)).predict_proba(X), 0.5)


def test_a_forked_process_is_refused_not_hung(signs, small, monkeypatch):
    network = small().fit(signs.images, signs.target)
    monkeypatch.setattr("sklearn_ece285.neural_network._runtime._owner", -1)
    with pytest.raises(RuntimeError, match="forked"):
        network.predict(signs.images)


@pytest.mark.parametrize("shape", [(37, 3), (23, 9, 9), (41, 12, 12, 3)])
def test_the_order_of_a_batch_does_not_even_change_the_rounding(small, shape):
    rng = np.random.default_rng(0)
    X, order = rng.random(shape), rng.permutation(shape[0])
    network = small(epochs=1).fit(X, np.arange(len(X)) % 3)
    assert_array_equal(network.predict_proba(X[order]), network.predict_proba(X)[order])
