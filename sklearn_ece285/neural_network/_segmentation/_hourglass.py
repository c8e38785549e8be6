"""The segmenter's layers: down by pooling, up again, and a logit for each pixel and class."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Hourglass:
    """One level for each entry of ``filters``, each at half the resolution of the one before."""

    channels: int
    n_classes: int
    filters: tuple[int, ...]
    convs_per_block: int
    upsampling: str
    skip_connections: bool

    @property
    def stride(self) -> int:
        return 2 ** (len(self.filters) - 1)

    @property
    def reach(self) -> int:
        """A multiple of the stride, beyond which no pixel bears on a label."""
        return (2 * self.convs_per_block + 4) * self.stride

    def model(self, dtype: str) -> Any:
        import keras
        from keras import layers

        from ..layers import Standardization, Upsampling, conv_block, weighted

        def block(values: Any, name: str, filters: int, convs: int, side: int = 3) -> Any:
            for layer in conv_block(name, filters, convs, (side, side), None, "relu", True, dtype):
                values = layer(values)
            return values

        pixels = keras.Input((None, None, self.channels), dtype="float32", name="pixels")
        standardize = Standardization(False, self.channels, dtype="float32", name="standardize")
        values, finer = standardize(pixels), []
        pooling = {"padding": "same", "data_format": "channels_last", "dtype": dtype}
        for k, filters in enumerate(self.filters):
            if k:
                finer.append(values)
                values = layers.MaxPooling2D(2, name=f"pool{k}", **pooling)(values)
            values = block(values, f"down{k}", filters, self.convs_per_block)
        for k, fine in reversed(list(enumerate(finer))):
            # Unpooling pairs each channel with one that was pooled, so their numbers must match.
            values = block(values, f"narrow{k}", self.filters[k], 1, side=1)
            values = Upsampling(self.upsampling, dtype=dtype, name=f"upsample{k}")([values, fine])
            if self.skip_connections:
                values = layers.Add(dtype=dtype, name=f"skip{k}")([values, fine])
            values = block(values, f"up{k}", self.filters[k], 1)
        logits = layers.Dense(self.n_classes, dtype="float32", **weighted("logits", True))
        return keras.Model(pixels, logits(values), name="network")
