"""Displays of an image classifier: its training, and its mistakes."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_consistent_length, check_scalar, column_or_1d

from .._extras import require
from ..neural_network import SignCNNClassifier
from ._labels import label_text
from ._nesting import innermost


class TrainingHistoryDisplay:
    """Learning curves: loss and accuracy by epoch, in training and validation.

    Parameters
    ----------
    history : dict of lists
        A fitted network's ``history_``.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : ndarray of two matplotlib Axes

    Examples
    --------
    >>> from sklearn_ece285.plotting import TrainingHistoryDisplay
    >>> display = TrainingHistoryDisplay({"loss": [0.9, 0.2], "accuracy": [0.6, 0.95]}).plot()
    >>> display.ax_[0].get_ylabel()
    'Loss'
    """

    def __init__(self, history: Mapping[str, Sequence[float]]) -> None:
        self.history = history

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Any = None) -> Self:
        """Plot a fitted network, or a pipeline or search that ends in one, on two axes."""
        return cls(innermost(estimator)[1].history_).plot(ax=ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on a pair of axes, or on a new figure."""
        if ax is None:
            pyplot = require("matplotlib.pyplot", "plot")
            _, ax = pyplot.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
        self.ax_ = np.ravel(ax)
        if len(self.ax_) != 2:
            raise ValueError(f"ax must be two axes, for loss and accuracy, not {len(self.ax_)}.")
        self.figure_ = self.ax_[0].figure
        for axes, figure in zip(self.ax_, ("loss", "accuracy"), strict=True):
            for key, label in ((figure, "training"), (f"val_{figure}", "validation")):
                if key in self.history:
                    values = self.history[key]
                    axes.plot(range(1, len(values) + 1), values, marker=".", label=label)
            axes.set(xlabel="Epoch", ylabel=figure.capitalize())
            axes.locator_params(axis="x", integer=True)
            axes.legend()
        return self


class MisclassifiedImagesDisplay:
    """A grid of the images whose predicted label is wrong.

    Parameters
    ----------
    images : sequence of arrays
        Each (h, w) or (h, w, c), the mistakes and the rest alike.
    y_true, y_pred : array-like of shape (n,)
        Their labels.
    display_labels : sequence or dict, default=None
        ``display_labels[label]`` is shown in place of a label.

    Attributes
    ----------
    indices_ : ndarray
        The images shown.
    figure_ : matplotlib Figure
    ax_ : ndarray of matplotlib Axes

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ece285.plotting import MisclassifiedImagesDisplay
    >>> MisclassifiedImagesDisplay(np.zeros((3, 8, 8)), [0, 1, 1], [0, 1, 0]).plot().indices_
    array([2])
    """

    def __init__(
        self, images: Any, y_true: Any, y_pred: Any, *, display_labels: Any = None
    ) -> None:
        self.images = images
        self.y_true = y_true
        self.y_pred = y_pred
        self.display_labels = display_labels

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, display_labels: Any = None, **settings: Any
    ) -> Self:
        """Plot the mistakes of a network, or of a pipeline or search that ends in one.

        Images are shown as the network sees them. ``settings`` go to :meth:`plot`.
        """
        ahead, network = innermost(estimator)
        if not isinstance(network, SignCNNClassifier):
            raise TypeError(f"Expected a SignCNNClassifier, not {type(network).__name__}.")
        for transformer in ahead:
            X = transformer.transform(X)
        predicted = network.predict(X)
        images = network._layout.images(np.asarray(list(X) if np.ndim(X) == 1 else X))
        return cls(images, y, predicted, display_labels=display_labels).plot(**settings)

    def plot(self, *, max_images: int = 24, n_columns: int = 8, figure: Any = None) -> Self:
        """Draw the first ``max_images`` mistakes on ``figure``, or on a new one."""
        check_scalar(max_images, "max_images", Integral, min_val=1)
        check_scalar(n_columns, "n_columns", Integral, min_val=1)
        truth, predicted = column_or_1d(self.y_true), column_or_1d(self.y_pred)
        check_consistent_length(self.images, truth, predicted)
        wrong = np.flatnonzero(truth != predicted)
        self.indices_ = wrong[:max_images]
        columns = max(min(n_columns, len(self.indices_)), 1)
        rows = max(-(-len(self.indices_) // columns), 1)
        if figure is None:
            size = max(1.5 * columns, 4), 1.8 * rows + 0.4
            figure = require("matplotlib.pyplot", "plot").figure(figsize=size, layout="constrained")
        self.figure_, self.ax_ = figure, figure.subplots(rows, columns, squeeze=False)
        figure.suptitle(f"{len(wrong)} of {len(truth)} images misclassified")
        for axes in self.ax_.flat:
            axes.set_axis_off()
        for axes, index in zip(self.ax_.flat, self.indices_, strict=False):
            axes.imshow(
                _visible(getattr(self.images, "iloc", self.images)[index]),
                cmap="gray",
                vmin=0,
                vmax=1,
            )
            names = (label_text(it[index], self.display_labels) for it in (truth, predicted))
            title = "true: {}\npredicted: {}".format(*names)
            axes.set_title(title, fontsize=8, parse_math=False, usetex=False)
        return self


def _visible(image: Any) -> np.ndarray:
    """Return grey or colour pixels in 0–1. Only uint8 has a known scale; the rest is stretched."""
    pixels = np.atleast_3d(image)
    low, high = (0, 255) if pixels.dtype == np.uint8 else (float(pixels.min()), float(pixels.max()))
    pixels = (pixels.astype(float) - low) / (high - low or 1)
    return pixels if pixels.shape[2] == 3 else pixels.mean(2)
