import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from sklearn_ece285 import ImageResizer, SignCNNClassifier
from sklearn_ece285.datasets import make_road_signs
from sklearn_ece285.plotting import MisclassifiedImagesDisplay, TrainingHistoryDisplay


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def fitted():
    signs = make_road_signs(80, size=None, random_state=0)
    network = SignCNNClassifier((8,), dense_units=(16,), epochs=3, validation_split=0.2)
    return make_pipeline(ImageResizer(12), network).fit(signs.images, signs.target), signs


def test_curves_are_the_history(fitted):
    pipeline, _ = fitted
    loss, accuracy = TrainingHistoryDisplay.from_estimator(pipeline).ax_
    history = pipeline[-1].history_
    assert_array_equal(loss.lines[0].get_xydata(), np.c_[[1, 2, 3], history["loss"]])
    assert_array_equal(accuracy.lines[1].get_ydata(), history["val_accuracy"])
    with pytest.raises(NotFittedError):
        TrainingHistoryDisplay.from_estimator(SignCNNClassifier())


def test_exactly_the_mistakes_are_shown(fitted):
    pipeline, signs = fitted
    y = pipeline.predict(signs.images)
    y[[5, 9, 70]] += 1
    display = MisclassifiedImagesDisplay.from_estimator(pipeline, signs.images, y, max_images=2)
    assert display.indices_.tolist() == [5, 9]
    assert display.figure_.get_suptitle() == "3 of 80 images misclassified"
    seen = pipeline[0].transform(signs.images[9:10])[0]
    assert_allclose(display.ax_[0, 1].images[0].get_array(), seen / 255)


def test_no_mistakes():
    display = MisclassifiedImagesDisplay(np.zeros((2, 4, 4)), [0, 1], [0, 1]).plot()
    assert display.figure_.get_suptitle() == "0 of 2 images misclassified"


def test_class_names_stay_text():
    names = [r"$\frac{$", "_5$ or 6$"]
    display = MisclassifiedImagesDisplay(np.ones((1, 4, 4, 2)), [0], [1], display_labels=names)
    display.plot().figure_.canvas.draw()
    assert display.ax_[0, 0].get_title() == f"true: {names[0]}\npredicted: {names[1]}"
    assert not display.ax_[0, 0].title.get_parse_math()
