"""The Keras layers and blocks of our networks.

Importing this module loads Keras. Import it before ``keras.saving.load_model`` reads a saved
``model_``, so that Keras knows these layers.
"""

from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops

__all__ = ["FusedBatchNormalization", "Standardization", "Upsampling"]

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
    channels : int, default=None
        Keep the figures for each of so many channels, and not for all together.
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

    def __init__(self, per_image: bool = True, channels: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.per_image, self.channels = per_image, channels
        self.figures = self.add_weight(
            shape=(3, channels) if channels else (3,),
            initializer="ones",
            trainable=False,
            name="figures",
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
        return {**super().get_config(), "per_image": self.per_image, "channels": self.channels}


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


@keras.saving.register_keras_serializable("sklearn_ece285")
class Upsampling(layers.Layer):
    """Undo a 2×2 pooling: turn each coarse pixel into a block of four.

    It is called on ``[coarse, fine]``, where ``fine`` is what was pooled. The output has the size
    of ``fine``, odd or even, and the channels of ``coarse``.

    Parameters
    ----------
    mode : {"transpose", "nearest", "bed_of_nails", "max_unpool"}, default="transpose"
        The block is the value times a learnt 2×2 kernel; the value four times; the value at the
        top left, with zeros; or the value where ``fine`` has its first maximum, with zeros.
    **kwargs
        Passed to ``keras.layers.Layer``.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ece285.neural_network.layers import Upsampling
    >>> fine = np.array([[1.0, 2.0], [9.0, 3.0]]).reshape(1, 2, 2, 1)
    >>> Upsampling("max_unpool")([np.full((1, 1, 1, 1), 5.0), fine]).numpy()[0, :, :, 0]
    array([[0., 0.],
           [5., 0.]], dtype=float32)
    """

    def __init__(self, mode: str = "transpose", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if mode not in ("transpose", "nearest", "bed_of_nails", "max_unpool"):
            raise ValueError(f"There is no upsampling called {mode!r}.")
        self.mode = mode

    def build(self, shapes: Any) -> None:
        if self.mode == "transpose":
            shape = 2, 2, shapes[0][-1], shapes[0][-1]
            self.kernel = self.add_weight(shape=shape, initializer="zeros", name="kernel")

    def call(self, inputs: Any) -> Any:
        coarse, fine = inputs
        count, height, width = tf.unstack(tf.shape(coarse)[:3])
        if self.mode == "transpose":
            # A 1×1 convolution for each row of the block, far faster than the general operation.
            kernels = [tf.concat(tf.unstack(self.kernel[row]), -1)[None, None] for row in (0, 1)]
            rows = [tf.nn.conv2d(coarse, kernel, 1, "VALID") for kernel in kernels]
        else:
            corners = self._corners(coarse, fine)
            rows = [tf.concat(corners[:2], -1), tf.concat(corners[2:], -1)]
        blocks = tf.reshape(tf.stack(rows, 2), [count, 2 * height, 2 * width, coarse.shape[-1]])
        cut = tf.slice(blocks, [0] * 4, [-1, tf.shape(fine)[1], tf.shape(fine)[2], -1])
        # Keras takes unknown channels for a grouped convolution, and compiles that with XLA.
        return tf.ensure_shape(cut, self.compute_output_shape([coarse.shape, fine.shape]))

    def _corners(self, coarse: Any, fine: Any) -> list[Any]:
        """Return the top left, top right, bottom left and bottom right of each block."""
        if self.mode == "nearest":
            return [coarse] * 4
        if self.mode == "bed_of_nails":
            return [coarse, *[tf.zeros_like(coarse)] * 3]
        shape = tf.shape(fine)
        even = tf.pad(
            tf.stop_gradient(fine),
            [[0, 0], [0, shape[1] % 2], [0, shape[2] % 2], [0, 0]],
            constant_values=float("-inf"),
        )
        blocks = tf.reshape(even, [shape[0], -1, 2, tf.shape(coarse)[2], 2 * fine.shape[-1]])
        a, b, c, d = (it for row in tf.unstack(blocks, axis=2) for it in tf.split(row, 2, -1))
        top = tf.maximum(a, b) >= tf.maximum(c, d)
        won = [top & (a >= b), top & (a < b), ~top & (c >= d), ~top & (c < d)]
        return [coarse * tf.cast(it, coarse.dtype) for it in won]

    def compute_output_shape(self, shapes: Any) -> Any:
        return (*shapes[1][:3], shapes[0][3])

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "mode": self.mode}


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
    padding: str = "same",
) -> list[layers.Layer]:
    """Return ``convs`` convolutions, with pooling of the given size and stride after the last.

    Pooling comes before the last normalisation and activation, which then have a quarter of the
    work. With "same" padding no image is too small.
    """
    block = []
    for k in range(1, convs + 1):
        conv = f"{name}_conv{k}"
        shared = {"padding": padding, "data_format": "channels_last", "dtype": dtype}
        block.append(layers.Conv2D(filters, kernel, **weighted(conv, not batch_norm), **shared))
        if pool and k == convs:
            block.append(layers.MaxPooling2D(*pool, name=f"{name}_pool", **shared))
        block += activate(conv, activation, batch_norm, dtype)
    return block


def weighted(name: str, bias: bool) -> dict[str, Any]:
    """Return arguments for a layer with a kernel. Keras's random start would use global state."""
    return {"name": name, "use_bias": bias, "kernel_initializer": "zeros"}
