"""From the caller's array to the (n, h, w, c) images that a network takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .._threads import row_blocks

# Pixel values per batch outside training: 128 images of 32×32×3. More is no faster.
_BATCH_VALUES = 128 * 3072
# Of pixels in 0–1 and pixels in 0–255, the brightest differ by more than this factor.
_OTHER_SCALE = 10
# A shorter row is a table's, not a flattened image, and may hold anything.
_FEWEST_PIXELS = 64
# Sums of squares of such values still fit in float32.
_LARGEST = 1e15


def blocks(images: np.ndarray, count: int | None = None) -> list[slice]:
    """Cut the images, or ``count`` such images, into batches of a bounded size."""
    return row_blocks(count or len(images), min(_BATCH_VALUES // images[0].size, 1024))


@dataclass(frozen=True)
class Layout:
    """How a sample of shape ``given`` holds an image, and by what factor that is shrunk."""

    given: tuple[int, ...]
    stored: tuple[int, ...]
    channels_first: bool
    shrink: int

    @classmethod
    def of(
        cls,
        given: tuple[int, ...],
        image_shape: Sequence[int] | None,
        data_format: str,
        max_size: int | None,
    ) -> Self:
        if len(given) > 3 or 0 in given:
            raise ValueError(
                "X must be (n, h, w, c), (n, h, w) or (n, features), with no empty axis. "
                f"Its samples have shape {given}."
            )
        shape = given if image_shape is None else tuple(image_shape)
        if image_shape is not None and (
            len(shape) not in (2, 3)
            or math.prod(shape) != math.prod(given)
            or (len(given) > 1 and _long_axes(shape) != _long_axes(given))
        ):
            raise ValueError(f"image_shape={shape} does not fit samples of shape {given}.")
        first = data_format == "channels_first" and len(shape) == 3
        if len(shape) < 3:
            shape = (1, *shape, 1)[-3:]
        height, width, channels = (*shape[1:], shape[0]) if first else shape
        other_end = shape[2] if first else shape[0]
        if other_end in (1, 3) and channels > 4 and channels >= shape[1] > 4:
            raise ValueError(
                f"With data_format={data_format!r}, images of shape {shape} have {channels} "
                "channels. Set data_format to where their channels are."
            )
        shrink = -(-max(height, width) // max_size) if max_size else 1
        return cls(given, shape, first, min(shrink, height, width))

    @property
    def unshrunk(self) -> tuple[int, ...]:
        """The height, width and channels of the image in a sample."""
        return tuple(np.roll(self.stored, -self.channels_first).tolist())

    @property
    def shape(self) -> tuple[int, int, int]:
        """The height, width and channels that the network sees."""
        height, width, channels = self.unshrunk
        return height // self.shrink, width // self.shrink, channels

    @property
    def is_picture(self) -> bool:
        """Whether there are enough pixels for viewpoint and contrast to mean anything."""
        return min(self.shape[:2]) >= 8

    def images(self, X: np.ndarray) -> np.ndarray:
        images = X.reshape(len(X), *self.stored)
        if self.channels_first:
            images = np.moveaxis(images, 1, -1)
        if self.shrink == 1:
            return images
        (height, width, channels), k = self.shape, self.shrink
        shrunk = np.empty((len(X), *self.shape), np.float32)
        for rows in blocks(images):
            kept = images[rows, : height * k, : width * k]
            strips = kept.reshape(-1, height, k, width * k * channels).sum(2, dtype=np.float32)
            shrunk[rows] = strips.reshape(-1, height, width, k, channels).sum(3) / k**2
        return shrunk

    def samples(self, images: np.ndarray) -> np.ndarray:
        """Return images that are not shrunk as the caller would give them."""
        stored = np.moveaxis(images, -1, 1) if self.channels_first else images
        return stored.reshape(len(images), *self.given)

    def layers(self) -> list[Any]:
        """Return Keras layers that do what :meth:`images` does."""
        from keras import layers

        stack = []
        if self.given != self.stored:
            stack.append(layers.Reshape(self.stored, dtype="float32", name="reshape"))
        if self.channels_first:
            stack.append(layers.Permute((2, 3, 1), dtype="float32", name="channels_last"))
        if self.shrink > 1:
            settings = {"data_format": "channels_last", "dtype": "float32", "name": "shrink"}
            stack.append(layers.AveragePooling2D(self.shrink, **settings))
        return stack


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [side for side in shape if side != 1]


def compact(images: np.ndarray) -> np.ndarray:
    """Return contiguous uint8 if that loses nothing, or else float32, whatever dtype came in."""
    with np.errstate(invalid="ignore"):
        small = images.dtype == np.uint8 or all(
            np.array_equal(images[rows], images[rows].astype(np.uint8)) for rows in blocks(images)
        )
        return np.ascontiguousarray(images, np.uint8 if small else np.float32)


def pixel_figures(images: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the mean and spread of the pixels in ``rows``, and the spread of brightness."""
    means, variances = np.empty((2, len(rows)))
    for block in blocks(images, len(rows)):
        pixels = images[rows[block]].reshape(block.stop - block.start, -1).astype(np.float32)
        means[block], variances[block] = pixels.mean(1), pixels.var(1)
    spread = np.sqrt(variances.mean() + means.var()) or 1.0
    return np.array([means.mean(), spread, max(means.std(), 0.02 * spread)])


def peaks(X: np.ndarray) -> tuple[float, float]:
    """Return the largest value of a dim sample, black ones apart, and of the brightest."""
    axes = tuple(range(1, X.ndim))
    each = np.maximum(X.max(axes).astype(float), -X.min(axes).astype(float))
    if each.max() > _LARGEST:
        raise ValueError(f"X reaches {each.max():.3g}, too large for float32. Scale it down.")
    # An integer image of 0s and 1s is black, not a sign that 0–1 is the scale.
    lit = each > (0 if X.dtype.kind == "f" else 1)
    dim = np.quantile(each[lit], 0.02, method="higher") if lit.any() else each.max()
    return float(dim), float(each.max())


def check_scale(X: np.ndarray, fitted: tuple[float, float], layout: Layout) -> None:
    """Refuse 0–1 pixels for a network fitted on 0–255, and the reverse.

    Converting them would be a guess: data that runs to 16 is also divided down to 0–1.
    """
    _, peak = peaks(X)
    if 1 not in layout.shape[:2] or math.prod(layout.given) >= _FEWEST_PIXELS:
        check_peak(peak, X.dtype.kind == "f", fitted)


def check_peak(peak: float, is_float: bool, fitted: tuple[float, float]) -> None:
    """Compare the largest of some pixels with the :func:`peaks` of those in fit."""
    dimmest, brightest = fitted
    too_dim = is_float and 0 < peak <= 1.5 < dimmest and brightest > _OTHER_SCALE
    # No exposure is 128 times darker than a dim one: that is 8 bits after 16.
    too_dim = too_dim or (peak > 1 and 128 * peak < dimmest)
    if too_dim or peak > _OTHER_SCALE * max(brightest, 1):
        raise ValueError(
            f"The pixels of X reach {peak:.4g}, but those in fit reached {brightest:.4g}. Give "
            "them on one scale: 0-255 both times, or 0-1 both times."
        )
