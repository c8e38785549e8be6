"""FCNSegmenter learns planted shapes, and behaves as scikit-learn's estimators do."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.exceptions import NotFittedError
from sklearn.metrics import jaccard_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks as checks

from sklearn_ece285 import FCNSegmenter
from sklearn_ece285.neural_network._segmentation import _tiles
from sklearn_ece285.video import read_video
from tests.real_data import DATA

small = partial(FCNSegmenter, filters=(8, 8, 8), batch_size=4, learning_rate=0.01, random_state=0)


def shapes(count, height=27, width=33, seed=0):
    """Noisy images with a bright and a red rectangle. No pixel by itself tells its class."""
    rng = np.random.default_rng(seed)
    labels = np.zeros((count, height, width), int)
    for each in labels:
        for label in (1, 2):
            top, left = rng.integers(-4, [height - 4, width - 4]).clip(0)
            each[top : top + 12, left : left + 13] = label
    colours = np.array([[100, 100, 100], [130, 130, 130], [140, 90, 90]])[labels]
    images = (colours + rng.normal(0, 25, colours.shape)).clip(0, 255).astype(np.uint8)
    images.flags.writeable = labels.flags.writeable = False
    return images, labels


X, y = shapes(40)
X_new, y_new = shapes(10, seed=1)


@pytest.fixture(scope="module")
def model():
    return small().fit(X, y)


@pytest.mark.parametrize("upsampling", ["transpose", "nearest", "bed_of_nails", "max_unpool"])
def test_labels_pass_through_each_upsampling(upsampling, capfd):
    model = small(filters=(8, 8), upsampling=upsampling, skip_connections=False).fit(X, y)
    assert model.score(X_new, y_new) > 0.8
    assert model.history_["loss"][-1] < model.history_["loss"][0] / 3
    assert capfd.readouterr() == ("", "")


def test_probabilities_labels_and_score_agree(model):
    probabilities, found = model.predict_proba(X_new), model.predict(X_new)
    assert probabilities.shape == (*y_new.shape, 3)
    assert_allclose(probabilities.sum(-1), 1, atol=1e-5)
    assert_array_equal(found, probabilities.argmax(-1))
    expected = jaccard_score(y_new.ravel(), found.ravel(), average="macro")
    assert model.score(X_new, y_new) == pytest.approx(expected)
    assert expected > 0.85


def test_any_size_is_predicted(model):
    large, truth = shapes(1, 51, 38, seed=2)
    images = [large[0], large[0, :1, :1], large[0, :2, :37], large[0, :13, :1]]
    found = model.predict(images)
    assert [it.shape for it in found] == [it.shape[:2] for it in images]
    assert np.mean(found[0] == truth[0]) > 0.95


@pytest.mark.parametrize("settings", [{}, {"convs_per_block": 3, "upsampling": "max_unpool"}])
def test_tiles_give_the_answer_of_one_pass(monkeypatch, settings):
    model, image = small(epochs=2, **settings).fit(X, y), shapes(1, 401, 275)[0]
    whole = model.predict_proba(image)
    monkeypatch.setattr(_tiles, "_TILE", 8)
    assert_allclose(model.predict_proba(image), whole, atol=1e-5)


def test_mixed_sizes_paths_and_text_labels(tmp_path):
    names, images, labels = np.array(["road", "sky", "car"]), list(X), list(y)
    for k in range(0, 40, 2):
        images[k], labels[k] = tmp_path / f"{k}.png", y[k, : 9 + k // 2, :20]
        Image.fromarray(X[k, : 9 + k // 2, :20]).save(images[k])
    model = small().fit(images, [names[it] for it in labels])
    assert model.classes_.tolist() == ["car", "road", "sky"]
    assert np.mean(model.predict(X_new) == names[y_new]) > 0.95


@pytest.mark.parametrize("ignore_label", [255, {255, -1}, np.nan])
def test_ignored_pixels_teach_nothing_and_score_nothing(ignore_label):
    rng, marks = (
        np.random.default_rng(0),
        np.ravel(sorted(ignore_label) if isinstance(ignore_label, set) else ignore_label),
    )
    scribbles = np.where(rng.random(y.shape) < 0.9, rng.choice(marks, y.shape), y)
    scribbles[0] = marks[0]
    model = small(ignore_label=ignore_label).fit(X, scribbles)
    assert model.classes_.tolist() == [0, 1, 2]
    assert model.score(X_new, y_new) > 0.85
    known = scribbles == y
    expected = jaccard_score(y[known], model.predict(X)[known], average="macro")
    assert model.score(X, scribbles) == pytest.approx(expected)


def test_labels_that_cannot_match_are_named(model):
    with pytest.raises(ValueError, match="cannot match"):
        small(ignore_label="2").fit(X, y)
    with pytest.warns(UserWarning, match=r"labels \[100, 200\]"):
        model.score(X, y * 100)


def test_the_scale_of_each_channel_does_not_matter():
    scaled = [
        np.r_[X, X_new] * scale + offset for scale, offset in [(1.0, 0), ([1, 1e3, 0.01], 50)]
    ]
    first, second = (
        small(epochs=1, precision="float32").fit(it[:40], y).predict_proba(it[40:]) for it in scaled
    )
    assert_allclose(first, second, atol=0.02)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_a_grey_file_is_its_array(tmp_path, dtype):
    grey = X[..., 0].astype(dtype)
    Image.fromarray(grey[0]).save(tmp_path / "a.png")
    model = small(epochs=1).fit(grey, y)
    assert_array_equal(model.predict_proba([tmp_path / "a.png"]), model.predict_proba(grey[:1]))


def test_a_rare_class_is_learnt_from_grey_images():
    masks = np.zeros((8, 120, 150), bool)
    for mask, (top, left) in zip(
        masks, np.random.default_rng(0).integers(115, size=(8, 2)), strict=True
    ):
        mask[top : top + 3, left : left + 3] = True
    images = 0.4 * masks + np.random.default_rng(1).uniform(0, 0.3, masks.shape)
    model = small(filters=(8,), patch_size=16, augment=False).fit(images[:6], masks[:6])
    assert model.predict(images).dtype == bool
    assert model.score(images[6:], masks[6:]) > 0.9


@pytest.mark.parametrize(
    ("class_weight", "share"), [(None, 0.2), ("balanced", 0.5), ({1: 16}, 0.8)]
)
def test_class_weights_set_the_odds_where_pixels_say_nothing(class_weight, share):
    labels, flat = np.random.default_rng(0).random((20, 24, 24)) < 0.2, np.ones((20, 24, 24))
    model = small(filters=(8,), class_weight=class_weight).fit(flat, labels.astype(int))
    assert np.median(model.predict_proba(flat)[..., 1]) == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize(
    "settings",
    [
        {"random_state": 1},
        {"epochs": 2},
        {"patch_size": np.uint64(16)},
        {"batch_size": 3},
        {"learning_rate": 0.1},
        {"weight_decay": 5},
        {"augment": False},
        {"upsampling": "nearest"},
        {"skip_connections": False},
        {"convs_per_block": 2},
    ],
    ids=lambda it: next(iter(it)),
)
def test_a_seed_gives_one_model_and_each_setting_another(settings):
    first, again, other = (
        small(**{"epochs": 1, **it}).fit(X, y).predict_proba(X_new) for it in ({}, {}, settings)
    )
    assert_array_equal(first, again)
    assert np.abs(first - other).max() > 1e-3


def test_a_pickle_gives_the_same_model(model):
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))


def test_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(lambda images: images / 255), small(epochs=20))
    search = GridSearchCV(pipeline, {"fcnsegmenter__learning_rate": [1e-7, 0.02]}, cv=2).fit(X, y)
    assert search.best_params_ == {"fcnsegmenter__learning_rate": 0.02}
    assert search.score(X_new, y_new) > 0.85


@pytest.mark.parametrize(
    "check",
    [
        checks.check_estimator_cloneable,
        checks.check_estimator_repr,
        checks.check_get_params_invariance,
        checks.check_no_attributes_set_in_init,
        checks.check_param_validation,
        checks.check_parameters_default_constructible,
        checks.check_set_params,
    ],
)
def test_scikit_learn_checks(check):
    check("FCNSegmenter", FCNSegmenter())


@pytest.mark.parametrize(
    ("images", "labels", "message"),
    [
        (X, y[:3], "each of the 40 images"),
        (X, y[:, 1:], r"\(27, 33\), but its labels have shape \(26, 33\)"),
        (X, X, "not a colour"),
        (X, y[:, 0, 0], "one label for each pixel"),
        (X.transpose(0, 3, 1, 2), y, r"height and width \(3, 27\)"),
        (X, y / 4, "must be classes"),
        (X, np.where(y, y, np.nan), "must be classes"),
        (X, np.ma.masked_equal(y, 2), "masked"),
        (X, np.where(y, y, None), "several types"),
        (X, y * 0, "y has 1"),
        (X * np.nan, y, "NaN"),
        ([X[0], X[1, ..., 0]], y[:2], "Image 1 has 1 channels"),
        (X[0], y[0], "one colour image"),
    ],
)
def test_bad_input_to_fit_is_named(images, labels, message):
    model = small()
    with pytest.raises(ValueError, match=message):
        model.fit(images, labels)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (X / 255, "one scale"),
        ([X[0], X[1] / 255], "one scale"),
        (X * 257.0, "one scale"),
        (X[..., 0], "not 3"),
    ],
)
def test_bad_input_to_predict_is_named(model, images, message):
    with pytest.raises(ValueError, match=message):
        model.predict(images)


@pytest.mark.real_data
def test_real_cars_are_outlined():
    frames = read_video(DATA / "video" / "highway.avi")[:, ::2, ::2]
    truth = np.load(DATA / "video" / "highway_truth.npz")["truth"][:, ::2, ::2]
    truth[truth == 50] = 0
    model = FCNSegmenter(ignore_label=[85, 170], epochs=12, random_state=0)
    model.fit(frames[470:900:8], truth[470:900:8])
    assert model.score(frames[950:1100:10], truth[950:1100:10]) > 0.9
