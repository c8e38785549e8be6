"""What the classifier learns, and the forms in which it takes images."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline

from sklearn_ece285 import ImageResizer, SignCNNClassifier
from sklearn_ece285.datasets import load_image_folder, make_road_signs
from tests.real_data import DATA, packed


@pytest.mark.real_data
def test_defaults_score_99_percent_on_four_real_signs():
    data = load_image_folder(DATA / "signs4")
    pipeline = make_pipeline(ImageResizer(), SignCNNClassifier(random_state=0))
    pipeline.fit(data.images, np.array([1, 14, 35, 39])[data.target])
    X, y = packed("gtsrb32", "test")
    known = np.isin(y, pipeline.classes_)
    assert pipeline.score(X[known], y[known]) >= 0.99


def test_defaults_learn_from_200_drawn_signs():
    signs = make_road_signs(600, n_classes=8, size=20, random_state=0)
    network = SignCNNClassifier(random_state=0).fit(signs.images[:200], signs.target[:200])
    assert network.score(signs.images[200:], signs.target[200:]) > 0.95


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("batch_norm", [True, False])
def test_the_default_rate_suits_each_way_of_training(signs, optimizer, batch_norm):
    network = SignCNNClassifier(optimizer=optimizer, batch_norm=batch_norm, random_state=0)
    network.fit(signs.images[:100], signs.target[:100])
    assert network.score(signs.images[100:], signs.target[100:]) > 0.9


def test_defaults_learn_grey_digits():
    X, y = load_digits(return_X_y=True)
    network = SignCNNClassifier(image_shape=(8, 8), random_state=0).fit(X[::2], y[::2])
    assert network.score(X[1::2], y[1::2]) > 0.97


@pytest.mark.parametrize(
    ("shift", "gain", "least"),
    [([12, 12, 12], 1, 0.95), ([10, 0, -10], 1, 0.95), (0, 2, 0.85)],
    ids=["brightness", "colour", "contrast"],
)
def test_defaults_see_a_class_that_no_shape_marks(shift, gain, least):
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = rng.normal(0, 20, (600, 8, 8, 3))
    X[y == 1] = gain * X[y == 1] + shift
    X = (X + 120).clip(0, 255).astype(np.uint8)
    assert SignCNNClassifier(random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) > least


@pytest.mark.parametrize(
    ("arrange", "settings"),
    [
        (lambda X: X.astype(np.float64), {}),
        (lambda X: np.asfortranarray(X.astype(np.int32)), {}),
        (list, {}),
        (lambda X: np.fromiter(X, dtype=object), {}),
        (lambda X: X.reshape(len(X), -1), {"image_shape": (12, 12, 3)}),
        (lambda X: np.moveaxis(X, 3, 1), {"data_format": "channels_first"}),
        (
            lambda X: np.moveaxis(X, 3, 1).reshape(len(X), -1),
            {"image_shape": [3, 12, 12], "data_format": "channels_first"},
        ),
        (
            lambda X: np.pad(X.repeat(2, 1).repeat(2, 2), [(0, 0), (0, 1)] * 2)[..., :3],
            {"max_size": 13},
        ),
    ],
    ids=["float", "fortran", "list", "objects", "flat", "first", "flat first", "large"],
)
def test_every_form_of_the_images_gives_the_same_model(signs, small, arrange, settings):
    expected = small().fit(signs.images, signs.target).predict_proba(signs.images)
    X = arrange(signs.images)
    network = small(**settings).fit(X, signs.target)
    assert_allclose(network.predict_proba(X), expected, atol=1e-5)
    assert_allclose(network.model_(np.stack(X[:5])), expected[:5], atol=1e-5)
    assert network.predict_proba(X[:1]).shape == (1, 4)


def test_either_scale_fits_and_a_mix_is_refused(signs, small):
    X, y = signs.images.copy(), signs.target
    X[-1] = X[-1] > 100  # a frame that is all but black
    for fitted, other in ((X, X / 255), (X / 255, X)):
        network = small(epochs=10).fit(fitted, y)
        assert network.score(fitted.astype(np.float32), y) > 0.9
        assert np.isfinite(network.predict_proba(0 * other[:1])).all()
        for count in (1, 160):
            with pytest.raises(ValueError, match="one scale"):
                network.predict(other[:count])


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 3), (5, 1, 1), (3, 7, 2)])
def test_no_image_is_too_small_for_the_pooling(small, shape):
    y = np.arange(64) % 2
    X = np.random.default_rng(0).random((64, *shape)) + y.reshape(-1, *[1] * len(shape))
    assert small(filters=(16, 16, 16), epochs=50).fit(X, y).score(X, y) > 0.95


def test_constant_images_give_the_prior(small):
    X, y = np.full((40, 12, 12, 3), 7), np.repeat([0, 0, 0, 0, 0, 1, 2, 3], 5)
    assert_array_equal(small(epochs=30).fit(X, y).predict(X), 0)


@pytest.mark.parametrize(
    ("arrange", "settings", "message"),
    [
        (lambda X: X.reshape(160, -1), {"image_shape": (12, 12)}, "image_shape"),
        (lambda X: X, {"image_shape": (3, 12, 12)}, "image_shape"),
        (lambda X: X, {"image_shape": (-12, -12, 3)}, "image_shape"),
        (lambda X: X, {"data_format": "channels_first"}, "data_format"),
        (lambda X: np.moveaxis(X, 3, 1), {}, "data_format"),
        (lambda X: X[..., None], {}, r"\(n, h, w, c\)"),
        (lambda X: X[:, :0], {}, "empty axis"),
        (lambda X: [X[0, :5], *X[1:]], {}, "ImageResizer"),
        (lambda X: ["sign.png"] * 160, {}, "ImageResizer"),
        (lambda X: X * np.nan, {}, "NaN"),
        (lambda X: X * 1e200, {}, "too large"),
        (lambda X: X, {"filters": ()}, "filters"),
        (lambda X: X, {"filters": (8, 2.5)}, "filters"),
        (lambda X: X, {"dense_units": (0,)}, "dense_units"),
        (lambda X: X, {"dense_units": (10**6, 10**6)}, "limit"),
        (lambda X: X, {"batch_size": 1}, "batch_norm"),
        (lambda X: X, {"class_weight": {0: -1}}, "negative"),
        (lambda X: X, {"class_weight": {1: 0, 2: 0, 3: 0}}, "two classes"),
        (lambda X: 0 * X, {"validation_split": 0.2}, "validation_split"),
    ],
)
def test_bad_input_to_fit_is_named(signs, small, arrange, settings, message):
    with pytest.raises(ValueError, match=message):
        small(**settings).fit(arrange(signs.images), signs.target)


def test_bad_input_to_predict_is_named(signs, small):
    X = signs.images
    network = small().fit(X, signs.target)
    with pytest.raises(ValueError, match=r"X\[None\]"):
        network.predict(X[0])
    for wrong in (X[:, :, :8], X[..., 0], list(X[..., :1]), X.reshape(160, -1)):
        with pytest.raises(ValueError, match=r"in fit had \(12, 12, 3\)"):
            network.predict(wrong)
    with pytest.raises(ValueError, match="0 sample"):
        network.predict(X[:0])
    with pytest.raises(ValueError, match="too large"):
        network.predict(X * -1e200)
