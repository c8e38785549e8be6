"""Accelerated gradient directions for the smoothed hinge of ``_smoothing``.

Each direction is the gradient, scaled by the spread of each column, plus momentum: a share of
the last direction, chosen as by Polak and Ribière (1969) and dropped when it stops helping.
A step costs two products with the rows.
"""

import numpy as np

from ._certificate import Problem


class GradientDirections:
    slope_tolerance = 1e-8  # momentum is only conjugate after an exact search
    second_order = False

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.width, self.size = np.inf, 0.0
        self.gradient = self.direction = np.empty(0)

    def __call__(self, gradient: np.ndarray, curved: np.ndarray, width: float) -> np.ndarray:
        is_new_round = width != self.width
        if is_new_round:
            weights = self.problem.bounds / width * (curved + 1 / curved.size)
            self.spread = np.append(1 + self.problem.rows.column_squares(weights), weights.sum())
        direction = -gradient / self.spread
        size = -(gradient @ direction)
        if not is_new_round and self.size > 0:
            momentum = (size + self.gradient @ direction) / self.size
            accelerated = direction + max(momentum, 0.0) * self.direction
            if accelerated @ gradient < 0:
                direction = accelerated
        self.width, self.size = width, size
        self.gradient, self.direction = gradient, direction
        return direction
