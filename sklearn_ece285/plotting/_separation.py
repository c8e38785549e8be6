"""Frames, their backgrounds and their foregrounds, side by side."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._extras import require
from ..decomposition import RobustPCA
from ..video import Separation
from ..video._masks import magnitude

_TITLES = ("Frame", "Background", "Foreground")


class SeparationDisplay:
    """A frame, its background and its foreground, as a still or an animation.

    Parameters
    ----------
    frames, backgrounds, foregrounds : array-like of shape (n_frames, height, width)
        The three clips. In colour they have a last axis of length 3. Of the foreground, the
        magnitude is shown.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : ndarray of three matplotlib Axes
    images_ : list of three matplotlib AxesImage

    Examples
    --------
    >>> from sklearn_ece285.datasets import make_surveillance_clip
    >>> from sklearn_ece285.plotting import SeparationDisplay
    >>> from sklearn_ece285.video import separate_video
    >>> clip = make_surveillance_clip(30, random_state=0)
    >>> display = SeparationDisplay.from_separations(separate_video(clip.frames), index=10)
    >>> [axes.get_title() for axes in display.ax_]
    ['Frame', 'Background', 'Foreground']
    """

    def __init__(self, frames: ArrayLike, backgrounds: ArrayLike, foregrounds: ArrayLike) -> None:
        self.frames = np.asarray(frames)
        self.backgrounds = np.asarray(backgrounds)
        self.foregrounds = np.asarray(foregrounds)

    @classmethod
    def from_estimator(
        cls, estimator: RobustPCA, frames: ArrayLike, *, index: int = 0, ax: Any = None
    ) -> Self:
        """Plot frame ``index`` of the ``frames`` that a ``RobustPCA`` was fitted on, as rows."""
        check_is_fitted(estimator)
        frames = np.asarray(frames)
        if frames.ndim < 3 or (len(frames), frames[0].size) != estimator.low_rank_.shape:
            raise ValueError(
                f"frames has shape {frames.shape}, but must hold the images that the estimator "
                f"was fitted on: {len(estimator.low_rank_)} of {estimator.n_features_in_} values."
            )
        parts = (part.reshape(frames.shape) for part in (estimator.low_rank_, estimator.sparse_))
        return cls(frames, *parts).plot(index, ax=ax)

    @classmethod
    def from_separations(
        cls, separations: Iterable[Separation], *, index: int = 0, ax: Any = None
    ) -> Self:
        """Plot record ``index`` of ``separate_video``'s, with the foreground under its mask.

        All the records are kept, so cut a long clip with ``itertools.islice``.
        """
        parts = [(it.frame, it.background, (it.foreground.T * it.mask.T).T) for it in separations]
        if not parts:
            raise ValueError("There are no separations. An iterator can be used only once.")
        return cls(*zip(*parts, strict=True)).plot(index, ax=ax)

    def plot(self, index: int = 0, *, ax: Any = None) -> Self:
        """Draw frame ``index`` on three axes, or on a new figure."""
        shape = self.frames.shape
        alike = self.backgrounds.shape == self.foregrounds.shape == shape
        if not alike or len(shape) < 3 or shape[3:] not in ((), (3,)):
            raise ValueError(
                "The three clips must share a shape, (n_frames, height, width) or (n_frames, "
                f"height, width, 3), but have {shape}, {self.backgrounds.shape} and "
                f"{self.foregrounds.shape}."
            )
        self._black = min(float(np.nanmin(self.frames)), 0.0)
        self._span = float(np.nanmax(self.frames)) - self._black or 1.0
        panels = self._panels(index)
        if ax is None:
            size = (9, min(3 * shape[1] / shape[2], 6) + 0.4)
            pyplot = require("matplotlib.pyplot", "plot")
            _, ax = pyplot.subplots(1, 3, figsize=size, layout="constrained")
        self.ax_ = np.ravel(ax)
        if len(self.ax_) != 3:
            raise ValueError(f"ax must be three axes, not {len(self.ax_)}.")
        self.figure_ = self.ax_[0].figure
        self.images_ = []
        for axes, title, panel in zip(self.ax_, _TITLES, panels, strict=True):
            self.images_.append(axes.imshow(panel, cmap="gray", vmin=0, vmax=1))
            axes.set(title=title, xticks=[], yticks=[])
        return self

    def animate(self, fps: float = 25) -> Any:
        """Return a matplotlib ``FuncAnimation`` of all frames, to show or to ``save``."""
        if not hasattr(self, "figure_"):
            self.plot()

        def show(index: int) -> None:
            for image, panel in zip(self.images_, self._panels(index), strict=True):
                image.set_data(panel)

        animation = require("matplotlib.animation", "plot")
        return animation.FuncAnimation(self.figure_, show, len(self.frames), interval=1000 / fps)

    def _panels(self, index: int) -> list[np.ndarray]:
        """Objects seldom differ from the scene by more than half its range, so that is white."""
        panels = (
            self.frames[index] - self._black,
            self.backgrounds[index] - self._black,
            2.0 * magnitude(self.foregrounds[index]),
        )
        return [np.clip(panel / self._span, 0, 1) for panel in panels]
