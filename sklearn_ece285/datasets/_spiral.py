"""Interleaved spirals, which no plane separates."""

from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_random_state

from .._parameters import Interval, validate_params


@validate_params(
    {
        "n_samples": [Interval(Integral, 1, None, closed="left")],
        "n_classes": [Interval(Integral, 1, None, closed="left")],
        "turns": [Interval(Real, 0, None, closed="neither")],
        "noise": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
    },
    prefer_skip_nested_validation=True,
)
def make_spiral(
    n_samples: int = 300,
    *,
    n_classes: int = 2,
    turns: float = 1.5,
    noise: float = 0.03,
    random_state: int | np.random.RandomState | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw points on interleaved spiral arms, one arm per class.

    Parameters
    ----------
    n_samples : int, default=300
        The number of points, shared evenly between the arms.
    n_classes : int, default=2
        The number of arms.
    turns : float, default=1.5
        How often an arm goes round, on its way from radius 0.15 to radius 1.
    noise : float, default=0.03
        The standard deviation of the Gaussian noise on each coordinate.
    random_state : int, RandomState or None, default=None
        Seeds the points and their order.

    Returns
    -------
    X : ndarray of shape (n_samples, 2)
        The points.
    y : ndarray of shape (n_samples,)
        The arm of each.

    Examples
    --------
    >>> from sklearn_ece285.datasets import make_spiral
    >>> X, y = make_spiral(100, random_state=0)
    >>> X.shape, int(y.sum())
    ((100, 2), 50)
    """
    random = check_random_state(random_state)
    y = random.permutation(n_samples) % n_classes
    along = random.uniform(size=n_samples)
    angle = 2 * np.pi * (turns * along + y / n_classes)
    X = (0.15 + 0.85 * along)[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return X + noise * random.standard_normal(X.shape), y
