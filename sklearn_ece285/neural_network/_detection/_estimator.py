"""The estimator: validates, calls the trainer, and stores the result."""

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..._base import Estimator, fitting
from ..._boxes import check_boxes, sizes
from ..._extras import require
from ..._images import as_list
from ..._parameters import HasMethods, Interval, StrOptions
from ..._progress import progress
from ...metrics import mean_average_precision
from .._classifier import SignCNNClassifier
from .._inputs import counts
from .._network import Network
from .._training import Recipe, draw_seed
from ._cascade import Search, detect
from ._mining import Plan, Trainer
from ._naming import crops_for
from ._scene import Scene, scene_name
from ._windows import Windows

_COUNT = Interval(Integral, 1, None, closed="left")
# Seeking signs of this size already enlarges the scene twice each way.
_SMALLEST = 8.0
_SCANNER = Windows((16, 32), 32, normalize_contrast=False)
_BATCH_SIZE, _WEIGHT_DECAY = 64, 0.1


class SignDetector(Estimator):
    """Find the road signs in photographs, and name them.

    A small network searches the scene. A larger one judges its candidates and refines their
    boxes, overlaps are suppressed, and a classifier names what is left. Both networks learn from
    the mistakes that the search makes on the training scenes, so label every sign in them.

    A scene is a path, a Pillow image, or a grey or RGB array: 0–255, floats in 0–1, or 16 bits.
    Scenes may differ in size. Paths are read when needed, and so take no memory.

    Parameters
    ----------
    classifier : estimator, default=None
        Names the signs. A clone is fitted on the boxes' crops, an (n, 32, 32, 3) array, and None
        means ``SignCNNClassifier()``. Pass one that is already fitted, on more crops, in
        :class:`~sklearn.frozen.FrozenEstimator`.
    search : {"sliding_window", "proposals"}, default="sliding_window"
        Run the small network over every window of an image pyramid, or on OpenCV's maximally
        stable extremal regions, which needs the ``proposals`` extra.
    threshold : float, default=0.25
        The least probability of holding a sign that a box needs. Lower it to miss fewer.
    max_overlap : float, default=0.5
        Of two boxes that share more than this of the smaller one, the worse is dropped.
    max_detections : int, default=100
        The most boxes in a scene.
    min_size : float or "auto", default="auto"
        The smallest sign to seek, as the root of its area in pixels, and at least 8. Time goes
        with its inverse square. ``"auto"`` is what 98% of the training signs reach.
    max_size : float or None, default=None
        The largest. None is as large as the scene.
    margin : float, default=0.1
        The border that the classifier sees on each side of a box, as a share of it. GTSRB's
        crops have this one.
    filters : sequence of int, default=(16, 32, 64)
        The channels of the larger network's blocks. Each further block doubles its window.
    steps : int or "auto", default="auto"
        The batches of 64 windows that each network learns from. ``"auto"`` is 200 times the
        root of the number of signs, and at least 1,000.
    mining_rounds : int, default=2
        How often the training scenes are searched for mistakes.
    learning_rate : float, default=0.01
        The peak of Adam's schedule in each round.
    precision : {"auto", "float32", "bfloat16"}, default="auto"
        Of the convolutions in training. ``"auto"`` takes bfloat16 where the CPU has it.
    random_state : int, RandomState or None, default=None
        On one machine and number of threads, one seed gives one model.
    verbose : int, default=0
        Show progress bars.

    Attributes
    ----------
    classes_ : ndarray of int
        The classes that a box can get.
    classifier_ : estimator or None
        The fitted classifier. There is none if ``classifier`` is not frozen and ``y`` has one
        class.
    min_size_ : float
        The smallest sign that is sought.

    Examples
    --------
    >>> from sklearn_ece285 import SignDetector
    >>> from sklearn_ece285.datasets import make_road_scenes
    >>> scenes = make_road_scenes(4, n_classes=1, random_state=0)
    >>> detector = SignDetector(steps=10, mining_rounds=0)  # far too few, but quick
    >>> found = detector.fit(scenes.images, scenes.boxes).predict(scenes.images[:2])
    >>> len(found), found[0].shape[1]
    (2, 6)
    """

    _parameter_constraints = {
        "classifier": [HasMethods(["fit", "predict"]), None],
        "search": [StrOptions({"sliding_window", "proposals"})],
        "threshold": [Interval(Real, 0, 1, closed="both")],
        "max_overlap": [Interval(Real, 0, 1, closed="both")],
        "max_detections": [_COUNT],
        "min_size": [Interval(Real, _SMALLEST, None, closed="left"), StrOptions({"auto"})],
        "max_size": [Interval(Real, _SMALLEST, None, closed="left"), None],
        "margin": [Interval(Real, 0, 1, closed="both")],
        "filters": ["array-like"],
        "steps": [_COUNT, StrOptions({"auto"})],
        "mining_rounds": [Interval(Integral, 0, 10, closed="both")],
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        "precision": [StrOptions({"auto", "float32", "bfloat16"})],
        "random_state": ["random_state"],
        "verbose": ["verbose"],
    }

    def __init__(
        self,
        classifier: Any = None,
        *,
        search: str = "sliding_window",
        threshold: float = 0.25,
        max_overlap: float = 0.5,
        max_detections: int = 100,
        min_size: float | str = "auto",
        max_size: float | None = None,
        margin: float = 0.1,
        filters: Sequence[int] = (16, 32, 64),
        steps: int | str = "auto",
        mining_rounds: int = 2,
        learning_rate: float = 0.01,
        precision: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.classifier = classifier
        self.search = search
        self.threshold = threshold
        self.max_overlap = max_overlap
        self.max_detections = max_detections
        self.min_size = min_size
        self.max_size = max_size
        self.margin = margin
        self.filters = filters
        self.steps = steps
        self.mining_rounds = mining_rounds
        self.learning_rate = learning_rate
        self.precision = precision
        self.random_state = random_state
        self.verbose = verbose

    @fitting
    def fit(self, X: Any, y: Any) -> Self:
        """Train the networks, and the classifier unless it is frozen.

        Parameters
        ----------
        X : sequence of scenes
            The photographs.
        y : sequence of arrays of shape (k, 5)
            For each scene its signs: left, top, right and bottom in pixels, and an integer class.

        Returns
        -------
        self : SignDetector
        """
        items = as_list(X)
        signs = _check_signs(items, y)
        every = np.concatenate(signs)
        if not len(every):
            raise ValueError("y has no box, so there is no sign to learn from.")
        labels, seed = every[:, 4].astype(int), draw_seed(self.random_state)
        plan, classifier = self._plan(every), self._new_classifier(labels, seed)
        trainer, crops = Trainer(plan, items, signs, np.random.default_rng(seed)), []
        for scene, boxes in zip(self._scenes(items, signs, "Reading"), signs, strict=True):
            trainer.add(scene, boxes)
            crops.append(crops_for(classifier, scene, boxes, self.margin))
        if isinstance(classifier, FrozenEstimator):
            _check_names(classifier, np.concatenate(crops), labels)
        elif classifier is not None:
            classifier.fit(np.concatenate(crops), labels)
        self.classifier_ = classifier
        self.classes_ = np.unique(labels) if classifier is None else classifier.classes_
        self.min_size_ = plan.search.limits[0]
        self._search, self._margin = plan.search, self.margin
        self._scanner, self._judge = trainer.finish()
        return self

    def predict(self, X: Any) -> list[np.ndarray]:
        """Find the signs in each scene.

        ``threshold``, ``max_overlap`` and ``max_detections`` may be changed without a new fit.

        Parameters
        ----------
        X : sequence of scenes
            The photographs.

        Returns
        -------
        boxes : list of arrays of shape (k, 6)
            Left, top, right, bottom, class, and the probability of a sign, best first.
        """
        return self._search_all(as_list(X), None)

    def score(self, X: Any, y: Any) -> float:
        """Return the mean average precision over the classes in ``y``, at an overlap of 0.5.

        :func:`~sklearn_ece285.metrics.mean_average_precision` has more options.
        """
        items = as_list(X)
        signs = _check_signs(items, y)
        return mean_average_precision(signs, self._search_all(items, signs))

    def _search_all(self, items: list[Any], signs: list[np.ndarray] | None) -> list[np.ndarray]:
        check_is_fitted(self)
        self._validate_params()
        return [self._find(scene) for scene in self._scenes(items, signs, "Searching")]

    def _scenes(
        self, items: list[Any], signs: list[np.ndarray] | None, title: str
    ) -> Iterator[Scene]:
        with progress(self.verbose, title, len(items), "scene") as advance:
            for index, item in enumerate(items):
                scene = Scene(index, item)
                if signs is not None:
                    check_boxes(signs[index], scene_name(index, item), size=scene.size)
                yield scene
                advance()

    def _find(self, scene: Scene) -> np.ndarray:
        networks = self._scanner, self._judge
        boxes = detect(self._search, *networks, scene, self.max_overlap, int(self.max_detections))
        boxes = boxes[expit(boxes[:, 4]) >= self.threshold]
        names = np.full(len(boxes), self.classes_[0])
        if len(boxes) and self.classifier_ is not None:
            crops = crops_for(self.classifier_, scene, boxes, self._margin)
            names = self.classifier_.predict(crops)
        return np.c_[boxes[:, :4], names, expit(boxes[:, 4])]

    def _plan(self, signs: np.ndarray) -> Plan:
        if self.search == "proposals":
            require("cv2", "proposals")
        usual = float(np.quantile(sizes(signs), 0.02))
        smallest = max(usual, _SMALLEST) if self.min_size == "auto" else float(self.min_size)
        largest = math.inf if self.max_size is None else float(self.max_size)
        if largest < smallest:
            raise ValueError(f"max_size={largest:g} is below the smallest size, {smallest:g}.")
        filters = counts("filters", self.filters, least=1)
        if len(filters) > 4:
            raise ValueError(f"filters may have at most 4 entries, and has {len(filters)}.")
        steps = (
            round(200 * math.sqrt(max(len(signs), 25))) if self.steps == "auto" else int(self.steps)
        )
        return Plan(
            Search(self.search, (smallest, largest)),
            _SCANNER,
            Windows(filters, 2 * filters[-1], normalize_contrast=True),
            int(self.mining_rounds),
            steps,
            Recipe(1, _BATCH_SIZE, self.learning_rate, _WEIGHT_DECAY, self.precision, self.verbose),
        )

    def _new_classifier(self, labels: np.ndarray, seed: int) -> Any:
        if isinstance(self.classifier, FrozenEstimator):
            check_is_fitted(self.classifier)
            known = np.asarray(self.classifier.classes_)
            if known.dtype.kind not in "iuf":
                raise ValueError(f"The classifier's classes must be integers, not {known[:3]}.")
            if len(unknown := np.setdiff1d(labels, known)):
                raise ValueError(
                    f"y has the classes {unknown.tolist()}, which the classifier lacks."
                )
            return self.classifier
        if len(np.unique(labels)) == 1:
            return None
        if self.classifier is None:
            return SignCNNClassifier(
                precision=self.precision, random_state=seed, verbose=self.verbose
            )
        classifier = clone(self.classifier)
        unseeded = [
            name
            for name, value in classifier.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return classifier.set_params(**dict.fromkeys(unseeded, seed))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        records = ("_search", "_scanner", "_judge")
        return state | {name: asdict(state[name]) for name in records if name in state}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_search" in state:
            self._search = Search(**state["_search"])
            self._scanner = Network.from_dict(state["_scanner"], Windows)
            self._judge = Network.from_dict(state["_judge"], Windows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


def _check_signs(items: list[Any], y: Any) -> list[np.ndarray]:
    if not hasattr(y, "__len__") or len(y) != len(items):
        raise ValueError(f"y must have an array of boxes for each of the {len(items)} scenes.")
    pairs = enumerate(zip(items, y, strict=True))
    signs = [check_boxes(boxes, scene_name(index, item)) for index, (item, boxes) in pairs]
    if 0 < (largest := sizes(np.concatenate(signs)).max(initial=0)) < _SMALLEST / 2:
        raise ValueError(
            f"The largest box is {largest:.3g} pixels across. Boxes are in pixels, not shares of "
            f"the scene, and a sign needs about {_SMALLEST:g}."
        )
    return signs


def _check_names(classifier: Any, crops: np.ndarray, labels: np.ndarray) -> None:
    if (accuracy := np.mean(classifier.predict(crops) == labels)) < 0.5:
        warnings.warn(
            f"The frozen classifier names {accuracy:.0%} of the training boxes rightly. Check that "
            "it numbers the classes as y does, and was fitted on RGB crops with this margin.",
            stacklevel=4,
        )
