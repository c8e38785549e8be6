"""SignDetector finds planted signs, and behaves as scikit-learn's estimators do."""

import copy
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import estimator_checks as checks

from sklearn_ece285 import ImageResizer, SignCNNClassifier, SignDetector
from sklearn_ece285._boxes import overlaps, sizes
from sklearn_ece285.datasets import load_gtsdb, make_road_scenes, make_road_signs
from sklearn_ece285.metrics import mean_average_precision
from sklearn_ece285.neural_network._detection._naming import crops_for
from sklearn_ece285.neural_network._detection._scene import Scene
from sklearn_ece285.plotting import DetectionDisplay
from tests.real_data import DATA

ANY = {"sign": range(43)}


def one_class(boxes):
    return [np.c_[it[:, :4], np.zeros(len(it))] for it in boxes]


def test_signs_are_found_named_and_fitted_closely(detector, unseen):
    found = detector.predict(unseen.images)
    assert detector.score(unseen.images, unseen.boxes) > 0.9
    # No window of the pyramid is square to a sign this closely without the regression.
    assert mean_average_precision(unseen.boxes, found, min_overlap=0.8) > 0.8
    for boxes in found:
        assert ((boxes[:, :4] >= 0) & (boxes[:, :4] <= [157, 111, 157, 111])).all()
        assert ((boxes[:, 5] >= 0.25) & (boxes[:, 5] <= 1)).all()
        assert (np.diff(boxes[:, 5]) <= 0).all()
        assert np.triu(overlaps(boxes, boxes, of_smaller=True), 1).max(initial=0) <= 0.5


def test_proposals_find_them_too(small, scenes, unseen):
    detector = small(search="proposals", steps=600).fit(scenes.images, one_class(scenes.boxes))
    assert detector.classifier_ is None
    assert detector.score(unseen.images, one_class(unseen.boxes)) > 0.85
    assert [it.shape for it in detector.predict([np.zeros((2, 2)), np.ones((50, 60))])] == [
        (0, 6)
    ] * 2


def test_a_scene_with_no_sign_gives_an_empty_array(detector):
    streets = make_road_scenes(6, 96, 144, max_signs=0, random_state=2).images
    blanks = [np.zeros((70, 90, 3)), np.full((70, 90), 255, np.uint8), np.ones((1, 1, 3))]
    assert [it.shape for it in detector.predict([*streets, *blanks])] == [(0, 6)] * 9


@pytest.mark.parametrize("zoom", [2, 5])
def test_signs_larger_than_any_in_training_are_found(detector, unseen, zoom):
    images = [Image.fromarray(it).resize((157 * zoom, 111 * zoom)) for it in unseen.images[:6]]
    boxes = [it * [zoom, zoom, zoom, zoom, 1] for it in unseen.boxes[:6]]
    assert detector.score(images, boxes) > 0.85


def test_every_form_of_a_scene_gives_the_same_boxes(detector, unseen, tmp_path):
    image = unseen.images[np.argmax([len(it) for it in unseen.boxes])]
    Image.fromarray(image).save(tmp_path / "a.png")
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(np.rot90(image)).save(tmp_path / "b.png", exif=turned)
    opaque = np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])
    forms = [
        image / 255,
        image.astype(int),
        image.astype(np.uint16) * 257,
        np.asfortranarray(image),
    ]
    forms += [
        image.astype(np.uint16),
        opaque,
        Image.fromarray(image),
        tmp_path / "a.png",
        str(tmp_path / "b.png"),
    ]
    expected, *others = detector.predict(pd.Series([image, *forms], index=range(10, 0, -1)))
    assert len(expected) > 1
    for found in others:
        assert_array_equal(found, expected)


def test_the_settings_of_prediction_need_no_new_fit(detector, unseen):
    def count(**settings):
        return [len(it) for it in copy.copy(detector).set_params(**settings).predict(unseen.images)]

    usual = sum(count())
    assert sum(count(threshold=0)) > usual > sum(count(threshold=1)) == 0
    assert sum(count(max_overlap=1)) > usual
    assert max(count(max_detections=1)) == 1
    assert sum(count(max_detections=np.uint8(64))) == usual


def test_each_box_is_drawn_where_it_is_and_named_as_text(detector, unseen):
    index = np.argmax([len(it) for it in unseen.boxes])
    scene, true, names = unseen.images[index], unseen.boxes[index], ["$a_$", "$b^$", "$\\c$"]
    found = detector.predict([scene])[0]
    display = DetectionDisplay.from_estimator(detector, scene, true, display_labels=names)
    display.figure_.canvas.draw()
    assert_allclose(
        [it.get_bbox().extents for it in display.ax_.patches], np.r_[found[:, :4], true[:, :4]]
    )
    assert [it.get_text() for it in display.ax_.texts] == [
        f"{names[int(it[4])]} {it[5]:.2f}" for it in found
    ]
    assert display.ax_.get_xlim() + display.ax_.get_ylim() == (0, 157, 111, 0)
    labels_only = DetectionDisplay(scene, true_boxes=true).plot(plt.subplots()[1])
    assert [it.get_text() for it in labels_only.ax_.texts] == [f"{it:.0f}" for it in true[:, 4]]
    plt.close("all")


def test_mining_removes_false_alarms(small, scenes, unseen):
    def alarms(rounds):
        detector = small(steps=250, mining_rounds=rounds, threshold=0)
        found = detector.fit(scenes.images, one_class(scenes.boxes)).predict(unseen.images)
        pairs = zip(found, unseen.boxes, strict=True)
        return sum(a[overlaps(a, b).max(1, initial=0) < 0.3, 5].sum() for a, b in pairs)

    assert alarms(2) < alarms(0) / 2


def test_a_seed_or_a_pickle_gives_the_same_model(small, scenes):
    def fit(seed):
        return small(steps=30, threshold=0, random_state=seed).fit(
            scenes.images[:6], scenes.boxes[:6]
        )

    first = fit(0)
    same, saved, other, expected = (
        it.predict(scenes.images[:1])[0]
        for it in (fit(0), pickle.loads(pickle.dumps(first)), fit(1), first)
    )
    assert len(expected)
    assert_array_equal(same, expected)
    assert_array_equal(saved, expected)
    assert not np.array_equal(other, expected)
    assert first.classifier.random_state is None


def test_a_grid_search_prefers_the_sizes_that_are_there(small, scenes):
    grid = [{"min_size": [90]}, {"min_size": [16], "max_size": [64]}]
    search = GridSearchCV(small(steps=200, mining_rounds=0, threshold=0.1), grid, cv=2, refit=False)
    scores = search.fit(scenes.images, one_class(scenes.boxes)).cv_results_["mean_test_score"]
    assert scores[0] < 0.3 < 0.6 < scores[1]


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
    check("SignDetector", SignDetector())


def test_a_frozen_classifier_names_classes_that_the_scenes_lack(small, scenes):
    signs = make_road_signs(400, n_classes=5, frames_per_sign=1, size=16, random_state=0)
    network = make_pipeline(ImageResizer(16), clone(small().classifier))
    network.set_params(signcnnclassifier__epochs=20, signcnnclassifier__random_state=0)
    before = network.fit(signs.images, signs.target).predict_proba(signs.images)
    detector = clone(small(classifier=FrozenEstimator(network), steps=300, threshold=0.1))
    detector.fit(scenes.images, scenes.boxes)
    more = make_road_scenes(40, 96, 144, n_classes=5, random_state=1)
    # Not every sign of a new look is found. Those that are must get their names.
    true, named = np.transpose(
        [
            (sign[4], boxes[shares.argmax(), 4])
            for signs, boxes in zip(more.boxes, detector.predict(more.images), strict=True)
            for sign, shares in zip(signs, overlaps(signs, boxes), strict=True)
            if sign[4] > 2 and shares.max(initial=0) > 0.5
        ]
    )
    assert set(named[named == true]) == {3, 4}
    assert np.mean(named == true) > 0.8
    assert_array_equal(network.predict_proba(signs.images), before)


@pytest.mark.parametrize(
    ("change", "settings"),
    [
        (lambda X: X / 255, {}),
        (lambda X: X * 257, {}),
        (lambda X: X @ [0.299, 0.587, 0.114], {}),
        (lambda X: X.transpose(0, 3, 1, 2), {"data_format": "channels_first"}),
        (lambda X: X.reshape(len(X), -1), {"image_shape": (8, 10, 3)}),
    ],
)
def test_crops_take_the_form_that_a_frozen_classifier_was_fitted_on(change, settings):
    X = np.random.default_rng(0).integers(256, size=(4, 8, 10, 3))
    network = SignCNNClassifier((1,), dense_units=(), convs_per_block=1, epochs=1, **settings)
    frozen = FrozenEstimator(network.fit(change(X), [0, 1, 0, 1]))
    boxes = np.array([[0, 8 * k, 10, 8 * k + 8] for k in range(4)], float)
    assert_allclose(crops_for(frozen, Scene(0, np.vstack(X)), boxes, 0), change(X), rtol=1e-5)


@pytest.mark.parametrize("change", [lambda X: X / 128 - 1, lambda X: X / 60 - 2, lambda X: X * 16])
def test_a_frozen_classifier_of_an_unknown_scale_is_refused(change):
    X = np.random.default_rng(0).integers(256, size=(4, 8, 10, 3))
    network = SignCNNClassifier((1,), dense_units=(), convs_per_block=1, epochs=1)
    with pytest.raises(ValueError, match="Pass a pipeline"):
        SignDetector(FrozenEstimator(network.fit(change(X), [0, 1, 0, 1]))).fit([IMAGE], [BOX])


def test_margin_and_max_size_take_effect(small):
    image, boxes = np.zeros((200, 200)), [[40, 40, 60, 60, 0], [90, 90, 110, 110, 1]]
    image[40:60, 40:60] = image[90:110, 90:110] = 1
    bright = FunctionTransformer(lambda crops: crops.mean((1, 2, 3))[:, None] / 255)
    settings = {"steps": 1, "mining_rounds": 0}
    detector = small(classifier=make_pipeline(bright, GaussianNB()), **settings)
    detector.set_params(margin=0.5, max_size=25).fit([image], [boxes])
    assert_allclose(detector.classifier_[-1].theta_, 1 / 4, atol=0.01)
    windows, _ = detector._search.candidates(detector._scanner, Scene(0, image), None, -99, 500)
    assert 20 < sizes(windows).max() < 25


def test_a_frozen_classifier_that_does_not_suit_is_named(small, scenes):
    def fit(labels):
        guesser = DummyClassifier().fit(np.zeros((len(labels), 1)), labels)
        small(classifier=FrozenEstimator(guesser), steps=1, mining_rounds=0).fit(
            scenes.images, scenes.boxes
        )

    with pytest.raises(ValueError, match=r"classes \[2\], which the classifier lacks"):
        fit([0, 1])
    with pytest.raises(ValueError, match="must be integers"):
        fit(["stop", "go"])
    with pytest.warns(UserWarning, match="names 0% of the training boxes"):
        fit([0, 1, 2, 7, 7])


@pytest.mark.parametrize(
    ("boxes", "message"),
    [
        ([[30, 10, 10, 30, 0]], "inverted"),
        ([[10, 30, 30, 10, 0]], "inverted"),
        ([[10, 10, 10, 30, 0]], "empty"),
        ([[-1, 10, 30, 30, 0]], "outside"),
        ([[10, -1, 30, 30, 0]], "outside"),
        ([[120, 10, 145, 30, 0]], "outside"),
        ([[10, 70, 30, 97, 0]], "outside"),
        ([[10, 10, np.nan, 30, 0]], "NaN"),
        ([[10, 10, 30, 30, 0.5]], "integer"),
        ([[10, 10, 30, 30, "stop"]], "5 numbers"),
        ([[10, 10, 30, 30]], "5 numbers"),
        ([10, 10, 30, 30, 0], "5 numbers"),
    ],
)
def test_a_bad_box_names_its_scene(detector, scenes, tmp_path, boxes, message):
    Image.fromarray(scenes.images[1]).save(tmp_path / "bad.png")
    refitted = copy.copy(detector)
    before = dict(vars(refitted))
    with pytest.raises(ValueError, match=message) as raised:
        refitted.fit([scenes.images[0], tmp_path / "bad.png"], [[[0, 0, 144, 96, 0]], boxes])
    assert f"scene 1 ({tmp_path / 'bad.png'})" in str(raised.value)
    with pytest.raises(ValueError, match=f"scene 1.*{message}"):
        detector.score(scenes.images[:2], [[[0, 0, 144, 96, 0]], boxes])
    assert all(value is before[name] for name, value in vars(refitted).items())


IMAGE, BOX = np.zeros((40, 40, 3), np.uint8), [[5, 5, 25, 25, 0]]


@pytest.mark.parametrize(
    ("X", "y", "settings", "message"),
    [
        ([IMAGE], [[]], {}, "no box"),
        ([IMAGE], [BOX, BOX], {}, "each of the 1 scenes"),
        ([IMAGE], None, {}, "each of the 1 scenes"),
        (IMAGE, BOX, {}, "one colour image"),
        ([IMAGE + np.uint16(1000)], [BOX], {}, "run from 1000"),
        ([IMAGE - 100.0], [BOX], {}, "run from -100"),
        ([IMAGE], [[[0.1, 0.1, 0.5, 0.5, 0]]], {}, "not shares"),
        ([IMAGE], [BOX], {"min_size": 30, "max_size": 20}, "max_size"),
        ([IMAGE], [BOX], {"filters": [4] * 5}, "at most 4"),
    ],
)
def test_bad_input_is_named(X, y, settings, message):
    with pytest.raises(ValueError, match=message):
        SignDetector(**settings).fit(X, y)


def test_an_unfitted_detector_says_so():
    with pytest.raises(NotFittedError):
        SignDetector().predict([IMAGE])


@pytest.mark.real_data
def test_real_signs_are_found():
    """A short fit on a few scenes. The accuracy of a full one is in the benchmarks."""
    data = load_gtsdb(DATA / "scenes")
    assert (len(data.images), sum(map(len, data.boxes))) == (240, 379)
    detector = SignDetector(steps=700, mining_rounds=1, threshold=0.05, random_state=0)
    found = detector.fit(data.images[:40], one_class(data.boxes[:40])).predict(data.images[40:60])
    assert mean_average_precision(data.boxes[40:60], found, categories=ANY) > 0.5
