"""What networks minimise. Each function takes TensorFlow outputs and targets of the same shape.

It returns the objective, and a pair of figures to report: a plain loss and an accuracy.
"""

from collections.abc import Callable
from typing import Any

Loss = Callable[[Any, Any], tuple[Any, Any]]

# Errors in a box count as squares below this share of its side, and as they are above.
_HUBER_KNEE = 0.03
# Offsets are hundredths where logits are units, so they need this much more weight.
_BOX_WEIGHT = 2.0


def cross_entropy(logits: Any, targets: Any) -> tuple[Any, Any]:
    """Over the last axis. The sum of a sample's targets is its weight, and the largest its label.

    The loss that is reported is that of the label alone, without any smoothing.
    """
    import tensorflow as tf

    logs, weights = tf.nn.log_softmax(logits), tf.reduce_sum(targets, -1)
    total = tf.maximum(tf.reduce_sum(weights), 1e-30)
    labels = tf.argmax(targets, -1)
    firsts = tf.range(tf.size(labels, tf.int64)) * logits.shape[-1]
    plain = -tf.gather(tf.reshape(logs, [-1]), tf.reshape(firsts, tf.shape(labels)) + labels)
    right = tf.cast(tf.argmax(logits, -1) == labels, logits.dtype)
    figures = tf.stack([tf.reduce_sum(weights * it) for it in (plain, right)])
    return -tf.reduce_sum(targets * logs) / total, figures / total


def presence_and_box(outputs: Any, targets: Any) -> tuple[Any, Any]:
    """The last axis has the logit that a sign is there, then its box, which counts if one is."""
    import tensorflow as tf

    logits, present = outputs[..., 0], targets[..., 0]
    missed = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(present, logits))
    errors = tf.abs(outputs[..., 1:] - targets[..., 1:])
    huber = tf.where(errors < _HUBER_KNEE, errors**2 / (2 * _HUBER_KNEE), errors - _HUBER_KNEE / 2)
    objective = missed + _BOX_WEIGHT * tf.reduce_mean(present * tf.reduce_sum(huber, -1))
    right = tf.cast((logits > 0) == (present > 0), outputs.dtype)
    return objective, tf.stack([objective, tf.reduce_mean(right)])
