"""Two ways to find candidates with the small network.

Both return the windows that pass a logit, as boxes, and then the boxes that the network makes of
them, with that logit.
"""

import math
from collections.abc import Iterator

import numpy as np

from ..._boxes import around, centres, sizes
from ..._extras import require
from ..._threads import row_blocks, team
from .._network import Network
from ._scene import Scene
from ._windows import CONTEXT, examine, layout, refined

# From one level of the pyramid to the next.
SCALE_STEP = 2 ** (1 / 3)
# A level is scanned in tiles of at most this many windows a side, which bounds the memory.
_TILE_WINDOWS = 128
# A stable region is a whole sign, or else its face inside the rim.
_FACE_TO_SIGN = (1.05, 1.5)
_MOST_ASPECT = 1.8

Candidates = tuple[np.ndarray, np.ndarray]


def _tiles(
    size: tuple[int, int], limits: tuple[float, float], steps_per_sign: float
) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """Yield a size of sign, and the centres of its windows across and down."""
    smallest, largest = limits[0], min(limits[1], SCALE_STEP * min(size))
    for level in range(max(math.ceil(math.log(largest / smallest, SCALE_STEP)), 1)):
        sign = smallest * SCALE_STEP ** (level + 0.5)
        pitch = sign / steps_per_sign
        counts = [max(math.ceil((side - 0.6 * sign) / pitch), 0) + 1 for side in size]
        xs, ys = (
            s / 2 + pitch * (np.arange(n) - (n - 1) / 2) for s, n in zip(size, counts, strict=True)
        )
        for rows in row_blocks(len(ys), _TILE_WINDOWS):
            for columns in row_blocks(len(xs), _TILE_WINDOWS):
                yield sign, xs[columns], ys[rows]


def slide(network: Network, scene: Scene, limits: tuple[float, float], least: float) -> Candidates:
    """Run the network over each level of a pyramid, for signs of sizes within ``limits``."""
    side, stride = layout(network).side, layout(network).stride
    tiles = list(_tiles(scene.size, limits, side / CONTEXT / stride))

    def pixels(sign: float, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
        reach = sign * CONTEXT / 2
        box = np.array([[xs[0] - reach, ys[0] - reach, xs[-1] + reach, ys[-1] + reach]])
        return scene.crops(box, tuple(side + stride * (len(it) - 1) for it in (ys, xs)))

    windows, answers = [], []
    for (sign, xs, ys), grid in zip(tiles, network.each(pixels(*it) for it in tiles), strict=True):
        rows, columns = np.nonzero(grid[0, :, :, 0] > least)
        windows.append(around(np.c_[xs[columns], ys[rows]], sign))
        answers.append(grid[0, rows, columns])
    boxes = np.concatenate(windows)
    return boxes, refined(boxes, np.concatenate(answers))


def score_regions(network: Network, scene: Scene, regions: np.ndarray, least: float) -> Candidates:
    found = examine(network, scene, regions)
    passed = found[:, 4] > least
    return regions[passed], found[passed]


def propose(scene: Scene, limits: tuple[float, float]) -> np.ndarray:
    """Return square boxes around OpenCV's maximally stable extremal regions.

    They are sought in the logarithm of brightness, and in how red or blue each pixel is.
    """
    cv2 = require("cv2", "proposals")
    if min(scene.size) < 3:  # OpenCV refuses these
        return np.empty((0, 4))
    smallest, largest = limits[0], min(limits[1], SCALE_STEP * min(scene.size))
    logs = (255 * np.log1p(np.arange(256) / 8) / np.log1p(255 / 8)).astype(np.uint8)
    red, green, blue = cv2.split(cv2.LUT(cv2.blur(scene.pixels, (2, 2)), logs))
    planes = [green, *(cv2.addWeighted(it, 2, green, -2, 128) for it in (red, blue))]

    def regions(plane: np.ndarray) -> np.ndarray:
        finder = cv2.MSER_create(2, int(0.12 * smallest**2), int(largest**2) + 1, 0.5)
        return np.reshape(finder.detectRegions(plane)[1], (-1, 4))

    with team() as members:
        found = np.concatenate(members.map(regions, planes)).astype(float)
    found = found[found[:, 2:].max(1) < _MOST_ASPECT * found[:, 2:].min(1)]
    found[:, 2:] += found[:, :2]
    signs = np.concatenate([sizes(found) * factor for factor in _FACE_TO_SIGN])
    middles = np.tile(centres(found), (len(_FACE_TO_SIGN), 1))
    # Regions nest closely. One stands for all that the pyramid would give the same window.
    levels = np.floor(np.log(signs / smallest) / np.log(SCALE_STEP))
    cells = np.c_[levels, middles // (smallest * SCALE_STEP**levels / 4)[:, None]]
    kept = np.unique(cells, axis=0, return_index=True)[1]
    kept = kept[(signs[kept] > smallest / SCALE_STEP) & (signs[kept] < largest * SCALE_STEP)]
    return around(middles[kept], signs[kept, None])
