"""The decision boundary of a support vector machine, with its margins and support vectors."""

from typing import Any, Self

import numpy as np
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from .._extras import require
from ._nesting import innermost


class MarginDisplay:
    """Decision regions in the plane, the margins f = ±1, and rings round the support vectors.

    Make one with :meth:`from_estimator`. Margins are drawn for two classes only.

    Parameters
    ----------
    boundary : sklearn.inspection.DecisionBoundaryDisplay
        The decision function on a grid, or the predicted class if there are more than two.
    X : ndarray of shape (n_samples, 2)
        The training points.
    y : ndarray of shape (n_samples,)
        Their classes.
    classes : ndarray of shape (n_classes,)
        The classes in the order of the estimator.
    support : ndarray of shape (n_support,)
        The rows of ``X`` to ring.

    Attributes
    ----------
    ax_, figure_
        Where it is drawn.
    margins_ : matplotlib.contour.QuadContourSet or None
        The lines f = −1, 0 and 1.
    rings_ : matplotlib.collections.PathCollection
        The rings.

    Examples
    --------
    >>> from sklearn_ece285 import HingeLossSVC
    >>> from sklearn_ece285.datasets import make_spiral
    >>> from sklearn_ece285.plotting import MarginDisplay
    >>> X, y = make_spiral(random_state=0)
    >>> model = HingeLossSVC(10, kernel="rbf", gamma=10).fit(X, y)
    >>> MarginDisplay.from_estimator(model, X, y).margins_.levels
    array([-1.,  0.,  1.])
    """

    def __init__(
        self,
        boundary: DecisionBoundaryDisplay,
        X: np.ndarray,
        y: np.ndarray,
        classes: np.ndarray,
        support: np.ndarray,
    ) -> None:
        self.boundary = boundary
        self.X = X
        self.y = y
        self.classes = classes
        self.support = support

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, y: Any, *, grid_resolution: int = 200, ax: Any = None
    ) -> Self:
        """Draw a fitted machine over the points that it was trained on.

        Parameters
        ----------
        estimator : HingeLossSVC, or a pipeline or search that ends in one
            The fitted machine.
        X : array-like of shape (n_samples, 2)
            Its training points.
        y : array-like of shape (n_samples,)
            Their classes.
        grid_resolution : int, default=200
            The points of the grid along each axis.
        ax : matplotlib.axes.Axes, default=None
            Where to draw; a new figure by default.

        Returns
        -------
        MarginDisplay
            The display, drawn.
        """
        scrap = require("matplotlib.figure", "plot").Figure().subplots()
        _, machine = innermost(estimator)
        points, y = check_array(X), column_or_1d(y)
        check_consistent_length(points, y)
        if len(points) != machine.shape_fit_[0]:
            raise ValueError(
                f"X has {len(points)} rows, but the support vectors are among the "
                f"{machine.shape_fit_[0]} training rows. Pass the training data."
            )
        boundary = DecisionBoundaryDisplay.from_estimator(
            estimator,
            X if hasattr(X, "columns") else points,
            grid_resolution=grid_resolution,
            eps=0.08 * np.ptp(points, axis=0).min() or 1.0,
            response_method="decision_function" if machine.classes_.size == 2 else "predict",
            ax=scrap,
        )
        return cls(boundary, points, y, machine.classes_, machine.support_).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure, and return the display."""
        pyplot, boundary = require("matplotlib.pyplot", "plot"), self.boundary
        ax = pyplot.subplots()[1] if ax is None else ax
        self.margins_ = None
        if self.classes.size == 2:
            colours, levels = ["tab:blue", "tab:orange"], [-np.inf, 0, np.inf]
            boundary.plot(ax=ax, levels=levels, colors=colours, alpha=0.15)
            self.margins_ = ax.contour(
                *(boundary.xx0, boundary.xx1, boundary.response, [-1.0, 0.0, 1.0]),
                colors="black",
                linestyles=["--", "-", "--"],
                linewidths=[0.7, 1.3, 0.7],
            )
        else:
            colours = boundary.plot(ax=ax, alpha=0.15).surface_.cmap.colors
        dots = [
            ax.scatter(*self.X[self.y == label].T, color=colour, s=12)
            for label, colour in zip(self.classes, colours, strict=True)
        ]
        self.rings_ = ax.scatter(
            *self.X[self.support].T, s=60, facecolors="none", edgecolors="black", linewidths=0.6
        )
        legend = ax.legend(dots, map(str, self.classes), fontsize="small", loc="upper right")
        for text in (*legend.get_texts(), ax.xaxis.label, ax.yaxis.label):
            text.set_parse_math(False)
        self.ax_, self.figure_ = ax, ax.figure
        return self
