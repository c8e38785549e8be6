"""The classifier's layers, from prepared images to logits."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ._network import sequential

# With gradients and Adam's moments, this many take 4 GB.
_MAX_WEIGHTS = 250_000_000


@dataclass(frozen=True)
class Architecture:
    """Blocks of convolutions and pooling, then dense layers. Equal ones share traced graphs."""

    input_shape: tuple[int, ...]
    n_classes: int
    filters: tuple[int, ...]
    convs_per_block: int
    kernel_size: int
    pool_size: int
    pool_stride: int
    dense_units: tuple[int, ...]
    activation: str
    batch_norm: bool
    dropout: float
    normalize_contrast: bool

    def __post_init__(self) -> None:
        height, width, channels = self.input_shape
        count = 0
        for filters in self.filters:
            count += (
                self.kernel_size**2 * filters * (channels + (self.convs_per_block - 1) * filters)
            )
            height, width = -(-height // self.pool_stride), -(-width // self.pool_stride)
            channels = filters
        units = (height * width * channels, *self.dense_units, self.n_classes)
        count += sum(a * b for a, b in pairwise(units))
        if count > _MAX_WEIGHTS:
            raise ValueError(
                f"The network would have {count:,} weights, and the limit is {_MAX_WEIGHTS:,}. "
                "Shrink the images, add entries to filters, or lower dense_units."
            )

    def model(self, dtype: str) -> Any:
        return sequential(self.input_shape, self.layers(dtype))

    def layers(self, dtype: str) -> list[Any]:
        """Return new layers, whose convolutions compute under the policy ``dtype``."""
        from keras import layers

        from .layers import Standardization, activate, conv_block, weighted

        kernel = tuple(self.kernel_size if side > 1 else 1 for side in self.input_shape[:2])
        stack = [Standardization(self.normalize_contrast, dtype="float32", name="standardize")]
        for k, filters in enumerate(self.filters, 1):
            stack += conv_block(
                f"block{k}",
                filters,
                self.convs_per_block,
                (kernel[0], kernel[1]),
                (self.pool_size, self.pool_stride),
                self.activation,
                self.batch_norm,
                dtype,
            )
        stack.append(layers.Flatten("channels_last", dtype="float32", name="flatten"))
        if self.dropout:
            stack.append(layers.Dropout(self.dropout, seed=0, dtype="float32", name="dropout"))
        for k, units in enumerate(self.dense_units, 1):
            name = f"dense{k}"
            stack.append(
                layers.Dense(units, dtype="float32", **weighted(name, not self.batch_norm))
            )
            stack += activate(name, self.activation, self.batch_norm, "float32")
        return [*stack, layers.Dense(self.n_classes, dtype="float32", **weighted("logits", True))]
