"""The training loop against plain Keras, and the effect of each parameter."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss

from sklearn_ece285.neural_network._augmentation import augment
from sklearn_ece285.neural_network._samples import hold_out
from sklearn_ece285.neural_network._training import draw
from sklearn_ece285.neural_network._warping import warp


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize("batch_norm", [True, False])
def test_full_batch_steps_match_plain_keras(signs, small, optimizer, batch_norm):
    X, y = signs.images[::4], signs.target[::4]
    network = small(optimizer=optimizer, batch_norm=batch_norm, batch_size=40, dropout=0, epochs=1)
    network.set_params(augment=False, normalize_contrast=False, precision="float32")
    network.set_params(schedule="constant", learning_rate=1e-3, weight_decay=2.0, warm_start=True)
    start = network.fit(X, y).model_.get_weights()[1:]

    import keras
    from keras import layers

    def after():
        return [layers.BatchNormalization()] * batch_norm + [layers.ReLU()]

    def conv():
        return layers.Conv2D(8, 3, padding="same", use_bias=not batch_norm)

    block = [conv(), *after(), conv(), layers.MaxPooling2D(), *after(), layers.Flatten()]
    head = [layers.Dense(16, use_bias=not batch_norm), *after(), layers.Dense(4, "softmax")]
    plain = keras.Sequential([keras.Input(X.shape[1:]), *block, *head])
    plain.set_weights(start)
    if optimizer == "adam":
        rule = keras.optimizers.AdamW(1e-3, 2.0, beta_2=0.99, epsilon=1e-7)
    else:
        rule = keras.optimizers.SGD(1e-3, momentum=0.9, weight_decay=2.0)
    rule.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    plain.compile(rule, keras.losses.CategoricalCrossentropy(label_smoothing=0.1), run_eagerly=True)
    before = np.concatenate([it.numpy().ravel() for it in plain.trainable_weights])
    for _ in range(3):
        plain.train_on_batch((X - X.mean()) / X.std(), np.eye(4)[y])

    ours = network.set_params(epochs=3).fit(X, y).model_
    moved = [
        np.concatenate([it.numpy().ravel() for it in model.trainable_weights]) - before
        for model in (ours, plain)
    ]
    assert np.linalg.norm(moved[0] - moved[1]) < 0.02 * np.linalg.norm(moved[1])


def test_architecture_parameters_shape_the_keras_model(signs, small):
    network = small(filters=[3, 5], convs_per_block=3, kernel_size=5, pool_size=3, pool_stride=2)
    network.set_params(dense_units=(7, 6), activation="tanh", batch_norm=False, dropout=0.4)
    model = network.set_params(epochs=1).fit(signs.images, signs.target).model_
    kernels = [tuple(it.shape) for it in model.weights if it.name == "kernel"]
    convolutions = [(5, 5, *it) for it in [(3, 3)] * 3 + [(3, 5), (5, 5), (5, 5)]]
    assert kernels == [*convolutions, (45, 7), (7, 6), (6, 4)]
    assert model.get_layer("block1_pool").pool_size == (3, 3)
    assert model.get_layer("dense2_active").activation.__name__ == "tanh"
    assert model.get_layer("dropout").rate == 0.4
    assert not any("norm" in layer.name for layer in model.layers)


@pytest.mark.parametrize(
    "change",
    [
        {"dropout": 0.5},
        {"weight_decay": 3.0},
        {"optimizer": "sgd"},
        {"learning_rate": 1e-4},
        {"schedule": "constant"},
        {"batch_size": 20},
        {"augment": False},
        {"label_smoothing": 0.4},
        {"normalize_contrast": False},
    ],
    ids=lambda change: next(iter(change)),
)
def test_each_setting_changes_the_model(signs, small, change):
    X, y = signs.images, signs.target
    usual, changed = (small(**it).fit(X, y).predict_proba(X) for it in ({}, change))
    assert np.abs(usual - changed).max() > 0.01


def test_bfloat16_is_near_float32(signs, small):
    X, y = signs.images, signs.target
    full, half = (
        small(precision=it, epochs=1, optimizer="sgd").fit(X, y).predict_proba(X)
        for it in ("float32", "bfloat16")
    )
    assert 0 < np.abs(full - half).mean() < 0.02


def test_the_schedule_warms_up_and_ends_near_zero(signs, small):
    network = small(epochs=20, learning_rate=0.02).fit(signs.images, signs.target)
    rates = np.array(network.history_["learning_rate"])
    assert rates.argmax() in (2, 3)
    assert rates.max() == pytest.approx(0.02, rel=0.02)
    assert rates[-1] < 1e-5


def test_class_weights_decide_images_that_both_classes_share(signs, small):
    X = np.tile(signs.images[:40], (4, 1, 1, 1))
    y = np.repeat(["rare", "common", "common", "common"], 40)

    def rare_share(class_weight):
        network = small(class_weight=class_weight, epochs=20, label_smoothing=0)
        return network.fit(X, y).predict_proba(X)[:, 1].mean()

    assert rare_share(None) == pytest.approx(0.25, abs=0.08)
    assert rare_share("balanced") == pytest.approx(0.5, abs=0.08)
    assert rare_share({"rare": 9}) == pytest.approx(0.75, abs=0.08)


@pytest.mark.parametrize("seed", range(3))
def test_weights_equal_repeats_in_any_order(signs, small, seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 4, 160).astype(float)
    weights.flags.writeable = False
    rows = rng.permutation(np.repeat(np.arange(160), weights.astype(int)))
    X, y = signs.images, signs.target
    network = small(class_weight="balanced", validation_split=0.2)
    weighted = network.fit(X, y, weights, signs.groups).predict_proba(X)
    repeated = network.fit(X[rows], y[rows], groups=signs.groups[rows]).predict_proba(X)
    assert_array_equal(weighted, repeated)


def test_validation_is_stratified_grouped_and_unseen(signs, small):
    order = np.argsort(signs.target, kind="stable")
    X, y, groups = signs.images[order], signs.target[order], signs.groups[order]
    network = small(validation_split=0.25).fit(X, y, groups=groups.astype(str))
    held = network.validation_mask_
    assert np.bincount(y[held]).tolist() == [10] * 4
    assert not set(groups[held]) & set(groups[~held])
    probabilities = network.predict_proba(X[held])
    assert network.history_["val_loss"][-1] == pytest.approx(log_loss(y[held], probabilities), 1e-4)
    assert network.history_["val_accuracy"][-1] == pytest.approx(network.score(X[held], y[held]))
    assert_array_equal(small().fit(X[~held], y[~held]).predict_proba(X[held]), probabilities)


@pytest.mark.parametrize("seed", range(20))
def test_a_split_keeps_groups_whole_and_every_class_in_training(seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(0, 40, 300)
    labels = np.where(groups < seed, rng.integers(0, 5, 300), groups % 5)
    labels[groups == 39] = 5
    held = hold_out(labels, groups, 0.3, rng)
    assert not set(groups[held]) & set(groups[~held])
    assert set(labels[~held]) == set(labels)
    assert held.mean() == pytest.approx(0.3, abs=0.1)


def test_early_stopping_keeps_the_best_epoch(signs, small):
    X, y = signs.images, np.random.default_rng(0).integers(0, 4, 160)
    network = small(epochs=100, early_stopping=True, n_iter_no_change=3).fit(X, y)
    losses, held = network.history_["val_loss"], network.validation_mask_
    assert len(losses) == np.argmin(losses) + 1 + 3 < 100
    assert log_loss(y[held], network.predict_proba(X[held])) == pytest.approx(min(losses), 1e-4)


def test_warm_start_continues(signs, small):
    X, y = signs.images, signs.target
    network = small(epochs=8, warm_start=True, validation_split=0.2, random_state=None).fit(X, y)
    first, held = network.history_["loss"], network.validation_mask_
    network.set_params(epochs=2, learning_rate=1e-4).fit(X, y)
    assert network.history_["loss"][:8] == first
    assert len(network.history_["val_loss"]) == 10
    assert network.history_["loss"][8] < first[0] / 2
    assert_array_equal(network.validation_mask_, held)
    with pytest.raises(ValueError, match="cannot add classes"):
        network.fit(X, y + 1)
    with pytest.raises(ValueError, match="filters"):
        network.set_params(filters=(9,)).fit(X, y)


@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
@pytest.mark.parametrize(("rate", "epochs"), [(1e3, 4), (1e30, 4), (1e30, 1)])
def test_divergence_is_an_error_that_keeps_the_last_fit(signs, small, optimizer, rate, epochs):
    network = small().fit(signs.images, signs.target)
    before = network.predict(signs.images)
    network.set_params(optimizer=optimizer, learning_rate=rate, epochs=epochs, batch_size=160)
    with pytest.raises(ValueError, match=r"diverged.*learning_rate"):
        network.fit(signs.images, signs.target + 10)
    assert_array_equal(network.predict(signs.images), before)


def test_verbose_shows_a_bar(signs, small, capsys):
    small(verbose=1, validation_split=0.2).fit(signs.images, signs.target)
    shown = capsys.readouterr().err
    assert "16/16" in shown
    assert "val_accuracy" in shown


@pytest.mark.parametrize("seed", range(10))
def test_draws_follow_the_chances_to_within_one(seed):
    rng = np.random.default_rng(seed)
    chances = rng.exponential(size=50)
    drawn = np.bincount(draw(chances, 500, rng), minlength=50)
    assert np.abs(drawn - 500 * chances / chances.sum()).max() < 1


@pytest.mark.parametrize("seed", range(10))
def test_warp_matches_scipy(seed):
    from scipy.ndimage import affine_transform

    rng = np.random.default_rng(seed)
    image = rng.random((*rng.integers(2, 20, 2), rng.integers(1, 5)))
    matrix, shift = rng.normal(size=(2, 2)), rng.normal(size=2)
    centre = (np.array(image.shape[:2]) - 1) / 2
    offset = centre + shift - matrix @ centre
    planes = [
        affine_transform(it, matrix, offset, order=1, mode="nearest")
        for it in np.moveaxis(image, 2, 0)
    ]
    assert_allclose(warp(image[None], np.c_[matrix, shift][None])[0], np.dstack(planes), atol=1e-4)


def test_augmentation_never_flips():
    images = np.zeros((200, 16, 16, 1), np.float32)
    images[:, :8, :8] = 1
    changed = augment(images, np.random.default_rng(0))
    quadrants = changed.reshape(200, 2, 8, 2, 8).sum((2, 4)).reshape(200, 4)
    assert (quadrants.argmax(1) == 0).all()
    assert quadrants[:, 0].std() > 1
