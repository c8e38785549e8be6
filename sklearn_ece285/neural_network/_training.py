"""Minimise a network's cross-entropy by minibatch descent.

A sample is drawn in proportion to its weight, so with equal weights an epoch is one shuffled
pass. The learning rate warms up, and then falls to zero along a cosine.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import log_softmax

from .._progress import progress
from ._network import Network, graphs
from ._runtime import has_fast_bfloat16

_WARM_UP = 0.15
# Guessing costs log(n_classes), and no healthy run is this many times worse.
_DIVERGED = 100
# Batch normalisation's statistics are measured on this many images.
_STATISTICS_DRAWS = 1024

# A small set is drawn from this often, unless that takes more than so many epochs.
_LEAST_DRAWS, _MOST_EPOCHS = 20_000, 100

History = dict[str, list[float]]


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    optimizer: str
    learning_rate: float
    schedule: str
    weight_decay: float
    label_smoothing: float
    precision: str
    patience: int | None
    verbose: int

    def rate(self, done: float) -> float:
        """Return the learning rate once this share of the steps is done."""
        if self.schedule == "constant":
            return self.learning_rate
        if done < _WARM_UP:
            return self.learning_rate * done / _WARM_UP
        return self.learning_rate * math.cos(math.pi / 2 * (done - _WARM_UP) / (1 - _WARM_UP)) ** 2

    def policy(self) -> str:
        """Return the Keras dtype policy of the convolutions."""
        half = has_fast_bfloat16() if self.precision == "auto" else self.precision == "bfloat16"
        return "mixed_bfloat16" if half else "float32"


def auto_epochs(n_samples: int, n_classes: int) -> int:
    """Return 8 for 4 classes and 10 for 43, or more for a set that would have too few steps."""
    usual = round(6 + 0.8 * math.log2(n_classes))
    return max(usual, min(-(-_LEAST_DRAWS // n_samples), _MOST_EPOCHS))


def auto_rate(optimizer: str, batch_norm: bool) -> float:
    """Without batch normalisation, Adam's large steps can switch every ReLU off for good."""
    return 0.002 if optimizer == "adam" and not batch_norm else 0.01


def extended(earlier: History, later: History) -> History:
    """Join two histories. A figure that one of them lacks is NaN there."""
    gaps = [[math.nan] * len(it.get("loss", [])) for it in (earlier, later)]
    return {name: earlier.get(name, gaps[0]) + later.get(name, gaps[1]) for name in earlier | later}


def draw(chances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return shuffled indices, each as often as its chance says, to within one."""
    edges = np.cumsum(chances)
    marks = (np.arange(count) + rng.random()) * (edges[-1] / count)
    return rng.permutation(np.searchsorted(edges[:-1], marks, side="right"))


def judge(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each sample's cross-entropy, and whether it is classified rightly."""
    with np.errstate(invalid="ignore"):
        losses = -log_softmax(logits, axis=1)[np.arange(len(labels)), labels]
    return np.array([losses, logits.argmax(1) == labels])


class _Descent:
    """A network's state in TensorFlow, and the step that moves it."""

    def __init__(self, network: Network, recipe: Recipe, rng: np.random.Generator) -> None:
        traced = graphs(network.blueprint, recipe.policy())
        from tensorflow import convert_to_tensor

        self.step, self.as_tensor = traced.step(recipe.optimizer), convert_to_tensor
        self.start, self.recipe, self.seed = network, recipe, int(rng.integers(2**30))
        self.n_classes = traced.model.output_shape[-1]
        zeros = np.zeros_like(network.weights)
        self.state = [*map(convert_to_tensor, (network.weights, network.statistics, zeros, zeros))]
        self.count = 0

    def advance(self, images: np.ndarray, labels: np.ndarray, rate: float) -> np.ndarray:
        """Take a step, and return what :func:`judge` says of the batch before it."""
        self.count += 1
        self.state, figures = self._run(self.state, images, labels, rate, 0.0)
        return figures

    def network(self, batches: Iterable[tuple[np.ndarray, np.ndarray]]) -> Network:
        """Return the network, with batch normalisation's statistics measured on ``batches``.

        A running average would lag behind the weights, and describe augmented images.
        """
        state = list(self.state)
        for k, (images, labels) in enumerate(batches, 1):
            state[1] = self._run(state, images, labels, 0.0, 1 / k)[0][1]
        weights, statistics = state[0].numpy(), state[1].numpy()
        # A fused ReLU turns NaN into 0, so the loss alone can look sound.
        self._check(np.isfinite(weights).all() and np.isfinite(statistics).all())
        return replace(self.start, weights=weights, statistics=statistics)

    def _run(
        self, state: list[Any], images: np.ndarray, labels: np.ndarray, rate: float, share: float
    ) -> tuple[list[Any], np.ndarray]:
        recipe = self.recipe
        targets = np.full((len(labels), self.n_classes), recipe.label_smoothing / self.n_classes)
        targets[np.arange(len(labels)), labels] += 1 - recipe.label_smoothing
        settings = [self.count, rate, recipe.weight_decay, share]
        fed = [np.asarray(it, np.float32) for it in (images, targets, settings)]
        seed = np.int32(self.seed + self.count)
        *state, logits = self.step(*state, *map(self.as_tensor, [*fed, seed]))
        figures = judge(logits.numpy(), labels)
        self._check(figures[0].mean() < _DIVERGED * math.log(self.n_classes))
        return state, figures

    def _check(self, healthy: bool | np.bool_) -> None:
        if not healthy:
            raise ValueError(
                f"Training diverged by step {self.count}: the loss or the weights blew up. "
                f"Lower learning_rate, which is {self.recipe.learning_rate:g}, or weight_decay."
            )


def train(
    network: Network,
    inputs: Callable[[np.ndarray], np.ndarray],
    labels: np.ndarray,
    weights: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
    augment: Callable[[np.ndarray, np.random.Generator], np.ndarray] | None = None,
    validate: Callable[[Network], np.ndarray] | None = None,
) -> tuple[Network, History]:
    """Return the trained network and the figures of each epoch.

    ``inputs(indices)`` gives a batch, and ``validate(network)`` a loss and an accuracy. With
    patience, the network returned is that of the least validation loss.
    """
    descent = _Descent(network, recipe, rng)
    size = min(recipe.batch_size, len(labels))
    per_epoch = -(-len(labels) // size)
    total = recipe.epochs * per_epoch
    history: History = {}
    shown: dict[str, float] = {}

    def batches(count: int, rng: np.random.Generator) -> np.ndarray:
        return draw(weights, count * size, rng).reshape(count, size)

    def settled() -> Network:
        # Its own generator, so that validating leaves the course of training alone.
        drawn = batches(min(per_epoch, -(-_STATISTICS_DRAWS // size)), np.random.default_rng(0))
        return descent.network((inputs(batch), labels[batch]) for batch in drawn)

    with progress(recipe.verbose, "Training", total, "batch") as advance:
        for epoch in range(recipe.epochs):
            means = np.zeros(2)
            for batch in batches(per_epoch, rng):
                rate = recipe.rate((descent.count + 0.5) / total)
                images = augment(inputs(batch), rng) if augment else inputs(batch)
                means += descent.advance(images, labels[batch], rate).mean(1) / per_epoch
                advance(**shown)

            shown = {"loss": means[0], "accuracy": means[1], "learning_rate": rate}
            if validate:
                latest = settled()
                shown["val_loss"], shown["val_accuracy"] = validate(latest)
            for name, value in shown.items():
                history.setdefault(name, []).append(float(value))
            if recipe.patience is not None:
                best_epoch = int(np.argmin(history["val_loss"]))
                if best_epoch == epoch:
                    network = latest
                elif epoch - best_epoch >= recipe.patience:
                    break
    return settled() if recipe.patience is None else network, history
