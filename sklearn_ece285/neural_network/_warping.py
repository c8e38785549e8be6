"""Resampling images along affine maps."""

import numpy as np

from .._compile import compiled, read_only


def warp(images: np.ndarray, maps: np.ndarray, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Sample bilinearly where each 2×3 map sends a pixel's (row, column), both from the centre.

    ``images`` has one image for each map, or one for all. Past its edge, the edge is repeated.
    The results are float32, and have ``shape`` or else the size of the images.
    """
    warped = np.empty((len(maps), *(shape or images.shape[1:3]), images.shape[3]), np.float32)
    source = np.ascontiguousarray(images, np.uint8 if images.dtype == np.uint8 else np.float32)
    _warp(read_only(source), np.ascontiguousarray(maps, np.float32), warped)
    return warped


@compiled
def _warp(images: np.ndarray, maps: np.ndarray, warped: np.ndarray) -> None:
    _, height, width, channels = images.shape
    count, rows, columns, _ = warped.shape
    zero, bottom, right = np.float32(0), np.float32(height - 1), np.float32(width - 1)
    centre_y, centre_x = bottom * np.float32(0.5), right * np.float32(0.5)
    middle_i, middle_j = np.float32((rows - 1) / 2), np.float32((columns - 1) / 2)
    for k in range(count):
        image, a = images[k % len(images)], maps[k]
        for i in range(rows):
            for j in range(columns):
                u, v = np.float32(i) - middle_i, np.float32(j) - middle_j
                y = min(max(a[0, 0] * u + a[0, 1] * v + a[0, 2] + centre_y, zero), bottom)
                x = min(max(a[1, 0] * u + a[1, 1] * v + a[1, 2] + centre_x, zero), right)
                # Unsigned indices spare the test for negative ones.
                i0, j0 = np.uint32(y), np.uint32(x)
                i1, j1 = np.uint32(min(i0 + 1, height - 1)), np.uint32(min(j0 + 1, width - 1))
                down, across = y - np.float32(i0), x - np.float32(j0)
                for c in range(channels):
                    above, below = np.float32(image[i0, j0, c]), np.float32(image[i1, j0, c])
                    above += across * (np.float32(image[i0, j1, c]) - above)
                    below += across * (np.float32(image[i1, j1, c]) - below)
                    warped[k, i, j, c] = above + down * (below - above)
