import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ece285 import HingeLossSVC
from sklearn_ece285.datasets import make_spiral
from sklearn_ece285.plotting import MarginDisplay


def test_lines_follow_the_decision_function_and_rings_the_support():
    X, y = make_spiral(random_state=0)
    model = make_pipeline(StandardScaler(), HingeLossSVC(10, kernel="rbf", gamma=2)).fit(X, y)
    display = MarginDisplay.from_estimator(model, X, y)
    for level, path in zip([-1, 0, 1], display.margins_.get_paths(), strict=True):
        assert_allclose(model.decision_function(path.vertices), level, atol=0.02)
    assert_allclose(display.rings_.get_offsets(), X[model[-1].support_])
    search = GridSearchCV(model, {"hingelosssvc__C": [10]}, cv=2).fit(X, y)
    assert_allclose(MarginDisplay.from_estimator(search, X, y).support, model[-1].support_)
    with pytest.raises(ValueError, match="training data"):
        MarginDisplay.from_estimator(model, X[:50], y[:50])
    plt.close("all")


def test_names_are_drawn_as_they_are():
    X, y = make_spiral(n_classes=3, random_state=0)
    X, names = pd.DataFrame(X, columns=[r"$\x$", "b"]), np.array([r"$\y$", "_a", "b"])
    display = MarginDisplay.from_estimator(HingeLossSVC().fit(X, names[y]), X, names[y])
    display.figure_.canvas.draw()
    assert [text.get_text() for text in display.ax_.get_legend().get_texts()] == list(names)
    plt.close("all")


def test_spiral_arms_are_where_they_are_said_to_be():
    X, y = make_spiral(90, n_classes=3, turns=2, noise=0, random_state=0)
    along = (np.hypot(*X.T) - 0.15) / 0.85
    direction = np.exp(2j * np.pi * (2 * along + y / 3))
    assert_allclose((X @ [1, 1j]) / np.hypot(*X.T), direction)
    assert np.bincount(y).tolist() == [30, 30, 30]
