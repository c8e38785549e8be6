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
    (mean, spread), brightest = network._network.statistics[:2], network._peaks[1]
    white = next((it for it in (1, 255, 65535) if it / 8 < brightest <= 1.25 * it), None)
    if white is None or mean < spread / 4:  # centred
        raise ValueError(
            f"The classifier was fitted on pixels that reach {brightest:.4g} and average "
            f"{mean:.4g}, not on 0-1, 0-255 or 16 bits. Pass a pipeline that takes uint8 crops "
            "and scales them as it needs."
        )
    return layout.samples((crops if channels == 3 else crops @ LUMA[:, None]) * (white / 255))
