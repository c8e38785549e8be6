"""A fitted network as the Keras and scikeras objects that other tools take."""

from typing import Any

import numpy as np

from ._architecture import Architecture
from ._network import Network, sequential
from ._pixels import Layout
from ._runtime import building, start


def as_scikeras(network: Network, layout: Layout, classes: np.ndarray, optimizer: str) -> Any:
    """Return a fitted ``KerasClassifier`` that takes the caller's arrays and gives their labels."""
    start()
    import keras
    from scikeras.wrappers import KerasClassifier

    assert isinstance(network.blueprint, Architecture)
    with building:
        softmax = keras.layers.Softmax(dtype="float32", name="probabilities")
        layers = [*layout.layers(), *network.blueprint.layers("float32"), softmax]
        model = sequential(layout.given, layers)
        network.write_to(model)
        loss = "sparse_categorical_crossentropy"
        model.compile(optimizer, loss, jit_compile=False)
        # scikeras refuses any dtype that does not cast safely to the one it was first shown.
        samples = np.broadcast_to(np.float64(0), (len(classes), *layout.given))
        wrapper = KerasClassifier(model, loss=loss, optimizer=optimizer, verbose=0)
        return wrapper.initialize(samples, classes)
