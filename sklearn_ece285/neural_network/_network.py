"""A network as plain data: an architecture and two flat vectors."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from ._runtime import building, start

if TYPE_CHECKING:
    from ._graphs import Graphs

# Enough for a grid of architectures to be traced once, few enough to keep memory level.
_GRAPHS_KEPT = 16


class Blueprint(Protocol):
    """An immutable description of layers that begin with a ``Standardization``."""

    def model(self, dtype: str) -> Any:
        """Return a new Keras model, whose convolutions compute under the policy ``dtype``."""

    def __hash__(self) -> int: ...


def sequential(input_shape: tuple[int, ...], layers: list[Any]) -> Any:
    import keras

    pixels = keras.Input(input_shape, dtype="float32", name="pixels")
    model = keras.Sequential([pixels, *layers], name="network")
    model.dtype_policy = "float32"
    return model


@lru_cache(_GRAPHS_KEPT)
def _graphs(blueprint: Blueprint, dtype: str) -> "Graphs":
    from ._graphs import Graphs

    return Graphs(blueprint.model(dtype))


def graphs(blueprint: Blueprint, dtype: str = "float32") -> "Graphs":
    start()
    with building:
        return _graphs(blueprint, dtype)


@dataclass(frozen=True)
class Network:
    """``weights`` are trained. ``statistics`` are the rest, in the order of the layers."""

    blueprint: Blueprint
    weights: np.ndarray
    statistics: np.ndarray

    @classmethod
    def untrained(
        cls, blueprint: Blueprint, dtype: str, figures: ArrayLike, rng: np.random.Generator
    ) -> Self:
        """Draw a network, with the ``figures`` of its ``Standardization``."""
        traced = graphs(blueprint, dtype)
        statistics = traced.first_statistics.copy()
        statistics[: np.size(figures)] = np.ravel(figures)
        return cls(blueprint, traced.first_weights(rng), statistics)

    @classmethod
    def from_dict(cls, state: dict[str, Any], kind: Callable[..., Blueprint]) -> Self:
        """Undo ``dataclasses.asdict``, which is how a network is pickled."""
        return cls(kind(**state["blueprint"]), state["weights"], state["statistics"])

    def outputs(self, batches: Iterable[np.ndarray]) -> np.ndarray:
        """Return the outputs of float32 batches as one array."""
        return np.concatenate(list(self.each(batches)))

    def each(self, batches: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the outputs of float32 batches, holding one batch at a time."""
        forward = graphs(self.blueprint).forward
        import tensorflow as tf

        state = tf.convert_to_tensor(self.weights), tf.convert_to_tensor(self.statistics)
        return (forward(*state, tf.convert_to_tensor(it)).numpy() for it in batches)

    def read_from(self, model: Any) -> "Network":
        """Return this network with the weights of a Keras model that has its layers."""
        from ._graphs import flatten, float_variables

        vectors = [flatten([it.value for it in kind]).numpy() for kind in float_variables(model)]
        return Network(self.blueprint, *vectors)

    def write_to(self, model: Any) -> None:
        """Give these weights to a Keras model that has the blueprint's layers."""
        from ._graphs import float_variables, unflatten

        vectors = self.weights, self.statistics
        for vector, variables in zip(vectors, float_variables(model), strict=True):
            for variable, value in zip(variables, unflatten(vector, variables), strict=True):
                variable.assign(value)
