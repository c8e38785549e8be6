"""Crops of signs, in the form that a classifier was fitted on."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from ..._images import LUMA
from .._classifier import SignCNNClassifier
from ._scene import Scene
from ._windows import widened

_SIDE = 32


def crops_for(classifier: Any, scene: Scene, boxes: np.ndarray, margin: float) -> np.ndarray:
    """Return the boxes with a ``margin`` on each side, as 32×32 uint8 colour images.

    A fitted ``SignCNNClassifier`` knows what it takes, and gets that size, layout and scale.
    """
    network = classifier.estimator if isinstance(classifier, FrozenEstimator) else classifier
    boxes = widened(boxes, 1 + 2 * margin)
    if not (isinstance(network, SignCNNClassifier) and hasattr(network, "classes_")):
        return scene.crops(boxes, (_SIDE, _SIDE)).round().astype(np.uint8)
    layout = network._layout
    *shape, channels = layout.unshrunk
    if channels not in (1, 3) or min(shape) == 1:
        raise ValueError(
            f"The classifier was fitted on samples of shape {layout.given}, and the detector "
            "needs one fitted on grey or colour images."
        )
    crops = scene.crops(boxes, tuple(shape)).round()
    brightest = network._peaks[1]
    white = 1 if brightest <= 1.5 else 255 if brightest < 1024 else 65535
    return layout.samples((crops if channels == 3 else crops @ LUMA[:, None]) * (white / 255))
