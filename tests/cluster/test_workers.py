"""Fits go on when a worker dies or is short of memory, and leave no growing graph."""

import os
import signal
from contextlib import contextmanager
from pathlib import Path

import dask.array as da
import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_ece285 import HingeLossSVC, RobustPCA, SignCNNClassifier
from sklearn_ece285._cluster import Shards, _worker
from tests.svm.problems import noisy

X, y = noisy(12_000, 6)
planted = np.outer(2 + np.sin(X[:, 0]), np.linspace(1, 2, 12))
planted.ravel()[::37] += 9

# Each model, and what is compared.
MODELS = {
    "svm": (HingeLossSVC(tol=1e-9), X, lambda model: model.coef_),
    "pursuit": (RobustPCA(), planted, lambda model: np.asarray(model.low_rank_)),
}
models = pytest.mark.parametrize("name", MODELS)


def fit_and_compare(name):
    model, X, result = MODELS[name]
    expected = result(clone(model).fit(X, y))
    assert_allclose(result(clone(model).fit(da.from_array(X, (3100, -1)), y)), expected, atol=1e-4)


def before_each_call(monkeypatch, action):
    """Run ``action(number)`` ahead of each round trip to the workers."""
    calls, call = [], Shards.sum

    def watched(*args, **options):
        calls.append(action(len(calls)))
        return call(*args, **options)

    monkeypatch.setattr(Shards, "sum", watched)
    return calls


@models
def test_a_killed_worker_changes_nothing(client, monkeypatch, name):
    def kill(number):
        if number == 15:
            held = client.run(lambda: (len(_worker._holders), os.getpid()))
            n_held, pid = max(held.values())
            os.kill(pid, signal.SIGKILL)
            return n_held

    calls = before_each_call(monkeypatch, kill)
    fit_and_compare(name)
    assert calls[15] > 0


@models
def test_the_graph_does_not_grow(client, monkeypatch, name):
    sizes = before_each_call(monkeypatch, lambda _: len(client.cluster.scheduler.tasks))
    fit_and_compare(name)
    assert len(sizes) > 15
    assert max(sizes[5:]) <= max(sizes[:5]) + 4  # those that place the four blocks may linger


@contextmanager
def memory_share(client, share):
    client.run(lambda: setattr(_worker, "MEMORY_SHARE", share))
    try:
        yield
    finally:
        client.run(lambda usual=_worker.MEMORY_SHARE: setattr(_worker, "MEMORY_SHARE", usual))


@models
def test_shards_wait_on_disk_when_memory_is_short(client, monkeypatch, name):
    folders = client.run(lambda dask_worker: dask_worker.local_directory).values()

    def bytes_on_disk(_=None):
        return sum(file.stat().st_size for it in folders for file in Path(it).glob("tmp*/*"))

    sizes = before_each_call(monkeypatch, bytes_on_disk)
    with memory_share(client, 0):
        fit_and_compare(name)
    assert 1 <= max(sizes) / MODELS[name][1].nbytes < 12
    assert bytes_on_disk() == 0


def test_grid_search_on_joblibs_dask_back_end(client):
    network = SignCNNClassifier((4,), dense_units=(8,), epochs=2, random_state=0)
    searches = [
        GridSearchCV(HingeLossSVC(), {"C": [1e-4, 1]}, cv=2),
        GridSearchCV(
            make_pipeline(RobustPCA(), HingeLossSVC()), {"robustpca__lam": [0.2, 0.5]}, cv=2
        ),
        GridSearchCV(network, {"dense_units": [(4,), (8,)]}, cv=2),
    ]
    for search in searches:
        search.set_params(refit=False, error_score="raise")
        expected = clone(search).fit(X[:120], y[:120]).cv_results_["mean_test_score"]
        with joblib.parallel_config("dask", n_jobs=-1):
            assert_allclose(search.fit(X[:120], y[:120]).cv_results_["mean_test_score"], expected)
