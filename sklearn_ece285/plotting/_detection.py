"""A display of a scene with its boxes."""

from typing import Any, Self

import numpy as np

from .._boxes import check_boxes, sides
from .._extras import require
from .._images import eight_bit
from ._labels import label_text

_FOUND, _TRUE = "#ffd400", "#00e676"


class DetectionDisplay:
    """A scene with the boxes that were found in solid yellow, and the true ones in dashed green.

    Parameters
    ----------
    scene : path, Pillow image or array
        The photograph.
    boxes : array-like of shape (k, 6), default=None
        What :meth:`~sklearn_ece285.SignDetector.predict` gave for it.
    true_boxes : array-like of shape (k, 5), default=None
        Its labels.
    display_labels : sequence or dict, default=None
        ``display_labels[label]`` is shown in place of a class.

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : matplotlib Axes

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ece285.plotting import DetectionDisplay
    >>> boxes = [[10, 20, 30, 40, 1, 0.97]]
    >>> display = DetectionDisplay(np.zeros((60, 80)), boxes, display_labels={1: "stop"}).plot()
    >>> display.ax_.texts[0].get_text()
    'stop 0.97'
    """

    def __init__(
        self, scene: Any, boxes: Any = None, true_boxes: Any = None, *, display_labels: Any = None
    ) -> None:
        self.scene = scene
        self.boxes = boxes
        self.true_boxes = true_boxes
        self.display_labels = display_labels

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        scene: Any,
        true_boxes: Any = None,
        *,
        display_labels: Any = None,
        ax: Any = None,
    ) -> Self:
        """Plot what a fitted detector, or a search over one, finds in one scene."""
        boxes = estimator.predict([scene])[0]
        return cls(scene, boxes, true_boxes, display_labels=display_labels).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw on ``ax``, or on a new figure. True boxes are named if they are the only ones."""
        pixels = eight_bit(0, self.scene)
        found = check_boxes([] if self.boxes is None else self.boxes, "the scene", 6)
        true = check_boxes([] if self.true_boxes is None else self.true_boxes, "the scene")
        pyplot = require("matplotlib.pyplot", "plot")
        height, width, _ = pixels.shape
        if ax is None:
            size = 9 * np.array([width, height]) / max(width, height)
            _, ax = pyplot.subplots(figsize=size.clip(2), layout="constrained")
        self.ax_, self.figure_ = ax, ax.figure
        ax.imshow(pixels, extent=(0, width, height, 0))
        ax.set_axis_off()
        for boxes, colour, dashes in (found, _FOUND, "-"), (true, _TRUE, "--"):
            for box, lengths in zip(boxes, sides(boxes), strict=True):
                ax.add_patch(pyplot.Rectangle(box[:2], *lengths, fill=False, ec=colour, ls=dashes))
                if boxes is found or self.boxes is None:
                    self._name(box, colour, width, height)
        return self

    def _name(self, box: np.ndarray, colour: str, width: int, height: int) -> None:
        """Write above the box and away from the nearer side, or below it at the top of a scene."""
        words = [label_text(int(box[4]), self.display_labels), *(f"{it:.2f}" for it in box[5:])]
        is_right, is_top = box[0] > 0.75 * width, box[1] < 0.08 * height
        self.ax_.annotate(
            " ".join(words),
            (box[2 if is_right else 0], box[3 if is_top else 1]),
            (0, -3 if is_top else 3),
            textcoords="offset points",
            ha="right" if is_right else "left",
            va="top" if is_top else "bottom",
            fontsize=8,
            bbox={"facecolor": colour, "edgecolor": "none", "pad": 1},
            parse_math=False,
            usetex=False,
            in_layout=False,
        )
