"""The estimator: validates, calls the training loop, and stores the result."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._base import Estimator, fitting
from .._parameters import Interval, StrOptions
from ._architecture import Architecture
from ._augmentation import augment
from ._export import as_scikeras
from ._inputs import check_images, check_training_set, counts, encode_groups, weigh
from ._losses import cross_entropy
from ._network import Network
from ._pixels import Layout, blocks, check_scale, compact, peaks, pixel_figures
from ._samples import by_content, hold_out, merge_repeats
from ._training import (
    Batch,
    History,
    Lesson,
    Recipe,
    auto_epochs,
    auto_rate,
    draw_seed,
    extended,
    train,
)

_COUNT = Interval(Integral, 1, None, closed="left")
_SHARE = Interval(Real, 0, 1, closed="left")
_ACTIVATIONS = {"relu", "leaky_relu", "elu", "selu", "gelu", "silu", "swish", "tanh", "sigmoid"}


class SignCNNClassifier(ClassifierMixin, Estimator):
    """A convolutional network for small images, such as road signs.

    ``X`` is (n, h, w, c), (n, h, w), or (n, features) with ``image_shape``. Without that, a row is
    a 1×features signal. Pixels may have any dtype and scale, the same in fit and prediction.
    Input under 8 pixels a side is neither augmented nor normalised in contrast.

    Parameters
    ----------
    filters : sequence of int, default=(16, 32, 64)
        The channels of each block of convolutions and max pooling.
    convs_per_block : int, default=2
        The convolutions in a block.
    kernel_size : int, default=3
        The side of a kernel.
    pool_size : int, default=2
        The side of a pooling window. Images are padded, so none is too small.
    pool_stride : int, default=None
        The step of the pooling. None means ``pool_size``.
    dense_units : sequence of int, default=(128,)
        The width of each hidden dense layer.
    activation : str, default="relu"
        One of relu, leaky_relu, elu, selu, gelu, silu, swish, tanh and sigmoid.
    batch_norm : bool, default=True
        Normalise batches before each activation.
    dropout : float, default=0.2
        The share of the blocks' outputs dropped in training.
    weight_decay : float, default=0.2
        Each step shrinks the kernels by this times the learning rate, as in AdamW.
    optimizer : {"adam", "sgd"}, default="adam"
        SGD has a momentum of 0.9.
    learning_rate : float or "auto", default="auto"
        The peak of the schedule. ``"auto"`` is 0.01, or 0.002 for Adam without ``batch_norm``.
    schedule : {"cosine", "constant"}, default="cosine"
        The cosine warms up over 15% of the steps, and then falls to zero.
    batch_size : int, default=64
        The images in a step.
    epochs : int or "auto", default="auto"
        An epoch draws as many images as there are. ``"auto"`` is 8 for 4 classes and 10
        for 43, and up to 100 for a small set.
    validation_split : float, default=0.0
        The share of each class held out, in whole ``groups``, and scored after every epoch.
    early_stopping : bool, default=False
        Stop when the validation loss no longer falls, and keep the best epoch's weights. A
        ``validation_split`` of 0 then means 0.1.
    n_iter_no_change : int, default=5
        The epochs that early stopping waits for.
    augment : bool, default=True
        Turn, zoom, shift, shade and blur training images a little. They are never flipped.
    label_smoothing : float, default=0.1
        The share of each target that is spread over all classes.
    normalize_contrast : bool, default=True
        Even out the images' contrast. Differences of brightness and colour stay visible.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the samples' weights.
    image_shape : sequence of int, default=None
        The shape, in ``data_format``'s order, of the image in each row of a matrix.
    data_format : {"channels_last", "channels_first"}, default="channels_last"
        Where the channels of an image are.
    max_size : int or None, default=64
        Average larger images down by a whole factor, until no side is longer.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        Of the convolutions in training. ``"auto"`` takes bfloat16 where the CPU has it.
    warm_start : bool, default=False
        Start from the last fit's weights, run the schedule again and extend ``history_``.
    random_state : int, RandomState or None, default=None
        On one machine and number of threads, one seed gives one model.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    history_ : dict of lists
        Per epoch: ``loss``, ``accuracy`` and ``learning_rate``, and with a validation split
        ``val_loss`` and ``val_accuracy``. Losses are cross-entropy without label smoothing, and
        samples count by their weights.
    validation_mask_ : ndarray of bool
        The rows of the last fit's ``X`` that were held out.
    n_features_in_ : int
        ``X.shape[1]`` in fit.
    feature_names_in_ : ndarray of str
        The columns of ``X``, if it had names.

    Examples
    --------
    >>> from sklearn_ece285 import SignCNNClassifier
    >>> from sklearn_ece285.datasets import make_road_signs
    >>> signs = make_road_signs(300, size=16, random_state=0)
    >>> network = SignCNNClassifier((8, 16), epochs=15, random_state=0)
    >>> network = network.fit(signs.images[:200], signs.target[:200])
    >>> network.score(signs.images[200:], signs.target[200:]) > 0.9
    True
    """

    classes_: np.ndarray
    history_: History

    _parameter_constraints = {
        "filters": ["array-like", _COUNT],
        "dense_units": ["array-like", _COUNT],
        "convs_per_block": [_COUNT],
        "kernel_size": [_COUNT],
        "pool_size": [_COUNT],
        "batch_size": [_COUNT],
        "pool_stride": [_COUNT, None],
        "max_size": [_COUNT, None],
        "dropout": [_SHARE],
        "validation_split": [_SHARE],
        "label_smoothing": [_SHARE],
        "batch_norm": ["boolean"],
        "early_stopping": ["boolean"],
        "augment": ["boolean"],
        "normalize_contrast": ["boolean"],
        "warm_start": ["boolean"],
        "activation": [StrOptions(_ACTIVATIONS)],
        "weight_decay": [Interval(Real, 0, None, closed="left")],
        "optimizer": [StrOptions({"adam", "sgd"})],
        "learning_rate": [Interval(Real, 0, None, closed="neither"), StrOptions({"auto"})],
        "schedule": [StrOptions({"cosine", "constant"})],
        "epochs": [_COUNT, StrOptions({"auto"})],
        "n_iter_no_change": [_COUNT],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "image_shape": ["array-like", None],
        "data_format": [StrOptions({"channels_last", "channels_first"})],
        "precision": [StrOptions({"auto", "float32", "bfloat16"})],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        filters: Sequence[int] = (16, 32, 64),
        *,
        convs_per_block: int = 2,
        kernel_size: int = 3,
        pool_size: int = 2,
        pool_stride: int | None = None,
        dense_units: Sequence[int] = (128,),
        activation: str = "relu",
        batch_norm: bool = True,
        dropout: float = 0.2,
        weight_decay: float = 0.2,
        optimizer: str = "adam",
        learning_rate: float | str = "auto",
        schedule: str = "cosine",
        batch_size: int = 64,
        epochs: int | str = "auto",
        validation_split: float = 0.0,
        early_stopping: bool = False,
        n_iter_no_change: int = 5,
        augment: bool = True,
        label_smoothing: float = 0.1,
        normalize_contrast: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        image_shape: Sequence[int] | None = None,
        data_format: str = "channels_last",
        max_size: int | None = 64,
        precision: str = "auto",
        warm_start: bool = False,
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.filters = filters
        self.convs_per_block = convs_per_block
        self.kernel_size = kernel_size
        self.pool_size = pool_size
        self.pool_stride = pool_stride
        self.dense_units = dense_units
        self.activation = activation
        self.batch_norm = batch_norm
        self.dropout = dropout
        self.weight_decay = weight_decay
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.schedule = schedule
        self.batch_size = batch_size
        self.epochs = epochs
        self.validation_split = validation_split
        self.early_stopping = early_stopping
        self.n_iter_no_change = n_iter_no_change
        self.augment = augment
        self.label_smoothing = label_smoothing
        self.normalize_contrast = normalize_contrast
        self.class_weight = class_weight
        self.image_shape = image_shape
        self.data_format = data_format
        self.max_size = max_size
        self.precision = precision
        self.warm_start = warm_start
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like
            The images. Their order does not matter.
        y : array-like of shape (n,)
            Their labels.
        sample_weight : array-like of shape (n,), default=None
            A weight of k is the same as k copies.
        groups : array-like of shape (n,), default=None
            The validation split keeps each group on one side.

        Returns
        -------
        self : SignCNNClassifier
        """
        warm = self.warm_start and hasattr(self, "classes_")
        X, labels, self.classes_ = check_training_set(self, X, y, self.classes_ if warm else None)
        shape = None if self.image_shape is None else counts("image_shape", self.image_shape)
        layout = Layout.of(X.shape[1:], shape, self.data_format, self.max_size)
        architecture = self._architecture(layout)
        if warm:
            self._check_continues(X, layout, architecture)
        else:
            self._layout, self._peaks, self._seed = layout, peaks(X), draw_seed(self.random_state)
        earlier: History = self.history_ if warm else {}
        rng = np.random.default_rng([self._seed, 1 + len(earlier.get("loss", []))])

        images = compact(layout.images(X))
        weights = weigh(self.classes_, labels, sample_weight, self.class_weight)
        rows, weights, copies = merge_repeats(images, labels, weights)
        groups = encode_groups(groups, labels)
        held = self._hold_out(labels[rows], None if groups is None else groups[rows])
        taught, checked = rows[~held], rows[held]
        recipe = self._recipe(len(taught))
        if warm:
            network = replace(self._current_network(), blueprint=architecture)
        else:
            figures = pixel_figures(images, taught)
            network = Network.untrained(architecture, recipe.policy(), figures, rng)

        def batch(indices: np.ndarray, rng: np.random.Generator, augmented: bool) -> Batch:
            drawn = images[taught[indices]]
            if augmented and self.augment and layout.is_picture:
                drawn = augment(drawn, rng)
            return drawn, self._targets(labels[taught[indices]], self.label_smoothing)

        def validate(network: Network) -> np.ndarray:
            batches = (
                images[checked[it]].astype(np.float32) for it in blocks(images, len(checked))
            )
            shares = (weights[held] / weights[held].sum()).astype(np.float32)
            targets = self._targets(labels[checked], 0.0) * shares[:, None]
            return cross_entropy(network.outputs(batches), targets)[1].numpy()

        lesson = Lesson(batch, weights[~held], len(taught), cross_entropy)
        self._network, history = train(
            network, lesson, recipe, rng, validate if held.any() else None
        )
        self.history_ = extended(earlier, history)
        self.validation_mask_ = held[copies] & (copies >= 0)
        self._exported: list[Any] = []
        return self

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of :meth:`predict_proba`."""
        check_is_fitted(self)
        X = check_images(self, X, self._layout.given)
        check_scale(X, self._peaks, self._layout)
        # On some CPUs rounding depends on the place in a batch, so the order given must not set it.
        orders = [rows.start + by_content(X[rows]) for rows in blocks(X)]
        batches = (self._layout.images(X[it]).astype(np.float32, order="C") for it in orders)
        logs = log_softmax(self._current_network().outputs(batches), axis=1)
        return logs[np.argsort(np.concatenate(orders))]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return float32 probabilities, with a column for each of ``classes_``."""
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label of each image."""
        indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[indices]

    @property
    def estimator_(self) -> Any:
        """A fitted scikeras ``KerasClassifier`` that holds ``model_``."""
        check_is_fitted(self)
        if not self._exported:
            wrapper = as_scikeras(self._network, self._layout, self.classes_, self.optimizer)
            wrapper.history_ = extended({}, self.history_)
            self._exported.append(wrapper)
        return self._exported[0]

    @property
    def model_(self) -> Any:
        """A Keras ``Sequential`` from raw pixels to probabilities, built on first use.

        Predictions and pickles follow any change to its weights.
        """
        return self.estimator_.model_

    def _current_network(self) -> Network:
        return self._network.read_from(self.model_) if self._exported else self._network

    def _targets(self, labels: np.ndarray, smoothing: float) -> np.ndarray:
        count = len(self.classes_)
        targets = np.full((len(labels), count), smoothing / count, np.float32)
        targets[np.arange(len(labels)), labels] += 1 - smoothing
        return targets

    def _architecture(self, layout: Layout) -> Architecture:
        return Architecture(
            layout.shape,
            len(self.classes_),
            counts("filters", self.filters, least=1),
            int(self.convs_per_block),
            int(self.kernel_size),
            int(self.pool_size),
            int(self.pool_stride or self.pool_size),
            counts("dense_units", self.dense_units),
            self.activation,
            bool(self.batch_norm),
            float(self.dropout),
            bool(self.normalize_contrast) and layout.is_picture,
        )

    def _recipe(self, n_samples: int) -> Recipe:
        if self.batch_norm and self.batch_size == 1:
            raise ValueError("batch_norm=True needs a batch_size of at least 2.")
        epochs = auto_epochs(n_samples, len(self.classes_))
        rate = auto_rate(self.optimizer, self.batch_norm)
        return Recipe(
            epochs if self.epochs == "auto" else int(self.epochs),
            int(self.batch_size),
            rate if self.learning_rate == "auto" else float(self.learning_rate),
            self.weight_decay,
            self.precision,
            self.verbose,
            self.optimizer,
            self.schedule,
            self.n_iter_no_change if self.early_stopping else None,
        )

    def _hold_out(self, labels: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
        share = self.validation_split or (0.1 if self.early_stopping else 0)
        if not share:
            return np.zeros(len(labels), dtype=bool)
        # The seed outlives a warm start, so that the same rows stay held out.
        rng = np.random.default_rng(self._seed)
        return hold_out(labels, np.arange(len(labels)) if groups is None else groups, share, rng)

    def _check_continues(self, X: np.ndarray, layout: Layout, architecture: Architecture) -> None:
        check_scale(X, self._peaks, layout)
        before = vars(self._network.blueprint) | vars(self._layout)
        now = vars(architecture) | vars(layout) | {"dropout": before["dropout"]}
        if changed := [name for name in now if now[name] != before[name]]:
            raise ValueError(f"warm_start needs the network of the last fit, but {changed} differ.")

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if "_network" in state:
            network = asdict(self._current_network())
            state |= {"_network": network, "_layout": asdict(self._layout), "_exported": []}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_network" in state:
            self._network = Network.from_dict(state["_network"], Architecture)
            self._layout = Layout(**state["_layout"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
