"""A low-rank model of the background in a window of frames.

A few key frames, spread over the window, carry all that changes slowly, and a few thousand pixels
are enough to see it. So robust PCA splits only that small matrix, less each pixel's median. Its
components, which follow the light and the exposure, give every frame of the window coordinates.
A robust regression of each pixel on the key frames' coordinates then extends the components to
the whole image. The cost is linear in the pixels, and no step holds the window as floats.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._threads import row_blocks, team
from ..decomposition._noise import estimate_noise
from ..decomposition._projection import Model, project
from ..decomposition._split import split

KEY_FRAMES = 60
_SAMPLE_VALUES = 8000
_BLOCK_VALUES = 2000
# A mask needs no more than this.
_TOL = 1e-4
# Compression repeats most pixels exactly, which hides the noise. It is at least this share of the
# range.
_LEAST_NOISE = 1 / 80
# The regression clips its residuals ever more tightly, by this factor a step, from the size of the
# background's changes down to this share of the noise.
_TIGHTENING, _TIGHTEST = 0.65, 0.4
# That size is the one which this share of the pixels stay within.
_STEADY_SHARE = 0.9
_LOWER_QUARTILE_OF_NORMAL = 0.32


@dataclass(frozen=True)
class Background:
    """Frame ``i`` has the background ``coordinates[i] @ images``, flattened."""

    coordinates: np.ndarray
    images: np.ndarray
    noise: np.ndarray  # the standard deviation of each value about its background
    span: float  # from the darkest value to the brightest

    def __getitem__(self, index: int) -> np.ndarray:
        return np.dot(self.coordinates[index], self.images)


def spread_over(length: int, most: int) -> np.ndarray:
    """Return up to ``most`` indices, evenly spread from the first to the last."""
    return np.linspace(0, length - 1, min(most, length)).round().astype(int)


def _coordinates(
    sample: np.ndarray, keys: np.ndarray, span: float
) -> tuple[np.ndarray, list[float]]:
    """Return each frame's coordinates, the first of which is one, and the regression's clips."""
    sample = sample - np.median(sample[keys], axis=0)
    noise = max(estimate_noise(sample[keys]), _LEAST_NOISE * span)
    fit = split(sample[keys], noise=noise, tol=_TOL)
    values, detail = fit.solution.factors.values, fit.solution.detail
    model = Model(fit.basis, values, fit.lam, fit.tau, detail, sizes=np.zeros(2))
    scores = project(sample, model)[0] / model.values
    change = float(np.quantile(np.abs(fit.solution.low_rank).max(axis=0), _STEADY_SHARE))
    clips = [max(change, noise)]
    while clips[-1] > _TIGHTEST * noise:
        clips.append(_TIGHTENING * clips[-1])
    return np.column_stack([np.ones(len(sample)), scores]).astype(np.float32), clips


def _quantile(rows: np.ndarray, share: float) -> np.ndarray:
    """Sorting short rows is several times faster than ``np.quantile``."""
    return np.sort(rows, axis=1)[:, [int(share * rows.shape[1])]]


def _regress(
    histories: np.ndarray, design: np.ndarray, inverse: np.ndarray, clips: list[float]
) -> tuple:
    """Fit each row by ``design``, starting from its median, and return its weights and noise."""
    weights = np.zeros((len(histories), design.shape[1]), np.float32)
    weights[:, :1] = _quantile(histories, 0.5)
    residuals = histories - weights[:, :1]
    for clip in clips:
        weights += residuals.clip(-clip, clip, out=residuals) @ inverse.T
        np.subtract(histories, weights @ design.T, out=residuals)
    # Something may cover a pixel for half of the time, so only the lower quartile is surely noise.
    return weights, _quantile(np.abs(residuals), 0.25)[:, 0] / _LOWER_QUARTILE_OF_NORMAL


def _gains(sample: np.ndarray, backgrounds: np.ndarray, span: float) -> np.ndarray | float:
    """Return how much brighter each frame is than its model. A flicker is too brief for that."""
    lit = backgrounds.min(axis=0) > span / 20
    return _quantile(sample[:, lit] / backgrounds[:, lit], 0.5) if lit.mean() > 0.1 else 1.0


def fit_background(frames: Sequence[np.ndarray]) -> Background:
    """Model the background of contiguous frames of one shape."""
    values = [frame.ravel() for frame in frames]
    keys = spread_over(len(values), KEY_FRAMES)
    span = max(float(values[key].max()) for key in keys)
    span -= min(float(values[key].min()) for key in keys)
    size = len(values[0])
    chosen = np.sort(np.random.default_rng(0).choice(size, min(size, _SAMPLE_VALUES), False))
    sample = np.array([frame[chosen] for frame in values], np.float32)
    coordinates, clips = _coordinates(sample, keys, span)
    design = coordinates[keys]
    inverse = np.linalg.pinv(design, rtol=1e-3)
    images = np.empty((design.shape[1], size), np.float32)
    noise = np.empty(size, np.float32)

    def extend(cut: slice) -> None:
        histories = np.array([values[key][cut] for key in keys]).T.astype(np.float32, order="C")
        weights, noise[cut] = _regress(histories, design, inverse, clips)
        images[:, cut] = weights.T

    with team() as members:
        members.map(extend, row_blocks(size, _BLOCK_VALUES))
        coordinates *= _gains(sample, coordinates @ images[:, chosen], span)
    return Background(coordinates, images, noise, span)
