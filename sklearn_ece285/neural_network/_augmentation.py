"""Random changes of viewpoint, light and focus.

Images are never flipped, since keep-left would become keep-right. Shadows and blur keep each
channel's mean, since brightness or colour may be all that marks a class.
"""

import numpy as np

from .._compile import compiled
from ._warping import warp

# The largest changes. Shift and blur are shares of the image's side.
_DEGREES, _ZOOM, _SKEW, _SHIFT = 10, 0.12, 0.06, 0.07
_SHADOW, _BLUR = 0.6, 0.05

# The share of images that get each change. Resampling smooths fine texture, so the network must
# also see images as they will come.
_MOVED, _SHADED, _BLURRED = 0.8, 0.5, 0.2


def augment(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return changed float32 copies of (n, h, w, c) images."""
    return degrade(warp(images, _viewpoints(images.shape, rng)), rng)


def degrade(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shade and blur some of the float32 images, in place."""
    count, height, width, channels = images.shape
    _shade(images, _shadows(count, height, width, rng))
    blurred = np.flatnonzero(rng.random(count) < _BLURRED)
    down, across = (_smoothing(side, len(blurred), rng) for side in (height, width))
    rows = down @ images[blurred].reshape(-1, height, width * channels)
    images[blurred] = across[:, None] @ rows.reshape(-1, height, width, channels)
    return images


def _viewpoints(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    count, height, width, _ = shape
    limits = np.array([np.radians(_DEGREES), _ZOOM, _SKEW, _SKEW, _SHIFT * height, _SHIFT * width])
    moves = rng.uniform(-limits, limits, (count, 6)) * (rng.random((count, 1)) < _MOVED)
    angle, zoom, stretch, shear, down, right = moves.T
    cos, sin = np.exp(zoom) * np.cos(angle), np.exp(zoom) * np.sin(angle)
    stretch = np.exp(stretch)
    maps = np.column_stack([cos * stretch, sin + shear, down, -sin, cos / stretch, right])
    return maps.reshape(count, 2, 3)


def _shadows(count: int, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Return depths and ramps, from a gradient across the image to an edge two pixels wide."""
    depth, turn, offset, sharpness = rng.uniform(-1, 1, (4, count))
    depth *= _SHADOW * (rng.random(count) < _SHADED)
    line = np.array([np.cos(np.pi * turn) / height, np.sin(np.pi * turn) / width, 0.3 * offset])
    return np.column_stack([depth, *line * np.exp(2 + 1.5 * sharpness)]).astype(np.float32)


def _smoothing(side: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return matrices that blur one axis by Gaussians of random widths."""
    places = np.arange(side, dtype=np.float32)
    widths = _BLUR * side * rng.uniform(0.2, 1, (count, 1, 1)).astype(np.float32)
    # Far weights are held above the denormal numbers, which multiply slowly.
    weights = np.exp(np.maximum(-0.5 * ((places[:, None] - places) / widths) ** 2, -30))
    return weights / weights.sum(2, keepdims=True)


@compiled
def _shade(images: np.ndarray, shadows: np.ndarray) -> None:
    """Multiply by 1 + depth × a ramp, clipped to ±1, then put each channel's mean back."""
    count, height, width, channels = images.shape
    one = np.float32(1)
    gain = np.empty(height * width, np.float32)
    for k in range(count):
        depth, down, across, offset = shadows[k]
        if depth == 0:
            continue
        for i in range(height):
            start = down * np.float32(i - height / 2) - across * np.float32(width / 2) + offset
            for j in range(width):
                gain[i * width + j] = depth * min(max(start + across * np.float32(j), -one), one)
        pixels = images[k].reshape(-1, channels)
        for c in range(channels):
            added = np.float32(0)
            for p in range(len(gain)):
                added += gain[p] * pixels[p, c]
            added /= np.float32(len(gain))
            for p in range(len(gain)):
                pixels[p, c] += gain[p] * pixels[p, c] - added
