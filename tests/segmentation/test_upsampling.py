"""The four upsamplings, on a 4×4 case worked out on paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_ece285.neural_network._runtime import start

FINE = [[1, 2, 6, 3], [3, 5, 2, 1], [1, 2, 2, 1], [7, 3, 4, 8]]
COARSE = [[1, 2], [3, 4]]
KERNEL = [[1, 10], [100, -1]]
ON_PAPER = {
    "nearest": [[1, 1, 2, 2], [1, 1, 2, 2], [3, 3, 4, 4], [3, 3, 4, 4]],
    "bed_of_nails": [[1, 0, 2, 0], [0, 0, 0, 0], [3, 0, 4, 0], [0, 0, 0, 0]],
    # The maxima of FINE's blocks are the 5, the 6, the 7 and the 8.
    "max_unpool": [[0, 0, 2, 0], [0, 1, 0, 0], [0, 0, 0, 0], [3, 0, 0, 4]],
    "transpose": [[1, 10, 2, 20], [100, -1, 200, -2], [3, 30, 4, 40], [300, -3, 400, -4]],
}


def upsample(mode, coarse, fine, kernel=None):
    start()
    from sklearn_ece285.neural_network.layers import Upsampling

    layer = Upsampling.from_config(Upsampling(mode).get_config())
    layer.build([coarse.shape, fine.shape])
    layer.set_weights([kernel] if mode == "transpose" else [])
    return layer([coarse, fine]).numpy()


def image(rows):
    return np.float32(rows)[None, :, :, None]


@pytest.mark.parametrize("mode", ON_PAPER)
def test_on_paper(mode):
    found = upsample(mode, image(COARSE), image(FINE), np.reshape(KERNEL, (2, 2, 1, 1)))
    assert_array_equal(found, image(ON_PAPER[mode]))


@pytest.mark.parametrize("mode", ON_PAPER)
@pytest.mark.parametrize(("height", "width"), [(1, 1), (5, 4), (6, 7)])
def test_odd_sizes_ties_and_channels_against_loops(mode, height, width):
    rng = np.random.default_rng(0)
    fine = np.float32(rng.integers(-3, 0, (2, height, width, 3)))
    coarse = np.float32(rng.normal(size=(2, -(-height // 2), -(-width // 2), 3)))
    kernel, expected = rng.normal(size=(2, 2, 3, 3)), np.zeros_like(fine)
    for n, i, j, c in np.ndindex(fine.shape):
        values, corner = coarse[n, i // 2, j // 2], (i % 2, j % 2)
        block = fine[n, i - i % 2 :, j - j % 2 :, c][:2, :2]
        expected[n, i, j, c] = {
            "nearest": values[c],
            "bed_of_nails": values[c] * (corner == (0, 0)),
            "max_unpool": values[c] * (corner == np.unravel_index(block.argmax(), block.shape)),
            "transpose": values @ kernel[*corner, :, c],
        }[mode]
    assert_allclose(upsample(mode, coarse, fine, kernel), expected, atol=1e-5)
