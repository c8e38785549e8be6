"""Robust PCA of other libraries' arrays gives NumPy's answer, and leaves it on their device.

array-api-strict's second device refuses any implicit conversion to NumPy. PyTorch and CuPy are
tested where they are installed.
"""

import pickle
from functools import partial

import array_api_compat
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.utils import estimator_checks

from sklearn_ece285 import RobustPCA
from sklearn_ece285.decomposition import _on_device, _projection, _split, robust_pca
from sklearn_ece285.decomposition._device import to_host
from tests.oracles.pursuit import error, objective, planted, textbook

L, S = planted(420, 80, 3)


@pytest.fixture(params=["array_api_strict", "torch", "torch cpu", "torch cuda", "cupy"])
def send(request, monkeypatch):
    """A function that copies an array to the device, with scikit-learn set to leave it there."""
    name, _, device = request.param.partition(" ")
    library = pytest.importorskip(name)
    if device == "cuda" and not library.cuda.is_available():
        pytest.skip("no GPU")
    if device == "cpu":  # stands in for a GPU, so it may not be read as NumPy's
        for module in _projection, _split:
            monkeypatch.setattr(module, "unwrapped", lambda X: X)
    where = {"device": library.Device("device1")} if name == "array_api_strict" else {}
    where = {"device": device} if device else where
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    with config_context(array_api_dispatch=True):
        yield lambda array: library.asarray(array.copy(), **where)


def fetch(result, X):
    assert type(result) is type(X)
    assert result.device == X.device
    assert result.dtype == X.dtype
    return to_host(result)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("turn", [np.asarray, np.transpose], ids=["tall", "wide"])
def test_the_planted_parts_come_back(send, monkeypatch, turn, dtype):
    monkeypatch.setattr(_on_device, "_BLOCK_ENTRIES", 13_000)
    monkeypatch.setattr(_on_device, "_DEVICE_ORDER", 2)
    monkeypatch.setattr(_projection, "_DEVICE_ENTRIES", 13_000)
    data = turn(L + S).astype(dtype)
    X = send(data)
    model, local = RobustPCA().fit(X), RobustPCA().fit(data)
    assert error(fetch(model.low_rank_, X), turn(L)) < 1e-5
    assert_array_equal(fetch(model.sparse_, X) != 0, turn(S) != 0)
    pairs = [
        (model.components_, local.components_),
        (model.singular_values_, local.singular_values_),
        (model.transform(X), local.transform(data)),
        (model.inverse_transform(model.transform(X)), turn(L)),
        (model.decompose(X)[1], turn(S)),
        (model.score_samples(X), local.score_samples(data)),
        (pickle.loads(pickle.dumps(model)).transform(X), local.transform(data)),
    ]
    for result, expected in pairs:
        assert error(fetch(result, X), expected) < 2e-3
    best = objective(data.astype(float), turn(L))
    assert model.objective_ * (1 - model.dual_gap_) <= best <= model.objective_ * (1 + 1e-6)
    assert_array_equal(to_host(X), data)


@pytest.mark.parametrize(
    ("options", "scale"),
    [({"noise": "auto"}, 1.0), ({"svd_solver": "full"}, 1e9), ({"n_components": 2}, 1e-9)],
)
def test_noisy_data_with_holes(send, options, scale):
    data = (L + S + 0.05 * np.random.default_rng(1).normal(size=L.shape))[:150, :30] * scale
    data[::9, ::7] = np.nan
    X = send(data)
    model, local = RobustPCA(**options).fit(X), RobustPCA(**options).fit(data)
    assert model.noise_ == pytest.approx(local.noise_)
    assert model.objective_ == pytest.approx(local.objective_, rel=1e-5)
    assert not fetch(model.sparse_, X)[::9, ::7].any()
    new = np.r_[data[:20], 50 * data[:2], np.full((1, 30), np.nan), np.zeros((1, 30))]
    for result, expected in zip(model.decompose(send(new)), local.decompose(new), strict=True):
        assert error(fetch(result, X), expected) < 1e-3


def test_slow_rows_are_finished(send, monkeypatch):
    monkeypatch.setattr(_projection, "_ITERATIONS", 1)
    monkeypatch.setattr(_projection, "_ITERATIONS_PER_COMPONENT", 0)
    X = send(L + S)
    assert error(fetch(RobustPCA().fit(X).decompose(X)[0], X), L) < 1e-3


def test_the_textbook_iteration_takes_the_same_steps(send):
    data = sum(planted(40, 30, 2))
    low_rank, _, n_iter = textbook(data)
    model = RobustPCA(mu_growth=1).fit(send(data))
    assert model.n_iter_ == n_iter
    assert_allclose(to_host(model.low_rank_), low_rank, atol=1e-6)


def test_integers_and_a_matrix_of_zeros(send):
    data = np.full((20, 10), 3, np.uint8)
    data[3, 4] = 90
    low_rank, sparse = robust_pca(send(data))
    assert array_api_compat.array_namespace(low_rank).float64 == low_rank.dtype
    assert_allclose(to_host(sparse), data - 3, atol=1e-4)
    X = send(np.zeros((6, 4)))
    with pytest.warns(UserWarning, match="low-rank part is zero"):
        model = RobustPCA().fit(X)
    assert_array_equal(fetch(model.transform(X), X), np.zeros((6, 1)))


def test_what_cannot_run_is_refused(send):
    X = send(L + S)
    if _split.unwrapped(X) is X:
        with pytest.raises(ValueError, match="whole matrix"):
            RobustPCA(svd_solver="fbpca").fit(X)
    with pytest.raises(ValueError, match="infinity"):
        RobustPCA().fit(abs(X) * np.inf)
    with pytest.raises(ValueError, match="Complex"):
        robust_pca(send(L + 1j))
    for fitted, given in (X, L), (L + S, X):
        model = RobustPCA().fit(fitted)
        for method in ("transform", "inverse_transform", "decompose", "score_samples"):
            with pytest.raises(ValueError, match=rf"{method}\(\) must use the same namespace"):
                getattr(model, method)(given)


@pytest.mark.parametrize(
    "check",
    [
        partial(
            estimator_checks.check_array_api_input, device_name="device1", dtype_name="float32"
        ),
        estimator_checks.check_array_api_input_and_values,
        estimator_checks.check_array_api_same_namespace,
    ],
)
def test_scikit_learn_checks(monkeypatch, check):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check("RobustPCA", RobustPCA(), "array_api_strict")


@pytest.fixture
def torch(monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    with config_context(array_api_dispatch=True):
        yield pytest.importorskip("torch")


def test_gradients_are_not_recorded_and_sparse_tensors_are_refused(torch):
    X = torch.tensor(L + S, requires_grad=True)
    model = RobustPCA().fit(X)
    assert not any(it.requires_grad for it in (model.low_rank_, model.transform(X), *robust_pca(X)))
    with pytest.raises(TypeError, match="to_dense"):
        model.transform(X.to_sparse())


def test_a_cpu_tensor_gets_the_very_answer_of_its_numpy_view(torch):
    X = torch.tensor(L + S).T[::2]
    model, local = RobustPCA().fit(X), RobustPCA().fit(X.numpy())
    assert_array_equal(fetch(model.sparse_, X), local.sparse_)
    assert_array_equal(fetch(model.transform(X), X), local.transform(X.numpy()))


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_coarse_products_do_not_spoil_the_result(torch, request, monkeypatch, device):
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    monkeypatch.setattr(_split, "unwrapped", lambda X: X)
    torch.set_float32_matmul_precision("high")
    request.addfinalizer(partial(torch.set_float32_matmul_precision, "highest"))
    X = torch.tensor(L + S, dtype=torch.float32, device=device)
    with torch.autocast("cpu"):
        model = RobustPCA().fit(X)
        parts = model.low_rank_, model.decompose(X)[0], model.inverse_transform(model.transform(X))
    assert max(error(fetch(it, X), L) for it in parts) < 1e-4


def test_a_device_without_double_precision_is_refused(monkeypatch):
    strict = pytest.importorskip("array_api_strict", "2.6")
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    X = strict.asarray(L.astype(np.float32), device=strict.Device("no_float64"))
    with config_context(array_api_dispatch=True), pytest.raises(ValueError, match="double"):
        RobustPCA().fit(X)
