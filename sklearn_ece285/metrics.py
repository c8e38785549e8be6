"""How well boxes were found."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from ._boxes import check_boxes, overlaps
from ._parameters import Interval, validate_params

__all__ = ["average_precisions", "mean_average_precision"]


@validate_params(
    {
        "y_true": ["array-like"],
        "y_pred": ["array-like"],
        "min_overlap": [Interval(Real, 0, 1, closed="right")],
        "categories": [Mapping, None],
    },
    prefer_skip_nested_validation=True,
)
def average_precisions(
    y_true: Sequence[Any],
    y_pred: Sequence[Any],
    *,
    min_overlap: float = 0.5,
    categories: Mapping[Any, Collection[int] | int] | None = None,
) -> dict[Any, float]:
    """Return the average precision of each class that has a true box.

    Boxes are taken in order of score. One is right if the true box of its class that it overlaps
    most is overlapped enough and is not yet taken. The figure is the area under the curve of
    precision against recall, with each precision raised to the best at any higher recall. Boxes
    of equal score count together, so the order of the scenes does not matter.

    Parameters
    ----------
    y_true : sequence of arrays of shape (k, 5)
        For each scene: left, top, right, bottom, class.
    y_pred : sequence of arrays of shape (k, 6)
        The same, then a score.
    min_overlap : float, default=0.5
        The least intersection over union.
    categories : dict, default=None
        Score groups of classes, each as one. It maps a name to its classes.

    Returns
    -------
    precisions : dict
        By class, or by the name of the category.

    Examples
    --------
    >>> from sklearn_ece285.metrics import average_precisions
    >>> true = [[[0, 0, 10, 10, 1], [20, 0, 30, 10, 2]]]
    >>> found = [[[1, 0, 10, 10, 1, 0.6], [50, 50, 60, 60, 1, 0.9]]]
    >>> average_precisions(true, found)
    {1: 0.5, 2: 0.0}
    """
    if len(y_true) != len(y_pred):
        raise ValueError(f"y_true has {len(y_true)} scenes, but y_pred has {len(y_pred)}.")
    true = [check_boxes(it, f"scene {k}") for k, it in enumerate(y_true)]
    found = [check_boxes(it, f"scene {k} of y_pred", 6) for k, it in enumerate(y_pred)]
    present = {int(label) for boxes in true for label in boxes[:, 4]}
    groups: dict[Any, list[int]] = {label: [label] for label in sorted(present)}
    if categories is not None:
        groups = {
            name: list(it) if isinstance(it, Collection) else [it]
            for name, it in categories.items()
        }

    def among(scenes: list[np.ndarray], labels: Collection[int]) -> list[np.ndarray]:
        return [boxes[np.isin(boxes[:, 4], list(labels))] for boxes in scenes]

    return {
        name: _area(among(true, labels), among(found, labels), min_overlap)
        for name, labels in groups.items()
        if present.intersection(labels)
    }


def mean_average_precision(
    y_true: Sequence[Any],
    y_pred: Sequence[Any],
    *,
    min_overlap: float = 0.5,
    categories: Mapping[Any, Collection[int] | int] | None = None,
) -> float:
    """Return the mean of :func:`average_precisions`, which takes the same arguments.

    Examples
    --------
    >>> from sklearn_ece285.metrics import mean_average_precision
    >>> true, found = [[[0, 0, 10, 10, 1]]], [[[1, 0, 10, 10, 2, 0.6]]]
    >>> mean_average_precision(true, found)
    0.0
    >>> mean_average_precision(true, found, categories={"speed limits": [1, 2]})
    1.0
    """
    each = average_precisions(y_true, y_pred, min_overlap=min_overlap, categories=categories)
    if not each:
        raise ValueError("Average precision needs at least one true box, and there is none.")
    return float(np.mean(list(each.values())))


def _hits(true: np.ndarray, found: np.ndarray, min_overlap: float) -> np.ndarray:
    """Say which of a scene's boxes are the first to claim a true one."""
    hits = np.zeros(len(found), bool)
    if len(true) and len(found):
        shares = overlaps(found, true)
        order = np.argsort(-found[:, 5], kind="stable")
        claims = order[shares.max(1)[order] >= min_overlap]
        hits[claims[np.unique(shares[claims].argmax(1), return_index=True)[1]]] = True
    return hits


def _area(true: list[np.ndarray], found: list[np.ndarray], min_overlap: float) -> float:
    hits = np.concatenate([_hits(*pair, min_overlap) for pair in zip(true, found, strict=True)])
    _, level, counts = np.unique(-np.concatenate(found)[:, 5], False, True, True)
    gained = np.bincount(level, hits)
    precision = gained.cumsum() / counts.cumsum()
    return float(gained @ np.maximum.accumulate(precision[::-1])[::-1] / sum(map(len, true)))
