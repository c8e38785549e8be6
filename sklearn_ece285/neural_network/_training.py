"""Minimise a network's loss by minibatch descent.

A sample is drawn in proportion to its weight, so with equal weights an epoch is one shuffled
pass. The learning rate warms up, and then falls to zero along a cosine.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._progress import progress
from ._losses import Loss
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
Batch = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Lesson:
    """What is to be learnt. An epoch draws ``draws`` samples, each by its chance.

    ``batch(indices, rng, augmented)`` gives their images and targets.
    """

    batch: Callable[[np.ndarray, np.random.Generator, bool], Batch]
    chances: np.ndarray
    draws: int
    loss: Loss


@dataclass(frozen=True)
class Recipe:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float
    precision: str
    verbose: int
    optimizer: str = "adam"
    schedule: str = "cosine"
    patience: int | None = None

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


def draw_seed(random_state: int | np.random.RandomState | None) -> int:
    if random_state is None:  # fresh entropy leaves NumPy's global state alone
        return int(np.random.default_rng().integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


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


class _Descent:
    """A network's state in TensorFlow, and the step that moves it."""

    def __init__(
        self, network: Network, loss: Loss, recipe: Recipe, rng: np.random.Generator
    ) -> None:
        traced = graphs(network.blueprint, recipe.policy())
        from tensorflow import convert_to_tensor

        self.step, self.as_tensor = traced.step(recipe.optimizer, loss), convert_to_tensor
        self.start, self.recipe, self.seed = network, recipe, int(rng.integers(2**30))
        self.worst_loss = _DIVERGED * math.log(traced.model.output_shape[-1])
        zeros = np.zeros_like(network.weights)
        self.state = [*map(convert_to_tensor, (network.weights, network.statistics, zeros, zeros))]
        self.count = 0

    def advance(self, batch: Batch, rate: float) -> np.ndarray:
        """Take a step, and return the batch's loss and accuracy before it."""
        self.count += 1
        self.state, figures = self._run(self.state, batch, rate, 0.0)
        return figures

    def network(self, batches: Iterable[Batch]) -> Network:
        """Return the network, with batch normalisation's statistics measured on ``batches``.

        A running average would lag behind the weights, and describe augmented images.
        """
        state = list(self.state)
        for k, batch in enumerate(batches, 1):
            state[1] = self._run(state, batch, 0.0, 1 / k)[0][1]
        weights, statistics = state[0].numpy(), state[1].numpy()
        # A fused ReLU turns NaN into 0, so the loss alone can look sound.
        self._check(np.isfinite(weights).all() and np.isfinite(statistics).all())
        return replace(self.start, weights=weights, statistics=statistics)

    def _run(
        self, state: list[Any], batch: Batch, rate: float, share: float
    ) -> tuple[list[Any], np.ndarray]:
        settings = [self.count, rate, self.recipe.weight_decay, share]
        fed = [np.asarray(it, np.float32) for it in (*batch, settings)]
        seed = np.int32(self.seed + self.count)
        *state, reported = self.step(*state, *map(self.as_tensor, [*fed, seed]))
        figures = reported.numpy()
        self._check(figures[0] < self.worst_loss)
        return state, figures

    def _check(self, healthy: bool | np.bool_) -> None:
        if not healthy:
            raise ValueError(
                f"Training diverged by step {self.count}: the loss or the weights blew up. "
                f"Lower learning_rate, which is {self.recipe.learning_rate:g}, or weight_decay."
            )


def train(
    network: Network,
    lesson: Lesson,
    recipe: Recipe,
    rng: np.random.Generator,
    validate: Callable[[Network], np.ndarray] | None = None,
) -> tuple[Network, History]:
    """Return the trained network and the figures of each epoch.

    ``validate(network)`` gives a loss and an accuracy. With patience, the network returned is
    that of the least validation loss.
    """
    descent = _Descent(network, lesson.loss, recipe, rng)
    size = min(recipe.batch_size, lesson.draws)
    per_epoch = -(-lesson.draws // size)
    total = recipe.epochs * per_epoch
    history: History = {}
    shown: dict[str, float] = {}

    def batches(count: int, rng: np.random.Generator, augmented: bool) -> Iterable[Batch]:
        drawn = draw(lesson.chances, count * size, rng).reshape(count, size)
        return (lesson.batch(indices, rng, augmented) for indices in drawn)

    def settled() -> Network:
        # Its own generator, so that validating leaves the course of training alone.
        count = min(per_epoch, -(-_STATISTICS_DRAWS // size))
        return descent.network(batches(count, np.random.default_rng(0), False))

    with progress(recipe.verbose, "Training", total, "batch") as advance:
        for epoch in range(recipe.epochs):
            means = np.zeros(2)
            for batch in batches(per_epoch, rng, True):
                rate = recipe.rate((descent.count + 0.5) / total)
                means += descent.advance(batch, rate) / per_epoch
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
