"""A network's forward pass and training step, as pure functions of flat vectors.

They hold no weights, so an architecture is traced once however often it is fitted, and fits in
parallel threads share nothing. The optimiser is a dozen operations on one vector, where Keras's
takes a dozen for each variable. Importing this module loads TensorFlow.
"""

import math
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from ._losses import Loss
from ._onednn import in_pairs, with_onednn
from ._runtime import building, is_slow_on_one_image, leaves_onednn_idle

MOMENTUM = 0.9
SQUARE_MOMENTUM = 0.99
_EPSILON = 1e-7


def float_variables(model: Any) -> tuple[list[Any], list[Any]]:
    """Return the variables that make up the two flat vectors: weights, and statistics."""
    fixed = [variable for variable in model.non_trainable_variables if variable.dtype == "float32"]
    return model.trainable_variables, fixed


def flatten(tensors: list[Any]) -> Any:
    return tf.concat([tf.reshape(tensor, [-1]) for tensor in tensors], 0)


def unflatten(vector: Any, variables: list[Any]) -> list[Any]:
    pieces = tf.split(vector, [math.prod(variable.shape) for variable in variables])
    return [tf.reshape(piece, it.shape) for piece, it in zip(pieces, variables, strict=True)]


def _trace(function: Any, *shapes: Any, renamed: bool = False) -> Any:
    specs = [it if isinstance(it, tf.TensorSpec) else tf.TensorSpec(it) for it in shapes]
    with building:
        traced = tf.function(function, autograph=False).get_concrete_function(*specs)
        if renamed:
            with suppress(tf.errors.NotFoundError):
                return tf.function(with_onednn(traced), autograph=False).get_concrete_function(
                    *specs
                )
        return traced


class Graphs:
    """The traced functions of a Keras model, whose own weights they neither read nor write."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.trainable, self.fixed = float_variables(model)
        self._steps: dict[tuple[str, Loss], Any] = {}
        self.first_statistics = flatten([it.value for it in self.fixed]).numpy()
        for layer in model.layers:
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.momentum = 0.0  # the step does the averaging

    def first_weights(self, rng: np.random.Generator) -> np.ndarray:
        """Draw kernels by Glorot's rule, as Keras does."""
        pieces = []
        for variable in self.trainable:
            values = variable.numpy().ravel()
            if variable.name == "kernel":
                *window, inputs, outputs = variable.shape
                limit = math.sqrt(6 / (math.prod(window) * (inputs + outputs)))
                values = rng.uniform(-limit, limit, values.size)
            pieces.append(values)
        return np.concatenate(pieces, dtype=np.float32)

    def _call(self, weights: list[Any], statistics: Any, inputs: Any, seed: Any) -> tuple[Any, Any]:
        """Return the outputs and the batch's statistics. A ``seed`` means training."""
        values = [*weights, *unflatten(statistics, self.fixed)]
        state = list(zip([*self.trainable, *self.fixed], values, strict=True))
        for k, variable in enumerate(self.model.non_trainable_variables):
            if seed is not None and variable.dtype != "float32":
                state.append((variable, tf.cast(tf.stack([seed, k]), variable.dtype)))
        with keras.StatelessScope(state) as scope:
            model = partial(self.model, training=seed is not None)
            paired = is_slow_on_one_image(training=seed is not None)
            outputs = in_pairs(model, inputs) if paired else model(inputs)
        return outputs, flatten([scope.get_current_value(it) for it in self.fixed])

    @cached_property
    def forward(self) -> Any:
        """(weights, statistics, inputs) -> outputs."""

        def forward(weights: Any, statistics: Any, inputs: Any) -> Any:
            return self._call(unflatten(weights, self.trainable), statistics, inputs, None)[0]

        return _trace(forward, [None], [None], self.model.input_shape)

    def step(self, optimizer: str, loss: Loss) -> Any:
        """Return a step of AdamW or of SGD with momentum.

        (weights, statistics, mean, square, inputs, targets, settings, seed) -> the first four
        updated, and the figures of ``loss``. ``settings`` is the step's number from 1, the learning
        rate, the kernels' weight decay, and the batch's share in the statistics.
        """

        def step(*arguments: Any) -> tuple[Any, ...]:
            weights, statistics, mean, square, inputs, targets, settings, seed = arguments
            count, rate, decay, share = tf.unstack(settings)
            pieces = unflatten(weights, self.trainable)
            with tf.GradientTape() as tape:
                tape.watch(pieces)
                outputs, seen = self._call(pieces, statistics, inputs, seed)
                objective, figures = loss(outputs, targets)
            gradient = flatten(tape.gradient(objective, pieces))
            if optimizer == "adam":
                mean = MOMENTUM * mean + (1 - MOMENTUM) * gradient
                square = SQUARE_MOMENTUM * square + (1 - SQUARE_MOMENTUM) * tf.square(gradient)
                unbias = tf.sqrt(1 - SQUARE_MOMENTUM**count) / (1 - MOMENTUM**count)
                change = rate * unbias * mean * tf.math.rsqrt(square + _EPSILON**2)
            else:
                mean = MOMENTUM * mean + gradient
                change = rate * mean
            shrunk = [
                piece * (1 - rate * decay) if variable.name == "kernel" else piece
                for piece, variable in zip(pieces, self.trainable, strict=True)
            ]
            statistics += share * (seen - statistics)
            return flatten(shrunk) - change, statistics, mean, square, figures

        if (optimizer, loss) not in self._steps:
            batch = self.model.input_shape, self.model.output_shape
            seed = tf.TensorSpec([], tf.int32)
            self._steps[optimizer, loss] = _trace(
                step, *[[None]] * 4, *batch, [4], seed, renamed=leaves_onednn_idle()
            )
        return self._steps[optimizer, loss]
