"""Networks that say whether a window holds a sign, and where its edges are.

Their convolutions are not padded. So on one window a network gives one answer, and on a larger
image it gives the answer of each window, a ``stride`` apart, with the work shared between them.
An answer is a logit, then the shift of the box's centre as a share of its sides, then the
logarithm of the sides' growth.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._boxes import around, centres, sides
from ..._threads import row_blocks
from .._network import Network
from ._scene import Scene

# The networks see log(pixel + this), in which a sign in shadow has the contrast of one in the sun.
_BLACK = 8.0
# The mean and spread of that logarithm in photographs, and the spread of its mean over a window.
FIGURES = (4.3, 0.8, 0.8)
# A window is this many times as wide as the box that it judges.
CONTEXT = 1.375
# Blocks of pooling leave this many positions a side for the head.
_HEAD_SIDE = 4
# No network was taught to move a box further.
_MOST_OFFSET = 0.7
_BATCH_PIXELS = 2**18


@dataclass(frozen=True)
class Windows:
    """Blocks of a convolution and pooling, then a head of ``units`` that sees the whole window."""

    filters: tuple[int, ...]
    units: int
    normalize_contrast: bool

    @property
    def stride(self) -> int:
        return 2 ** len(self.filters)

    @property
    def side(self) -> int:
        return (_HEAD_SIDE + 2) * self.stride - 2

    def model(self, dtype: str) -> Any:
        import keras

        from ..layers import Standardization, conv_block, weighted

        stack = [Standardization(self.normalize_contrast, dtype="float32", name="standardize")]
        for k, filters in enumerate(self.filters, 1):
            stack += conv_block(
                f"block{k}", filters, 1, (3, 3), (2, 2), "relu", True, dtype, "valid"
            )
        kernel = _HEAD_SIDE, _HEAD_SIDE
        stack += conv_block("head", self.units, 1, kernel, None, "relu", True, dtype, "valid")
        stack.append(keras.layers.Dense(5, dtype="float32", **weighted("answer", True)))
        pixels = keras.Input((None, None, 3), dtype="float32", name="pixels")
        values = keras.ops.log(pixels + _BLACK)
        for layer in stack:
            values = layer(values)
        return keras.Model(pixels, values, name="network")


def layout(network: Network) -> Windows:
    assert isinstance(network.blueprint, Windows)
    return network.blueprint


def widened(boxes: np.ndarray, factor: float) -> np.ndarray:
    return around(centres(boxes), sides(boxes) * factor)


def refined(boxes: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Return the boxes as the answers correct them, each with its logit."""
    offsets = answers[:, 1:].clip(-_MOST_OFFSET, _MOST_OFFSET)
    middles = centres(boxes) + offsets[:, :2] * sides(boxes)
    return np.c_[around(middles, sides(boxes) * np.exp(offsets[:, 2:])), answers[:, 0]]


def batches(network: Network, count: int) -> list[slice]:
    return row_blocks(count, _BATCH_PIXELS // layout(network).side ** 2)


def examine(network: Network, scene: Scene, boxes: np.ndarray) -> np.ndarray:
    """Return the boxes as a network corrects them, each with its logit."""
    if not len(boxes):
        return np.empty((0, 5))
    windows, shape = widened(boxes, CONTEXT), (layout(network).side,) * 2
    crops = (scene.crops(windows[rows], shape) for rows in batches(network, len(boxes)))
    return refined(boxes, network.outputs(crops)[:, 0, 0])
