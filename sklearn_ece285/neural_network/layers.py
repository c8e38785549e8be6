"""The Keras layers and blocks of our networks.

Importing this module loads Keras. Import it before ``keras.saving.load_model`` reads a saved
``model_``, so that Keras knows these layers.
"""

from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops

__all__ = ["FusedBatchNormalization", "Standardization"]

# In units of the pixels' spread over the training set: a flat image's noise is not blown up.
_LEAST_CONTRAST = 0.06
# The share of an image's standardised brightness that is put back after normalising it.
_BRIGHTNESS_KEPT = 0.25
# Contrast is raised to this power, not made constant, so that it too can mark a class.
_CONTRAST_KEPT = 0.25


@keras.saving.register_keras_serializable("sklearn_ece285")
class Standardization(layers.Layer):
    """Standardise pixels by the training set's figures, and then each image's contrast.

    Its one weight, not trained, holds the pixels' mean and spread, and the spread of the images'
    mean brightness. That brightness stays in the output, so it can still mark a class.

    Parameters
    ----------
    per_image : bool, default=True
        Whether to normalise the contrast of each image.
    **kwargs
        Passed to ``keras.layers.Layer``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ece285.neural_network.layers import Standardization
    >>> layer = Standardization(per_image=False)
    >>> layer.set_weights([np.array([100.0, 50.0, 1.0])])
    >>> layer(np.full((1, 1, 1, 1), 200.0)).numpy().item()
    2.0
    """

    def __init__(self, per_image: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.per_image = per_image
        self.figures = self.add_weight(
            shape=(3,), initializer="ones", trainable=False, name="figures"
        )

    def call(self, pixels: Any) -> Any:
        mean, spread, brightness_spread = ops.unstack(self.figures.value)
        pixels = (pixels - mean) / spread
        if not self.per_image:
            return pixels
        brightness = ops.mean(pixels, (1, 2, 3), keepdims=True)
        detail = pixels - brightness
        variance = ops.mean(ops.square(detail), (1, 2, 3), keepdims=True)
        kept = brightness * (_BRIGHTNESS_KEPT * spread / brightness_spread)
        return detail * (variance + _LEAST_CONTRAST**2) ** (_CONTRAST_KEPT / 2 - 0.5) + kept

    def compute_output_shape(self, input_shape: Any) -> Any:
        return input_shape

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "per_image": self.per_image}


@keras.saving.register_keras_serializable("sklearn_ece285")
class FusedBatchNormalization(layers.BatchNormalization):
    """Keras's batch normalisation of the last axis, run as one kernel instead of a dozen.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ece285.neural_network.layers import FusedBatchNormalization
    >>> FusedBatchNormalization()(np.array([[1.0], [5.0]]), training=True).numpy().round(2)
    array([[-1.],
           [ 1.]], dtype=float32)
    """

    def call(self, inputs: Any, training: bool | None = None) -> Any:
        flat = len(inputs.shape) == 2
        learning = bool(training and self.trainable)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(
            tf.reshape(inputs, (-1, 1, 1, inputs.shape[1])) if flat else inputs,
            self.gamma.value,
            self.beta.value,
            None if learning else self.moving_mean.value,
            None if learning else self.moving_variance.value,
            epsilon=self.epsilon,
            is_training=learning,
        )
        if learning:
            for average, seen in ((self.moving_mean, mean), (self.moving_variance, variance)):
                average.assign(self.momentum * average.value + (1 - self.momentum) * seen)
        return tf.reshape(outputs, (-1, inputs.shape[1])) if flat else outputs


def activate(name: str, activation: str, batch_norm: bool, dtype: str) -> list[layers.Layer]:
    """Return what follows a convolution or a dense layer."""
    norm = [FusedBatchNormalization(momentum=0.9, dtype=dtype, name=f"{name}_norm")]
    return [*norm * batch_norm, layers.Activation(activation, dtype=dtype, name=f"{name}_active")]


def conv_block(
    name: str,
    filters: int,
    convs: int,
    kernel: tuple[int, int],
    pool: tuple[int, int] | None,
    activation: str,
    batch_norm: bool,
    dtype: str,
) -> list[layers.Layer]:
    """Return ``convs`` convolutions, with pooling of the given size and stride after the last.

    Pooling comes before the last normalisation and activation, which then have a quarter of the
    work. All padding is "same", so no image is too small.
    """
    block = []
    for k in range(1, convs + 1):
        conv = f"{name}_conv{k}"
        shared = {"padding": "same", "data_format": "channels_last", "dtype": dtype}
        block.append(layers.Conv2D(filters, kernel, **weighted(conv, not batch_norm), **shared))
        if pool and k == convs:
            block.append(layers.MaxPooling2D(*pool, name=f"{name}_pool", **shared))
        block += activate(conv, activation, batch_norm, dtype)
    return block


def weighted(name: str, bias: bool) -> dict[str, Any]:
    """Return arguments for a layer with a kernel. Keras's random start would use global state."""
    return {"name": name, "use_bias": bias, "kernel_initializer": "zeros"}
