"""What needs a process of its own: imports, read-only folders and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import sklearn_ece285

FIT_WITHOUT_NETWORK = """
import sys
from sklearn.datasets import load_iris
import sklearn_ece285.datasets, sklearn_ece285.plotting, sklearn_ece285.video
from sklearn_ece285 import HingeLossSVC, RobustPCA
X, y = load_iris(return_X_y=True)
assert HingeLossSVC().fit(X, y).score(X, y) > 0.9
assert RobustPCA().fit_transform(X).any()
"""


def run(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_heavy_and_optional_libraries_stay_unloaded():
    loaded = run(FIT_WITHOUT_NETWORK + "print(*sys.modules)").split()
    assert not {"tensorflow", "keras", "scikeras", "matplotlib", "av", "dask"} & set(loaded)


def test_no_folder_can_be_written(tmp_path):
    package = tmp_path / "sklearn_ece285"
    skip = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(sklearn_ece285.__file__).parent, package, ignore=skip)
    # Root ignores permissions, but nobody can make a folder where a file is.
    for folder in {file.parent for file in package.rglob("*.py")}:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    hidden = ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    env = {key: value for key, value in os.environ.items() if key not in hidden}
    code = FIT_WITHOUT_NETWORK + "print(sklearn_ece285.__file__)"
    assert run(code, cwd=tmp_path, env=env | {"HOME": str(home)}).startswith(str(package))
    assert not list(tmp_path.rglob("*.nbi"))


INTERRUPTED = """
import signal, threading
import numpy as np
from threadpoolctl import threadpool_info
from sklearn_ece285 import *
signal.signal(signal.SIGINT, signal.default_int_handler)
random = np.random.default_rng(0)
X, y = random.normal(size=(20_000, 256)), np.arange(20_000) % 3
model = MODEL
threads = {it["filepath"]: it["num_threads"] for it in threadpool_info()}
try:
    model.set_params(verbose=1).fit(X, y)
except KeyboardInterrupt:
    assert not [name for name in vars(model) if name.endswith("_")]
    assert not [t for t in threading.enumerate() if t.name.startswith("ThreadPool")]
    assert all(threads.get(it["filepath"]) in (None, it["num_threads"]) for it in threadpool_info())
    print("stopped")
"""


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.parametrize(
    "model",
    [
        "HingeLossSVC(1e6, solver='coordinate', max_iter=10**9)",
        "HingeLossSVC(1e6, kernel='poly', degree=1, max_iter=10**12)",
        "HingeLossSVCCV([1e6], solver='coordinate', max_iter=10**9)",
        "RobustPCA(mu=1e-9, mu_growth=1, max_iter=10**9)",
        "SignCNNClassifier((4,), epochs=10**5)",
    ],
)
def test_ctrl_c_ends_a_fit_that_would_take_hours(model):
    command = [sys.executable, "-c", INTERRUPTED.replace("MODEL", model)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            while child.stderr.read(1) not in (b"\r", b""):  # the progress bar has appeared
                pass
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(1.5)
            child.send_signal(signal.SIGINT)
            out, errors = child.communicate(timeout=300)
        finally:
            child.kill()
    assert out.strip() == b"stopped", errors.decode()
