"""Getting oneDNN's quick kernels on CPUs that have only AVX2.

On most of them TensorFlow ships the kernels but leaves them off, though they train twice as fast.
Its own switch holds for the whole process and is read at its import, so we rename the operations
of one graph, as its layout pass would.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

_OPERATIONS = {
    "Conv2D",
    "Conv2DBackpropFilter",
    "Conv2DBackpropInput",
    "FusedBatchNormGradV3",
    "FusedBatchNormV3",
    "MaxPool",
    "MaxPoolGrad",
}


def in_pairs(model: Callable[[Any], Any], images: Any) -> Any:
    """Return ``model(images)``, with a lone image passed twice."""
    count = tf.shape(images)[0]
    repeated = tf.tile(images, [1 + tf.cast(count == 1, tf.int32), 1, 1, 1])
    return model(tf.ensure_shape(repeated, [None, *images.shape[1:]]))[:count]


def _suits(operation: Any) -> bool:
    if operation.type not in _OPERATIONS or operation.outputs[0].dtype != tf.float32:
        return False
    if operation.type != "Conv2DBackpropFilter":
        return True
    # Only slow reference code takes an image that is lower than the kernel.
    height, kernel = operation.inputs[0].shape[1], operation.outputs[0].shape[0]
    return height is None or height >= kernel


def with_onednn(traced: Any) -> Callable[..., Any]:
    """Return a function to trace, which does what a concrete function does.

    Tracing it raises ``NotFoundError`` if this build of TensorFlow lacks the kernels.
    """
    graph = traced.graph.as_graph_def()
    nodes = {node.name: node for node in graph.node}
    for node in graph.node:
        if not _suits(traced.graph.get_operation_by_name(node.name)):
            continue
        if node.op == "MaxPoolGrad":  # takes the places of the maxima from the forward pass
            pool = nodes[node.input[1].partition(":")[0]]
            node.input.insert(3, f"{pool.name}:1")
            node.attr["workspace_enabled"].b = pool.attr["workspace_enabled"].b = True
            node.attr.pop("explicit_paddings", None)
        node.op = f"_MklNative{node.op}"
        node.attr["_kernel"].s = b"MklNameChangeOp"

    def function(*arguments: Any) -> Any:
        inputs = {it.name: given for it, given in zip(traced.inputs, arguments, strict=True)}
        outputs = tf.graph_util.import_graph_def(graph, inputs, [it.name for it in traced.outputs])
        return tf.nest.pack_sequence_as(traced.structured_outputs, outputs)

    return function
