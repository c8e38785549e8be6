"""The patches that the segmenter learns from."""

from collections.abc import Sequence

import numpy as np

from .._losses import cross_entropy
from .._training import Batch, Lesson

# This share of the patches holds a pixel of a class drawn evenly, so that rare ones are seen.
_AIMED = 0.3
# For that, each image remembers this many pixels of each of its classes.
_ANCHORS = 16
# The largest logarithm of the zoom.
_ZOOM = 0.2


class Patches:
    """``labels`` number the classes from 0, and an ignored pixel has the number after the last."""

    def __init__(
        self,
        images: Sequence[np.ndarray],
        labels: Sequence[np.ndarray],
        weights: np.ndarray,
        side: int,
        augment: bool,
        rng: np.random.Generator,
    ) -> None:
        self._images, self._labels, self._augment = images, labels, augment
        self._weights = np.r_[weights, 0].astype(np.float32)
        self._targets = (
            np.eye(len(weights) + 1, len(weights), dtype=np.float32) * self._weights[:, None]
        )
        largest = np.max([it.shape for it in labels], axis=0)
        self._shape = np.minimum(side, largest)
        self.area = int(self._shape.prod())
        self._counts = np.array(
            [np.bincount(it.ravel(), minlength=len(weights) + 1) for it in labels]
        )
        self._counts = self._counts * (self._weights > 0)
        self._anchors = [
            np.array([rng.choice(np.flatnonzero(it == k), _ANCHORS) for k in np.flatnonzero(count)])
            for it, count in zip(labels, self._counts, strict=True)
        ]

    def lesson(self) -> Lesson:
        """An epoch has as many pixels as the images do. An index past them is an aimed patch."""
        areas = np.array([it.size for it in self._labels]) * self._counts.any(1)
        present = self._counts > 0
        aimed = (present / np.maximum(present.sum(0), 1)).sum(1)
        chances = np.r_[(1 - _AIMED) * areas / areas.sum(), _AIMED * aimed / aimed.sum()]
        draws = max(-(-int(areas.sum()) // self.area), 2)
        return Lesson(self._batch, chances, draws, cross_entropy)

    def _batch(self, indices: np.ndarray, rng: np.random.Generator, augmented: bool) -> Batch:
        augmented = augmented and self._augment
        images = np.empty((len(indices), *self._shape, self._images[0].shape[2]), np.float32)
        labels = np.empty((len(indices), *self._shape), np.intp)
        for k, index in enumerate(indices):
            is_aimed, which = divmod(index, len(self._images))
            zoom = np.exp(rng.uniform(-_ZOOM, _ZOOM)) if augmented and rng.random() < 0.5 else 1.0
            places = self._places(which, is_aimed, zoom, rng)
            size = self._labels[which].shape
            rows, columns = (np.minimum(it, n - 1) for it, n in zip(places, size, strict=True))
            images[k] = self._images[which][rows, columns[0] : columns[-1] + 1].take(
                columns - columns[0], 1
            )
            labels[k] = self._labels[which][rows].take(columns, 1)
            # What lies past a small image repeats its edge, and is not learnt from.
            labels[k, places[0] >= size[0]] = labels[k, :, places[1] >= size[1]] = (
                len(self._weights) - 1
            )
        return images, self._targets.take(labels, 0)

    def _places(
        self, which: int, is_aimed: int, zoom: float, rng: np.random.Generator
    ) -> list[np.ndarray]:
        """Return the rows and the columns of a patch."""
        size, reach = np.array(self._labels[which].shape), self._shape * zoom
        point = rng.uniform(0, size)
        if is_aimed:
            point = np.array(np.unravel_index(rng.choice(self._anchors[which].ravel()), size))
        starts = np.maximum(np.minimum(point - rng.uniform(0, reach), size - reach), 0).round()
        return [
            (s + zoom * np.arange(n)).astype(int) for s, n in zip(starts, self._shape, strict=True)
        ]
