"""Graphs whose operations are renamed to oneDNN's compute what TensorFlow's own choice does."""

import os
import platform
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from numpy.testing import assert_allclose

from sklearn_ece285.neural_network import _runtime
from sklearn_ece285.neural_network._architecture import Architecture
from sklearn_ece285.neural_network._losses import cross_entropy

pytestmark = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64"), reason="no oneDNN kernels"
)

SMALL = Architecture((9, 7, 3), 3, (4, 5), 1, 3, 2, 2, (6,), "relu", True, 0.0, True)


def run(monkeypatch, architecture, *, renamed, count=6):
    """Return the operations of a step of SGD, then its results and those of a forward pass."""
    _runtime.start()
    import tensorflow as tf

    from sklearn_ece285.neural_network import _graphs

    monkeypatch.setattr(_graphs, "leaves_onednn_idle", lambda: renamed)
    monkeypatch.setattr(_graphs, "is_slow_on_one_image", lambda training: renamed)
    graphs, rng = _graphs.Graphs(architecture.model("float32")), np.random.default_rng(0)
    weights, statistics = graphs.first_weights(rng), graphs.first_statistics
    images, targets = (
        rng.normal(size=(count, *architecture.input_shape)),
        np.eye(3)[np.arange(count) % 3],
    )
    given = weights, statistics, 0 * weights, 0 * weights, images, targets, [1, 0.1, 0, 1]
    given = [tf.constant(it, tf.float32) for it in given]
    step = graphs.step("sgd", cross_entropy)
    results = step(*given, tf.constant(0))
    outputs = graphs.forward(*results[:2], given[4])
    return {it.type for it in step.graph.get_operations()}, np.r_[*results, np.ravel(outputs)]


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({}, 6),
        ({"pool_size": 3, "kernel_size": 2, "batch_norm": False}, 1),
        ({"input_shape": (1, 2, 1)}, 6),
    ],
)
def test_gradients_statistics_and_outputs_agree(monkeypatch, changes, count):
    operations, results = run(monkeypatch, replace(SMALL, **changes), renamed=True, count=count)
    assert {"_MklNativeConv2DBackpropFilter", "_MklNativeMaxPoolGrad"} <= operations
    _, expected = run(monkeypatch, replace(SMALL, **changes), renamed=False, count=count)
    assert_allclose(results, expected, rtol=1e-3, atol=1e-4)


SCRIPT = """
import numpy as np
from sklearn_ece285 import FCNSegmenter, SignCNNClassifier
X = np.random.default_rng(0).random((4, {0}, {0}, 3))
network = SignCNNClassifier((8, 8), epochs=1, batch_size=1, batch_norm=False)
network.fit(X, [0, 1, 0, 1]).predict(X[:1])
X = np.random.default_rng(0).random((2, 16, 16, 3))
FCNSegmenter((8,), epochs=1).fit(X, X[..., 0] > 0.5).predict(X[:1])
"""
FEATURES = get_host_cpu_features()


@pytest.mark.skipif(FEATURES.get("avx512f") or not FEATURES.get("avx2"), reason="not only AVX2")
@pytest.mark.parametrize("switch", [{}, {"TF_ENABLE_ONEDNN_OPTS": "1"}])
def test_no_convolution_falls_to_reference_code(monkeypatch, switch):
    """Where TensorFlow itself turns oneDNN on, very low images are beyond our reach."""
    monkeypatch.delenv("TF_ENABLE_ONEDNN_OPTS", raising=False)
    side = 8 if switch or FEATURES.get("avxvnni") else 4
    env = os.environ | switch | {"ONEDNN_VERBOSE": "1"}
    log = subprocess.check_output([sys.executable, "-c", SCRIPT.format(side)], env=env, text=True)
    kernels = set(re.findall(r"exec,cpu,convolution,(\w+)", log))
    assert kernels
    assert "ref" not in kernels


def test_a_build_without_a_kernel_keeps_the_plain_graph(monkeypatch):
    _runtime.start()
    monkeypatch.setattr("sklearn_ece285.neural_network._onednn._OPERATIONS", {"Conv2D", "Neg"})
    operations, results = run(monkeypatch, SMALL, renamed=True)
    assert "Conv2D" in operations
    assert np.isfinite(results).all()
