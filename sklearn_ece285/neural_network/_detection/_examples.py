"""The windows that a network learns from: signs, seen anew in each batch, and everything else."""

import numpy as np

from .._augmentation import degrade
from .._losses import presence_and_box
from .._network import Network
from .._training import Batch, Lesson
from .._warping import warp
from ._scene import Scene
from ._windows import CONTEXT, Windows, batches, widened

# A sign is kept with this much of its surroundings, and this much more finely than it is shown.
_SURROUNDINGS, _FINENESS = 2.2, 1.25
_SIGN_SHARE = 0.35
# The largest changes of view: shift as a share of the side, then logarithms, then radians.
_SHIFT, _ZOOM, _STRETCH, _TURN = 0.17, 0.24, 0.12, 0.14
# The largest changes of light, as logarithms, and the most haze, as a share of the mean.
_EXPOSURE, _TINT, _SATURATION, _HAZE = (-1.2, 0.6), 0.12, (-0.8, 0.3), 0.5


class Examples:
    """Crops for one network. Signs are stretched to squares if its windows fit their boxes."""

    def __init__(self, windows: Windows, *, fitted: bool) -> None:
        self._side, self._fitted = windows.side, fitted
        self._patch = round(self._side * _FINENESS * _SURROUNDINGS / CONTEXT)
        self._signs: list[np.ndarray] = []
        self._boxes: list[np.ndarray] = []
        self._others = [np.empty((0, self._side, self._side, 3), np.uint8)]

    @property
    def bytes_per_sign(self) -> int:
        return 3 * self._patch**2

    def add_signs(self, scene: Scene, boxes: np.ndarray) -> None:
        self._signs.append(_bytes(scene.crops(widened(boxes, _SURROUNDINGS), (self._patch,) * 2)))
        self._boxes.append(boxes)

    def add_others(self, scene: Scene, boxes: np.ndarray) -> None:
        self._others.append(_bytes(scene.crops(widened(boxes, CONTEXT), (self._side,) * 2)))

    def lesson(self, draws: int, mistaken: Network | None = None) -> Lesson:
        """Half of the draws from the other crops go to those that ``mistaken`` takes for signs."""
        for kept in (self._signs, self._boxes, self._others):
            kept[:] = [np.concatenate(kept)]
        (boxes,), (others,) = self._boxes, self._others
        # Rare classes are drawn more often than they occur.
        _, classes, counts = np.unique(boxes[:, 4], return_inverse=True, return_counts=True)
        signs, rest = counts[classes] ** -0.5, np.ones(len(others))
        if mistaken and len(others):
            crops = (others[rows].astype(np.float32) for rows in batches(mistaken, len(others)))
            hardness = np.exp(mistaken.outputs(crops)[:, 0, 0, 0].clip(-30, 0) / 2)
            rest += hardness / hardness.mean()
        chances = np.r_[_SIGN_SHARE * signs / signs.sum(), (1 - _SIGN_SHARE) * rest / rest.sum()]
        return Lesson(self._batch, chances, draws, presence_and_box)

    def _batch(self, indices: np.ndarray, rng: np.random.Generator, augmented: bool) -> Batch:
        (signs,), (boxes,), (others,) = self._signs, self._boxes, self._others
        shown, rest = indices[indices < len(signs)], indices[indices >= len(signs)] - len(signs)
        count, shape = len(shown), (self._side, self._side)
        # The sides of each window's box, across and down, over those of the sign.
        views = np.exp(
            _ZOOM * _between(rng, len(indices), 1) + _STRETCH * _between(rng, len(indices), 2)
        )
        shifts = _SHIFT * _between(rng, len(indices), 2)
        turns = _TURN * _between(rng, len(indices), 1)[:, 0]
        mirrors = rng.choice([-1, 1], len(indices))
        if not self._fitted:
            lengths = boxes[shown, 2:4] - boxes[shown, :2]
            views[:count] *= np.sqrt(lengths[:, ::-1] / lengths)
        targets = np.zeros((len(indices), 1, 1, 5), np.float32)
        targets[:count, 0, 0] = np.c_[np.ones(count), shifts[:count], -np.log(views[:count])]
        # The other crops have no surroundings to bring into view.
        views[count:], shifts[count:] = views[count:] ** 0.3 * 0.95, shifts[count:] * 0.2
        views[:count] *= self._patch * CONTEXT / (_SURROUNDINGS * self._side)
        views[:, 0] *= mirrors
        cos, sin = np.cos(turns), np.sin(turns)
        linear = views[:, ::-1, None] * np.array([[cos, -sin], [sin, cos]]).transpose(2, 0, 1)
        maps = np.dstack([linear, linear @ -shifts[:, ::-1, None] * (self._side / CONTEXT)])
        images = np.concatenate(
            [warp(signs[shown], maps[:count], shape), warp(others[rest], maps[count:], shape)]
        )
        return (_relit(degrade(images, rng), rng) if augmented else images), targets


def _bytes(crops: np.ndarray) -> np.ndarray:
    return (crops + 0.5).astype(np.uint8)


def _between(rng: np.random.Generator, count: int, width: int) -> np.ndarray:
    """Draw from -1 to 1. Half of the rows are drawn in, as a box is once it has been refined."""
    return rng.uniform(-1, 1, (count, width)) * rng.uniform(0, 2, (count, 1)).clip(max=1)


def _relit(images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Change the exposure, tint, saturation and haze of each image."""
    count = len(images)
    pixels = images.reshape(count, -1, 3)
    brightness = images.reshape(count, -1).mean(1)[:, None, None]
    strength = rng.uniform(0, 2, (count, 1, 1)).clip(max=1)
    saturation = np.exp(strength * rng.uniform(*_SATURATION, (count, 1, 1)))
    # A sign that is lost in black or in white would teach that those are signs.
    darkest = np.log(12 / (brightness + 1)).clip(_EXPOSURE[0], 0)
    lightest = np.log(170 / (brightness + 1)).clip(0, _EXPOSURE[1])
    gain = np.exp(
        strength * (rng.uniform(darkest, lightest) + rng.uniform(-_TINT, _TINT, (count, 1, 3)))
    )
    haze = _HAZE * strength * rng.random((count, 1, 1)) ** 2
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * gain * (1 - haze)
    pixels = pixels @ mixing.astype(np.float32)
    flat = pixels.reshape(count, -1)
    flat += (haze * brightness * gain.mean(2, keepdims=True))[:, 0].astype(np.float32)
    return flat.clip(0, 255, out=flat).reshape(images.shape)
