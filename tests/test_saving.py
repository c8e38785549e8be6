"""Pickles: those of every released format load, and new ones name only public paths."""

import pickle
import pickletools
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import sklearn_ece285
from sklearn_ece285 import HingeLossSVC, _base

# Each file holds (estimator, method, input, output). They are never rewritten.
SAVED = sorted((Path(__file__).parent / "saved").glob("*.pickle"))
saved = pytest.mark.parametrize("path", SAVED, ids=lambda path: path.stem)


def test_each_estimator_has_a_file_in_the_current_format():
    current = (path for path in SAVED if path.stem.endswith(f"-{_base.FORMAT_VERSION}"))
    names = {type(pickle.loads(path.read_bytes())[0]).__name__ for path in current}
    assert names == set(sklearn_ece285.__all__)


@saved
def test_a_saved_model_gives_what_it_gave(path):
    model, method, X, expected = pickle.loads(path.read_bytes())
    assert_allclose(getattr(model, method)(X), expected, atol=1e-3 * np.abs(expected).max())


@saved
def test_a_pickle_names_only_public_paths(path):
    model = pickle.loads(path.read_bytes())[0]
    steps = pickletools.genops(pickle.dumps(model, protocol=3))
    modules = {argument.split()[0] for step, argument, _ in steps if step.name == "GLOBAL"}
    assert {name for name in modules if not name.startswith(("numpy", "scipy"))} == {
        "sklearn_ece285"
    }


@saved
def test_a_newer_format_is_refused(path, monkeypatch):
    model = pickle.loads(path.read_bytes())[0]
    with monkeypatch.context() as future:
        future.setattr(_base, "FORMAT_VERSION", _base.FORMAT_VERSION + 1)
        newer = pickle.dumps(model)
    with pytest.raises(ValueError, match="Upgrade sklearn-ece285"):
        pickle.loads(newer)


def test_a_new_fit_predicts_the_same_in_another_process():
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 3
    models = [HingeLossSVC(kernel=kernel).fit(X, y) for kernel in ("linear", "rbf")]
    code = (
        "import pickle, sys; models, X = pickle.load(sys.stdin.buffer);"
        "pickle.dump([model.decision_function(X) for model in models], sys.stdout.buffer)"
    )
    reply = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps((models, X)))
    assert_allclose(pickle.loads(reply), [model.decision_function(X) for model in models])
