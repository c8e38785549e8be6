"""A photograph, and crops of it at any scale."""

import os
from typing import Any

import numpy as np
from PIL import Image

from ..._boxes import centres, sides
from ..._images import eight_bit
from .._warping import warp

# Bilinear sampling may skip pixels beyond this reduction, so a halved image takes over.
_MOST_REDUCTION = 1.5


def scene_name(index: int, item: Any) -> str:
    return f"scene {index}" + (
        f" ({os.fspath(item)})" if isinstance(item, str | os.PathLike) else ""
    )


class Scene:
    """Uint8 pixels, with copies that are halved again and again."""

    def __init__(self, index: int, item: Any) -> None:
        self.pixels = eight_bit(index, item)
        self.size = self.pixels.shape[1], self.pixels.shape[0]
        self._octaves = [self.pixels]

    def _octave(self, level: int) -> np.ndarray:
        while len(self._octaves) <= level:
            self._octaves.append(np.asarray(Image.fromarray(self._octaves[-1]).reduce(2)))
        return self._octaves[level]

    def crops(self, boxes: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """Return each box as a float32 image of ``shape``. Past the scene, its edge is repeated."""
        steps, middles = sides(boxes)[:, ::-1] / shape, centres(boxes)[:, ::-1]
        levels = np.ceil(np.log2(np.sqrt(steps.prod(1)) / _MOST_REDUCTION)).clip(0).astype(int)
        maps = np.zeros((len(boxes), 2, 3))
        maps[:, [0, 1], [0, 1]], maps[:, :, 2] = steps, middles

        def sampled(level: int) -> np.ndarray:
            image, scaled = self._octave(level), maps[levels == level] / 2**level
            scaled[:, :, 2] -= np.array(image.shape[:2]) / 2
            return warp(image[None], scaled, shape)

        if len(boxes) == 1:  # a strip of the pyramid, which is too large to copy lightly
            return sampled(levels[0])
        crops = np.empty((len(boxes), *shape, 3), np.float32)
        for level in np.unique(levels):
            crops[levels == level] = sampled(level)
        return crops
