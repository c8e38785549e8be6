"""The estimator: validates, calls the training loop, and stores the result."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._base import Estimator, fitting
from ..._memory import require_memory
from ..._parameters import Interval, StrOptions
from .._inputs import counts, weigh
from .._network import Network
from .._pixels import check_peak, peaks
from .._training import Recipe, draw_seed, train
from ._hourglass import Hourglass
from ._inputs import check_images, check_maps, encode, is_ignored
from ._patches import Patches
from ._tiles import logits

_COUNT = Interval(Integral, 1, None, closed="left")
# "auto" is this many epochs, or more if they would be too few steps.
_EPOCHS, _LEAST_STEPS = 8, 300
# A step takes about this many pixels, in so many patches.
_STEP_PIXELS, _STEP_PATCHES = 51_200, (2, 16)
# Each channel's mean and spread are taken from about this many in each image.
_SAMPLE = 1000
# The coarsest of so many levels has one pixel for 128×128.
_MOST_LEVELS = 8


class FCNSegmenter(Estimator):
    """A fully convolutional network that labels every pixel.

    It samples down by max pooling and then up again. ``X`` is (n, h, w, c) or (n, h, w), or a list
    of such images or their paths, in any sizes. Those to predict may have other sizes than those
    in ``fit``. Each channel may have any scale, the same in fit and prediction.

    Parameters
    ----------
    filters : sequence of int, default=(16, 32, 48, 64, 64)
        The channels at each resolution. Each entry halves it, and doubles what a label can see.
    upsampling : {"transpose", "nearest", "bed_of_nails", "max_unpool"}, default="transpose"
        How a coarse pixel becomes four: by a learnt kernel, by copying, with three zeros, or with
        zeros except where the pooling had its maximum.
    ignore_label : label, list of labels or None, default=None
        Pixels so labelled count neither in training nor in :meth:`score`.
    convs_per_block : int, default=1
        The 3×3 convolutions at each resolution on the way down.
    skip_connections : bool, default=True
        Add each resolution's features on the way up, which sharpens the edges.
    epochs : int or "auto", default="auto"
        An epoch draws as many pixels as there are. ``"auto"`` is 8, or enough for 300 steps.
    patch_size : int, default=160
        The side of the patches that are drawn. Some are aimed at the rare classes.
    batch_size : int or "auto", default="auto"
        The patches in a step. ``"auto"`` is from 2 of 160×160 to 16 small ones.
    learning_rate : float, default=0.004
        The peak of Adam's schedule, which warms up and then falls to zero along a cosine.
    weight_decay : float, default=0.05
        Each step shrinks the kernels by this times the learning rate, as in AdamW.
    augment : bool, default=True
        Zoom half of the patches a little. They are never flipped.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class's pixels.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        Of the convolutions in training. ``"auto"`` takes bfloat16 where the CPU has it.
    random_state : int, RandomState or None, default=None
        On one machine and number of threads, one seed gives one model.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, without the ignored ones.
    history_ : dict of lists
        Per epoch: ``loss``, ``accuracy`` and ``learning_rate``.
    n_channels_ : int
        The channels of an image.

    Examples
    --------
    >>> from sklearn_ece285 import FCNSegmenter
    >>> from sklearn_ece285.datasets import make_surveillance_clip
    >>> clip = make_surveillance_clip(40, 36, 48, random_state=0)
    >>> segmenter = FCNSegmenter((8, 16), random_state=0).fit(clip.frames[:30], clip.masks[:30])
    >>> segmenter.predict(clip.frames[30:]).shape
    (10, 36, 48)
    >>> segmenter.score(clip.frames[30:], clip.masks[30:]) > 0.9
    True
    """

    _parameter_constraints = {
        "filters": ["array-like", _COUNT],
        "upsampling": [StrOptions({"transpose", "nearest", "bed_of_nails", "max_unpool"})],
        "ignore_label": [Real, str, "boolean", "array-like", None],
        "convs_per_block": [_COUNT],
        "skip_connections": ["boolean"],
        "epochs": [_COUNT, StrOptions({"auto"})],
        "patch_size": [_COUNT],
        "batch_size": [Interval(Integral, 2, None, closed="left"), StrOptions({"auto"})],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "weight_decay": [Interval(Real, 0, None, closed="left")],
        "augment": ["boolean"],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "precision": [StrOptions({"auto", "float32", "bfloat16"})],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        filters: Sequence[int] = (16, 32, 48, 64, 64),
        *,
        upsampling: str = "transpose",
        ignore_label: Any = None,
        convs_per_block: int = 1,
        skip_connections: bool = True,
        epochs: int | str = "auto",
        patch_size: int = 160,
        batch_size: int | str = "auto",
        learning_rate: float = 0.004,
        weight_decay: float = 0.05,
        augment: bool = True,
        class_weight: dict[Any, float] | str | None = None,
        precision: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.filters = filters
        self.upsampling = upsampling
        self.ignore_label = ignore_label
        self.convs_per_block = convs_per_block
        self.skip_connections = skip_connections
        self.epochs = epochs
        self.patch_size = patch_size
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.augment = augment
        self.class_weight = class_weight
        self.precision = precision
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array-like of shape (n, h, w, c)
            The images.
        y : array-like of shape (n, h, w)
            The label of each pixel.

        Returns
        -------
        self : FCNSegmenter
        """
        images = check_images(X)
        self.classes_, labels = encode(check_maps(y, images), self.ignore_label)
        self.n_channels_, self._peaks = images[0].shape[2], _peaks(images)
        hourglass, rng = self._hourglass(), np.random.default_rng(draw_seed(self.random_state))
        weights = self._class_weights(labels)
        patches = Patches(images, labels, weights, int(self.patch_size), self.augment, rng)
        lesson, usual = patches.lesson(), np.clip(_STEP_PIXELS // patches.area, *_STEP_PATCHES)
        size = int(usual if self.batch_size == "auto" else self.batch_size)
        _require_room(hourglass, size * patches.area)
        enough = -(-_LEAST_STEPS // -(-lesson.draws // size))
        recipe = Recipe(
            max(_EPOCHS, enough) if self.epochs == "auto" else int(self.epochs),
            size,
            self.learning_rate,
            self.weight_decay,
            self.precision,
            self.verbose,
        )
        sample = np.concatenate(
            [it[tuple(rng.integers(it.shape[:2], size=(_SAMPLE, 2)).T)] for it in images],
            dtype=float,
        )
        spreads = sample.std(0)
        figures = [sample.mean(0), np.where(spreads > 0, spreads, 1), np.ones_like(spreads)]
        network = Network.untrained(hourglass, recipe.policy(), figures, rng)
        self._network, self.history_ = train(network, lesson, recipe, rng)
        return self

    def predict_proba(self, X: Any) -> Any:
        """Return float32 probabilities of shape (n, h, w, n_classes).

        Images of several sizes give a list.
        """
        check_is_fitted(self)
        return self._paint(X, lambda it: softmax(it, axis=-1), np.float32, self.classes_.shape)

    def predict(self, X: Any) -> Any:
        """Return the most probable labels, of shape (n, h, w). Several sizes give a list."""
        check_is_fitted(self)
        return self._paint(X, lambda it: self.classes_[it.argmax(-1)], self.classes_.dtype, ())

    def score(self, X: Any, y: Any) -> float:
        """Return the mean intersection over union of the classes that are there or predicted."""
        check_is_fitted(self)
        images = check_images(X, self.n_channels_)
        shared: Counter[Any] = Counter()
        both: Counter[Any] = Counter()
        for true, found in zip(check_maps(y, images), self.predict(images), strict=True):
            scored = ~is_ignored(true, self.ignore_label)
            true, found = true[scored], found[scored]
            for tally, labels in (shared, true[true == found]), (both, true), (both, found):
                tally.update(
                    dict(zip(*(it.tolist() for it in np.unique_counts(labels)), strict=True))
                )
        if not both:
            raise ValueError("Every pixel of y is ignored, so there is nothing to score.")
        if unknown := both.keys() - self.classes_.tolist():
            warnings.warn(
                f"y has the labels {sorted(unknown)[:5]}, which fit did not see.", stacklevel=2
            )
        return float(np.mean([shared[it] / (both[it] - shared[it]) for it in both]))

    def _paint(
        self, X: Any, answer: Callable[[np.ndarray], np.ndarray], dtype: Any, depth: tuple[int, ...]
    ) -> Any:
        images = check_images(X, self.n_channels_)
        for image in images:
            check_peak(_peaks([image])[1], image.dtype.kind == "f", self._peaks)
        shapes = [(*it.shape[:2], *depth) for it in images]
        needed = sum(int(np.prod(it)) for it in shapes) * np.dtype(dtype).itemsize
        require_memory(needed, "The result", "Predict fewer images at a time.")
        painted: Any
        if len(set(shapes)) == 1:
            painted = np.empty((len(shapes), *shapes[0]), dtype)
        else:
            painted = [np.empty(it, dtype) for it in shapes]
        for index, place, values in logits(self._network, images):
            painted[index][place] = answer(values)
        return painted

    def _hourglass(self) -> Hourglass:
        filters = counts("filters", self.filters, least=1)
        if len(filters) > _MOST_LEVELS:
            raise ValueError(f"filters may have {_MOST_LEVELS} entries, and has {len(filters)}.")
        return Hourglass(
            self.n_channels_,
            len(self.classes_),
            filters,
            int(self.convs_per_block),
            self.upsampling,
            bool(self.skip_connections),
        )

    def _class_weights(self, labels: list[np.ndarray]) -> np.ndarray:
        count = len(self.classes_)
        pixels = sum(np.bincount(it.ravel(), minlength=count + 1) for it in labels)
        pixels = np.asarray(pixels)[:count]
        return weigh(self.classes_, np.arange(count), pixels, self.class_weight) / pixels

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_network": asdict(self._network)} if "_network" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_network" in state:
            self._network = Network.from_dict(state["_network"], Hourglass)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def _require_room(hourglass: Hourglass, pixels: int) -> None:
    features = sum(it / 4**k for k, it in enumerate(hourglass.filters))
    values = 6 * ((hourglass.convs_per_block + 2) * features + hourglass.n_classes)
    require_memory(
        int(4 * pixels * values), "A step of training", "Lower patch_size or batch_size."
    )


def _peaks(images: list[np.ndarray]) -> tuple[float, float]:
    return peaks(np.array([(it.min(), it.max()) for it in images]))
