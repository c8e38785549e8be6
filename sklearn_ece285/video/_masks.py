"""From the difference between a frame and its background to a mask of what moves."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
from scipy import ndimage

# A pixel differs if it is this many standard deviations from its background.
_DEVIATIONS = 4.0
# Leaves and water earn a higher threshold, but only up to this many times the usual one: beyond
# that, what looks like noise is traffic.
_MOST_RESTLESS = 3.0
# Compression and reflections leave differences of these shares of the range of the values, and of
# the moving objects' usual contrast, however quiet the sensor is.
_SHARE_OF_SPAN, _SHARE_OF_CONTRAST = 0.03, 0.2
# A region counts only if some of it passes this multiple of the threshold.
_CONFIRMATION = 2.0


def magnitude(foreground: np.ndarray) -> np.ndarray:
    """Return each pixel's largest difference in any channel."""
    sizes = np.abs(foreground)
    return sizes if sizes.ndim == 2 else reduce(np.maximum, np.moveaxis(sizes, 2, 0))


def _radius(shape: tuple[int, ...]) -> int:
    """Specks grow with the image, but more slowly: 2 pixels at 240 lines, and 4 at 1080."""
    return max(round((min(shape) / 60) ** 0.5), 1)


def _count(mask: np.ndarray, radius: int) -> np.ndarray:
    """Count the set pixels in the square round each pixel. The border repeats outwards."""
    side, (height, width) = 2 * radius + 1, mask.shape
    padded = np.pad(mask, radius, mode="edge").astype(np.min_scalar_type(side * side))
    rows = reduce(np.add, (padded[k : k + height] for k in range(side)))
    return reduce(np.add, (rows[:, k : k + width] for k in range(side)))


def _majority(mask: np.ndarray, radius: int) -> np.ndarray:
    return _count(mask, radius) > (2 * radius + 1) ** 2 // 2


def clean(differs: np.ndarray, confirmed: np.ndarray) -> np.ndarray:
    """Drop specks and unconfirmed regions, then close gaps and fill holes."""
    radius = _radius(differs.shape)
    regions, n_regions = ndimage.label(_majority(differs, radius))
    kept = np.zeros(n_regions + 1, bool)
    kept[regions[_majority(confirmed, 1)]] = True
    kept[0] = False
    reach = 3 * radius // 2
    closed = _count(_count(kept.take(regions), reach) == 0, reach) == 0
    # The outside is the region that the added border belongs to.
    gaps, _ = ndimage.label(np.pad(~closed, 1, constant_values=True))
    return gaps[1:-1, 1:-1] != gaps[0, 0]


def mask(foreground: np.ndarray, threshold: np.ndarray | float) -> np.ndarray:
    """Return where a frame's difference from its background shows an object."""
    sizes = magnitude(foreground)
    return clean(sizes > threshold, sizes > _CONFIRMATION * threshold)


def choose_threshold(
    noise: np.ndarray, span: float, foregrounds: Iterable[np.ndarray]
) -> np.ndarray:
    """Return a threshold for each pixel, from its noise and from a few frames' foregrounds."""
    noise = noise.mean(axis=2) if noise.ndim == 3 else noise
    radius = _radius(noise.shape)
    noise = ndimage.uniform_filter(noise, 2 * radius + 1)
    # Black borders and burnt-out areas have no noise, and say nothing of the rest.
    live = noise[noise > 1e-4 * span]
    usual = float(np.median(live)) if live.size else 0.0
    threshold = _DEVIATIONS * np.clip(noise, usual, _MOST_RESTLESS * usual)
    threshold = np.maximum(threshold, _SHARE_OF_SPAN * span or np.finfo(np.float32).tiny)
    sure = np.concatenate(
        [
            sizes[_majority(sizes > _CONFIRMATION * threshold, radius)]
            for sizes in map(magnitude, foregrounds)
        ]
    )
    contrast = float(np.median(sure)) if sure.size else 0.0
    return np.maximum(threshold, _SHARE_OF_CONTRAST * contrast)
